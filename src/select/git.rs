//! What git knows about the workspace. Paths are relative to the workspace root.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

use crate::error::UsageError;

const FETCH_ADVICE: &str = "Run `git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'`, \
    or check out with `fetch-depth: 0` on GitHub or `GIT_DEPTH: 0` on GitLab.";

/// The commit where the current work forked from a revision.
pub(super) struct Base<'a> {
    root: &'a Path,
    commit: String,
}

/// A file that differs between the base and the working tree. A rename has two paths.
pub(super) struct ChangedFile {
    pub before: Option<String>,
    pub after: Option<String>,
}

/// The way from the git root to `root`: empty, or ending in a slash. Empty outside a repository.
pub fn prefix(root: &Path) -> String {
    line(root, &["rev-parse", "--show-prefix"]).unwrap_or_default()
}

impl<'a> Base<'a> {
    pub fn find(root: &'a Path, revision: &str) -> Result<Self> {
        let shallow = line(root, &["rev-parse", "--is-shallow-repository"])
            .context("--since needs a git repository")?;
        let peeled = format!("{revision}^{{commit}}");
        let other = line(root, &["rev-parse", "--verify", "--end-of-options", &peeled]).ok();
        let base = other.as_ref().and_then(|it| line(root, &["merge-base", it, "HEAD"]).ok());
        match (other, base) {
            (_, Some(commit)) => Ok(Self { root, commit }),
            _ if shallow == "true" => bail!(
                "this is a shallow clone, without the history that --since {revision} needs\n\
                 {FETCH_ADVICE}"
            ),
            (None, _) => bail!(UsageError(format!(
                "--since: git knows no commit `{revision}`; check the name, or fetch it"
            ))),
            (Some(_), None) => bail!(UsageError(format!(
                "--since: `{revision}` shares no history with HEAD; name a branch that does"
            ))),
        }
    }

    /// Untracked files are included. A path that is not UTF-8 can hold no module, and is left out.
    pub fn changed_files(&self) -> Result<Vec<ChangedFile>> {
        let diff = ["diff", "--name-status", "-z", "--find-renames", "--relative"];
        let tracked = git(self.root, &[&diff[..], &[&self.commit, "--"]].concat())?;
        let untracked = git(self.root, &["ls-files", "-z", "--others", "--exclude-standard"])?;
        let mut files = Vec::new();
        let mut listing = fields(&tracked);
        while let Some(Some(status)) = listing.next() {
            let path = listing.next().flatten();
            let (before, after) = match status.bytes().next() {
                Some(b'A') => (None, path),
                Some(b'D') => (path, None),
                Some(b'R') => (path, listing.next().flatten()),
                _ => (path.clone(), path),
            };
            files.push(ChangedFile { before, after });
        }
        files.extend(fields(&untracked).map(|after| ChangedFile { before: None, after }));
        Ok(files)
    }

    /// A file's text at the base, if it was there and was text.
    pub fn text(&self, path: &str) -> Option<String> {
        let blob = git(self.root, &["cat-file", "blob", &format!("{}:./{path}", self.commit)]);
        String::from_utf8(blob.ok()?).ok()
    }
}

fn fields(listing: &[u8]) -> impl Iterator<Item = Option<String>> {
    let fields = listing.split(|byte| *byte == 0).filter(|field| !field.is_empty());
    fields.map(|field| String::from_utf8(field.to_vec()).ok())
}

fn line(root: &Path, arguments: &[&str]) -> Result<String> {
    Ok(String::from_utf8(git(root, arguments)?)?.trim_end_matches('\n').to_owned())
}

fn git(root: &Path, arguments: &[&str]) -> Result<Vec<u8>> {
    let output =
        Command::new("git").args(arguments).current_dir(root).stdin(Stdio::null()).output();
    let output = output.context("cannot run git; is it installed?")?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "`git {}` failed: {}", arguments.join(" "), stderr.trim());
    Ok(output.stdout)
}
