//! Which folders may be shared, and what within them stays read-only.

use std::{
    collections::VecDeque,
    env, fs,
    path::{Path, PathBuf},
};

use crate::{Error, Result, policy::SYSTEM};

/// In the home folder. A share may not be one of these, hold one or lie within one.
const KEYS: &[&str] = &[
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".docker",
    ".netrc",
    ".git-credentials",
    ".password-store",
    ".pki",
    ".mozilla",
    ".cargo/credentials.toml",
    ".config/gcloud",
    ".config/gh",
    ".config/chromium",
    ".config/google-chrome",
    ".local/share/keyrings",
    ".local/share/kwalletd",
];
const START_UP: &[&str] = &[
    ".profile",
    ".bashrc",
    ".bash_profile",
    ".bash_login",
    ".bash_aliases",
    ".bashrc.d",
    ".oh-my-zsh",
    ".config/zsh",
    ".config/git",
    ".zshrc",
    ".zshenv",
    ".zprofile",
    ".xprofile",
    ".xinitrc",
    ".gitconfig",
    ".config/fish",
    ".config/autostart",
    ".config/systemd",
    ".config/environment.d",
];

/// What gives away another home, or a copy of its keys, wherever that is.
const TELLTALES: &[&str] =
    &[".ssh", ".gnupg", ".aws", "id_rsa", "id_ecdsa", "id_ed25519", ".profile", ".bashrc", ".bash_profile", ".zshrc"];

/// The host's own workings, with its buses and displays.
const HOSTS: &[&str] =
    &["/proc", "/sys", "/dev", "/etc", "/boot", "/run/user", "/run/dbus", "/run/systemd", "/tmp/.X11-unix"];

/// Where the host's programs are. Only root could write there, and root's apps must not.
const PROGRAMS: &[&str] = &[
    "/usr/bin",
    "/usr/sbin",
    "/usr/lib",
    "/usr/lib64",
    "/usr/libexec",
    "/usr/share",
    "/usr/local/bin",
    "/usr/local/sbin",
    "/usr/local/lib",
];

/// How deep below a share, and in how many folders, repositories are looked for.
const SEARCH_DEPTH: usize = 3;
const SEARCH_FOLDERS: usize = 2000;

/// Refuses a share that would give apps more than a folder of documents or a project.
/// `own` are our folders and the runtime folder.
pub fn check(share: &Path, writable: bool, own: &[PathBuf]) -> Result<()> {
    let real = |path: &Path| {
        let existing =
            path.ancestors().find_map(|part| Some((part.canonicalize().ok()?, path.strip_prefix(part).ok()?)));
        existing.map_or(path.into(), |(start, rest)| start.components().chain(rest.components()).collect::<PathBuf>())
    };
    // A start-up file is often a link into a folder of dotfiles, and then that folder holds it.
    let touches = |path: &Path| {
        [path.into(), real(path)].iter().any(|path: &PathBuf| path.starts_with(share) || share.starts_with(path))
    };
    let home = env::home_dir().map(|home| real(&home)).filter(|home| home != Path::new("/"));
    let in_home =
        |names: &[&str]| names.iter().filter_map(|name| Some(home.as_ref()?.join(name))).find(|path| touches(path));
    let shown = |what: &str, path: &Path| format!("{what} ({})", path.display());

    let reason = (share == Path::new("/"))
        .then(|| "it is the whole file system".into())
        .or_else(|| {
            home.as_ref().filter(|home| home.starts_with(share)).map(|home| shown("it holds your home folder", home))
        })
        .or_else(|| ["/home", "/root"].map(Path::new).contains(&share).then(|| "it holds a home folder".into()))
        .or_else(|| {
            own.iter()
                .find(|path| touches(path))
                .map(|path| shown("it has the runtime folder or agentcomp's own files", path))
        })
        .or_else(|| in_home(KEYS).map(|path| shown("it is where keys are kept", &path)))
        .or_else(|| in_home(START_UP).map(|path| shown("it is where start-up files are kept", &path)))
        .or_else(|| {
            HOSTS
                .iter()
                .map(Path::new)
                .find(|path| touches(path))
                .map(|path| shown("it is a part of the host's system", path))
        })
        .or_else(|| {
            SYSTEM
                .iter()
                .map(Path::new)
                .find(|path| path.starts_with(share))
                .or_else(|| PROGRAMS.iter().map(Path::new).find(|path| touches(path)))
                .filter(|_| writable)
                .map(|path| shown("it is a system folder", path))
        })
        .or_else(|| {
            let found = TELLTALES.iter().map(|name| share.join(name)).find(|path| path.symlink_metadata().is_ok());
            let is_one = || TELLTALES.iter().any(|name| share.ends_with(name)).then(|| share.into());
            found.or_else(is_one).map(|path| shown("it holds keys or shell start-up files", &path))
        })
        .or_else(|| {
            (writable && share.iter().any(|part| part == ".git"))
                .then(|| "it is a repository's .git, which only --share-ro can show".into())
        });
    match reason {
        Some(reason) => Err(Error::Policy(format!(
            "refusing to share {}: {reason}; share a narrower folder, or `cp` files in",
            share.display()
        ))),
        None => Ok(()),
    }
}

/// The `.git` folders and files in a share. Git runs what their hooks and settings name.
pub fn repositories(share: &Path) -> Result<Vec<PathBuf>> {
    let (mut found, mut folders) = (vec![], VecDeque::from([(share.to_owned(), 0)]));
    for _ in 0..SEARCH_FOLDERS {
        let Some((folder, depth)) = folders.pop_front() else { break };
        let git = folder.join(".git");
        match git.symlink_metadata() {
            // A link cannot be mounted over, so apps could replace it.
            Ok(kind) if kind.is_symlink() => {
                return Err(Error::Policy(format!(
                    "{} is a link, so it cannot be kept read-only; use --share-ro, or a narrower folder",
                    git.display()
                )));
            }
            Ok(_) => found.extend(stores_of(git).filter(|store| store.starts_with(share) && store != share)),
            Err(_) => {}
        }
        let entries =
            (depth < SEARCH_DEPTH).then(|| fs::read_dir(folder).ok()).flatten().into_iter().flatten().flatten();
        let inner =
            entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()) && entry.file_name() != ".git");
        folders.extend(inner.take(SEARCH_FOLDERS).map(|entry| (entry.path(), depth + 1)));
    }
    Ok(found)
}

/// A `.git` file names the real folder, and a worktree's folder names the one that it shares.
fn stores_of(git: PathBuf) -> impl Iterator<Item = PathBuf> {
    let named_in = |file: &Path, key: &str| {
        file.symlink_metadata().ok().filter(|found| found.is_file() && found.len() < 4096)?;
        file.parent()?.join(fs::read_to_string(file).ok()?.strip_prefix(key)?.trim()).canonicalize().ok()
    };
    let real = named_in(&git, "gitdir:");
    let common = named_in(&real.as_ref().unwrap_or(&git).join("commondir"), "");
    [Some(git), real, common].into_iter().flatten()
}
