//! Confinement by `sandbox-exec`. Its profile kills a test at the first forbidden thing, which is
//! how that is noticed. It cannot tell a test's own port from another, so it allows none.

use std::io;
use std::path::Path;
use std::process::{Child, Command};

use anyhow::{Context, Result};

use super::Policy;
use crate::exec::{Exit, process};

/// Later rules win. Start-up code looks for many files and services that it can do without, so
/// only what an author could mean to do is fatal, and the rest is refused quietly.
const PROFILE: &str = r#"(version 1)
(deny default)
(deny file-write* network* process-fork process-exec (with send-signal SIGKILL))
(deny file-read-data (subpath "/Users") (subpath "/Volumes") (with send-signal SIGKILL))
(deny file-read-data (regex #"/\.CFUserTextEncoding$"))
(deny network-outbound (literal "/private/var/run/syslog"))
(deny file-write* (literal "/dev/dtracehelper") (literal "/dev/tty"))
(allow file-read-metadata sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.proc"))
(allow signal process-info* (target self))
(allow file-read* file-map-executable
  (literal "/") (subpath "/bin") (subpath "/usr/lib") (subpath "/usr/share")
  (subpath "/System/Library") (subpath "/System/Cryptexes")
  (subpath "/System/Volumes/Preboot/Cryptexes")
  (subpath "/private/var/db/timezone") (subpath "/private/var/select")
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-write-data (literal "/dev/null"))
(allow file-read* file-write* network-bind network-inbound network-outbound
  (subpath (param "TEMP")))
(allow process-exec (literal (param "PROGRAM")) (literal "/bin/bash"))
"#;

pub struct Cell {
    profile: String,
    /// Paths go in as parameters, so that none needs quoting.
    parameters: Vec<String>,
}

impl Cell {
    pub fn new(policy: Policy) -> Result<Cell> {
        let parameter = |name: &str, path: &Path| -> Result<String> {
            let path = path.to_str().with_context(|| format!("{} is not UTF-8", path.display()))?;
            Ok(format!("-D{name}={path}"))
        };
        let mut profile = PROFILE.to_owned();
        let mut parameters = vec![parameter("TEMP", &policy.temp)?];
        for (index, folder) in policy.sources.iter().chain(&policy.binaries).enumerate() {
            let name = format!("READ{index}");
            profile +=
                &format!("(allow file-read* file-map-executable (subpath (param {name:?})))\n");
            parameters.push(parameter(&name, folder)?);
        }
        profile +=
            r#"(deny file-read-data (regex #"/\.env(\.[^/]*)?$") (with send-signal SIGKILL))"#;
        Ok(Cell { profile, parameters })
    }

    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new("/usr/bin/sandbox-exec");
        command.args(["-p", &self.profile]).args(&self.parameters);
        command.arg(format!("-DPROGRAM={}", program.display())).arg(program);
        command
    }

    pub fn spawn(&self, command: Command) -> io::Result<Child> {
        process::spawn(command)
    }

    pub fn violation(&self, exit: Exit) -> Option<String> {
        (exit == Exit::Signal(libc::SIGKILL)).then(|| {
            "tried to use a file outside its temp folder, the network, or another process".into()
        })
    }
}
