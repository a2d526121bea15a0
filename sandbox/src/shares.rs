//! Which folders may be shared.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use crate::{Error, Result, autorun, policy::SYSTEM};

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
        .or_else(|| Some(format!("{}, so only --share-ro can show it", writable.then(|| runs_from(share))??)));
    match reason {
        Some(reason) => Err(Error::Policy(format!(
            "refusing to share {}: {reason}; share a narrower folder, or `cp` files in",
            share.display()
        ))),
        None => Ok(()),
    }
}

/// Why programs of the user's may run what is in a folder, if they may. The home's hidden folders are where programs
/// keep their settings, plug-ins and commands, and no list of them would stay complete.
pub fn runs_from(folder: &Path) -> Option<String> {
    let home = env::home_dir().and_then(|home| home.canonicalize().ok()).filter(|home| home != Path::new("/"));
    let inner = home.and_then(|home| Some(folder.strip_prefix(home).ok()?.to_owned())).unwrap_or_default();
    let chosen = ["XDG_CONFIG_HOME", "XDG_DATA_HOME"].into_iter().filter_map(env::var_os);
    let mut settings = chosen.filter_map(|path| fs::canonicalize(path).ok()).chain(autorun::linked_from_home());
    let is_hidden =
        inner.as_os_str().as_encoded_bytes().starts_with(b".") || settings.any(|path| folder.starts_with(path));
    // Agents keep whole checkouts of a project among their own files.
    let checkout = folder.ancestors().find(|outer| {
        outer.ancestors().skip(1).any(|above| above.ends_with("worktrees")) && outer.join(".git").is_file()
    });
    let own = checkout.and_then(|checkout| folder.strip_prefix(checkout).ok()).unwrap_or(folder);
    if is_hidden && checkout.is_none() {
        Some("programs keep their settings there, and run what those name".into())
    } else if let Some(name) = own.iter().find(|name| autorun::is_name(name)) {
        Some(format!("programs run what is in {}", name.display()))
    } else {
        autorun::on_path().any(|path| path == folder).then(|| "your shell runs the programs in it".into())
    }
}
