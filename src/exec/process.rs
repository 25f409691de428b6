//! Runs one child to its end, in a process group of its own.

use std::io::{self, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};

use super::capture::{Capture, Output, OutputLimits};
use super::children::{Watched, check_interrupt};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    TimedOut,
}

impl Exit {
    pub fn success(self) -> bool {
        self == Exit::Code(0)
    }
}

impl From<ExitStatus> for Exit {
    fn from(status: ExitStatus) -> Exit {
        #[cfg(unix)]
        if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
            return Exit::Signal(signal);
        }
        Exit::Code(status.code().unwrap_or(-1))
    }
}

pub(super) struct ToolOutput {
    pub exit: Exit,
    pub stdout: String,
    pub stderr: String,
}

/// Runs a program of the toolchain with `input` on its stdin, and keeps all that it prints.
pub(super) fn run_tool(mut command: Command, input: &str, timeout: Duration) -> Result<ToolOutput> {
    let (stdout, stdout_writer) = io::pipe()?;
    let (stderr, stderr_writer) = io::pipe()?;
    command.stdin(Stdio::piped()).stdout(stdout_writer).stderr(stderr_writer);
    let mut process = Process::start(command, timeout, spawn)?;
    let stdout = Capture::start(stdout, process.child.id(), OutputLimits::NONE)?;
    let stderr = Capture::start(stderr, process.child.id(), OutputLimits::NONE)?;
    if let Some(mut stdin) = process.child.stdin.take() {
        // A program that stops reading says why through its exit.
        let _ = stdin.write_all(input.as_bytes());
    }
    let exit = process.wait()?;
    Ok(ToolOutput {
        exit,
        stdout: stdout.finish().into_text(),
        stderr: stderr.finish().into_text(),
    })
}

/// Runs a test, with stdout and stderr interleaved. Its stdin never ends and never has anything
/// to read, like a terminal at which nobody types.
pub(super) fn run_test(
    mut command: Command,
    timeout: Duration,
    limits: OutputLimits,
    spawn: impl FnOnce(Command) -> io::Result<Child>,
) -> Result<(Exit, Output)> {
    let (stdin, _held_open) = io::pipe()?;
    let (output, writer) = io::pipe()?;
    command.stdin(stdin).stdout(writer.try_clone()?).stderr(writer);
    let process = Process::start(command, timeout, spawn)?;
    let output = Capture::start(output, process.child.id(), limits)?;
    let exit = process.wait()?;
    Ok((exit, output.finish()))
}

/// Consumes the command, which holds the child's ends of its pipes.
pub(super) fn spawn(mut command: Command) -> io::Result<Child> {
    command.spawn()
}

struct Process {
    child: Child,
    watched: Watched,
}

impl Process {
    fn start(
        mut command: Command,
        timeout: Duration,
        spawn: impl FnOnce(Command) -> io::Result<Child>,
    ) -> Result<Process> {
        check_interrupt()?;
        lead_a_group(&mut command);
        let program = command.get_program().to_owned();
        let child =
            spawn(command).with_context(|| format!("could not run {}", program.display()))?;
        let watched = Watched::new(child.id(), timeout)?;
        Ok(Process { child, watched })
    }

    fn wait(mut self) -> Result<Exit> {
        let status = self.child.wait().context("could not wait for a child process")?;
        check_interrupt()?;
        Ok(if self.watched.timed_out() && !status.success() {
            Exit::TimedOut
        } else {
            status.into()
        })
    }
}

/// Neither form needs `pre_exec`, which would make std fork this large process for every child.
fn lead_a_group(command: &mut Command) {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(windows)]
    {
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
        std::os::windows::process::CommandExt::creation_flags(command, CREATE_NEW_PROCESS_GROUP);
    }
}
