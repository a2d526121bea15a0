//! The rows that a list of GTK 4 draws and does not list. They leave a gap, and are found by a point in it.

use std::{io, time::Instant};

use atspi::Role;

use super::Walk;
use crate::{
    calls::{Call, Coordinates, Object},
    snapshot::Sight,
    toolkit::Quirk,
};

/// A gap that is lower than this is only the space between two rows.
const LOWEST_ROW: i32 = 40;

/// The most gaps that one read looks into, and how deep in its row the part at a point may be.
const MAX_GAPS: usize = 40;
const MAX_LEVELS: usize = 10;

impl Walk<'_> {
    pub(super) fn find_skipped_rows(&mut self, deadline: Instant) -> io::Result<()> {
        let gaps = (0..self.progress.len()).flat_map(|list| self.gaps(list).into_iter().map(move |y| (list, y)));
        for (list, y) in Vec::from_iter(gaps.take(MAX_GAPS)) {
            let Some(row) = self.row_at(list, y, deadline)? else { continue };
            let Some(row) = self.add(row, self.snapshot[list].toolkit, Some(list)) else { continue };
            self.ask_basics(row, None);
            self.drain(deadline)?;
            let mut rows = std::mem::take(&mut self.snapshot.controls[list].children);
            rows.sort_by_key(|&row| self.snapshot[row].extents.y);
            self.snapshot.controls[list].children = rows;
        }
        Ok(())
    }

    /// A height within each row that may be missing. A list that is taller than its rows costs one question.
    fn gaps(&self, list: usize) -> Vec<i32> {
        let control = &self.snapshot[list];
        let is_list = matches!(control.role, Role::List | Role::ListBox) && control.has(Quirk::SkipsRows);
        if !is_list || !control.read || control.sight == Sight::Hidden || control.place.in_popup {
            return vec![];
        }
        let rows = control.children.iter().map(|&row| self.snapshot[row].extents).filter(|row| !row.is_empty());
        let (mut gaps, mut end) = (vec![], control.extents.y);
        for (top, bottom) in rows.map(|row| (row.y, row.bottom())).chain([(control.extents.bottom(), i32::MAX)]) {
            let (rest, is_last) = (top.saturating_sub(LOWEST_ROW), bottom == i32::MAX);
            let most = if is_last && top.saturating_sub(end) > 10 * LOWEST_ROW { 1 } else { MAX_GAPS };
            gaps.extend((end..=rest).step_by(LOWEST_ROW as usize).take(most).map(|y| y + LOWEST_ROW / 2));
            end = end.max(bottom);
        }
        gaps
    }

    fn row_at(&mut self, list: usize, y: i32, deadline: Instant) -> io::Result<Option<Object>> {
        let (object, x) = (self.snapshot[list].object.clone(), self.snapshot[list].extents.centre().0);
        // GTK subtracts the list's offset in its parent twice, and then that of the row and of each part.
        let own = self.ask_aside(&[(&object, Coordinates::Parent, Call::Extents)], deadline)?[0].extents();
        let own = own.unwrap_or_default();
        let mut call = Call::AtPoint(x.saturating_add(own.x), y.saturating_add(own.y));
        let mut part = object.clone();
        for _ in 0..MAX_LEVELS {
            let answers = self.ask_aside(&[(&part, Coordinates::Window, call)], deadline)?;
            match answers[0].object(&object).or_else(|| answers[0].parent(&object)) {
                Some(found) if found == object => return Ok(Some(part).filter(|row| *row != object)),
                Some(found) => (part, call) = (found, Call::Parent),
                None => break,
            }
        }
        Ok(None)
    }
}
