//! The file operations behind a scratch copy. Each leaves alone what is already right.

use std::io::{ErrorKind, Write};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::Result;
use fs_err as fs;
use walkdir::{FileType, WalkDir};

/// Above this size a file is compared by its times, and never read into memory.
pub(super) const LARGE_FILE: u64 = 4 << 20;

pub(super) struct Entry {
    /// Relative to the workspace root.
    pub path: PathBuf,
    pub kind: FileType,
}

/// The workspace's folders, files and links, parents first. Ignored files count, since a build
/// may need them. Build output is known by its tag, because `src/target/` may be a module.
pub(super) fn workspace_entries(root: &Path, target_dir: &Path) -> Result<Vec<Entry>> {
    let is_source = |entry: &walkdir::DirEntry| {
        let is_build_output = entry.file_type().is_dir()
            && (entry.path() == target_dir || entry.path().join("CACHEDIR.TAG").exists());
        !is_build_output && ![".git", ".hg", ".jj", ".svn"].iter().any(|n| entry.file_name() == *n)
    };
    let mut entries = Vec::new();
    for entry in
        WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter().filter_entry(is_source)
    {
        let entry = match entry {
            Err(error) if error.io_error().is_some_and(is_out_of_reach) => continue,
            entry => entry?,
        };
        let kind = entry.file_type();
        if kind.is_dir() || kind.is_file() || kind.is_symlink() {
            entries.push(Entry { path: entry.path().strip_prefix(root)?.to_owned(), kind });
        }
    }
    Ok(entries)
}

/// A file that has just gone, or that the user cannot read, is no part of the user's build either.
fn is_out_of_reach(error: &std::io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied)
}

pub(super) fn copy_file(from: &Path, to: &Path) -> Result<()> {
    let mut source = match fs::File::open(from) {
        Err(error) if is_out_of_reach(&error) => return remove(to),
        source => source?,
    };
    let original = source.metadata()?;
    if original.len() <= LARGE_FILE {
        write_file(to, &fs::read(from)?)?;
    } else if !fs::symlink_metadata(to).is_ok_and(|copy| {
        copy.len() == original.len() && copy.modified().ok() == original.modified().ok()
    }) {
        remove(to)?;
        let mut copy = fs::File::create(to)?;
        std::io::copy(&mut source, &mut copy)?;
        copy.file().set_modified(original.modified()?)?;
    }
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let writable = original.permissions().mode() & 0o777 | 0o600;
        fs::set_permissions(to, std::fs::Permissions::from_mode(writable))?;
    }
    Ok(())
}

/// Replaces a link at `path` instead of following it.
pub(super) fn write_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let same_size = |file: std::fs::Metadata| file.is_file() && file.len() == bytes.len() as u64;
    if fs::symlink_metadata(path).is_ok_and(same_size) && fs::read(path)? == bytes {
        return Ok(());
    }
    remove(path)?;
    let mut file = fs::File::create_new(path)?;
    file.write_all(bytes)?;

    // Cargo rebuilds only for a file that is strictly newer than the start of the last build, so
    // the time must be finer than the kernel's tick, or past a file system's whole seconds.
    let now = SystemTime::now();
    file.file().set_modified(now)?;
    if file.metadata()?.modified()?.duration_since(UNIX_EPOCH)?.subsec_nanos() == 0 {
        file.file().set_modified(now + Duration::from_secs(2))?;
    }
    Ok(())
}

pub(super) fn make_folder(path: &Path) -> Result<()> {
    if !fs::symlink_metadata(path).is_ok_and(|found| found.is_dir()) {
        remove(path)?;
        fs::create_dir(path)?;
    }
    Ok(())
}

pub(super) fn make_link(target: &Path, link: &Path) -> Result<()> {
    if fs::read_link(link).is_ok_and(|found| found == target) {
        return Ok(());
    }
    remove(link)?;
    #[cfg(unix)]
    fs::os::unix::fs::symlink(target, link)?;
    #[cfg(windows)]
    if link.with_file_name(target).is_dir() {
        fs::os::windows::fs::symlink_dir(target, link)?;
    } else {
        fs::os::windows::fs::symlink_file(target, link)?;
    }
    Ok(())
}

/// Removes whatever is at `path`, if anything, and follows no link.
pub(super) fn remove(path: &Path) -> Result<()> {
    match fs::symlink_metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        Ok(found) if found.is_dir() || found.is_symlink() && path.is_dir() => {
            fs::remove_dir_all(path)?
        }
        _ => fs::remove_file(path)?,
    }
    Ok(())
}

/// Resolves `.` and `..` by the text alone, as cargo does for a path dependency.
pub(super) fn normalized(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(normal.pop()),
            other => normal.push(other),
        }
    }
    normal
}

pub(super) fn slashed(relative: &Path) -> String {
    relative.iter().map(|name| name.to_string_lossy()).collect::<Vec<_>>().join("/")
}
