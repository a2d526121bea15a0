//! What a terminal shows. Rows and columns count from 0.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Screen {
    pub columns: usize,
    pub rows: usize,
    pub title: String,
    pub cursor: Cursor,
    /// Whether the program is on the alternate screen, which has no scrollback.
    pub alternate: bool,
    /// Whether it has asked for the mouse.
    pub mouse: bool,
    /// The lines above the screen that were asked for, oldest first.
    pub scrollback: Vec<String>,
    /// One for each row, with no spaces at its end.
    pub lines: Vec<String>,
    /// The runs of cells that are not plain. The rows of the scrollback are negative.
    pub styles: Vec<Styled>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    pub column: usize,
    pub row: usize,
    pub visible: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Styled {
    pub row: i32,
    pub column: usize,
    pub width: usize,
    pub text: String,
    pub fg: Option<Colour>,
    pub bg: Option<Colour>,
    /// Of `bold`, `dim`, `italic`, `underline`, `inverse`, `strikeout` and `hidden`.
    pub flags: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Colour {
    /// One of the 256.
    Index(u8),
    /// `#rrggbb`.
    Rgb(String),
}

/// The empty lines at the end are left out.
impl fmt::Display for Screen {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let used = self.lines.iter().rposition(|line| !line.is_empty()).map_or(0, |last| last + 1);
        self.scrollback.iter().chain(&self.lines[..used]).try_for_each(|line| writeln!(f, "{line}"))
    }
}
