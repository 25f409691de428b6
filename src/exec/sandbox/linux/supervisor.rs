//! Answers the calls that the filter holds back, and remembers the first forbidden one.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::fs::MetadataExt;
use std::sync::{Mutex, MutexGuard, PoisonError};

use libc::*;

use super::call::{Answer, Call, Refusal, Ruling, forbidden};
use super::checked;
use super::files::Files;
use super::paths::Paths;
use super::sockets::{Port, Sockets};
use crate::exec::Exit;
use crate::exec::children::kill_group;

const MOST_MEMORY: u64 = 2 << 30;
const LARGEST_FILE: u64 = 128 << 20;
const MOST_THREADS: u64 = 1024;
/// A test that keeps trying is killed, instead of using up its time.
const MOST_REFUSALS: usize = 100;

/// Has caller and supervisor take turns on one core, which is much the quickest. From Linux 6.6.
const SYNC_WAKE_UP: c_ulong = 1;

pub struct Supervisor {
    paths: Paths,
    launcher: pid_t,
    test: Mutex<Test>,
}

/// What is known of the running test.
#[derive(Default)]
struct Test {
    /// `None` until the launcher's child asks to become the test.
    process: Option<pid_t>,
    violation: Option<String>,
    refusals: usize,
    threads_started: u64,
    files_created: usize,
    own_ports: Vec<Port>,
}

impl Supervisor {
    pub fn new(paths: Paths, launcher: pid_t) -> Supervisor {
        Supervisor { paths, launcher, test: Mutex::default() }
    }

    pub fn expect_a_test(&self) {
        *self.test() = Test::default();
    }

    pub fn violation(&self, exit: Exit) -> Option<String> {
        let action = self.test().violation.take().or_else(|| match exit {
            Exit::Signal(SIGXFSZ) => {
                Some(format!("write a file of over {} MiB", LARGEST_FILE >> 20))
            }
            Exit::Signal(SIGSYS) => Some("make a system call of another architecture".into()),
            _ => None,
        });
        action.map(|action| format!("tried to {action}"))
    }

    fn test(&self) -> MutexGuard<'_, Test> {
        self.test.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns when the launcher has ended. Once `listener` is closed, every held call fails.
    pub fn serve(&self, listener: OwnedFd) {
        let listener = listener.as_raw_fd();
        // SAFETY: the request takes its flags by value.
        unsafe { ioctl(listener, SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP) };
        while let Some(request) = receive(listener) {
            // The launcher may hold the allocator's lock, so its answer must need none.
            let is_launcher = request.pid as pid_t == self.launcher;
            let answer = if is_launcher { Ok(Answer::Proceed) } else { self.answer(&request) };
            respond(listener, request.id, answer);
        }
    }

    fn answer(&self, request: &seccomp_notif) -> Result<Answer, c_int> {
        let mut test = self.test();
        let number = c_long::from(request.data.nr);
        let Some(process) = test.process else {
            // Until its `execve`, the child runs the C library's `posix_spawn` and nothing else.
            if number == SYS_execve {
                test.process = Some(request.pid as pid_t);
                set_limits(request.pid as pid_t).map_err(|_| EPERM)?;
            }
            return Ok(Answer::Proceed);
        };
        match self.rule(&Call { number, args: request.data.args, process }, &mut test) {
            Ok(answer) => Ok(answer),
            Err(Refusal::Fails(code)) => Err(code),
            Err(Refusal::Forbidden(action)) => {
                test.violation.get_or_insert(action);
                test.refusals += 1;
                if test.refusals > MOST_REFUSALS {
                    kill_group(process as u32);
                }
                Err(EACCES)
            }
        }
    }

    #[expect(non_upper_case_globals, reason = "libc's names")]
    fn rule(&self, call: &Call, test: &mut Test) -> Ruling {
        let paths = &self.paths;
        let ruling = Files { paths, call, created: &mut test.files_created }.rule();
        let ruling =
            ruling.or_else(|| Sockets { paths, call, own_ports: &mut test.own_ports }.rule());
        ruling.unwrap_or_else(|| match call.number {
            SYS_clone if call.int(0) & CLONE_THREAD != 0 => start_thread(call, test),
            SYS_clone | SYS_execve | SYS_execveat => forbidden("start a process"),
            #[cfg(target_arch = "x86_64")]
            SYS_fork | SYS_vfork => forbidden("start a process"),
            SYS_kill | SYS_tgkill if call.int(0) == call.process => Ok(Answer::Proceed),
            SYS_tkill if call.proc_folder().join(format!("task/{}", call.int(0))).exists() => {
                Ok(Answer::Proceed)
            }
            SYS_kill | SYS_tgkill | SYS_tkill | SYS_fcntl => forbidden("signal another process"),
            SYS_read | SYS_readv => forbidden("read stdin"),
            SYS_chdir | SYS_fchdir => forbidden("change the current folder"),
            SYS_prlimit64 => forbidden("change a resource limit"),
            SYS_mmap | SYS_memfd_create => forbidden("allocate shared memory"),
            SYS_ioctl => forbidden(format!("control a device (ioctl {:#x})", call.int(1))),
            number => forbidden(format!("make system call {number}")),
        })
    }
}

fn start_thread(call: &Call, test: &mut Test) -> Ruling {
    test.threads_started += 1;
    // The folder has a link for each live thread.
    if test.threads_started > MOST_THREADS
        && call.proc_folder().join("task").metadata()?.nlink() > MOST_THREADS
    {
        return forbidden(format!("run more than {MOST_THREADS} threads"));
    }
    Ok(Answer::Proceed)
}

fn set_limits(process: pid_t) -> io::Result<()> {
    // A core limit of 1, unlike 0, also keeps a crash from the system's slow crash reporter.
    let limits = [(RLIMIT_DATA, MOST_MEMORY), (RLIMIT_FSIZE, LARGEST_FILE), (RLIMIT_CORE, 1)];
    for (resource, most) in limits {
        let mut old = rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: each pointer is null or to a live `rlimit`.
        unsafe {
            checked(prlimit(process, resource, std::ptr::null(), &mut old))?;
            let most = most.min(old.rlim_max);
            let new = rlimit { rlim_cur: most, rlim_max: most };
            checked(prlimit(process, resource, &new, std::ptr::null_mut()))?;
        }
    }
    Ok(())
}

fn receive(listener: RawFd) -> Option<seccomp_notif> {
    loop {
        let mut waiting = pollfd { fd: listener, events: POLLIN, revents: 0 };
        // SAFETY: each pointer is to a live value of the type that its call expects, and the
        // kernel demands a zeroed request.
        unsafe {
            poll(&mut waiting, 1, -1);
            if waiting.revents & POLLHUP != 0 {
                return None;
            }
            let mut request: seccomp_notif = std::mem::zeroed();
            if waiting.revents & POLLIN != 0
                && ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &mut request) == 0
            {
                return Some(request);
            }
        }
    }
}

fn respond(listener: RawFd, id: u64, answer: Result<Answer, c_int>) {
    let mut response = seccomp_notif_resp { id, val: 0, error: 0, flags: 0 };
    match answer {
        Ok(Answer::Proceed) => response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
        Ok(Answer::Done) => {}
        Ok(Answer::File(file)) => {
            let (srcfd, newfd_flags) = (file.as_raw_fd() as u32, O_CLOEXEC as u32);
            let gift = seccomp_notif_addfd { id, flags: 0, srcfd, newfd: 0, newfd_flags };
            // SAFETY: the pointer is to a live value of the type that the request expects.
            match unsafe { ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &gift) } {
                -1 => response.error = -EMFILE,
                descriptor => response.val = descriptor.into(),
            }
        }
        Err(code) => response.error = -code,
    }
    // SAFETY: as above. It fails only when the caller has been killed or interrupted.
    unsafe { ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response) };
}
