//! Runs a test binary once, confined or not, in a temp folder of its own.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use fs_err as fs;
use tempfile::TempDir;

use super::build::TestBinary;
use super::capture::OutputLimits;
use super::children::{Epilogue, check_interrupt};
use super::process::{self, Exit};
use super::sandbox::{Cell, Policy, confinement};
use super::scratch::{Places, Scratch, canonical};
use super::{copy, toolchain};

pub const PROFILE_VARIABLE: &str = "LLVM_PROFILE_FILE";

const TRUSTED_OUTPUT: OutputLimits = OutputLimits { kept: 4 << 20, fatal: usize::MAX };
const UNTRUSTED_OUTPUT: OutputLimits = OutputLimits { kept: 512 << 10, fatal: 64 << 20 };

/// With less room than this, a test may have failed, or cut a file short, for want of space.
#[cfg(unix)]
const NEARLY_FULL: u64 = 1 << 20;

/// Shared by all the threads that run tests.
pub struct Runner {
    /// Each slot fills in its own temp folder. `None` turns the sandbox off.
    policy: Option<Policy>,
    idle: Mutex<Vec<Slot>>,
    temp: TempDir,
    _removal: Epilogue,
}

pub struct TestRun<'a> {
    pub binary: &'a TestBinary,
    pub args: &'a [String],
    pub env: &'a [(&'a str, String)],
    /// Each of these variables is set to the path of a fresh file, whose bytes come back in
    /// [`Ran::outputs`].
    pub outputs: &'a [&'a str],
    pub timeout: Duration,
    pub trust: Trust,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    /// Confined. Whatever it tries that is forbidden is reported in [`Ran::violation`].
    Candidate,
    /// The user's own test under a mutant, with the same rules and reports.
    Mutated,
    /// Unconfined, as `cargo test` would run it, but with no provider's key.
    User,
}

#[derive(Clone, Debug)]
pub struct Ran {
    pub exit: Exit,
    /// Stdout and stderr. The middle of a long text is left out.
    pub output: String,
    /// In the order of [`TestRun::outputs`], and empty where nothing was written. A user's own test
    /// that is asked only for its profile gives one for each of its processes.
    pub outputs: Vec<Vec<u8>>,
    /// The first forbidden thing, worded for the test's author: "tried to write /x/y".
    pub violation: Option<String>,
    pub elapsed: Duration,
}

/// Serves one test at a time, so that a sandbox is set up once for thousands of processes.
struct Slot {
    folder: PathBuf,
    cell: Option<Cell>,
}

impl Runner {
    /// Fails if `sandbox` is asked for and [`confinement`] is not to be had.
    pub fn new(scratch: &Scratch, sandbox: bool) -> Result<Runner> {
        let policy = sandbox.then(|| policy(&scratch.places)).transpose()?;
        // Not in the scratch folder: a socket's path must be short, and a project that a test
        // creates must not find itself inside the user's workspace or repository.
        let temp =
            TempDir::with_prefix("agent-tests-").context("could not create a temp folder")?;
        #[cfg(unix)]
        fs::set_permissions(&temp, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        let removal = Epilogue::removing(temp.path())?;
        Ok(Runner { policy, idle: Mutex::default(), temp, _removal: removal })
    }

    /// A test that fails is a value. A machine that fails is an error.
    pub fn run(&self, run: &TestRun) -> Result<Ran> {
        let idle = self.idle().pop();
        let mut slot = idle.map_or_else(|| self.new_slot(), Ok)?;
        let ran = self.run_in(&mut slot, run)?;
        // A test can leave a folder that resists removal. The next one then gets a new slot.
        if empty(&slot.folder).is_ok() {
            self.idle().push(slot);
        }
        Ok(ran)
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Slot>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn new_slot(&self) -> Result<Slot> {
        let folder =
            TempDir::with_prefix_in("", &self.temp).context("could not create a temp folder")?;
        Ok(Slot { folder: canonical(&folder.keep())?, cell: None })
    }

    fn run_in(&self, slot: &mut Slot, run: &TestRun) -> Result<Ran> {
        let cell = match (&self.policy, &mut slot.cell) {
            (None, _) => None,
            _ if run.trust == Trust::User => None,
            (_, Some(cell)) => Some(&*cell),
            (Some(policy), none) => {
                let policy = Policy { temp: slot.folder.clone(), ..policy.clone() };
                Some(&*none.insert(Cell::new(policy)?))
            }
        };
        let mut files: Vec<PathBuf> =
            run.outputs.iter().map(|name| slot.folder.join(format!(".{name}"))).collect();
        let mut command = command(run, cell, &slot.folder);
        command.envs(run.outputs.iter().zip(&files));
        let profiles_children = run.trust == Trust::User && run.outputs == [PROFILE_VARIABLE];
        if profiles_children {
            command.env(PROFILE_VARIABLE, files[0].join("%p"));
        }

        let limits = if run.trust == Trust::User { TRUSTED_OUTPUT } else { UNTRUSTED_OUTPUT };
        let started = Instant::now();
        let (exit, output) =
            process::run_test(command, run.timeout, limits, |command| match cell {
                Some(cell) => cell.spawn(command),
                None => process::spawn(command),
            })?;
        let elapsed = started.elapsed();
        ensure_room(&slot.folder)?;

        if profiles_children {
            let written = std::fs::read_dir(&files[0]).into_iter().flatten().flatten();
            files = written.map(|entry| entry.path()).collect();
        }
        let flooded = output.total > limits.fatal;
        let flood = flooded.then(|| format!("printed more than {} MiB", limits.fatal >> 20));
        Ok(Ran {
            exit,
            output: output.into_text(),
            outputs: files.iter().map(|file| read_output(file)).collect::<Result<_>>()?,
            violation: cell.and_then(|cell| cell.violation(exit)).or(flood),
            elapsed,
        })
    }
}

fn policy(places: &Places) -> Result<Policy> {
    let confinement = confinement();
    check_interrupt()?;
    confinement.map_err(|why| anyhow!("tests cannot be confined here: {why}"))?;

    let sysroot = toolchain::sysroot(places)?;
    let mut binaries = vec![places.build(), canonical(&sysroot.join("lib"))?];
    let private =
        [Some(places.workspace_root.clone()), Some(places.scratch.clone()), env::home_dir()];
    let holds_private = |folder: &Path| private.iter().flatten().any(|own| own.starts_with(folder));
    let searched = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let searched = env::split_paths(&searched).filter(|folder| folder.is_absolute());
    let libraries = searched.filter_map(|folder| canonical(&folder).ok());
    binaries.extend(libraries.filter(|folder| !holds_private(folder)));
    Ok(Policy { sources: vec![places.trees()], binaries, ..Policy::default() })
}

fn command(run: &TestRun, cell: Option<&Cell>, temp: &Path) -> Command {
    let binary = run.binary;
    let mut command = match (cell, binary.runner.split_first()) {
        (Some(cell), _) => cell.command(&binary.path),
        // A runner may be `sudo`, so only the user's own tests go through it.
        (None, Some((runner, args))) if run.trust == Trust::User => {
            let mut command = Command::new(runner);
            command.args(args).arg(&binary.path);
            command
        }
        (None, _) => Command::new(&binary.path),
    };
    let variables = match run.trust {
        Trust::User => &binary.environment.full,
        Trust::Candidate | Trust::Mutated => &binary.environment.reduced,
    };
    command.args(run.args).current_dir(&binary.folder).env_clear().envs(variables);
    command.envs(["TMPDIR", "TMP", "TEMP"].map(|name| (name, temp)));
    // An instrumented binary whose profile nobody asked for would write it into the tree.
    let discard = if cfg!(windows) { "NUL" } else { "/dev/null" };
    command.env(PROFILE_VARIABLE, discard);
    command.envs(run.env.iter().map(|(name, value)| (name, value)));
    command
}

/// The test could have put a link or a pipe in the file's place.
fn read_output(file: &Path) -> Result<Vec<u8>> {
    let is_plain = std::fs::symlink_metadata(file).is_ok_and(|found| found.is_file());
    Ok(if is_plain { fs::read(file)? } else { Vec::new() })
}

fn empty(folder: &Path) -> Result<()> {
    fs::read_dir(folder)?.try_for_each(|entry| copy::remove(&entry?.path()))
}

#[cfg(unix)]
fn ensure_room(folder: &Path) -> Result<()> {
    let path = std::ffi::CString::new(folder.as_os_str().as_encoded_bytes())?;
    // SAFETY: zero is valid for each field, and both pointers outlive the call.
    let disk = unsafe {
        let mut disk: libc::statvfs = std::mem::zeroed();
        libc::statvfs(path.as_ptr(), &mut disk);
        disk
    };
    // A file system that gives no totals is taken to have room.
    let free = u128::from(disk.f_bavail) * u128::from(disk.f_frsize);
    let is_full =
        disk.f_blocks > 0 && free < NEARLY_FULL.into() || disk.f_files > 0 && disk.f_favail == 0;
    ensure!(!is_full, "the disk that holds {} is full; make room or set TMPDIR", folder.display());
    Ok(())
}

#[cfg(windows)]
fn ensure_room(folder: &Path) -> Result<()> {
    let written = fs::write(folder.join(".room"), [0; 8192]);
    ensure!(
        written.is_ok(),
        "the disk that holds {} is full; make room or set TMP",
        folder.display()
    );
    Ok(())
}
