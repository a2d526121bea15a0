//! The emulator: bytes in, and a grid out.

use std::{cell::RefCell, rc::Rc, time::Instant};

use agentcomp_protocol::{Colour, Cursor, Screen, Styled};
use alacritty_terminal::{
    Term,
    event::{Event, EventListener, WindowSize},
    grid::Dimensions,
    index::{Column, Line},
    term::{
        Config, Osc52, TermMode,
        cell::{Cell, Flags},
        test::TermSize,
    },
    vte::ansi::{Color, Processor, Rgb},
};

use super::{CELL, Found, palette};

const SCROLLBACK: usize = 5000;
/// The parser keeps all of a string that never ends, and a cell all of its combining marks.
const LONGEST_STRING: usize = 1 << 20;
const MAX_MARKS: usize = 32;
const MAX_FOUND: usize = 100;
const CANCEL: u8 = 0x18;

const FLAGS: [(Flags, &str); 7] = [
    (Flags::BOLD, "bold"),
    (Flags::DIM, "dim"),
    (Flags::ITALIC, "italic"),
    (Flags::ALL_UNDERLINES, "underline"),
    (Flags::INVERSE, "inverse"),
    (Flags::STRIKEOUT, "strikeout"),
    (Flags::HIDDEN, "hidden"),
];

#[derive(Clone, Default)]
pub struct Events(Rc<RefCell<Vec<Event>>>);

impl EventListener for Events {
    fn send_event(&self, event: Event) {
        if !matches!(event, Event::MouseCursorDirty | Event::Bell | Event::Wakeup) {
            self.0.borrow_mut().push(event);
        }
    }
}

pub struct Grid {
    pub term: Term<Events>,
    parser: Processor,
    events: Events,
    pub title: String,
    first_title: String,
    /// How many bytes have come since the last that could end a string.
    unbroken: usize,
}

impl Grid {
    pub fn new((columns, rows): (usize, usize), title: String) -> Self {
        // No program reads or sets a clipboard.
        let (config, events) =
            (Config { scrolling_history: SCROLLBACK, osc52: Osc52::Disabled, ..Config::default() }, Events::default());
        let term = Term::new(config, &TermSize::new(columns, rows), events.clone());
        let mut grid = Self { term, parser: Processor::new(), events, first_title: title.clone(), title, unbroken: 0 };
        // As in xterm, the wheel only sends arrow keys to a program that asks for that.
        grid.feed(b"\x1b[?1007l");
        grid
    }

    pub fn size(&self) -> (usize, usize) {
        (self.term.columns(), self.term.screen_lines())
    }

    pub fn resize(&mut self, (columns, rows): (usize, usize)) {
        self.term.resize(TermSize::new(columns, rows));
    }

    /// Returns the answers to the queries in it.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<u8> {
        // It cuts a string short, and means nothing outside of one, unless it splits a character.
        if self.unbroken > LONGEST_STRING && bytes.first().is_some_and(|byte| byte & 0xc0 != 0x80) {
            self.parser.advance(&mut self.term, &[CANCEL]);
            self.unbroken = 0;
        }
        self.unbroken = if bytes.contains(&0x1b) { 0 } else { self.unbroken + bytes.len() };
        self.parser.advance(&mut self.term, bytes);
        let at = self.term.grid().cursor.point;
        for column in at.column.0.saturating_sub(2)..=at.column.0 {
            let cell = &mut self.term.grid_mut()[at.line][Column(column)];
            if cell.zerowidth().is_some_and(|marks| marks.len() > MAX_MARKS) {
                cell.extra = None;
            }
        }
        self.answers()
    }

    /// A program may ask for its output to be held back until it is whole. Returns until when it is.
    pub fn held_until(&self) -> Option<Instant> {
        self.parser.sync_timeout().sync_timeout()
    }

    pub fn release(&mut self) -> Vec<u8> {
        self.parser.stop_sync(&mut self.term);
        self.answers()
    }

    fn answers(&mut self) -> Vec<u8> {
        let (mut answers, (columns, rows)) = (String::new(), self.size());
        for event in self.events.0.take() {
            match event {
                Event::PtyWrite(text) => answers += &text,
                Event::ColorRequest(index, answer) => {
                    let [_, r, g, b] = palette::colour(self.term.colors(), index).to_be_bytes();
                    answers += &answer(Rgb { r, g, b });
                }
                Event::TextAreaSizeRequest(answer) => {
                    answers += &answer(WindowSize {
                        num_lines: rows as u16,
                        num_cols: columns as u16,
                        cell_width: CELL.0 as u16,
                        cell_height: CELL.1 as u16,
                    });
                }
                Event::ResetTitle => self.title.clone_from(&self.first_title),
                Event::Title(title) => self.title = agentcomp_protocol::text::clipped(&title, 1000).replace('\0', ""),
                _ => {}
            }
        }
        answers.into()
    }

    /// The cells of a row of the view, which the wheel may have moved into the scrollback.
    pub fn row(&self, row: i32) -> &[Cell] {
        &self.term.grid()[Line(row - self.term.grid().display_offset() as i32)][..]
    }

    pub fn cursor(&self) -> Cursor {
        let grid = self.term.grid();
        let row = grid.cursor.point.line.0 as usize + grid.display_offset();
        Cursor {
            column: grid.cursor.point.column.0,
            row,
            visible: self.term.mode().contains(TermMode::SHOW_CURSOR) && row < self.size().1,
        }
    }

    /// All but the lines and their styles.
    pub fn outline(&self) -> Screen {
        let ((columns, rows), mode) = (self.size(), self.term.mode());
        let (alternate, mouse) = (mode.contains(TermMode::ALT_SCREEN), mode.intersects(TermMode::MOUSE_MODE));
        Screen {
            columns,
            rows,
            title: self.title.clone(),
            cursor: self.cursor(),
            alternate,
            mouse,
            ..Screen::default()
        }
    }

    pub fn screen(&self, scrollback: usize) -> Screen {
        let above = scrollback.min(self.term.grid().history_size() - self.term.grid().display_offset()) as i32;
        let (rows, line) = (self.size().1 as i32, |row| text(self.row(row)).trim_end_matches(' ').to_owned());
        let styles = (-above..rows).flat_map(|row| styles(self.row(row), row)).collect();
        Screen {
            scrollback: (-above..0).map(line).collect(),
            lines: (0..rows).map(line).collect(),
            styles,
            ..self.outline()
        }
    }

    /// A line that has wrapped counts as one, and a line feed in the text matches the end of another.
    pub fn find(&self, wanted: &str) -> Vec<Found> {
        let (mut all, mut cells) = (String::new(), vec![]);
        for row in 0..self.size().1 {
            let line = self.row(row as i32);
            let wraps = line.last().is_some_and(|cell| cell.flags.contains(Flags::WRAPLINE));
            // A prompt ends in a space that was printed, and the cursor stands after it.
            let typed = Some(self.cursor()).filter(|cursor| cursor.row == row).map_or(0, |cursor| cursor.column);
            let used = if wraps {
                line.len()
            } else {
                line.iter().rposition(|cell| !matches!(cell.c, ' ' | '\t')).map_or(0, |last| last + 1).max(typed)
            };
            for (column, cell) in line[..used].iter().enumerate() {
                all.extend(characters(cell));
                cells.resize(all.len(), (column as u16, row as u16));
            }
            all.extend((!wraps).then_some('\n'));
            cells.resize(all.len(), (used.saturating_sub(1) as u16, row as u16));
        }
        let joins = |outer: Option<char>, inner: Option<char>| {
            outer.into_iter().chain(inner).filter(|c| c.is_alphanumeric()).count() == 2
        };
        let found = |(at, _): (usize, &str)| {
            let (before, after, (column, row)) = (&all[..at], &all[at + wanted.len()..], cells[at + wanted.len() / 2]);
            let is_whole = !joins(before.chars().next_back(), wanted.chars().next())
                && !joins(after.chars().next(), wanted.chars().next_back());
            Found { column, row, is_whole, line: text(self.row(row.into())).trim().into() }
        };
        all.match_indices(wanted).filter(|_| !wanted.is_empty()).take(MAX_FOUND).map(found).collect()
    }
}

/// The second half of a wide character has none.
pub fn characters(cell: &Cell) -> impl Iterator<Item = char> {
    let is_filler = cell.flags.intersects(Flags::WIDE_CHAR_SPACER | Flags::LEADING_WIDE_CHAR_SPACER);
    let first = if cell.c == '\t' { ' ' } else { cell.c };
    (!is_filler)
        .then_some(first)
        .into_iter()
        .chain(cell.zerowidth().unwrap_or_default().iter().take(MAX_MARKS).copied())
}

fn text(cells: &[Cell]) -> String {
    cells.iter().flat_map(characters).collect()
}

fn styles(cells: &[Cell], row: i32) -> Vec<Styled> {
    let colour = |colour| match colour {
        Color::Named(name) => u8::try_from(name as usize).ok().map(Colour::Index),
        Color::Indexed(index) => Some(Colour::Index(index)),
        Color::Spec(Rgb { r, g, b }) => Some(Colour::Rgb(format!("#{r:02x}{g:02x}{b:02x}"))),
    };
    let style = |cell: &Cell| (cell.fg, cell.bg, FLAGS.map(|(flag, _)| cell.flags.intersects(flag)));
    let (mut column, mut styled) = (0, vec![]);
    for run in cells.chunk_by(|a, b| style(a) == style(b)) {
        if style(&run[0]) != style(&Cell::default()) {
            let flags = FLAGS
                .iter()
                .filter(|(flag, _)| run[0].flags.intersects(*flag))
                .map(|(_, name)| name.to_string())
                .collect();
            styled.push(Styled {
                row,
                column,
                width: run.len(),
                text: text(run),
                fg: colour(run[0].fg),
                bg: colour(run[0].bg),
                flags,
            });
        }
        column += run.len();
    }
    styled
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn text_is_found_by_its_cell_across_wide_characters_and_wraps() {
        let mut grid = Grid::new((10, 4), String::new());
        grid.feed("你好 Quit Quitting\r\n$ ".as_bytes());
        let places =
            |text| grid.find(text).iter().map(|found| (found.column, found.row, found.is_whole)).collect::<Vec<_>>();
        assert_eq!(places("Quit"), [(7, 0, true), (2, 1, false)]);
        assert_eq!([places("it Qu").len(), places("ting\n$ ").len(), places("$  ").len()], [1, 1, 0]);
    }

    #[test]
    fn queries_are_answered_but_not_those_for_the_clipboard() {
        let mut grid = Grid::new((10, 4), String::new());
        assert_eq!(grid.feed(b"ab\x1b[6n\x1b[18t\x1b]52;c;?\x07"), b"\x1b[1;3R\x1b[8;4;10t");
        assert!(
            grid.feed(b"\x1b[c").starts_with(b"\x1b[?") && grid.feed(b"\x1b]11;?\x07").starts_with(b"\x1b]11;rgb:")
        );
    }

    #[test]
    fn a_title_that_was_put_aside_comes_back() {
        let mut grid = Grid::new((10, 4), "bash".into());
        grid.feed(b"\x1b[22t\x1b]0;vim\x07\x1b[23t");
        assert_eq!(grid.title, "bash");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

        #[test]
        fn no_output_or_resize_breaks_the_grid(
            steps in prop::collection::vec(("(\x1b\\[[0-9]{0,2}[ABCDHJKLMPX@]|\x1b\\[\\?1049[hl]|[a你😀\u{301}\r\n\t]){0,40}", 2..12usize, 2..6usize), 1..8)
        ) {
            let mut grid = Grid::new((7, 3), String::new());
            for (output, columns, rows) in steps {
                grid.feed(output.as_bytes());
                grid.resize((columns, rows));
                let screen = grid.screen(usize::MAX);
                prop_assert!(screen.lines.len() == rows && screen.cursor.column < columns);
                prop_assert!(screen.lines.iter().all(|line| !line.contains(char::is_control)));
                prop_assert_eq!(grid.find("你").len(), screen.lines.concat().matches('你').count());
            }
        }
    }
}
