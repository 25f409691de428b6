//! A program as the model: the prompt on its stdin, the reply on its stdout.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};

use anyhow::{Context, Result};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

use super::fault::{Fault, Trouble};
use super::wire::{Answer, Counts, Ending};
use super::{Prompt, REPLY_BYTES, Variables};
use crate::exec::PROVIDER_KEYS;

/// Lists the keys that the user wants the program to have.
const PASSED_KEYS: &str = "AGENT_TESTS_COMMAND_KEYS";

pub struct Program {
    path: PathBuf,
    arguments: Vec<String>,
    withheld_keys: Vec<&'static str>,
}

impl Program {
    pub fn new(words: &[String], variables: &Variables) -> Result<Self> {
        let (program, arguments) = words.split_first().context(
            "`--model command` needs a program: pass `--command`, or set `command` in your own config",
        )?;
        // It runs in another folder, so a relative path has to be resolved now.
        let path = match Path::new(program).components().count() {
            0 | 1 => program.into(),
            _ => std::path::absolute(program)?,
        };
        let passed = variables.get(PASSED_KEYS).unwrap_or_default();
        let is_passed = |key: &str| passed.split(',').any(|name| name.trim() == key);
        let withheld_keys = PROVIDER_KEYS.into_iter().filter(|key| !is_passed(key)).collect();
        Ok(Self { path, arguments: arguments.to_vec(), withheld_keys })
    }

    pub async fn ask(&self, prompt: &Prompt) -> Result<Answer, Fault> {
        let name = self.path.display();
        let (status, stdout, stderr) = match self.run(&prompt.text()).await {
            Ok(output) => output,
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge => {
                return Err(Fault::transient(Trouble::Absent, format!("`{name}` {error}")));
            }
            Err(error) => {
                let advice = "Check that it is installed and on the PATH".into();
                return Err(Fault::Fatal {
                    cause: format!("cannot run `{name}`: {error}"),
                    advice,
                });
            }
        };
        if status.success() {
            return Ok(Answer {
                text: stdout,
                ending: Ending::Complete,
                counts: Counts::default(),
            });
        }
        // The cause comes last, and some programs print it on stdout.
        let output = if stderr.trim().is_empty() { stdout } else { stderr };
        let lines: Vec<_> = output.trim().lines().collect();
        let said = lines[lines.len().saturating_sub(3)..].join(" ");
        Err(Fault::transient(Trouble::Absent, format!("`{name}` failed ({status}): {said}")))
    }

    async fn run(&self, input: &str) -> io::Result<(ExitStatus, String, String)> {
        let folder = tempfile::tempdir()?;
        let mut command = Command::new(&self.path);
        command.args(&self.arguments).current_dir(&folder).env("PWD", folder.path());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // Claude Code refuses to start where it finds this sign of another session.
        command.env_remove("CLAUDECODE").kill_on_drop(true);
        for key in &self.withheld_keys {
            command.env_remove(key);
        }
        #[cfg(unix)]
        command.process_group(0);
        let mut child = command.spawn()?;
        #[cfg(unix)]
        let group = child.id().map(ProcessGroup);
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (Some(mut stdin), Some(stdout), Some(stderr)) = pipes else {
            unreachable!("all three are piped")
        };
        let write = async move {
            // A program may answer without reading all of its input.
            let _ = stdin.write_all(input.as_bytes()).await;
            Ok(())
        };
        let wait = async {
            let status = child.wait().await;
            // What it left running would hold the pipes open.
            #[cfg(unix)]
            drop(group);
            status
        };
        let ((), status, stdout, stderr) =
            tokio::try_join!(write, wait, read(stdout), read(stderr))?;
        Ok((status, stdout, stderr))
    }
}

async fn read(pipe: impl AsyncRead + Unpin) -> io::Result<String> {
    let mut bytes = Vec::new();
    if pipe.take(REPLY_BYTES as u64).read_to_end(&mut bytes).await? == REPLY_BYTES {
        let message = format!("printed more than {} MiB", REPLY_BYTES >> 20);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Kills a program and all that it started, when dropped.
#[cfg(unix)]
struct ProcessGroup(u32);

#[cfg(unix)]
impl Drop for ProcessGroup {
    fn drop(&mut self) {
        // SAFETY: `killpg` takes no pointers, and the group is the one made for this program.
        unsafe { libc::killpg(self.0 as libc::pid_t, libc::SIGKILL) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_gets_only_the_keys_that_the_user_lists() {
        let withheld = |listed| {
            let variables = [(PASSED_KEYS, listed)].into_iter().collect();
            Program::new(&["llm".into()], &variables).unwrap().withheld_keys
        };
        assert_eq!(withheld(""), PROVIDER_KEYS);
        assert_eq!(
            withheld("OLLAMA_API_KEY, OPENAI_API_KEY"),
            ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"]
        );
    }
}
