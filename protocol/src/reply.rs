//! What a step answers.

use std::{fmt, fs::File};

use serde::{Deserialize, Serialize};

use crate::{Rect, Screen, Settings, Size, Tree, action::Format, text::quoted};

/// Each verb fills in the parts that it has.
#[derive(Debug, Default, Serialize)]
pub struct Reply {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<Acted>,
    #[serde(flatten)]
    pub outcome: Option<Outcome>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub opened: Vec<WindowName>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub closed: Vec<WindowName>,
    #[serde(skip)]
    pub windows: Vec<Window>,
    #[serde(skip)]
    pub state: Option<State>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub apps: Vec<App>,
    #[serde(rename = "ui", skip_serializing_if = "Option::is_none")]
    pub tree: Option<Tree>,
    #[serde(rename = "screenshot", skip_serializing_if = "Option::is_none")]
    pub picture: Option<Picture>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// Whether the human has used the apps since a reply last said so.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub human_acted: bool,
    /// Whether the human has left notes.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub notes_waiting: bool,
    #[serde(skip)]
    pub screen: Option<Screen>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tabs: Vec<TabInfo>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub viewport: Option<Viewport>,
    #[serde(skip)]
    pub console: Vec<Logged>,
    /// One that a page has open.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dialog: Option<Dialog>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TabInfo {
    /// Such as `t2`.
    pub id: String,
    pub url: String,
    pub title: String,
    pub active: bool,
    /// The HTTP status of a page that has just been loaded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Viewport {
    /// In CSS pixels.
    #[serde(flatten)]
    pub size: Size,
    pub scale: f64,
}

/// A console message.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Logged {
    pub level: String,
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Dialog {
    /// `alert`, `confirm`, `prompt` or `beforeunload`.
    pub kind: String,
    pub message: String,
}

/// What a target resolved to.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Acted {
    pub x: i32,
    pub y: i32,
    #[serde(flatten)]
    pub control: Option<ControlName>,
}

impl fmt::Display for Acted {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.control {
            Some(control) => control.fmt(f),
            None => write!(f, "{},{}", self.x, self.y),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ControlName {
    #[serde(rename = "ref")]
    pub reference: String,
    pub role: String,
    pub name: String,
}

impl fmt::Display for ControlName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {} @{}", self.role, quoted(&self.name), self.reference)
    }
}

/// What the picture did after input.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Outcome {
    pub picture: Change,
    pub watched_ms: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Changed,
    Unchanged,
    Changing,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct WindowName {
    pub id: WindowId,
    pub title: String,
}

impl fmt::Display for WindowName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.id, quoted(&self.title))
    }
}

/// Written `w3`. It is never reused in a session.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct WindowId(pub u32);

impl<'de> serde::Deserialize<'de> for WindowId {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let text = String::deserialize(from)?;
        let number = text.strip_prefix('w').and_then(|number| number.parse().ok());
        number.map(Self).ok_or_else(|| serde::de::Error::custom("a window's id is written as in w3"))
    }
}

impl fmt::Display for WindowId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "w{}", self.0)
    }
}

impl Serialize for WindowId {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Window {
    #[serde(flatten)]
    pub name: WindowName,
    pub app_id: String,
    #[serde(rename = "box")]
    pub bounds: Rect,
    pub focused: bool,
    /// The window that this is a dialog of.
    pub parent: Option<WindowId>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct State {
    pub name: String,
    /// The session process.
    pub pid: u32,
    pub owner: Option<String>,
    pub sandboxed: bool,
    pub size: Size,
    pub scale: f64,
    pub pointer: (i32, i32),
    /// Who sent input last.
    pub last_actor: Option<String>,
    pub settings: Settings,
    pub attached: bool,
    pub paused: bool,
    /// The title of a window whose question has kept the session from being stopped.
    pub question: Option<String>,
    pub drive: Option<Drive>,
}

/// An agent's claim on a session, which tells the human to keep their hands off.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Drive {
    pub line: String,
    pub who: String,
    /// The process that it ends with.
    pub pid: Option<u32>,
    /// How long it has been open.
    pub seconds: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct App {
    pub id: u32,
    pub command: String,
    #[serde(flatten)]
    pub status: AppStatus,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum AppStatus {
    Running,
    Exited { status: i32 },
    Killed { signal: i32 },
}

impl AppStatus {
    /// The status as a shell reports it.
    pub fn exit_status(self) -> Option<i32> {
        match self {
            Self::Running => None,
            Self::Exited { status } => Some(status),
            Self::Killed { signal } => Some(signal.saturating_add(128)),
        }
    }
}

impl fmt::Display for AppStatus {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Running => f.write_str("is running"),
            Self::Exited { status } => write!(f, "exited with status {status}"),
            Self::Killed { signal } => write!(f, "was killed by signal {signal}"),
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Picture {
    /// A memfd with the encoded picture, so that it can be passed on and saved without a copy.
    #[serde(skip)]
    pub data: File,
    pub format: Format,
    #[serde(flatten)]
    pub size: Size,
    /// The part of the output that it shows.
    #[serde(rename = "box")]
    pub source: Rect,
    /// Picture pixels for each session pixel.
    pub factor: f64,
}

impl Picture {
    pub fn bytes(&self) -> crate::Result<Vec<u8>> {
        let data = self.data.try_clone().map_err(crate::Error::cannot("read the picture"))?;
        crate::wire::bulk::read(data.into(), u64::MAX)
    }

    pub fn new(data: File, format: Format, size: Size, source: Rect) -> Self {
        Self { data, format, size, source, factor: f64::from(size.width) / f64::from(source.width.max(1)) }
    }
}

/// One change in a watched session.
#[derive(Debug, Clone, PartialEq)]
pub struct News {
    pub kind: NewsKind,
    /// The window or app, or 0.
    pub id: u32,
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum NewsKind {
    WindowOpened,
    WindowClosed,
    Title,
    Focus,
    AppStarted,
    AppEnded,
    Picture,
    Clipboard,
}
