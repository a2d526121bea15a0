//! What only the human may ask of a session. No pause holds it, and no interface for agents has it.

use serde::{Deserialize, Serialize};

use crate::{Rect, action::Button};

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
pub enum Human {
    /// Wait until there is something that this connection has not seen. The reply's text is a [`View`].
    #[serde(skip)]
    View,
    /// A PNG. With a region, the reply's text says what is in it.
    #[serde(skip)]
    Glimpse {
        region: Option<Rect>,
        max_size: Option<u32>,
    },
    /// Park this session's agents, or hand back.
    Control {
        taken: bool,
    },
    /// Answer a drive that asks to begin.
    Answer {
        allow: bool,
    },
    Point {
        x: i32,
        y: i32,
    },
    Button {
        button: Button,
        down: bool,
        modifiers: String,
    },
    /// In notches.
    Wheel {
        across: i32,
        down: i32,
    },
    Key {
        chord: String,
    },
    Text {
        text: String,
    },
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct View {
    pub width: u32,
    pub height: u32,
    /// The reply's picture is a stack of the bands that have changed. These are each one's top and height on the output.
    pub bands: Vec<(u32, u32)>,
    /// In place of bands, when little has changed.
    pub patch: Option<Patch>,
    pub title: String,
    pub taken: bool,
    /// The agent's.
    pub pointer: Option<(i32, i32)>,
    pub strip: Option<Strip>,
    /// The age of the strip's line, or what is left of its countdown.
    pub seconds: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Strip {
    /// `asking`, `hands_off`, `paused` or `waiting`.
    pub mode: &'static str,
    pub line: Option<String>,
    pub who: Option<String>,
}

/// New pixels for a box, row by row. A page draws them at once, where it has to wait for a PNG to be decoded.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Patch {
    pub area: Rect,
    /// Each has a colour, `0xRRGGBB`, and how many pixels have it.
    pub runs: Vec<(u32, u32)>,
}
