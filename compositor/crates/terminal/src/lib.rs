//! Terminals. Each is a process of ours in the sandbox, and there an ordinary Wayland app.
//!
//! So the seat, pictures and the clipboard need nothing new, and what a program prints is parsed
//! in the sandbox. The session only adds a side channel, for reading the grid.

mod app;
mod boxes;
mod draw;
mod encode;
mod grid;
mod input;
mod intake;
mod palette;

use std::path::PathBuf;

use agentcomp_protocol::{Rect, Result, Screen, Size, bail};
use serde::{Deserialize, Serialize};

pub use self::app::be_terminal;

/// The first argument that makes our binary run [`be_terminal`].
pub const TERMINAL_COMMAND: &str = "__terminal";

/// In logical pixels. They do not depend on the font, so a size in cells is a size in pixels.
const CELL: (i32, i32) = (9, 18);
const MARGIN: i32 = 1;
const COLUMNS: std::ops::RangeInclusive<u32> = 2..=500;
const ROWS: std::ops::RangeInclusive<u32> = 2..=200;

#[derive(Default, Serialize, Deserialize)]
pub struct Question {
    pub number: u64,
    pub scrollback: u32,
    /// Where this text is, in place of the lines.
    pub find: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub enum Said {
    /// The path of its pseudoterminal.
    Ready(PathBuf),
    /// Once after each answer, when that has become out of date.
    Changed,
    Answer(Box<Answer>),
}

#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub number: u64,
    pub screen: Screen,
    pub found: Vec<Found>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Found {
    /// Its middle cell.
    pub column: u16,
    pub row: u16,
    /// Whether it is not a part of a longer word.
    pub is_whole: bool,
    pub line: String,
}

/// The logical size of a window with this many cells.
pub fn size_of(columns: u32, rows: u32) -> Result<Size> {
    if !COLUMNS.contains(&columns) || !ROWS.contains(&rows) {
        bail!(
            Usage,
            "a terminal has 2 to {} columns and 2 to {} rows, and not {columns} by {rows}",
            COLUMNS.end(),
            ROWS.end()
        );
    }
    Ok(Size { width: columns * CELL.0 as u32 + 2 * MARGIN as u32, height: rows * CELL.1 as u32 + 2 * MARGIN as u32 })
}

/// The columns and the rows that fit a logical size.
pub fn cells_in((width, height): (i32, i32)) -> (usize, usize) {
    let fit = |length: i32, cell: i32, range: std::ops::RangeInclusive<u32>| {
        (((length - 2 * MARGIN) / cell).max(0) as u32).clamp(*range.start(), *range.end()) as usize
    };
    (fit(width, CELL.0, COLUMNS), fit(height, CELL.1, ROWS))
}

/// The logical box of some cells in a row, within the window.
pub fn cell_box(column: usize, row: usize, count: usize) -> Rect {
    Rect::new(MARGIN + column as i32 * CELL.0, MARGIN + row as i32 * CELL.1, count as i32 * CELL.0, CELL.1)
}
