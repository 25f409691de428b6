//! Rulings on the calls that name a file.

use std::fs::File;
use std::path::{Path, PathBuf};

use libc::*;

use super::call::{Answer, Call, Links, Refusal, Ruling, forbidden};
use super::paths::{Paths, climbs, is_sink};

const MOST_CREATED: usize = 10_000;
const MOST_STORED: u64 = 1 << 30;

/// Where among a call's arguments its file is named.
#[derive(Clone, Copy)]
enum Named {
    /// A path at this index.
    Path(usize),
    /// A folder's descriptor at this index, and a path from there at the next.
    At(usize),
    /// A descriptor at this index.
    Open(usize),
}

pub struct Files<'a> {
    pub paths: &'a Paths,
    pub call: &'a Call,
    /// How many files and folders the test has asked to create.
    pub created: &'a mut usize,
}

impl Files<'_> {
    /// `None` when the call is not about a file.
    #[expect(non_upper_case_globals, reason = "libc's names")]
    pub fn rule(&mut self) -> Option<Ruling> {
        use Named::{At, Open, Path};
        let call = self.call;
        Some(match call.number {
            SYS_openat => self.open(At(0), call.int(2)),
            SYS_inotify_add_watch => self.open(Path(1), O_RDONLY | O_NONBLOCK),
            SYS_truncate => self.change("truncate", Path(0), Links::Follow),
            SYS_mkdirat => self.make_folder(At(0)),
            SYS_mknodat => self.make_node(At(0), call.int(2)),
            SYS_unlinkat => self.change("delete", At(0), Links::Keep),
            #[cfg(target_arch = "x86_64")]
            SYS_renameat => self.pair("rename", At(0), At(2)),
            #[cfg(target_arch = "aarch64")]
            RENAMEAT => self.pair("rename", At(0), At(2)),
            SYS_renameat2 => self.pair("rename", At(0), At(2)),
            SYS_linkat => self.pair("link", At(0), At(2)),
            SYS_symlinkat => self.symlink(At(1)),
            SYS_fchmod | SYS_fchown | SYS_fsetxattr | SYS_fremovexattr => self.alter(Open(0)),
            SYS_utimensat if call.args[1] == 0 => self.alter(Open(0)),
            SYS_fchmodat | SYS_fchmodat2 | SYS_fchownat | SYS_utimensat => self.alter(At(0)),
            SYS_setxattr | SYS_lsetxattr | SYS_removexattr | SYS_lremovexattr => {
                self.alter(Path(0))
            }
            SYS_getxattr | SYS_lgetxattr | SYS_listxattr | SYS_llistxattr => Ok(Answer::Proceed),
            #[cfg(target_arch = "x86_64")]
            number => match number {
                SYS_open => self.open(Path(0), call.int(1)),
                SYS_creat => self.open(Path(0), O_CREAT | O_WRONLY),
                SYS_mkdir => self.make_folder(Path(0)),
                SYS_mknod => self.make_node(Path(0), call.int(1)),
                SYS_unlink | SYS_rmdir => self.change("delete", Path(0), Links::Keep),
                SYS_rename => self.pair("rename", Path(0), Path(1)),
                SYS_link => self.pair("link", Path(0), Path(1)),
                SYS_symlink => self.symlink(Path(1)),
                SYS_chmod | SYS_chown | SYS_lchown | SYS_utime | SYS_utimes => self.alter(Path(0)),
                _ => return None,
            },
            #[cfg(target_arch = "aarch64")]
            _ => return None,
        })
    }

    fn open(&mut self, file: Named, flags: c_int) -> Ruling {
        let writes = flags & (O_ACCMODE | O_CREAT | O_TRUNC) != O_RDONLY;
        let (base, written) = self.written(file)?;
        if flags & O_PATH != 0 || !writes && self.paths.is_installed(&written) {
            return Ok(Answer::Proceed);
        }
        if written.as_os_str().is_empty() {
            return Err(Refusal::Fails(ENOENT));
        }
        let links = if flags & O_NOFOLLOW == 0 { Links::Follow } else { Links::Keep };
        let path = self.call.resolve(base, &written, links)?;
        let own = self.call.proc_folder();
        // `/dev/stderr` resolves to a pipe there.
        if is_sink(&path) || path.parent() == Some(&own.join("fd")) {
            return Ok(Answer::Proceed);
        }
        if writes {
            // A nameless file is opened by way of its folder.
            if !path.starts_with(&self.paths.temp) {
                return forbidden(format!("write {}", path.display()));
            }
            return self.count_creation();
        }
        if path == self.paths.temp && flags & O_DIRECTORY != 0 {
            return forbidden("list the temp folder, which other programs share");
        }
        // Landlock allows no process's folder, since one of them has this tool's keys.
        let is_about_itself = path.parent() == Some(&own) && path.symlink_metadata()?.is_file();
        if is_about_itself && self.call.number != SYS_inotify_add_watch {
            return Ok(Answer::File(File::open(path)?.into()));
        }
        if !self.paths.may_read(&path) {
            return forbidden(format!("read {}", path.display()));
        }
        Ok(Answer::Proceed)
    }

    fn make_folder(&mut self, folder: Named) -> Ruling {
        // The profiler's runtime makes every folder above its file.
        let (_, written) = self.written(folder)?;
        let path = if written.is_absolute() { written } else { self.resolved(folder, Links::Keep)? };
        if path.symlink_metadata().is_ok() {
            return Err(Refusal::Fails(EEXIST));
        }
        self.create(folder)
    }

    fn make_node(&mut self, node: Named, mode: c_int) -> Ruling {
        if matches!(mode as mode_t & S_IFMT, S_IFBLK | S_IFCHR) {
            return forbidden("create a device");
        }
        self.create(node)
    }

    /// No link in the temp folder leads out of it, wherever it is moved. So a path there cannot
    /// be turned elsewhere between a ruling and the call.
    fn symlink(&mut self, link: Named) -> Ruling {
        let target = self.call.path(0)?;
        if climbs(&target) || target.is_absolute() && !self.paths.may_change(&target) {
            return forbidden(format!("create a link to {}", target.display()));
        }
        self.create(link)
    }

    fn create(&mut self, file: Named) -> Ruling {
        self.change("create", file, Links::Keep)?;
        self.count_creation()
    }

    fn pair(&mut self, verb: &str, from: Named, to: Named) -> Ruling {
        self.change(verb, from, Links::Keep)?;
        self.create(to)
    }

    /// Landlock does not govern permissions, owners and times, so this ruling is all there is. It
    /// goes by the path's text, which no other thread can give a new meaning through `/proc`.
    fn alter(&self, file: Named) -> Ruling {
        let (base, written) = self.written(file)?;
        let path = self.call.resolve(base, Path::new(""), Links::Keep)?.join(written);
        if climbs(&path) || !self.paths.may_change(&path) {
            let path: PathBuf = path.components().collect();
            return forbidden(format!("change the metadata of {}", path.display()));
        }
        Ok(Answer::Proceed)
    }

    fn change(&self, verb: &str, file: Named, links: Links) -> Ruling {
        let path = self.resolved(file, links)?;
        if !self.paths.may_change(&path) {
            return forbidden(format!("{verb} {}", path.display()));
        }
        Ok(Answer::Proceed)
    }

    /// The kernel caps each file. The whole folder is weighed now and then.
    fn count_creation(&mut self) -> Ruling {
        *self.created += 1;
        if *self.created > MOST_CREATED {
            return forbidden(format!("write more than {MOST_CREATED} files"));
        }
        let interval = if *self.created < 256 { 8 } else { 256 };
        if self.created.is_multiple_of(interval) && stored_in(&self.paths.temp) > MOST_STORED {
            *self.created -= 1;
            return forbidden(format!("store more than {} GiB", MOST_STORED >> 30));
        }
        Ok(Answer::Proceed)
    }

    fn resolved(&self, file: Named, links: Links) -> Ruling<PathBuf> {
        let (base, written) = self.written(file)?;
        self.call.resolve(base, &written, links)
    }

    fn written(&self, file: Named) -> Ruling<(c_int, PathBuf)> {
        Ok(match file {
            Named::Path(index) => (AT_FDCWD, self.call.path(index)?),
            Named::At(index) => (self.call.int(index), self.call.path(index + 1)?),
            Named::Open(index) => (self.call.int(index), PathBuf::new()),
        })
    }
}

/// Missing from libc for this architecture.
#[cfg(target_arch = "aarch64")]
const RENAMEAT: c_long = 38;

fn stored_in(folder: &Path) -> u64 {
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    entries.filter_map(|entry| entry.metadata().ok()).map(|file| file.len()).sum()
}
