//! Reads a child's output without letting it grow for ever.

use std::collections::VecDeque;
use std::io::{ErrorKind, PipeReader, Read};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::Duration;

use anyhow::{Context, Result};

use super::children::kill_group;

/// Only a process that left its group can hold a pipe open for this long after the group's end.
const STRAGGLER_GRACE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub(super) struct OutputLimits {
    /// The bytes kept at each end.
    pub kept: usize,
    /// The bytes after which the writer is killed.
    pub fatal: usize,
}

impl OutputLimits {
    pub const NONE: OutputLimits = OutputLimits { kept: usize::MAX, fatal: usize::MAX };
}

/// A pipe that is being drained.
pub(super) struct Capture {
    output: Arc<Mutex<Output>>,
    ended: mpsc::Receiver<()>,
}

impl Capture {
    pub fn start(mut pipe: PipeReader, writer: u32, limits: OutputLimits) -> Result<Capture> {
        let output = Arc::new(Mutex::new(Output::default()));
        let (end, ended) = mpsc::sync_channel(1);
        let shared = Arc::clone(&output);
        let drain = move || {
            let mut buffer = [0; 16 << 10];
            loop {
                let count = match pipe.read(&mut buffer) {
                    Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                    Ok(0) | Err(_) => break,
                    Ok(count) => count,
                };
                let mut output = shared.lock().unwrap_or_else(PoisonError::into_inner);
                output.push(&buffer[..count], limits.kept);
                if output.total > limits.fatal {
                    kill_group(writer);
                    break;
                }
            }
            let _ = end.send(());
        };
        std::thread::Builder::new().spawn(drain).context("could not start a thread")?;
        Ok(Capture { output, ended })
    }

    pub fn finish(self) -> Output {
        let _ = self.ended.recv_timeout(STRAGGLER_GRACE);
        std::mem::take(&mut self.output.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

#[derive(Default)]
pub(super) struct Output {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    /// The bytes written, kept or not.
    pub total: usize,
}

impl Output {
    fn push(&mut self, bytes: &[u8], kept: usize) {
        self.total += bytes.len();
        let (head, tail) = bytes.split_at(bytes.len().min(kept - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        self.tail.drain(..self.tail.len().saturating_sub(kept));
    }

    pub fn into_text(mut self) -> String {
        let left_out = self.total - self.head.len() - self.tail.len();
        if left_out > 0 {
            self.head.extend(format!("\n[{left_out} bytes left out]\n").bytes());
        }
        self.head.extend(self.tail);
        String::from_utf8_lossy(&self.head).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(chunks: &[&[u8]]) -> String {
        let mut output = Output::default();
        chunks.iter().for_each(|chunk| output.push(chunk, 3));
        output.into_text()
    }

    #[test]
    fn long_output_keeps_both_ends() {
        assert_eq!(kept(&[b"ab", b"cdefg", b"hij"]), "abc\n[4 bytes left out]\nhij");
    }

    #[test]
    fn a_character_across_head_and_tail_survives() {
        assert_eq!(kept(&["abé".as_bytes(), b"\xff"]), "abé\u{fffd}");
    }
}
