//! The widgets that an app puts in the cells of a Qt table, such as buttons and open editors.
//!
//! They are children of the table's viewport, which the table does not list. But Qt numbers its objects in a
//! row as it comes to speak of them, so the viewport is among the numbers that no walk has met.

use std::{collections::HashMap, io, sync::Arc, time::Instant};

use atspi::Role;

use super::Walk;
use crate::{
    calls::{Call, Coordinates, Object},
    roles,
    snapshot::Sight,
    toolkit::Quirk,
};

const PREFIX: &str = "/org/a11y/atspi/accessible/";
const FIRST_NUMBER: u32 = 1 << 31;

/// The most numbers that one read asks about, and the most plain widgets that are remembered of one app.
const MAX_ASKED: usize = 2000;
const MAX_REMEMBERED: usize = 10_000;

/// What has been learned of each Qt app, so that no number is asked about twice.
#[derive(Default)]
pub struct Viewports(HashMap<Arc<str>, Unlisted>);

#[derive(Default)]
struct Unlisted {
    /// How many of its numbers have been gone through.
    checked: u32,
    /// The plain widgets among them, each after its parent.
    widgets: Vec<(Object, Object)>,
}

impl Viewports {
    pub fn keep_only(&mut self, is_there: impl Fn(&str) -> bool) {
        self.0.retain(|app, _| is_there(app));
    }
}

/// How many objects Qt had numbered before this one.
fn ordinal(object: &Object) -> Option<u32> {
    object.path.strip_prefix(PREFIX)?.parse::<u32>().ok()?.checked_sub(FIRST_NUMBER)
}

impl Walk<'_> {
    pub(super) fn adopt_cell_widgets(
        &mut self,
        viewports: &mut Viewports,
        strays: &[Object],
        deadline: Instant,
    ) -> io::Result<()> {
        for table in Vec::from_iter((0..self.progress.len()).filter(|&table| self.may_hold_widgets(table))) {
            let object = self.snapshot[table].object.clone();
            let unlisted = viewports.0.entry(object.bus.clone()).or_default();
            let met = self.seen.iter().chain(strays).filter(|other| other.bus == object.bus).filter_map(ordinal).max();
            // To ask for a widget's parent gives that a number, if it had none.
            let parents = self.check_numbers(&object.bus, unlisted, met, deadline)?;
            self.check_numbers(&object.bus, unlisted, parents, deadline)?;

            let (cells, was_probed) = (self.snapshot[table].children.len(), self.progress[table].probed);
            self.progress[table].probed = false;
            let holders = unlisted.widgets.iter().filter(|(parent, _)| *parent == object).map(|pair| pair.1.clone());
            self.add_children(table, holders.collect());
            self.drain(deadline)?;
            self.progress[table].probed = was_probed;
            let holders = self.snapshot.controls[table].children.split_off(cells);
            self.move_into_cells(table, &holders);
        }
        Ok(())
    }

    /// A cell that holds a widget has no text of its own, unless that is its editor.
    fn may_hold_widgets(&self, table: usize) -> bool {
        let control = &self.snapshot[table];
        let is_bare = |&cell: &usize| self.snapshot[cell].read && self.snapshot[cell].name.is_empty();
        let is_cell = |cell: &&usize| roles::is_item(roles::aria(self.snapshot[**cell].role));
        (control.has(Quirk::OmitsCellWidgets) && roles::is_grid(control.role) && control.sight == Sight::Shown)
            && control.children.iter().filter(is_cell).any(is_bare)
    }

    /// Goes through an app's numbers up to `last`, and returns the highest that a parent of theirs has.
    fn check_numbers(
        &mut self,
        bus: &Arc<str>,
        unlisted: &mut Unlisted,
        last: Option<u32>,
        deadline: Instant,
    ) -> io::Result<Option<u32>> {
        let object = |ordinal: u32| Object { bus: bus.clone(), path: format!("{PREFIX}{}", FIRST_NUMBER + ordinal) };
        let numbers = last.into_iter().flat_map(|last| unlisted.checked..=last).map(object);
        let unmet: Vec<_> = numbers.filter(|object| !self.seen.contains(object)).take(MAX_ASKED).collect();
        let calls =
            unmet.iter().flat_map(|object| [Call::Role, Call::Parent].map(|call| (object, Coordinates::Screen, call)));
        let (answers, mut highest) = (self.ask_aside(&Vec::from_iter(calls), deadline)?, None);
        for (object, [role, parent]) in
            unmet.iter().zip(answers.as_chunks::<2>().0).take_while(|(_, both)| both[1].0.is_some())
        {
            unlisted.checked = ordinal(object).map_or(unlisted.checked, |ordinal| ordinal + 1);
            let Some(parent) = parent.parent(object) else { continue };
            highest = highest.max(ordinal(&parent));
            let is_plain = [Role::Filler, Role::Panel].iter().any(|&plain| role.unsigned() == Some(plain as u32));
            if is_plain && unlisted.widgets.len() < MAX_REMEMBERED {
                unlisted.widgets.push((parent, object.clone()));
            }
        }
        Ok(highest)
    }

    /// Makes each widget a child of the cell that it is in. The table's scroll bars are in none.
    fn move_into_cells(&mut self, table: usize, holders: &[usize]) {
        let controls = &mut self.snapshot.controls;
        let mut cells = Vec::from_iter(controls[table].children.iter().copied().filter(|&cell| controls[cell].read));
        cells.sort_by_key(|&cell| controls[cell].extents.bottom());
        for widget in Vec::from_iter(holders.iter().flat_map(|&holder| controls[holder].children.clone())) {
            let centre = controls[widget].extents.centre();
            let below = &cells[cells.partition_point(|&cell| controls[cell].extents.bottom() <= centre.1)..];
            let mut row = below.iter().copied().take_while(|&cell| controls[cell].extents.y <= centre.1);
            let cell = row.find(|&cell| controls[cell].extents.contains(centre));
            if let Some(cell) = cell.filter(|&cell| roles::is_item(roles::aria(controls[cell].role)))
                && controls[widget].role != Role::ScrollBar
            {
                controls[widget].parent = Some(cell);
                controls[cell].children.push(widget);
            }
        }
    }
}
