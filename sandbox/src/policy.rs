//! What the apps of one sandbox may see.

use std::{
    collections::BTreeSet,
    path::{Component, Path, PathBuf},
};

use crate::HostRule;

/// The apps' home and runtime folder, as they see them.
pub const HOME: &str = "/home/agent";
pub const RUNTIME: &str = "/run/user/1000";
/// Their `TMPDIR`. It is not `/tmp`, where what they save is kept.
pub const TEMPORARY: &str = "/run/user/1000/tmp";
pub const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin:/usr/games";

/// Apps are never root, even when we are: Chromium and others refuse to run as root.
pub(crate) const UID: u32 = 1000;

/// Installed software, which every sandbox sees read-only.
pub(crate) const SYSTEM: &[&str] = &["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/opt", "/nix/store"];

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Policy {
    /// Folders or files, each at its own path. The paths are absolute and hold no links.
    pub writable: BTreeSet<PathBuf>,
    pub read_only: BTreeSet<PathBuf>,
    pub network: Network,
    /// Ports of the host's loopback that appear on the sandbox's own.
    pub ports: BTreeSet<u16>,
    pub limits: Limits,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub enum Network {
    #[default]
    None,
    /// Public hosts, through the gate. If any are `allowed`, only those.
    Internet {
        allowed: Vec<HostRule>,
        blocked: Vec<HostRule>,
    },
    Host,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Limits {
    /// In bytes.
    pub memory: Option<u64>,
    /// Threads count too.
    pub processes: Option<u64>,
}

impl Policy {
    /// Whether this host path means the same thing inside.
    pub fn exposes(&self, path: &Path) -> bool {
        let shares = self.writable.iter().chain(&self.read_only).map(PathBuf::as_path);
        !path.components().any(|part| part == Component::ParentDir)
            && SYSTEM.iter().map(Path::new).chain(shares).any(|folder| path.starts_with(folder))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_system_folders_and_shares_are_exposed() {
        let policy = Policy { read_only: ["/srv/app".into()].into(), ..Policy::default() };
        for path in ["/usr/bin/env", "/srv/app", "/srv/app/bin/x"] {
            assert!(policy.exposes(path.as_ref()), "{path}");
        }
        for path in ["/srv", "/srv/application", "/usr/../root", "/etc/shadow", "usr"] {
            assert!(!policy.exposes(path.as_ref()), "{path}");
        }
    }
}
