//! The human's desktop, and asking it over its own IPC where a window goes.

mod driving;
mod host_ipc;
mod hyprland;
mod niri;
mod sway;

use std::{
    env, io,
    os::unix::net::UnixStream,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use agentcomp_protocol::{APP_ID, Result, bail, runtime};
use clap::ValueEnum;

pub use self::host_ipc::{HostIpc, HostWindow, Signal, Survey};

const PATIENCE: Duration = Duration::from_secs(3);

/// The desktops that can put a window on a workspace.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Kind {
    Sway,
    Hyprland,
    Niri,
}

pub trait Workspaces {
    /// Before a session's window opens.
    fn prepare(&mut self, workspace: u32) -> io::Result<()>;

    /// After the window has opened. Returns the workspace that it is on, if the desktop has the window.
    fn settle(&mut self, session: &str, workspace: u32) -> io::Result<Option<String>>;

    /// Gives it the focus, and tells whether the desktop has it.
    fn jump(&mut self, session: &str) -> io::Result<bool>;
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Sway => "sway",
            Self::Hyprland => "Hyprland",
            Self::Niri => "niri",
        }
    }

    /// Lines for the user's own config.
    pub fn bindings(self) -> &'static str {
        match self {
            Self::Sway => sway::BINDINGS,
            Self::Hyprland => hyprland::BINDINGS,
            Self::Niri => niri::BINDINGS,
        }
    }

    fn socket(self) -> Option<PathBuf> {
        match self {
            Self::Sway => env::var_os("SWAYSOCK").map(Into::into),
            Self::Hyprland => hyprland::socket(),
            Self::Niri => env::var_os("NIRI_SOCKET").map(Into::into),
        }
    }
}

/// The desktop that the environment names, if its socket is there.
fn find() -> Option<(Kind, PathBuf)> {
    Kind::value_variants().iter().find_map(|&kind| Some((kind, kind.socket().filter(|path| path.exists())?)))
}

pub fn detect() -> Option<(Kind, Box<dyn Workspaces>)> {
    let (kind, socket) = find()?;
    let desktop: Box<dyn Workspaces> = match kind {
        Kind::Sway => Box::new(sway::Sway(socket)),
        Kind::Hyprland => Box::new(hyprland::Hyprland(socket)),
        Kind::Niri => Box::new(niri::Niri { socket, focused: None }),
    };
    Some((kind, desktop))
}

/// The socket of the human's Wayland display.
pub fn display() -> Result<PathBuf> {
    let Some(name) = env::var_os("WAYLAND_DISPLAY").filter(|name| !name.is_empty()) else {
        bail!(
            Failed,
            "WAYLAND_DISPLAY is not set, so there is no desktop to show anything on; run this in the human's Wayland session"
        );
    };
    Ok(std::path::absolute(runtime::xdg_folder("XDG_RUNTIME_DIR").unwrap_or("/".into()).join(name)).unwrap_or_default())
}

/// The workspace is in the title so that one lasting rule of the desktop's serves every window for it.
pub fn title(session: &str, workspace: Option<u32>) -> String {
    format!("agentcomp: {session}{}", workspace.map(|number| format!(" (workspace {number})")).unwrap_or_default())
}

/// A regular expression for the titles that name a workspace. It has nothing that needs quoting.
fn titles_for(workspace: u32) -> String {
    format!("^agentcomp.*.workspace.{workspace}.$")
}

fn is_window_of(session: &str, app_id: &serde_json::Value, found: &serde_json::Value) -> bool {
    let rest = found.as_str().and_then(|found| found.strip_prefix(&title(session, None)));
    app_id == APP_ID && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
}

fn connect(socket: &Path) -> io::Result<UnixStream> {
    let stream = UnixStream::connect(socket)?;
    stream.set_read_timeout(Some(PATIENCE)).and_then(|()| stream.set_write_timeout(Some(PATIENCE))).map(|()| stream)
}

pub fn ipc() -> Result<Arc<dyn HostIpc>> {
    match find() {
        Some((Kind::Sway, socket)) => Ok(Arc::new(sway::Sway(socket))),
        Some((Kind::Hyprland, socket)) => Ok(Arc::new(hyprland::Hyprland(socket))),
        Some((Kind::Niri, _)) => bail!(
            Failed,
            "niri cannot be driven, since its IPC neither binds keys nor says where tiled windows are; use a session, with `spawn`"
        ),
        None => bail!(
            Failed,
            "only sway and Hyprland can be driven, and neither SWAYSOCK nor HYPRLAND_INSTANCE_SIGNATURE names a socket{}; run this in the human's Wayland session",
            env::var("XDG_CURRENT_DESKTOP").map(|name| format!(" (this is {name:?})")).unwrap_or_default()
        ),
    }
}
