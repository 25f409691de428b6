//! The running children, and the three things that end them early: a deadline, an interrupt, and
//! the death of this process.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;

/// Kills every running child with its group. From now on each call that would start one fails
/// with [`Interrupted`]. It takes a lock, so call it from a thread and not from a signal handler.
pub fn interrupt() {
    INTERRUPTED.store(true, Ordering::SeqCst);
    children().running.iter().for_each(|child| kill_group(child.id));
}

pub fn interrupted() -> bool {
    INTERRUPTED.load(Ordering::SeqCst)
}

#[derive(Clone, Copy, Debug)]
pub struct Interrupted;

impl fmt::Display for Interrupted {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("interrupted")
    }
}

impl std::error::Error for Interrupted {}

pub(super) fn check_interrupt() -> Result<(), Interrupted> {
    if interrupted() { Err(Interrupted) } else { Ok(()) }
}

static INTERRUPTED: AtomicBool = AtomicBool::new(false);
static CHILDREN: Mutex<Children> =
    Mutex::new(Children { running: Vec::new(), alarm: None, ledger: None });
static EARLIER_DEADLINE: Condvar = Condvar::new();

struct Children {
    running: Vec<Running>,
    /// When the watchdog wakes next.
    alarm: Option<Instant>,
    ledger: Option<Ledger>,
}

struct Running {
    id: u32,
    deadline: Option<Instant>,
    timed_out: bool,
}

fn children() -> MutexGuard<'static, Children> {
    CHILDREN.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Children {
    fn update_ledger(&mut self) -> Result<()> {
        let ledger = match &mut self.ledger {
            Some(ledger) => ledger,
            none => none.insert(Ledger::new()?),
        };
        ledger.record(self.running.iter().map(|child| child.id))
    }
}

/// A child that leads its own process group. Dropping this kills what is left of the group.
pub(super) struct Watched(u32);

impl Watched {
    pub fn new(id: u32, timeout: Duration) -> Result<Watched> {
        static WATCHDOG: Once = Once::new();
        WATCHDOG.call_once(|| drop(std::thread::spawn(enforce_deadlines)));

        let watched = Watched(id);
        let deadline = Instant::now().checked_add(timeout);
        let mut children = children();
        children.running.push(Running { id, deadline, timed_out: false });
        if deadline.is_some_and(|deadline| children.alarm.is_none_or(|alarm| deadline < alarm)) {
            EARLIER_DEADLINE.notify_one();
        }
        children.update_ledger()?;
        // An interrupt that came since the spawn did not find this child.
        check_interrupt()?;
        Ok(watched)
    }

    pub fn timed_out(&self) -> bool {
        children().running.iter().any(|child| child.id == self.0 && child.timed_out)
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        // On Windows a tree is found through its root, which has gone by now.
        if cfg!(unix) {
            kill_group(self.0);
        }
        let mut children = children();
        children.running.retain(|child| child.id != self.0);
        // Whatever makes this fail is reported when the next child starts.
        let _ = children.update_ledger();
    }
}

fn enforce_deadlines() {
    let mut children = children();
    loop {
        let now = Instant::now();
        for child in &mut children.running {
            if child.deadline.take_if(|deadline| *deadline <= now).is_some() {
                child.timed_out = true;
                kill_group(child.id);
            }
        }
        // With an alarm always set, the many children that end long before it never wake this thread.
        let idle = now + Duration::from_millis(500);
        let alarm = children.running.iter().filter_map(|child| child.deadline).fold(idle, Ord::min);
        children.alarm = Some(alarm);
        let woken = EARLIER_DEADLINE.wait_timeout(children, alarm - now);
        children = woken.unwrap_or_else(PoisonError::into_inner).0;
    }
}

use platform::Ledger;
pub(super) use platform::{Epilogue, kill_group};

#[cfg(unix)]
mod platform {
    use std::fs::File;
    use std::os::unix::fs::FileExt;
    use std::os::unix::process::CommandExt;
    use std::path::Path;
    use std::process::{Child, Command, Stdio};

    use anyhow::{Context, Result};

    pub fn kill_group(leader: u32) {
        // SAFETY: `kill` takes no pointer. It fails, harmlessly, when the group is empty.
        unsafe { libc::kill(-(leader as libc::pid_t), libc::SIGKILL) };
    }

    /// A shell that runs a script once this value is dropped or this process dies, even by
    /// `kill -9`: either closes the pipe that it waits on.
    pub struct Epilogue(Child);

    impl Epilogue {
        pub fn removing(path: &Path) -> Result<Epilogue> {
            // A test may have taken its own permission to list a folder.
            let script = r#"rm -rf "$0" || { chmod -R u+rwx "$0"; rm -rf "$0"; }"#;
            Epilogue::start(Epilogue::shell(script).arg(std::path::absolute(path)?))
        }

        fn shell(script: &str) -> Command {
            let mut shell = Command::new("/bin/sh");
            shell.arg("-c").arg(format!("read -r _; {script}"));
            shell.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
            shell.current_dir("/").process_group(0);
            shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
            shell
        }

        fn start(shell: &mut Command) -> Result<Epilogue> {
            shell.spawn().map(Epilogue).context("could not start /bin/sh")
        }
    }

    impl Drop for Epilogue {
        fn drop(&mut self) {
            // Waiting closes the pipe first.
            let _ = self.0.wait();
        }
    }

    /// A nameless file that lists the live groups, and an epilogue that kills them. Keeping it up
    /// to date wakes no other process.
    pub struct Ledger {
        file: File,
        _epilogue: Epilogue,
    }

    impl Ledger {
        pub fn new() -> Result<Ledger> {
            let file = tempfile::tempfile().context("could not create a temporary file")?;
            let mut shell = Epilogue::shell("read -r groups <&1; kill -s KILL -- $groups");
            let epilogue = Epilogue::start(shell.stdout(file.try_clone()?))?;
            Ok(Ledger { file, _epilogue: epilogue })
        }

        pub fn record(&mut self, leaders: impl Iterator<Item = u32>) -> Result<()> {
            let line = leaders.map(|id| format!("-{id} ")).collect::<String>() + "\n";
            self.file.write_all_at(line.as_bytes(), 0).context("could not write a temporary file")
        }
    }
}

/// Nothing acts for this process on Windows once it has died.
#[cfg(windows)]
mod platform {
    use std::path::Path;
    use std::process::Command;

    use anyhow::Result;

    pub fn kill_group(leader: u32) {
        let _ = Command::new("taskkill").args(["/T", "/F", "/PID", &leader.to_string()]).output();
    }

    pub struct Epilogue;

    impl Epilogue {
        pub fn removing(_path: &Path) -> Result<Epilogue> {
            Ok(Epilogue)
        }
    }

    pub struct Ledger;

    impl Ledger {
        pub fn new() -> Result<Ledger> {
            Ok(Ledger)
        }

        pub fn record(&mut self, _leaders: impl Iterator<Item = u32>) -> Result<()> {
            Ok(())
        }
    }
}
