//! What an agent can do, defined once for the command line, for JSON and for its schema.
//!
//! An action carries bytes and never a host path: only the CLI opens the user's files.

mod browse;
mod check;

use clap::{ArgGroup, Args, Subcommand, ValueEnum};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub use self::browse::Browse;
use crate::{Rect, Size, target::Narrowing};

#[derive(Debug, Clone, PartialEq, Subcommand, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "action", rename_all = "snake_case")]
#[command(defer = true)]
#[serde(remote = "Self")]
#[schemars(!remote)]
pub enum Action {
    /// Print an outline of the visible controls
    Ui(TreeQuery),
    /// Take a picture
    #[command(skip)]
    Screenshot(PictureQuery),
    /// Print a terminal's text
    Screen(ScreenQuery),
    /// List the windows, topmost first
    Windows,
    /// Click a control or a point
    Click(Click),
    /// Move the pointer onto a control or a point
    Move(Move),
    /// Press on one target, move, and release on another
    Drag(Drag),
    /// Turn the wheel
    Scroll(Scroll),
    /// Type text into whatever has the focus
    #[command(skip)]
    Type { text: String },
    /// Replace a field's text, and read it back
    #[command(skip)]
    Fill(Fill),
    /// Pick an option of a combo box or list
    Select(Select),
    /// Press keys and chords
    Key(Key),
    /// Wait for a control, a text, a change, rest or an exit
    Wait(Wait),
    /// Check that a control is there, or its value or state
    #[command(skip)]
    Expect(Expect),
    /// Check that the screen looks like a reference
    #[command(skip)]
    #[serde(skip)]
    ExpectPicture(Likeness),
    /// Raise a window and give it the keyboard
    Focus {
        /// Its id, title or app id
        window: String,
    },
    /// Ask a window to close
    Close {
        /// Its id, title or app id [default: the focused window]
        window: Option<String>,
    },
    /// Resize the output, one window, or a terminal by its cells
    Resize {
        /// WIDTHxHEIGHT, in pixels
        #[arg(required_unless_present_any = ["columns", "rows"], conflicts_with_all = ["columns", "rows"])]
        size: Option<Size>,
        #[command(flatten)]
        #[serde(flatten)]
        cells: Cells,
        /// Resize this window, and leave the output as it is
        #[arg(long)]
        window: Option<String>,
        /// Put the window's top left corner here [default: centre it]
        #[arg(long, value_name = "X,Y", requires = "window")]
        at: Option<String>,
    },
    /// Read the session's clipboard
    #[command(skip)]
    ClipboardGet,
    /// Put text on the session's clipboard
    #[command(skip)]
    ClipboardSet { text: String },
    /// Tell the human to keep their hands off
    #[command(skip)]
    DriveBegin(Begin),
    /// Change the drive's line
    #[command(skip)]
    DriveSay(Say),
    /// Close the drive
    #[command(skip)]
    DriveEnd(Claim),
    #[command(skip)]
    #[serde(skip)]
    #[schemars(!skip, untagged)]
    Browse(Browse),
}

// The size of a terminal.
#[derive(Debug, Clone, Copy, Default, PartialEq, Args, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Cells {
    /// A terminal's width, in cells
    #[arg(long, alias = "cols", value_name = "N", value_parser = clap::value_parser!(u32).range(2..=500))]
    pub columns: Option<u32>,
    /// A terminal's height, in cells
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..=200))]
    pub rows: Option<u32>,
}

#[derive(Debug, Clone, Default, PartialEq, Args, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ScreenQuery {
    /// Also this many of the lines that have scrolled off the top, or all 5,000
    #[arg(long, value_name = "LINES", num_args = 0..=1, default_missing_value = "5000")]
    pub scrollback: Option<u32>,
    /// This terminal: its window's id or title [default: the topmost]
    #[arg(long)]
    pub window: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Args, Serialize, Deserialize, JsonSchema)]
pub struct Begin {
    /// What you are doing, in a few words for the human
    pub line: String,
    /// Who is driving [default: the session's owner]
    #[arg(long, value_name = "NAME")]
    pub who: Option<String>,
    /// End the drive when this process ends [default: after 10 idle minutes]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    pub pid: Option<u32>,
    /// End the drive with this connection.
    #[arg(skip)]
    #[serde(skip)]
    pub tied: bool,
}

#[derive(Debug, Clone, PartialEq, Args, Serialize, Deserialize, JsonSchema)]
pub struct Say {
    /// What you are doing now
    pub line: String,
    #[command(flatten)]
    #[serde(flatten)]
    pub claim: Claim,
}

// Shows that a drive is the caller's.
#[derive(Debug, Clone, PartialEq, Args, Serialize, Deserialize, JsonSchema)]
pub struct Claim {
    /// What `drive begin` printed
    #[arg(long, env = "AGENTCOMP_DRIVE", hide_env_values = true)]
    pub token: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Args, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TreeQuery {
    /// Include what is hidden, covered or scrolled out of view
    #[arg(long)]
    pub all: bool,
    /// Include the browser's own controls, around its page
    #[arg(long)]
    pub chrome: bool,
    /// Only what was added, changed or removed since the last look
    #[arg(long)]
    pub changed: bool,
    /// Only this window: its id, title or app id
    #[arg(long)]
    pub window: Option<String>,
    /// Only this control and what it holds: a ref or a name
    #[arg(long, value_name = "TARGET")]
    pub within: Option<String>,
    /// Only controls whose role, name or value contains this, in any letter case
    #[arg(long, value_name = "TEXT")]
    pub search: Option<String>,
    /// Show at most this many controls [default: 1000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub max_nodes: Option<u32>,
}

#[derive(Debug, Clone, Default, PartialEq, Args, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PictureQuery {
    /// The encoding [default: by the file's ending, or png]
    #[arg(long)]
    pub format: Option<Format>,
    /// JPEG quality, from 1 to 100 [default: 80]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100))]
    pub quality: Option<u32>,
    /// Only this window: its id, title or app id
    #[arg(long)]
    pub window: Option<String>,
    /// Only this control: a ref or a name
    #[arg(long, value_name = "TARGET")]
    pub control: Option<String>,
    /// Only this part of the output
    #[arg(long, value_name = "X,Y,W,H", conflicts_with_all = ["window", "control"])]
    pub region: Option<Rect>,
    /// Scale down until no side is longer than this
    #[arg(long, value_name = "PIXELS", value_parser = clap::value_parser!(u32).range(1..))]
    pub max_size: Option<u32>,
    /// All of the browser's page, also what is scrolled away
    #[arg(long, conflicts_with_all = ["window", "control", "region", "cursor", "refs"])]
    pub full: bool,
    /// Draw the pointer
    #[arg(long)]
    pub cursor: bool,
    /// Draw each control's ref on it
    #[arg(long)]
    pub refs: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    #[default]
    Png,
    #[value(alias = "jpg")]
    Jpeg,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Button {
    #[default]
    Left,
    Right,
    Middle,
    Back,
    Forward,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Up,
    Down,
    Left,
    Right,
}

// How a key or button is pressed. By default it is released at once.
#[derive(Debug, Clone, Copy, Default, PartialEq, Args, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[group(multiple = false)]
pub struct Stroke {
    /// Press, and keep held for the rest of the batch
    #[arg(long)]
    pub down: bool,
    /// Release what --down pressed
    #[arg(long)]
    pub up: bool,
    /// Keep held for this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub hold: Option<f64>,
}

/// Parses a duration for the command line.
pub fn seconds(text: &str) -> Result<f64, &'static str> {
    let seconds = text.trim().parse().ok().filter(|n| (0.0..=86_400.0).contains(n));
    seconds.ok_or("give a number of seconds from 0 to 86400, such as 2.5")
}

fn one() -> u32 {
    1
}

fn three() -> u32 {
    3
}

#[derive(Debug, Clone, PartialEq, Args, Serialize, Deserialize, JsonSchema)]
pub struct Click {
    /// X,Y, a ref such as @e14, or a control's name
    pub target: String,
    #[command(flatten)]
    #[serde(flatten)]
    pub narrowing: Narrowing,
    /// Which button
    #[arg(long, default_value = "left", ignore_case = true)]
    #[serde(default)]
    pub button: Button,
    /// 2 for a double click, 3 for a triple click
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[serde(default = "one")]
    pub count: u32,
    /// Keys to hold meanwhile, such as ctrl+shift
    #[arg(long, value_name = "KEYS")]
    pub modifiers: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub stroke: Stroke,
}

#[derive(Debug, Clone, PartialEq, Args, Serialize, Deserialize, JsonSchema)]
pub struct Move {
    /// X,Y, a ref such as @e14, or a control's name
    pub target: String,
    #[command(flatten)]
    #[serde(flatten)]
    pub narrowing: Narrowing,
}

#[derive(Debug, Clone, PartialEq, Args, Serialize, Deserialize, JsonSchema)]
pub struct Drag {
    /// Where to press: X,Y, a ref or a name. A slider is taken by its handle
    pub from: String,
    /// Where to release: X,Y, a ref or a name
    pub to: String,
    #[command(flatten)]
    #[serde(flatten)]
    pub narrowing: Narrowing,
    /// Which button
    #[arg(long, default_value = "left", ignore_case = true)]
    #[serde(default)]
    pub button: Button,
    /// Keys to hold meanwhile, such as ctrl
    #[arg(long, value_name = "KEYS")]
    pub modifiers: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Args, Serialize, Deserialize, JsonSchema)]
pub struct Scroll {
    /// Which way the view moves
    #[arg(ignore_case = true)]
    pub direction: Direction,
    /// How many notches of the wheel
    #[arg(default_value_t = 3)]
    #[serde(default = "three")]
    pub notches: u32,
    /// Where: X,Y, a ref or a name [default: where the pointer is]
    #[arg(long, value_name = "TARGET")]
    pub at: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub narrowing: Narrowing,
    /// Keys to hold meanwhile, such as ctrl
    #[arg(long, value_name = "KEYS")]
    pub modifiers: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Fill {
    /// The field: a ref or a name
    pub target: String,
    /// Its new text
    pub text: String,
    #[serde(flatten)]
    pub narrowing: Narrowing,
}

#[derive(Debug, Clone, PartialEq, Args, Serialize, Deserialize, JsonSchema)]
pub struct Select {
    /// The combo box or list: a ref or a name
    pub target: String,
    /// The option's name
    #[arg(allow_negative_numbers = true)]
    pub option: String,
    #[command(flatten)]
    #[serde(flatten)]
    pub narrowing: Narrowing,
}

#[derive(Debug, Clone, PartialEq, Args, Serialize, Deserialize, JsonSchema)]
pub struct Key {
    /// Chords to press in turn, such as ctrl+s or Return
    #[arg(required = true)]
    pub keys: Vec<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub stroke: Stroke,
}

#[derive(Debug, Clone, Default, PartialEq, Args, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[command(group = ArgGroup::new("condition").required(true))]
pub struct Wait {
    /// Until this control is visible: a ref or a name
    #[arg(group = "condition")]
    pub target: Option<String>,
    /// Until the control is no longer visible
    #[arg(long, requires = "target")]
    pub gone: bool,
    /// Until a visible name or value contains this
    #[arg(long, group = "condition", allow_negative_numbers = true)]
    pub text: Option<String>,
    /// Until the picture differs from when the last action or look ended
    #[arg(long, group = "condition")]
    pub change: bool,
    /// Until the picture has stopped changing
    #[arg(long, group = "condition")]
    pub idle: bool,
    /// Until the app that was started last has ended
    #[arg(long, group = "condition")]
    pub exit: bool,
    #[command(flatten)]
    #[serde(flatten)]
    pub narrowing: Narrowing,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Expect {
    /// A ref or a name
    pub target: String,
    /// It is not visible
    pub gone: bool,
    /// Its value is exactly this
    pub value: Option<String>,
    /// Its value contains this
    pub text: Option<String>,
    /// It has each of these states, or lacks one that starts with not-
    pub state: Vec<String>,
    #[serde(flatten)]
    pub narrowing: Narrowing,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Likeness {
    /// A PNG.
    pub reference: Vec<u8>,
    pub part: Part,
    /// What may differ: each `X,Y,W,H`, a ref or a name.
    pub masks: Vec<String>,
    /// By how much, of 255, each colour of a pixel may differ.
    pub tolerance: u8,
    /// How many pixels may differ by more.
    pub max_pixels: u32,
}

/// At most one part of the output, as in a [`PictureQuery`].
#[derive(Debug, Clone, PartialEq)]
pub struct Part {
    pub window: Option<String>,
    pub control: Option<String>,
    pub region: Option<Rect>,
}

// In JSON the browser's actions stand beside the others. Serde's `untagged` would do that, but its errors name no cause.
impl Serialize for Action {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Browse(browse) => browse.serialize(serializer),
            other => Self::serialize(other, serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Action {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let given = serde_json::Value::deserialize(deserializer)?;
        let is_unknown = |cause: &serde_json::Error| {
            cause
                .to_string()
                .starts_with(&format!("unknown variant `{}`", given["action"].as_str().unwrap_or_default()))
        };
        let browse = Browse::deserialize(&given).map(Self::Browse);
        if browse.as_ref().is_err_and(is_unknown) { Self::deserialize(&given) } else { browse }
            .map_err(serde::de::Error::custom)
    }
}
