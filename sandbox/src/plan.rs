//! The sandbox's file system, as a list of operations.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use crate::{
    Binary, Network, Result, Setup, cannot,
    policy::{HOME, Policy, RUNTIME, SYSTEM, TEMPORARY, UID},
};

const GIB: u64 = 1 << 30;

/// What apps need from `/etc` and `/var`. The rest stays hidden, since as root it would all be
/// readable. A final `*` stands for any ending.
const SETTINGS: &[&str] = &[
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/os-release",
    "/etc/localtime",
    "/etc/locale.alias",
    "/etc/mime.types",
    "/etc/services",
    "/etc/protocols",
    "/etc/inputrc",
    "/etc/terminfo",
    "/etc/fonts",
    "/etc/X11/app-defaults",
    "/etc/xdg",
    "/etc/gtk-*",
    "/etc/ssl/certs",
    "/etc/ssl/cert.pem",
    "/etc/ssl/openssl.cnf",
    "/etc/ca-certificates/extracted",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
    "/etc/crypto-policies",
    "/etc/chromium*",
    "/etc/firefox*",
    "/etc/libreoffice",
    "/etc/java*",
    "/var/cache/fontconfig",
    "/var/lib/libreoffice",
    "/sys/devices/system/cpu",
];

#[derive(Debug, Clone, PartialEq)]
pub enum Operation {
    /// An empty folder in memory that holds at most this many bytes.
    Memory(PathBuf, u64),
    Folder(PathBuf),
    /// Something that the system installed, read-only at its own path.
    System(PathBuf),
    /// Something of the user's. It is opened first and mounted by fd, so a link that is swapped
    /// in cannot redirect it.
    Bind {
        source: PathBuf,
        target: PathBuf,
        writable: bool,
    },
    Link {
        path: PathBuf,
        target: PathBuf,
    },
    File(PathBuf, Vec<u8>),
    ReadOnly(PathBuf),
    Processes,
    Devices,
}

/// `autorun` is what has to stay read-only within the writable shares.
pub fn plan(policy: &Policy, setup: &Setup, autorun: &BTreeSet<PathBuf>) -> Result<Vec<Operation>> {
    use Operation::*;
    let bind = |source: &Path, target: &Path, writable| Bind { source: source.into(), target: target.into(), writable };
    let mut plan = vec![bind(&setup.root, "/".as_ref(), true), Memory("/etc".into(), GIB), Processes, Devices];
    plan.extend([Memory("/dev/shm".into(), 2 * GIB), ReadOnly("/dev".into())]);
    plan.extend([Folder("/tmp".into()), Memory(RUNTIME.into(), GIB), Folder(TEMPORARY.into())]);
    // WebKit's own sandbox mounts these, and aborts if one is missing.
    plan.extend(["block", "bus", "class", "dev"].map(|name| Folder(Path::new("/sys").join(name))));
    plan.extend(SYSTEM.iter().chain(SETTINGS).flat_map(|pattern| matches(pattern)).filter_map(system));
    plan.extend(settings_of_apps().into_iter().filter_map(system));
    plan.extend(
        identity(&policy.network)
            .map(|(path, text)| (path, text.into_bytes()))
            .into_iter()
            .chain(setup.files.iter().cloned())
            .map(|(path, text)| File(path, text)),
    );
    for binary in Binary::BOTH {
        plan.push(bind(&binary.path().map_err(cannot("find our own executable"))?, &binary.path_inside(), false));
    }
    plan.push(bind(&setup.home, HOME.as_ref(), true));
    for (socket, inside) in &setup.sockets {
        // Clients insist that a socket's folders are private.
        let folders: Vec<_> = inside
            .ancestors()
            .skip(1)
            .take_while(|folder| folder.starts_with(RUNTIME) && *folder != Path::new(RUNTIME))
            .collect();
        plan.extend(folders.into_iter().rev().map(|folder| Memory(folder.into(), 1 << 20)));
        plan.push(bind(socket, inside, false));
    }
    // In path order, so that a share inside another is mounted after it. Read-only wins a tie.
    let writable = policy.writable.iter().map(|path| (path, true));
    // What is missing, or is a link, cannot be mounted over. The guard keeps those names.
    let fixed = Vec::from_iter(autorun.iter().filter(|path| path.canonicalize().is_ok_and(|real| real == **path)));
    let read_only = policy.read_only.iter().chain(fixed.iter().copied()).map(|path| (path, false));
    let mut shares: BTreeMap<_, _> =
        writable.chain(read_only).map(|(path, writable)| (path.as_path(), writable)).collect();
    // A mount cannot be renamed. Apps could otherwise move a repository away and put their own in its place.
    for folder in fixed.iter().flat_map(|path| path.ancestors().skip(1)) {
        if folder.ancestors().find_map(|outer| shares.get(outer)) == Some(&true) {
            shares.insert(folder, true);
        }
    }
    plan.extend(shares.into_iter().map(|(path, writable)| bind(path, path, writable)));
    plan.push(ReadOnly("/etc".into()));
    Ok(plan)
}

/// The folders in `/etc` that are named after a desktop app, as GIMP's is, and in which anyone may read everything.
fn settings_of_apps() -> Vec<PathBuf> {
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let apps = entries("/usr/share/applications".as_ref());
    let names = apps.filter_map(|app| Some(app.file_stem()?.to_str()?.rsplit('.').next()?.to_lowercase()));
    let is_public = |folder: &PathBuf| {
        let mut unseen = vec![folder.clone()];
        while let Some(found) = unseen.pop().map(|path| (path.symlink_metadata(), path)) {
            match found {
                (Ok(kind), path) if kind.mode() & 0o004 != 0 => {
                    unseen.extend(kind.is_dir().then(|| entries(&path)).into_iter().flatten())
                }
                _ => return false,
            }
        }
        true
    };
    let folders: BTreeSet<_> = names.filter(|name| !name.is_empty()).map(|name| Path::new("/etc").join(name)).collect();
    let is_real = |folder: &PathBuf| folder.symlink_metadata().is_ok_and(|kind| kind.is_dir());
    folders.into_iter().filter(is_real).filter(is_public).collect()
}

fn matches(pattern: &str) -> Vec<PathBuf> {
    let Some((folder, start)) = pattern.strip_suffix('*').and_then(|start| start.rsplit_once('/')) else {
        return vec![pattern.into()];
    };
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(start.as_bytes()))
        .map(|e| e.path())
        .collect()
}

/// Links stay links: `/bin` leads into `/usr`, and the time zone's name is read off `localtime`.
fn system(path: PathBuf) -> Option<Operation> {
    match fs::read_link(&path) {
        Ok(target) => Some(Operation::Link { path, target }),
        Err(_) => path.exists().then_some(Operation::System(path)),
    }
}

/// A made-up user and machine, in place of the host's.
fn identity(network: &Network) -> [(PathBuf, String); 6] {
    // Only on the host's network can apps look names up themselves.
    let hosts = |path| fs::read_to_string(path).ok().filter(|_| *network == Network::Host).unwrap_or_default();
    [
        ("/etc/resolv.conf".into(), hosts("/etc/resolv.conf")),
        (
            "/etc/passwd".into(),
            format!("agent:x:{UID}:{UID}:agent:{HOME}:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n"),
        ),
        ("/etc/group".into(), format!("agent:x:{UID}:\nnogroup:x:65534:\n")),
        ("/etc/hosts".into(), format!("127.0.0.1 localhost agentcomp\n::1 localhost\n{}", hosts("/etc/hosts"))),
        ("/etc/nsswitch.conf".into(), "passwd: files\ngroup: files\nhosts: files dns\n".into()),
        ("/etc/machine-id".into(), "a6e47c03b00000000000000000000001\n".into()),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_shares_are_mounted_outside_in_and_read_only_wins() {
        let policy = Policy {
            writable: ["/srv/a/b/c".into(), "/srv/a".into(), "/srv/a/b".into()].into(),
            read_only: ["/srv/a/b".into()].into(),
            ..Policy::default()
        };
        let shares: Vec<_> = plan(&policy, &Setup::default(), &BTreeSet::new())
            .unwrap()
            .into_iter()
            .filter_map(|operation| match operation {
                Operation::Bind { target, writable, .. } if target.starts_with("/srv") => Some((target, writable)),
                _ => None,
            })
            .collect();
        assert_eq!(shares, [("/srv/a".into(), true), ("/srv/a/b".into(), false), ("/srv/a/b/c".into(), true)]);
    }
}
