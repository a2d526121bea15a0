//! What a program finds when it starts: its environment, its folder and its own executable.

use std::{
    collections::BTreeMap,
    env,
    ffi::{OsStr, OsString},
    fs,
    os::{
        fd::{AsFd, AsRawFd, BorrowedFd},
        unix::{ffi::OsStrExt, fs::DirBuilderExt},
    },
    path::{Path, PathBuf},
};

use agentcomp_protocol::{
    Command, Error, Result, bail,
    runtime::{self, xdg_folder},
};
use agentcomp_sandbox::{HOME, Policy, Program, RUNTIME, SYSTEM_PATH, Start, TEMPORARY};

use super::{BUS_SOCKET, WAYLAND_SOCKET};

const BUS_CONFIG: &str = include_str!("bus.conf");
pub const AUTHORITY: &str = "Xauthority";
pub const SETTINGS_INSIDE: &str = "/etc/agentcomp";
const BUS_CONFIG_INSIDE: &str = "/etc/agentcomp/bus.conf";

/// What leads each toolkit to Wayland, to Wayland or else X11, and to X11.
const PLATFORMS: &[(&str, [&str; 3])] = &[
    ("XDG_SESSION_TYPE", ["wayland", "wayland", "x11"]),
    ("QT_QPA_PLATFORM", ["wayland", "wayland;xcb", "xcb"]),
    ("GDK_BACKEND", ["wayland", "wayland,x11", "x11"]),
    ("MOZ_ENABLE_WAYLAND", ["1", "1", "0"]),
    ("SDL_VIDEODRIVER", ["wayland", "wayland,x11", "x11"]),
    ("ELECTRON_OZONE_PLATFORM_HINT", ["wayland", "wayland", "x11"]),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Platform {
    Wayland,
    Both,
    X11,
}

/// What makes each toolkit draw without a GPU and publish its controls.
const TOOLKITS: &[(&str, &str)] = &[
    // Java draws nothing unless it is told that our window manager adds no frames.
    ("_JAVA_AWT_WM_NONREPARENTING", "1"),
    ("LIBGL_ALWAYS_SOFTWARE", "1"),
    // GTK 4's own software renderer is much faster than OpenGL on Mesa's.
    ("GSK_RENDERER", "cairo"),
    // Qt would set a timer of 100 ms after each frame, and steps wait for timers that short.
    ("QT_WAYLAND_FRAME_CALLBACK_TIMEOUT", "5000"),
    ("GNOME_ACCESSIBILITY", "1"),
    ("ACCESSIBILITY_ENABLED", "1"),
    // LibreOffice publishes nothing through its plain back end.
    ("SAL_USE_VCLPLUGIN", "gtk3"),
];

/// What would lead an unconfined app to the human's desktop, or silence it. Qt 6.4 publishes
/// nothing when `AT_SPI_BUS_ADDRESS` is set, and Debian's Qt 5.15.19 nothing when it is told to be always on.
const HOSTS_OWN: &[&str] = &[
    "DISPLAY",
    "XAUTHORITY",
    "WAYLAND_SOCKET",
    "SWAYSOCK",
    "I3SOCK",
    "NIRI_SOCKET",
    "HYPRLAND_INSTANCE_SIGNATURE",
    "AT_SPI_BUS_ADDRESS",
    "QT_LINUX_ACCESSIBILITY_ALWAYS_ON",
    "NO_AT_BRIDGE",
    "GTK_A11Y",
    "GTK_IM_MODULE",
    "QT_IM_MODULE",
];

/// Programs that need flags for the same, since no variable does it. Their file dialog only publishes with GTK 4.
pub const CHROMIUMS: &[&str] = &["chromium", "chromium-browser", "chrome", "google-chrome", "google-chrome-stable"];
pub const CHROMIUM_FLAGS: &[&str] = &["--ozone-platform=wayland", "--force-renderer-accessibility", "--gtk-version=4"];

/// Files that the sandbox has for toolkits and for the bus.
pub fn files() -> Vec<(PathBuf, Vec<u8>)> {
    // Animations only make an agent wait, and so does a caret's timer. Older versions of GTK read GSettings,
    // and with no portal, newer ones only read their own file.
    let gsettings = "[org/gnome/desktop/interface]\nenable-animations=false\ncursor-blink=false\n";
    let gtk = "[Settings]\ngtk-enable-animations=false\ngtk-cursor-blink=false\n";
    let mut files = vec![(BUS_CONFIG_INSIDE.into(), BUS_CONFIG), ("/etc/glib-2.0/settings/defaults".into(), gsettings)];
    files.extend(["3", "4"].map(|major| (Path::new(SETTINGS_INSIDE).join(format!("gtk-{major}.0/settings.ini")), gtk)));
    // With this, WebKit tries whether its own sandbox can start within ours. Where it cannot, it would abort.
    files.push(("/run/.containerenv".into(), ""));
    files.into_iter().map(|(path, text)| (path, text.into())).collect()
}

pub fn add_flags(command: &[OsString], arguments: &mut Vec<OsString>) {
    let name = command.first().and_then(|program| Path::new(program).file_name()?.to_str());
    if name.is_some_and(|name| CHROMIUMS.contains(&name)) {
        arguments.splice(..0, CHROMIUM_FLAGS.iter().map(Into::into));
    }
}

pub struct Surroundings {
    /// `None` when apps see everything.
    policy: Option<Policy>,
    environment: BTreeMap<OsString, OsString>,
    bus_config: PathBuf,
    bus_address: String,
    /// Where the Wayland socket is, even if apps are not told.
    wayland: OsString,
}

impl Surroundings {
    pub fn confined(policy: Policy, platform: Platform) -> Self {
        let fixed = [
            ("HOME", HOME),
            ("USER", "agent"),
            ("LOGNAME", "agent"),
            ("SHELL", "/bin/sh"),
            ("PATH", SYSTEM_PATH),
            ("XDG_RUNTIME_DIR", RUNTIME),
            ("TMPDIR", TEMPORARY),
            ("WAYLAND_DISPLAY", WAYLAND_SOCKET),
            ("LANG", "C.UTF-8"),
            ("XDG_CONFIG_DIRS", "/etc/xdg:/etc/agentcomp"),
            // There is no dconf or gvfs to talk to.
            ("GSETTINGS_BACKEND", "keyfile"),
            ("GIO_USE_VFS", "local"),
        ];
        let environment = fixed.into_iter().map(|(name, value)| (name.into(), value.into()));
        // A locale that is not UTF-8 would damage typed text.
        let is_kept = |(name, value): &(OsString, OsString)| {
            let (name, value) = (name.to_string_lossy(), value.to_string_lossy().to_lowercase());
            name == "TZ"
                || name == "LANGUAGE"
                || ((name == "LANG" || name.starts_with("LC_")) && value.replace('-', "").contains("utf8"))
        };
        Self::new(
            Some(policy),
            environment.chain(env::vars_os().filter(is_kept)).collect(),
            RUNTIME.as_ref(),
            BUS_CONFIG_INSIDE.into(),
            (platform, false),
        )
    }

    /// `folder` is the session's. With `as_given`, the user's own choices for toolkits stand.
    pub fn unconfined(folder: &Path, platform: Platform, as_given: bool) -> Result<Self> {
        let config = folder.join("bus.conf");
        fs::write(&config, BUS_CONFIG).map_err(Error::cannot("write the bus's settings"))?;
        let kept = env::vars_os().filter(|(name, _)| !HOSTS_OWN.iter().any(|other| name == other));
        let display = ("WAYLAND_DISPLAY".into(), folder.join(WAYLAND_SOCKET).into());
        let mut environment: BTreeMap<_, _> = kept.chain([display]).collect();
        // The user has none, and GTK 3 does not try Wayland without.
        if folder.starts_with(runtime::fallback_folder()) && platform != Platform::X11 {
            let own = folder.join("runtime");
            fs::DirBuilder::new().mode(0o700).create(&own).map_err(Error::cannot("make a runtime folder"))?;
            environment.insert("XDG_RUNTIME_DIR".into(), own.into());
        }
        Ok(Self::new(None, environment, folder, config, (platform, as_given)))
    }

    fn new(
        policy: Option<Policy>,
        mut environment: BTreeMap<OsString, OsString>,
        sockets: &Path,
        bus_config: PathBuf,
        (platform, as_given): (Platform, bool),
    ) -> Self {
        let escaped = |&byte: &u8| match byte {
            b'/' | b'-' | b'_' | b'.' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(byte).to_string(),
            _ => format!("%{byte:02x}"),
        };
        let path: String = sockets.join(BUS_SOCKET).as_os_str().as_bytes().iter().map(escaped).collect();
        let bus_address = format!("unix:path={path}");
        for (name, value) in
            PLATFORMS.iter().map(|(name, values)| (*name, values[platform as usize])).chain(TOOLKITS.iter().copied())
        {
            // A choice of Wayland cannot stand where there is none, and the session's type is no choice.
            let stands = |own: &OsString| {
                as_given
                    && name != "XDG_SESSION_TYPE"
                    && !(platform == Platform::X11
                        && (name.contains("WAYLAND") || own.to_string_lossy().contains("wayland")))
            };
            if !environment.get(OsStr::new(name)).is_some_and(stands) {
                environment.insert(name.into(), value.into());
            }
        }
        let wayland = environment.get(OsStr::new("WAYLAND_DISPLAY")).cloned().unwrap_or_default();
        if platform == Platform::X11 {
            // With no name, libwayland tries this one, which is the host's. An empty name leads nowhere.
            let is_guessable = xdg_folder("XDG_RUNTIME_DIR").is_some_and(|folder| folder.join("wayland-0").exists());
            environment.remove(OsStr::new("WAYLAND_DISPLAY"));
            environment.extend(is_guessable.then(|| ("WAYLAND_DISPLAY".into(), OsString::new())));
        }
        environment.insert("DBUS_SESSION_BUS_ADDRESS".into(), bus_address.clone().into());
        Self { policy, environment, bus_config, bus_address, wayland }
    }

    /// The bus's configuration file and its address, as programs see them.
    pub fn bus(&self) -> (PathBuf, String) {
        (self.bus_config.clone(), self.bus_address.clone())
    }

    /// The file with the X display's cookie, as programs see it.
    pub fn authority(&self) -> PathBuf {
        self.bus_config.with_file_name(AUTHORITY)
    }

    pub fn wayland_variable(&self) -> OsString {
        [OsStr::new("WAYLAND_DISPLAY="), &self.wayland].into_iter().collect()
    }

    pub fn policy(&self) -> Option<&Policy> {
        self.policy.as_ref()
    }

    pub fn add_variables(&mut self, variables: Vec<(OsString, OsString)>) {
        self.environment.extend(variables);
    }

    fn sees(&self, path: &Path) -> bool {
        self.policy.as_ref().is_none_or(|policy| policy.exposes(path))
    }

    /// How to start a command, and the fd that goes with that.
    pub fn resolve<'a>(&self, command: &'a Command) -> Result<(Start, Option<BorrowedFd<'a>>)> {
        let Some((name, arguments)) = command.arguments.split_first() else {
            bail!(Usage, "the command is empty; name a program");
        };
        let mut environment = self.environment.clone();
        for variable in &command.environment {
            let mut parts = variable.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
            match (parts.next(), parts.next()) {
                (Some(name), Some(value)) if !name.is_empty() => environment.insert(name.into(), value.into()),
                _ => bail!(Usage, "{variable:?} sets no variable; write NAME=VALUE"),
            };
        }
        let directory = command.directory.as_ref().map(PathBuf::from).filter(|directory| self.sees(directory));
        let directory = directory.unwrap_or_else(|| if self.policy.is_some() { HOME.into() } else { "/".into() });

        let file = command.program.as_ref().map(AsFd::as_fd);
        let search = environment.get(OsStr::new("PATH")).map_or("".as_ref(), OsString::as_os_str);
        let (program, file) = self.locate(name.as_ref(), search, file);
        let (arguments, environment) = (arguments.to_vec(), environment.into_iter().collect());
        let (foreground, terminal, linked) = Default::default();
        Ok((Start { id: 0, program, arguments, environment, directory, foreground, terminal, linked }, file))
    }

    /// A program that the sandbox can see runs where it is. Another is copied to the same path
    /// inside, so that it finds its libraries if their folder is shared.
    fn locate<'a>(
        &self,
        name: &Path,
        search: &OsStr,
        file: Option<BorrowedFd<'a>>,
    ) -> (Program, Option<BorrowedFd<'a>>) {
        // Both the path and what it leads to: a shared folder may hold a link to one that is not.
        let visible = |path: &Path| self.sees(path) && path.canonicalize().is_ok_and(|real| self.sees(&real));
        let is_installed = || match name.is_absolute() {
            true => visible(name),
            false => env::split_paths(search).any(|folder| visible(&folder.join(name))),
        };
        match file
            .filter(|_| !is_installed())
            .and_then(|file| fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd())).ok())
        {
            None => (Program::Installed(name.into()), None),
            Some(real) if self.sees(&real) => (Program::Installed(real.into()), None),
            // A copy in the home would be kept as a document, and these cannot be written.
            Some(real) if [HOME, "/etc", "/dev", "/proc"].iter().any(|folder| real.starts_with(folder)) => {
                (Program::Copied(Path::new("/tmp").join(real.file_name().unwrap_or_default()).into()), file)
            }
            Some(real) => (Program::Copied(real.into()), file),
        }
    }
}
