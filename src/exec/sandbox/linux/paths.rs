//! Which paths a test may use. Landlock and the supervisor both go by this.

use std::path::{Component, Path, PathBuf};

use super::Policy;

/// Named one by one, since `/usr/src/app` may be the project, and root can read all of `/etc`.
const SYSTEM: &[&str] = &[
    "/lib",
    "/lib64",
    "/usr/lib",
    "/usr/lib64",
    "/usr/local/lib",
    "/usr/local/lib64",
    "/etc/ld.so.cache",
    "/sys/fs/cgroup",
    "/bin",
    "/usr/bin",
    "/usr/share",
    "/usr/local/share",
    "/nix/store",
    "/gnu/store",
    "/dev/random",
    "/dev/urandom",
    "/dev/zero",
    "/etc/crypto-policies",
    "/etc/gai.conf",
    "/etc/group",
    "/etc/host.conf",
    "/etc/hosts",
    "/etc/ld.so.preload",
    "/etc/locale.alias",
    "/etc/localtime",
    "/etc/mime.types",
    "/etc/nsswitch.conf",
    "/etc/os-release",
    "/etc/passwd",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
    "/etc/pki/tls/openssl.cnf",
    "/etc/protocols",
    "/etc/resolv.conf",
    "/etc/services",
    "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf",
    "/etc/terminfo",
    "/etc/timezone",
    "/proc/cpuinfo",
    "/proc/loadavg",
    "/proc/meminfo",
    "/proc/stat",
    "/proc/sys/kernel/osrelease",
    "/proc/sys/net/core",
    "/proc/sys/vm",
    "/proc/uptime",
    "/proc/version",
    "/sys/devices/system",
    "/sys/kernel/mm",
];

/// Open for writing, to no effect.
pub const SINKS: [&str; 2] = ["/dev/null", "/dev/full"];

#[derive(Clone)]
pub struct Paths {
    pub temp: PathBuf,
    sources: Vec<PathBuf>,
    /// Each both as it is named and as it resolves.
    installed: Vec<PathBuf>,
    home: Option<PathBuf>,
}

impl Paths {
    pub fn new(policy: Policy) -> Paths {
        let mut installed = policy.binaries;
        installed.extend(SYSTEM.iter().map(PathBuf::from));
        installed.extend(SYSTEM.iter().filter_map(|path| {
            Path::new(path).canonicalize().ok().filter(|resolved| resolved != Path::new(path))
        }));
        let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        let home = home.filter(|home| home.parent().is_some());
        Paths { temp: policy.temp, sources: policy.sources, installed, home }
    }

    pub fn readable(&self) -> impl Iterator<Item = &PathBuf> {
        self.installed.iter().chain(&self.sources)
    }

    /// Whether a path is fine to read by its text alone, as are the dozens that the loader tries.
    pub fn is_installed(&self, written: &Path) -> bool {
        self.installed.iter().any(|folder| written.starts_with(folder)) && !climbs(written)
    }

    pub fn may_read(&self, resolved: &Path) -> bool {
        if resolved.starts_with(&self.temp) || is_sink(resolved) || self.is_installed(resolved) {
            return true;
        }
        let name = resolved.file_name().unwrap_or_default().to_string_lossy();
        let is_missing = || resolved.symlink_metadata().is_err();
        if self.sources.iter().any(|folder| resolved.starts_with(folder)) {
            return !holds_secrets(&name) || is_missing();
        }
        // A file that does not exist is how an error path gets tested. But one in the home folder
        // may exist on the next machine, unless it is only the loader that looks.
        let is_at_home = self.home.as_ref().is_some_and(|home| resolved.starts_with(home));
        is_missing() && (!is_at_home || name.contains(".so"))
    }

    /// The temp folder itself may not change: outside the sandbox it is everyone's.
    pub fn may_change(&self, resolved: &Path) -> bool {
        resolved.starts_with(&self.temp) && resolved != self.temp
    }
}

pub fn is_sink(resolved: &Path) -> bool {
    SINKS.iter().any(|sink| resolved == Path::new(sink))
}

pub fn climbs(path: &Path) -> bool {
    path.components().any(|component| component == Component::ParentDir)
}

/// A copy has the files that git ignores, too.
fn holds_secrets(name: &str) -> bool {
    let is_template = [".example", ".sample", ".template"].iter().any(|end| name.ends_with(end));
    name == ".env" || name == ".envrc" || name.starts_with(".env.") && !is_template
}
