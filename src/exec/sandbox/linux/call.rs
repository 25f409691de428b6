//! A system call that awaits its answer, and the means to look into the process that made it.

use std::ffi::OsString;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::{Component, Path, PathBuf};

use libc::{c_int, c_long, pid_t};

use super::checked;

pub struct Call {
    pub number: c_long,
    pub args: [u64; 6],
    pub process: pid_t,
}

pub enum Answer {
    /// The kernel carries the call out.
    Proceed,
    /// The supervisor has carried it out.
    Done,
    /// It returns this file, which the supervisor opened.
    File(OwnedFd),
}

pub enum Refusal {
    /// The call fails with this code, and nothing is held against the test.
    Fails(c_int),
    /// Worded to follow "tried to".
    Forbidden(String),
}

pub type Ruling<T = Answer> = Result<T, Refusal>;

pub fn forbidden<T>(action: impl Into<String>) -> Ruling<T> {
    Err(Refusal::Forbidden(action.into()))
}

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Refusal {
        Refusal::Fails(error.raw_os_error().unwrap_or(libc::EINVAL))
    }
}

/// A call that cannot be looked into cannot be cleared, unless its own arguments are to blame.
fn unreadable(error: io::Error) -> Refusal {
    match error.raw_os_error() {
        Some(libc::EFAULT | libc::EBADF | libc::ESRCH) => error.into(),
        _ => Refusal::Forbidden(format!("make a call that cannot be inspected here ({error})")),
    }
}

/// Whether a link at the end of a path stands for its target.
#[derive(Clone, Copy, PartialEq)]
pub enum Links {
    Follow,
    Keep,
}

const MOST_LINKS: usize = 40;

impl Call {
    pub fn int(&self, index: usize) -> c_int {
        self.args[index] as c_int
    }

    pub fn bytes(&self, address: u64, length: usize) -> Ruling<Vec<u8>> {
        let mut bytes = vec![0u8; length];
        let local = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: length };
        let remote = libc::iovec { iov_base: address as *mut _, iov_len: length };
        // SAFETY: the kernel writes at most `length` bytes to `bytes`, and checks the other range.
        let read = unsafe { libc::process_vm_readv(self.process, &local, 1, &remote, 1, 0) };
        let read = checked(read).map_err(unreadable)?;
        if read as usize == length { Ok(bytes) } else { Err(Refusal::Fails(libc::EFAULT)) }
    }

    /// The path to which an argument points, as it is written.
    pub fn path(&self, index: usize) -> Ruling<PathBuf> {
        // No aligned piece of this size reaches into a page that the string does not.
        const PIECE: u64 = 512;
        let mut text = Vec::new();
        while text.len() < libc::PATH_MAX as usize {
            let address = self.args[index].wrapping_add(text.len() as u64);
            let piece = self.bytes(address, (PIECE - address % PIECE) as usize)?;
            if let Ok(end) = std::ffi::CStr::from_bytes_until_nul(&piece) {
                text.extend_from_slice(end.to_bytes());
                return Ok(OsString::from_vec(text).into());
            }
            text.extend_from_slice(&piece);
        }
        Err(Refusal::Fails(libc::ENAMETOOLONG))
    }

    /// The caller's folder in `/proc`.
    pub fn proc_folder(&self) -> PathBuf {
        format!("/proc/{}", self.process).into()
    }

    /// Where `path` leads for the caller, from the folder behind the descriptor `base`. Unlike
    /// `canonicalize`, this takes a path that does not exist, and reads `/proc/self` as the caller.
    pub fn resolve(&self, base: c_int, path: &Path, links: Links) -> Ruling<PathBuf> {
        let mut resolved = match base {
            _ if path.is_absolute() => PathBuf::new(),
            libc::AT_FDCWD => self.proc_folder().join("cwd").read_link()?,
            _ => self.proc_folder().join(format!("fd/{base}")).read_link()?,
        };
        // A final slash or dot makes the kernel follow a link that it would have kept.
        let text = path.as_os_str().as_encoded_bytes();
        let keeps_last = links == Links::Keep && !text.ends_with(b"/") && !text.ends_with(b"/.");
        let mut rest = path.to_owned();
        'links: for _ in 0..MOST_LINKS {
            let mut components = rest.components();
            while let Some(component) = components.next() {
                match component {
                    Component::CurDir => continue,
                    Component::ParentDir => drop(resolved.pop()),
                    name => resolved.push(name),
                }
                if resolved == Path::new("/proc/self") || resolved == Path::new("/proc/thread-self")
                {
                    resolved = self.proc_folder();
                } else if keeps_last && components.clone().next().is_none() {
                    break;
                } else if let Ok(target) = resolved.read_link() {
                    resolved.pop();
                    rest = target.join(components.as_path());
                    continue 'links;
                }
            }
            return Ok(resolved);
        }
        Err(Refusal::Fails(libc::ELOOP))
    }

    /// Our own descriptor for the one that an argument names.
    pub fn descriptor(&self, index: usize) -> Ruling<OwnedFd> {
        let own = |result: c_long| {
            // SAFETY: both calls below return a new descriptor.
            checked(result)
                .map(|fd| unsafe { OwnedFd::from_raw_fd(fd as c_int) })
                .map_err(unreadable)
        };
        // SAFETY: neither call takes a pointer.
        let process = own(unsafe { libc::syscall(libc::SYS_pidfd_open, self.process, 0) })?;
        own(unsafe {
            libc::syscall(libc::SYS_pidfd_getfd, process.as_raw_fd(), self.int(index), 0)
        })
    }
}
