//! The one way in which a file of the user's is written.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};

/// Replaces the file's text all at once, or creates the file. Its permissions are kept, and a link
/// stays a link.
pub fn write_atomically(path: &Path, text: &str) -> Result<()> {
    replace(path, text).with_context(|| format!("could not write {}", path.display()))
}

fn replace(path: &Path, text: &str) -> io::Result<()> {
    let path = dunce::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let original = std::fs::metadata(&path).ok();
    let fill = |file: &mut std::fs::File| {
        file.write_all(text.as_bytes())?;
        if let Some(original) = &original {
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                // Only root can give a file away, and only root's run would take it over.
                let _ = fchown(&*file, Some(original.uid()), Some(original.gid()));
            }
            file.set_permissions(original.permissions())?;
        }
        file.sync_all()
    };

    let mut name = std::ffi::OsString::from(".");
    name.extend([path.file_name().unwrap_or_default(), ".agent-tests".as_ref()]);
    let staged = path.with_file_name(name);
    // Should this process die before the rename, the staged file goes with it.
    let _removal = super::children::Epilogue::removing(&staged).map_err(io::Error::other)?;
    let _ = std::fs::remove_file(&staged);
    fill(&mut std::fs::File::create_new(&staged)?)?;
    std::fs::rename(&staged, &path)
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn a_link_and_the_permissions_survive_and_nothing_is_left_behind() {
        let folder = tempfile::tempdir().unwrap();
        let (real, link) = (folder.path().join("real.rs"), folder.path().join("link.rs"));
        write_atomically(&real, "old").unwrap();
        fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
        symlink("real.rs", &link).unwrap();

        write_atomically(&link, "new\r\n").unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read_to_string(&real).unwrap(), "new\r\n");
        assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
    }
}
