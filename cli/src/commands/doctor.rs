//! `doctor`: starts a real session, and says how to mend whatever is missing.

use std::{env, fs, io, path::Path, process::ExitCode};

use agentcomp_protocol::{Client, Command, Error, Result, Settings, Verb, action::Action, bail};
use agentcomp_sandbox::{SYSTEM_PATH, init};
use serde::Serialize;
use serde_json::json;

use super::{Call, config::Config, manage, settings, start};
use crate::arguments::NewSession;

/// What it is, whether sessions need it, the files that show it, and its package for apt, pacman
/// and dnf. A file with no folder is looked for on the system's PATH, and a `*` is any one folder.
const PIECES: &[(&str, bool, &[&str], [&str; 3])] = &[
    ("bubblewrap", true, &["bwrap"], ["bubblewrap"; 3]),
    ("dbus-daemon", true, &["dbus-daemon"], ["dbus-daemon", "dbus", "dbus-daemon"]),
    ("the accessibility registry", true, &agentcomp_compositor::REGISTRIES, ["at-spi2-core"; 3]),
    ("keymaps", true, &["/usr/share/X11/xkb/rules/evdev"], ["xkb-data", "xkeyboard-config", "xkeyboard-config"]),
    ("fonts", false, &["/usr/share/fonts/*"], ["fonts-dejavu-core", "ttf-dejavu", "dejavu-sans-fonts"]),
    (
        "Wayland support for Qt 5 apps",
        false,
        &[
            "/usr/lib/*/qt5/plugins/wayland-shell-integration",
            "/usr/lib/qt/plugins/wayland-shell-integration",
            "/usr/lib64/qt5/plugins/wayland-shell-integration",
        ],
        ["qtwayland5", "qt5-wayland", "qt5-qtwayland"],
    ),
    (
        "Wayland support for Qt 6 apps",
        false,
        &["/usr/lib/*/qt6/plugins/wayland-shell-integration", "/usr/*/qt6/plugins/wayland-shell-integration"],
        ["qt6-wayland", "qt6-wayland", "qt6-qtwayland"],
    ),
    ("Xwayland, for X11 apps", false, &["Xwayland"], ["xwayland", "xorg-xwayland", "xorg-x11-server-Xwayland"]),
    ("tar, for `cp`", false, &["tar"], ["tar"; 3]),
];

/// In seconds: how long the trial's session outlasts us, if we are killed.
const LINGER: u32 = 3;

#[derive(Serialize)]
struct Check {
    name: String,
    /// `ok`, `warning` or `failed`.
    status: &'static str,
    fix: Option<String>,
}

impl Check {
    fn new(name: &str, is_needed: bool, fix: Option<String>) -> Self {
        let status = fix.as_ref().map_or("ok", |_| if is_needed { "failed" } else { "warning" });
        Self { name: name.into(), status, fix }
    }
}

impl Call {
    pub fn doctor(&self) -> Result<ExitCode> {
        let release = fs::read_to_string("/etc/os-release").unwrap_or_default();
        let piece = |&(name, is_needed, files, packages): &(&str, bool, &[&str], [&str; 3])| {
            Check::new(name, is_needed, (!files.iter().any(|file| exists(file))).then(|| install(&release, packages)))
        };
        let mut checks: Vec<_> = PIECES.iter().map(piece).collect();
        let settings = Config::load().and_then(|config| settings::resolve(&NewSession::default(), config));
        let tried = settings.as_ref().map(|(settings, _)| settings.clone()).unwrap_or_default();
        checks.push(Check::new("the config file", true, settings.err().map(|error| error.message)));
        checks.push(Check::new("a sandboxed session", true, trial(tried).err().map(|error| error.message)));
        checks.push(Check::new("the pause latch", true, agentcomp_latch::latch_damage()));
        let old_kernel = (!init::can_hide_abstract_sockets())
            .then(|| "it takes Linux 6.12 with Landlock; prefer --allow-port to --net host".into());
        checks.push(Check::new("hiding abstract sockets under --net host", false, old_kernel));
        let snaps = snaps().map(|names| {
            format!(
                "{names} came as snaps, which cannot start inside bubblewrap; install their .deb or upstream builds"
            )
        });
        checks.push(Check::new("apps that are not snaps", false, snaps));

        let is_well = checks.iter().all(|check| check.status != "failed");
        let line = |check: &Check| {
            format!(
                "{:8}{}{}\n",
                check.status,
                check.name,
                check.fix.as_ref().map(|fix| format!(": {fix}")).unwrap_or_default()
            )
        };
        self.output.print(&json!({ "ok": is_well, "checks": checks }), || checks.iter().map(line).collect())?;
        Ok(u8::from(!is_well).into())
    }
}

/// Runs a program in a new session, which takes the bus and the registry too, and takes a picture.
fn trial(settings: Settings) -> Result<()> {
    let name = format!("doctor-{}", std::process::id());
    if !start::create(&name, &Settings { profile: None, linger: Some(LINGER), ..settings })? {
        bail!(Failed, "a session {name:?} is in the way; run doctor again");
    }
    let mut client = Client::connect(&name)?;
    // The trial shows and changes nothing of the human's, so no pause needs to hold it.
    client.is_human = true;
    let pipe = || io::pipe().map(|(_, writer)| writer.into()).map_err(Error::cannot("make a pipe"));
    let command = Command { arguments: vec!["true".into()], ..Command::default() };
    let worked = client.call(Verb::Execute { command, pipes: [pipe()?, pipe()?, pipe()?] });
    let worked = worked.and_then(|reply| match reply.apps.first().map(|app| &app.status) {
        Some(status) if status.exit_status() != Some(0) => {
            bail!(Failed, "`true` {status} there; check the limits in the config")
        }
        _ => client.call(Action::Screenshot(Default::default())),
    });
    manage::stop(&mut client, true, None).and(worked).map(drop)
}

fn exists(pattern: &str) -> bool {
    match pattern.split_once("/*") {
        Some((folder, rest)) => fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .any(|entry| exists(&format!("{}{rest}", entry.path().display()))),
        None => env::split_paths(SYSTEM_PATH).any(|folder| folder.join(pattern).exists()),
    }
}

/// The command that installs a package on the distribution with this `os-release`.
fn install(release: &str, [apt, pacman, dnf]: [&str; 3]) -> String {
    let family = release
        .lines()
        .filter(|line| line.starts_with("ID=") || line.starts_with("ID_LIKE="))
        .flat_map(|line| line.split(['=', '"', '\'', ' ']));
    let command = |id| match id {
        "debian" | "ubuntu" => Some(format!("sudo apt install {apt}")),
        "arch" => Some(format!("sudo pacman -S {pacman}")),
        "fedora" | "rhel" => Some(format!("sudo dnf install {dnf}")),
        _ => None,
    };
    family.filter_map(command).next().unwrap_or_else(|| format!("install the package that Debian calls {apt}"))
}

fn snaps() -> Option<String> {
    let names = fs::read_dir(Path::new("/snap/bin"))
        .ok()?
        .flatten()
        .map(|entry| entry.file_name().to_string_lossy().into_owned());
    Some(names.filter(|name| !name.contains('.')).collect::<Vec<_>>().join(", ")).filter(|names| !names.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fix_is_for_the_distribution_or_its_family() {
        let fix = |release| install(release, ["a", "p", "d"]);
        assert_eq!(fix("NAME=Mint\nID=linuxmint\nID_LIKE=\"ubuntu debian\"\n"), "sudo apt install a");
        assert_eq!([fix("ID=manjaro\nID_LIKE=arch"), fix("ID=\"fedora\"")], ["sudo pacman -S p", "sudo dnf install d"]);
        assert!(fix("ID=gentoo").contains("Debian calls a"));
    }
}
