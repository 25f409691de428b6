//! Confinement on Linux. Landlock enforces, but silently. Seccomp hands every call that could do
//! harm to a supervisor, which refuses and remembers the forbidden ones.
//!
//! Both are properties of a thread, and children inherit them. So a cell has one launcher thread
//! that is confined once, and each test costs no more than its `posix_spawn` from there.

mod call;
mod files;
mod filter;
mod paths;
mod sockets;
mod supervisor;

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::path::Path;
use std::process::{Child, Command};
use std::sync::{Arc, mpsc};
use std::thread;

use anyhow::{Context, Result, bail, ensure};
use landlock::{
    ABI, Access, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus,
    Scope, path_beneath_rules,
};

use self::paths::Paths;
use self::supervisor::Supervisor;
use super::Policy;
use crate::exec::{Exit, process};

pub struct Cell {
    commands: mpsc::Sender<Command>,
    children: mpsc::Receiver<io::Result<Child>>,
    supervisor: Arc<Supervisor>,
}

impl Cell {
    pub fn new(policy: Policy) -> Result<Cell> {
        let paths = Paths::new(policy);
        let (commands, to_spawn) = mpsc::channel();
        let (spawned, children) = mpsc::channel();
        let (report, confined) = mpsc::channel();
        let enforced = paths.clone();
        thread::Builder::new().name("launcher".into()).spawn(move || {
            let listener = confine_this_thread(&enforced);
            // SAFETY: `gettid` takes nothing and cannot fail.
            let _ = report.send(listener.map(|listener| (listener, unsafe { libc::gettid() })));
            for command in to_spawn {
                let _ = spawned.send(process::spawn(command));
            }
        })?;
        let (listener, launcher) = confined.recv()??;

        let supervisor = Arc::new(Supervisor::new(paths, launcher));
        let serving = Arc::clone(&supervisor);
        let (number, (report, taken)) = (listener.as_raw_fd(), mpsc::channel());
        thread::Builder::new().name("supervisor".into()).spawn(move || match keep_alone(number) {
            Ok(listener) => {
                let _ = report.send(Ok(()));
                serving.serve(listener);
            }
            Err(error) => drop(report.send(Err(error))),
        })?;
        taken.recv()?.context("could not give the supervisor its own descriptors")?;
        drop(listener);
        Ok(Cell { commands, children, supervisor })
    }

    pub fn command(&self, program: &Path) -> Command {
        Command::new(program)
    }

    pub fn spawn(&self, command: Command) -> io::Result<Child> {
        self.supervisor.expect_a_test();
        self.commands.send(command).map_err(io::Error::other)?;
        self.children.recv().map_err(io::Error::other)?
    }

    pub fn violation(&self, exit: Exit) -> Option<String> {
        self.supervisor.violation(exit)
    }
}

/// Returns the descriptor on which the thread's calls, and its children's, await an answer.
fn confine_this_thread(paths: &Paths) -> Result<OwnedFd> {
    // An older kernel enforces what it knows of these, and the supervisor covers the rest.
    let abi = ABI::V9;
    let devices = AccessFs::MakeBlock | AccessFs::MakeChar;
    let status = Ruleset::default()
        .handle_access(AccessFs::from_all(abi))?
        // No rule allows these: the supervisor binds and connects on a test's behalf.
        .handle_access(AccessNet::BindTcp | AccessNet::ConnectTcp)?
        .scope(Scope::from_all(abi))?
        .create()?
        .add_rules(path_beneath_rules(paths.readable(), AccessFs::from_read(abi)))?
        .add_rules(path_beneath_rules(paths::SINKS, AccessFs::from_file(abi)))?
        .add_rules(path_beneath_rules([&paths.temp], AccessFs::from_all(abi) & !devices))?
        .restrict_self()
        .context("could not apply Landlock")?;
    ensure!(
        status.ruleset != RulesetStatus::NotEnforced,
        "Landlock is off in this kernel, or blocked by a container"
    );

    match filter::install() {
        Err(error) if error.raw_os_error() == Some(libc::EBUSY) => {
            bail!("another sandbox already watches this process's system calls")
        }
        installed => installed.context("could not install a seccomp filter"),
    }
}

/// Gives this thread a table of descriptors of its own, with only `listener` and the standard three.
///
/// No child may inherit the listener. One that did, and had yet to `execve` when this process was
/// killed, would wait for ever on its own copy, and hold the scratch folder's lock.
fn keep_alone(listener: RawFd) -> io::Result<OwnedFd> {
    let close = |first: RawFd, last: RawFd| {
        // SAFETY: it closes only this thread's copies, and the thread uses none of them.
        checked(unsafe { libc::syscall(libc::SYS_close_range, first, last, libc::CLOSE_RANGE_UNSHARE) })
    };
    close(listener + 1, RawFd::MAX)?;
    if listener > 3 {
        close(3, listener - 1)?;
    }
    // SAFETY: the copy in the new table is open, and nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(listener) })
}

/// The result of a raw call that fails with -1.
fn checked<T: PartialEq + From<i8>>(result: T) -> io::Result<T> {
    if result == T::from(-1) { Err(io::Error::last_os_error()) } else { Ok(result) }
}
