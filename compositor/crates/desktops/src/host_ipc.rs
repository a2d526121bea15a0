//! What only the desktop's own IPC can tell us, or do for us.

use std::io;

use agentcomp_protocol::Rect;

/// Its calls block, each for a bounded time.
pub trait HostIpc: Send + Sync {
    fn survey(&self) -> io::Result<Survey>;

    fn focus(&self, window: u64) -> io::Result<()>;

    fn close(&self, window: u64) -> io::Result<()>;

    /// Has the human's two keys send their signals, or no longer. The user's own bindings stay as they are.
    fn bind_keys(&self, on: bool) -> io::Result<()>;

    /// It blocks until the next one, and ends with the desktop.
    fn signals(&self) -> io::Result<Box<dyn Iterator<Item = Signal> + Send>>;
}

/// Its boxes are logical, and as the desktop counts them.
#[derive(Debug, Default, PartialEq)]
pub struct Survey {
    /// Bottom to top.
    pub windows: Vec<HostWindow>,
    /// What bars leave of each screen.
    pub work_areas: Vec<Rect>,
}

#[derive(Debug, PartialEq)]
pub struct HostWindow {
    pub key: u64,
    pub title: String,
    pub app_id: String,
    pub pid: Option<i32>,
    /// Without its border and title bar. `None` while it is on no screen.
    pub area: Option<Rect>,
    /// With them.
    pub frame: Rect,
    pub focused: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Signal {
    Pause,
    Quiet,
    /// The config was read again, which drops our bindings and may replace our keymap.
    Reloaded,
    /// Something may have happened to a window.
    Changed,
}
