//! The visible cells of a table that is too large to list, such as a spreadsheet with its billions.
//!
//! They are found by asking what is at a point: from a first cell up and down its column, and from
//! each of those left and right along its row.

use agentcomp_protocol::Rect;
use atspi::Role;

use super::{MAX_OBJECTS, Purpose, Walk};
use crate::{
    calls::{Answer, Call},
    roles,
    snapshot::{Sight, Snapshot},
    toolkit::Quirk,
};

/// More rows than this are not listed just to find the few that show.
const MOST_LISTED: i32 = 500;

/// How many cells of a table that is too large are listed when a name is not among those in view.
const FIRST_CELLS: i32 = 5000;

/// Tables list their headers first, and do not find them by a point.
const HEADERS: i32 = 32;

/// Clears the lines between cells.
const GAP: i32 = 3;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Heading {
    /// Looking for a first cell: the number of the try.
    Start(i32),
    Up,
    Down,
    Left,
    Right,
}

impl Walk<'_> {
    /// Starts probing if the control is such a table, and tells whether it is.
    pub(super) fn probe_instead(&mut self, index: usize, count: i32) -> bool {
        // A sheet's first cells are all in its first row.
        let is_sheet =
            self.snapshot[index].parent.is_some_and(|parent| self.snapshot[parent].role == Role::DocumentSpreadsheet);
        let table = &mut self.snapshot.controls[index];
        let by_points = roles::is_grid(table.role) && !table.has(Quirk::IsBrowser) && !table.has(Quirk::LacksShowing);
        let most = if by_points && !self.scope.everything { MOST_LISTED } else { MAX_OBJECTS as i32 / 2 };
        // A count beyond 31 bits comes out negative.
        if (0..=most).contains(&count) {
            return false;
        }
        table.cut = self.scope.everything || !by_points;
        if by_points {
            table.unlisted = usize::try_from(count).ok().filter(|&count| count < MAX_OBJECTS).unwrap_or(0);
            self.progress[index].probed = true;
            if self.scope.everything && !is_sheet {
                self.progress[index].is_listed = true;
                (0..FIRST_CELLS).for_each(|child| self.ask(index, Call::ChildAt(child), Purpose::Family));
            }
            self.try_start(index, 0);
        } else {
            let first = if self.scope.everything { FIRST_CELLS } else { MOST_LISTED };
            (0..first).for_each(|child| self.ask(index, Call::ChildAt(child), Purpose::Family));
        }
        true
    }

    /// Tries points along the diagonal, since headers and empty space have no cell.
    fn try_start(&mut self, table: usize, attempt: i32) {
        let control = &self.snapshot[table];
        let Some(part) = control.visible_part().filter(|_| attempt < 12) else { return };
        let step = 8 + attempt * attempt * 8;
        let (x, y) = control.place.to_own((part.x + step.min(part.width / 2), part.y + step.min(part.height / 2)));
        self.ask(table, Call::AtPoint(x, y), Purpose::Probe(Heading::Start(attempt)));
    }

    pub(super) fn note_probe(&mut self, table: usize, heading: Heading, answer: &Answer) {
        let control = &self.snapshot[table];
        let found =
            answer.object(&control.object).and_then(|cell| self.add(cell, self.snapshot[table].toolkit, Some(table)));
        match (found, heading) {
            (Some(cell), _) => {
                self.progress[cell].heading = Some(heading);
                self.ask_basics(cell, None);
            }
            (None, Heading::Start(attempt)) => self.try_start(table, attempt + 1),
            (None, _) => {}
        }
    }

    /// Looks for a cell's neighbours. Returns false if the control is one that we have already.
    pub(super) fn spread(&mut self, table: usize, index: usize) -> bool {
        if !self.progress[table].probed {
            return true;
        }
        let (cell, heading) = (self.snapshot[index].extents, self.progress[index].heading);
        let is_header = matches!(roles::aria(self.snapshot[index].role), "columnheader" | "rowheader");
        let headings: &[_] = match heading {
            // Of the first children, only the headers are wanted. The cells among them are found by points.
            None => return is_header || self.progress[table].is_listed,
            Some(_) if !self.cells.insert((table, cell.into())) => return false,
            Some(Heading::Start(_)) => &[Heading::Up, Heading::Down, Heading::Left, Heading::Right],
            Some(along @ (Heading::Up | Heading::Down)) => &[along, Heading::Left, Heading::Right],
            Some(along) => &[along],
        };
        // Its corner may be scrolled away.
        let part = cell.intersection(self.snapshot[table].extents).unwrap_or(cell);
        let (x, y) = (part.x.saturating_add(GAP.min(part.width / 2)), part.centre().1);
        for &heading in headings {
            let (x, y) = match heading {
                Heading::Up => (x, cell.y.saturating_sub(GAP)),
                Heading::Down => (x, cell.bottom().saturating_add(GAP)),
                Heading::Left => (cell.x.saturating_sub(GAP), y),
                _ => (cell.right().saturating_add(GAP), y),
            };
            if self.snapshot[table].extents.contains((x, y)) {
                self.ask(table, Call::AtPoint(x, y), Purpose::Probe(heading));
            }
        }
        true
    }

    /// Cells that points have found are in no order. They follow those that were listed.
    pub(super) fn sort_probed_cells(&mut self) {
        for table in (0..self.progress.len()).filter(|&table| self.progress[table].probed) {
            let mut cells = std::mem::take(&mut self.snapshot.controls[table].children);
            cells.sort_by_key(|&cell| {
                let is_listed = self.progress[table].is_listed && self.progress[cell].heading.is_none();
                (!is_listed).then(|| (self.snapshot[cell].extents.centre().1, self.snapshot[cell].extents.x))
            });
            self.snapshot.controls[table].children = cells;
        }
    }

    pub(super) fn hide_stray_headers(&mut self) {
        let snapshot = &self.snapshot;
        let tables =
            snapshot.controls.iter().filter(|table| table.has(Quirk::MisplacesHeaders) && roles::is_grid(table.role));
        for header in Vec::from_iter(tables.flat_map(|table| stray_headers(snapshot, &table.children))) {
            self.snapshot.controls[header].sight = Sight::Hidden;
        }
    }

    /// Lists the headers of the tables that were probed, once their cells are known.
    pub(super) fn ask_headers(&mut self) {
        for table in 0..self.progress.len() {
            if self.progress[table].probed {
                (0..HEADERS).for_each(|child| self.ask(table, Call::ChildAt(child), Purpose::Family));
            }
        }
    }
}

/// The headers of each axis on which the cells begin before them. Of what is out of view, only the box is known.
fn stray_headers(snapshot: &Snapshot, children: &[usize]) -> Vec<usize> {
    let is = |child: usize, aria| snapshot[child].sight == Sight::Shown && roles::aria(snapshot[child].role) == aria;
    let [column, row] = ["columnheader", "rowheader"]
        .map(|aria| children.iter().find(|&&child| is(child, aria)).map(|&child| snapshot[child].extents));
    let strips = |part: &Rect| {
        (
            column.is_some_and(|header| (header.y, header.height) == (part.y, part.height)),
            row.is_some_and(|header| (header.x, header.width) == (part.x, part.width)),
        )
    };
    let start = |wanted, along: fn(Rect) -> i32| {
        let parts = children.iter().map(|&child| snapshot[child].extents);
        parts.filter(|part| !part.is_empty() && strips(part) == wanted).map(along).min()
    };
    let is_scrolled = |strip, along| {
        start((false, false), along)
            .zip(start(strip, along))
            .is_some_and(|(cells, headers)| cells < headers.saturating_sub(GAP))
    };
    let (across, down) = (is_scrolled((true, false), |part| part.x), is_scrolled((false, true), |part| part.y));
    children
        .iter()
        .copied()
        .filter(|&child| (across && is(child, "columnheader")) || (down && is(child, "rowheader")))
        .collect()
}
