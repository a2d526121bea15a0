//! Refs: a short name for each control, which it keeps and which no other ever gets.

use std::collections::HashMap;

use agentcomp_protocol::{ControlName, WindowId};
use atspi::{Role, State};

use super::{
    calls::Object,
    roles,
    snapshot::{Control, Sight, Snapshot},
    toolkit::Quirk,
};

/// Beyond this many, the refs that were seen longest ago are forgotten. They are not used again.
const MAX_REFS: usize = 200_000;
const MAX_COLUMNS: usize = 32;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
enum Identity {
    Window(WindowId),
    Object(Object, u32),
    /// Lists reuse one object for whatever row is in its place, so an item is known by its name too.
    Item(Object, String),
}

#[derive(Clone)]
struct Entry {
    number: u64,
    seen: u64,
    /// Unknown while the control has only been seen hidden, since its first showing starts one.
    generation: Option<u32>,
}

impl Entry {
    fn is_for(&self, control: &Control) -> bool {
        self.generation.is_none_or(|generation| generation == control.generation)
    }
}

#[derive(Clone, Default)]
pub struct Refs {
    entries: HashMap<Identity, Entry>,
    issued: u64,
    clock: u64,
}

fn identity(snapshot: &Snapshot, index: usize) -> Identity {
    let control = &snapshot[index];
    let Some(parent) = control.parent.map(|parent| &snapshot[parent]) else {
        return Identity::Window(snapshot.surface(index).window);
    };
    let is_recycled = control.states.has(State::Transient) || control.has(Quirk::RecyclesRows);
    if snapshot.is_sheet_cell(control) {
        // A sheet's cell is a new object whenever it is asked for, and is named after its address.
        Identity::Item(parent.object.clone(), control.name.clone())
    } else if let Some(place) = place_in_remade_tree(snapshot, parent, index) {
        Identity::Item(parent.object.clone(), place)
    } else if roles::is_item(control.aria) && is_recycled {
        Identity::Item(control.object.clone(), control.name.clone())
    } else {
        Identity::Object(control.object.clone(), control.role as u32)
    }
}

/// A tree's cell that is a new object at each reading is known by its position, and by the last name up to there.
fn place_in_remade_tree(snapshot: &Snapshot, tree: &Control, cell: usize) -> Option<String> {
    let is_remade = tree.has(Quirk::RemakesTreeCells) && tree.role == Role::Tree && tree.unlisted == 0;
    let position = is_remade.then(|| tree.children.binary_search(&cell).ok())??;
    let mut names = tree.children[..=position].iter().rev().take(MAX_COLUMNS).map(|&other| &snapshot[other].name);
    Some(format!("{position} {}", names.find(|name| !name.is_empty()).map_or("", |name| name)))
}

impl Refs {
    pub fn of(&mut self, snapshot: &Snapshot, index: usize) -> u64 {
        self.clock += 1;
        if self.entries.len() >= MAX_REFS {
            let mut times: Vec<_> = self.entries.values().map(|entry| entry.seen).collect();
            let median = *times.select_nth_unstable(MAX_REFS / 2).1;
            self.entries.retain(|_, entry| entry.seen >= median);
        }
        let (control, blank) = (&snapshot[index], || Entry { number: 0, seen: 0, generation: None });
        let entry = self.entries.entry(identity(snapshot, index)).or_insert_with(blank);
        if entry.number == 0 || !entry.is_for(control) {
            self.issued += 1;
            *entry = Entry { number: self.issued, ..blank() };
        }
        if control.sight != Sight::Hidden {
            entry.generation = control.parent.map(|_| control.generation);
        }
        entry.seen = self.clock;
        entry.number
    }

    pub fn name(&mut self, snapshot: &Snapshot, index: usize) -> ControlName {
        let control = &snapshot[index];
        ControlName {
            reference: format!("e{}", self.of(snapshot, index)),
            role: control.aria.into(),
            name: control.name.clone(),
        }
    }

    pub fn find(&self, snapshot: &Snapshot, number: u64) -> Option<usize> {
        snapshot.all().find(|&index| {
            self.entries
                .get(&identity(snapshot, index))
                .is_some_and(|entry| entry.number == number && entry.is_for(&snapshot[index]))
        })
    }

    pub fn was_issued(&self, number: u64) -> bool {
        (1..=self.issued).contains(&number)
    }
}
