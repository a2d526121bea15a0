//! Reading a tree afresh, with as few calls as will do.
//!
//! A control goes through three stages, each begun by the last reply of the one before: one call
//! that may show that it is out of sight, then what every control has, and then its children and
//! its value. Nothing is cached, so nothing can be stale.

mod cell_widgets;
mod grid;
mod plugs;
mod skipped;
mod tops;
mod undrawn;
mod values;

use std::{collections::HashSet, io, time::Instant};

use agentcomp_protocol::{Rect, WindowId};
use atspi::{Role, State};

pub use self::{
    cell_widgets::Viewports,
    tops::{App, STRAGGLING, Strays},
};
use super::{
    calls::{Answer, Call, Coordinates, Object, States},
    padding,
    pipeline::Pipeline,
    place, roles,
    snapshot::{Control, Sight, Snapshot, Stage},
    tidy,
    toolkit::{Quirk, Toolkit},
};

/// The most objects that one read takes in, and the deepest that it goes.
pub const MAX_OBJECTS: usize = 60_000;
const MAX_DEPTH: usize = 200;

/// Among this many siblings, some are likely to be scrolled away.
const MANY_SIBLINGS: usize = 16;

#[derive(Debug, Clone, Copy, Default)]
pub struct Scope {
    /// Whether to read what is hidden or scrolled away too.
    pub everything: bool,
    pub window: Option<WindowId>,
    /// Whether to skip the windows that others hide completely.
    pub skip_buried: bool,
    /// Whether to read far more of each value than a tree shows.
    pub long_values: bool,
    /// Whether to read the bars of our browser, as `everything` does.
    pub chrome: bool,
}

/// What a call is for, beside the control that it is about.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// Listing an app's top levels. The index is the app's.
    Tops,
    Aside,
    Glance,
    Basics,
    Family,
    Value,
    /// The name of the control's label, or of its selected option.
    LabelName,
    OptionName,
    Probe(grid::Heading),
    /// Checking a child that is on another connection.
    Plug,
}

/// How far the reading of one control has come.
#[derive(Default)]
struct Progress {
    depth: usize,
    /// How many replies its basics still need.
    awaited: usize,
    child_count: Option<i32>,
    /// Where to look for its neighbours, if it was found by a point.
    heading: Option<grid::Heading>,
    /// Whether its children were found by points, and so are in no order.
    probed: bool,
    /// Whether its first children were listed as well.
    is_listed: bool,
    /// The first character of its text, as it is drawn.
    first_glyph: Option<String>,
}

pub struct Walk<'a> {
    pipeline: Pipeline<'a, (usize, Purpose)>,
    scope: Scope,
    snapshot: Snapshot,
    progress: Vec<Progress>,
    /// A tree may loop, and GTK 3 lists an open menu in two places.
    seen: HashSet<Object>,
    /// The cells that points have found. LibreOffice makes a new object for one each time.
    cells: HashSet<(usize, [i32; 4])>,
}

impl<'a> Walk<'a> {
    pub(super) fn new(pipeline: Pipeline<'a, (usize, Purpose)>, stage: Stage, scope: Scope) -> Self {
        let snapshot = Snapshot { stage, ..Snapshot::default() };
        Self { pipeline, scope, snapshot, progress: vec![], seen: HashSet::new(), cells: HashSet::new() }
    }

    pub fn run(
        mut self,
        apps: &[App],
        strays: &Strays,
        viewports: &mut Viewports,
        (halfway, deadline): (Instant, Instant),
    ) -> io::Result<Snapshot> {
        self.read_tops(apps, halfway)?;
        self.drain(deadline)?;
        self.ask_headers();
        self.drain(deadline)?;
        self.adopt_strays(apps, &strays.shown, deadline)?;
        self.adopt_focused_popover(apps, strays.focused.as_ref(), deadline)?;
        self.drop_undrawn(deadline)?;
        self.find_skipped_rows(deadline)?;
        self.sort_probed_cells();
        self.hide_stray_headers();
        self.adopt_cell_widgets(viewports, &strays.shown, deadline)?;
        self.snapshot.exhausted |= !self.pipeline.abandon().is_empty();
        padding::restore(&mut self.snapshot);
        place::stack_swing_items(&mut self.snapshot);
        tidy::tidy(&mut self.snapshot);
        Ok(self.snapshot)
    }

    fn drain(&mut self, deadline: Instant) -> io::Result<()> {
        while let Some((call, (index, purpose), answer)) = self.pipeline.next(deadline)? {
            match purpose {
                Purpose::Tops | Purpose::Aside => {}
                Purpose::Glance => self.glanced(index, call, &answer),
                Purpose::Basics => self.note_basic(index, call, &answer),
                Purpose::Plug => self.note_plug(index, call, &answer),
                Purpose::Family => self.note_family(index, call, &answer),
                Purpose::Probe(heading) => self.note_probe(index, heading, &answer),
                Purpose::Value | Purpose::LabelName | Purpose::OptionName => {
                    self.note_value(index, purpose, call, &answer)
                }
            }
        }
        Ok(())
    }

    /// Makes calls that are no part of a control's stages, while nothing else is under way. The answers are in order.
    fn ask_aside(&mut self, calls: &[(&Object, Coordinates, Call)], deadline: Instant) -> io::Result<Vec<Answer>> {
        let mut answers: Vec<_> = calls.iter().map(|_| Answer(None)).collect();
        for (index, &(object, coordinates, call)) in calls.iter().enumerate() {
            self.pipeline.ask(object, coordinates, call, (index, Purpose::Aside));
        }
        while let Some((_, (index, purpose), answer)) = self.pipeline.next(deadline)? {
            if let Some(slot) = answers.get_mut(index).filter(|_| purpose == Purpose::Aside) {
                *slot = answer;
            }
        }
        Ok(answers)
    }

    fn ask(&mut self, index: usize, call: Call, purpose: Purpose) {
        let control = &self.snapshot[index];
        self.pipeline.ask(&control.object, control.coordinates, call, (index, purpose));
    }

    /// Takes in an object, unless it is known already or a limit is reached.
    fn add(&mut self, object: Object, toolkit: Toolkit, parent: Option<usize>) -> Option<usize> {
        let (index, depth) = (self.progress.len(), parent.map_or(0, |parent| self.progress[parent].depth + 1));
        if index >= MAX_OBJECTS || depth > MAX_DEPTH {
            self.snapshot.exhausted = true;
            self.snapshot.controls[parent?].cut = true;
            return None;
        }
        if !self.seen.insert(object.clone()) {
            return None;
        }
        self.snapshot.controls.push(Control::new(object, toolkit, parent));
        self.progress.push(Progress { depth, ..Progress::default() });
        if let Some(parent) = parent {
            self.snapshot.controls[index].coordinates =
                place::coordinates_within(&self.snapshot.stage, &self.snapshot[parent]);
            self.snapshot.controls[parent].children.push(index);
        }
        Some(index)
    }

    fn add_children(&mut self, parent: usize, objects: Vec<Object>) {
        let toolkit = self.snapshot[parent].toolkit;
        let first = match toolkit.has(Quirk::HidesByClipping) && objects.len() >= MANY_SIBLINGS {
            _ if self.scope.everything
                || self.progress[parent].probed
                || self.snapshot[parent].role == Role::ScrollPane
                || self.snapshot[parent].is(Role::Filler, Quirk::HidesPageInFiller) =>
            {
                None
            }
            true => Some(Call::Extents),
            false => (!toolkit.has(Quirk::LacksShowing)).then_some(Call::States),
        };
        for object in objects {
            match (self.add(object, toolkit, Some(parent)), first) {
                (Some(index), Some(call)) => self.ask(index, call, Purpose::Glance),
                (Some(index), None) => self.ask_basics(index, None),
                (None, _) => {}
            }
        }
    }

    fn glanced(&mut self, index: usize, call: Call, answer: &Answer) {
        self.store(index, call, answer);
        let Some(parent) = self.snapshot[index].parent else { return };
        self.snapshot.controls[index].place = place::inherited(&self.snapshot[parent]);
        let (parent, control) = (&self.snapshot[parent], &self.snapshot[index]);
        let unseen = match (call, control.bounds()) {
            (Call::States, _) if !place::claims_to_show(control) => place::sight_of_unshown(parent, control),
            (Call::Extents, Some(bounds)) if bounds.intersection(control.place.clip).is_none() => Sight::ScrolledAway,
            _ => return self.ask_basics(index, Some(call)),
        };
        self.snapshot.controls[index].sight = unseen;
    }

    fn ask_basics(&mut self, index: usize, done: Option<Call>) {
        let naming: &[_] = if self.snapshot[index].has(Quirk::AnswersGetAll) {
            &[Call::Summary]
        } else {
            &[Call::Name, Call::Description]
        };
        let is_lowered = self.snapshot[index].parent.is_some_and(|parent| self.snapshot[parent].place.lowered != 0);
        let origin = is_lowered.then_some(&Call::Attributes);
        for &call in [Call::States, Call::Role, Call::Extents]
            .iter()
            .chain(naming)
            .chain(origin)
            .filter(|&&call| Some(call) != done)
        {
            self.progress[index].awaited += 1;
            self.ask(index, call, Purpose::Basics);
        }
    }

    fn store(&mut self, index: usize, call: Call, answer: &Answer) {
        let control = &mut self.snapshot.controls[index];
        match call {
            Call::States => {
                control.states = match answer.states() {
                    Some(States(0)) if control.has(Quirk::HasStatelessWrappers) => {
                        States(State::Showing as u64 | State::Visible as u64)
                    }
                    states => states.unwrap_or_default(),
                }
            }
            Call::Role => {
                let number = answer.unsigned();
                control.is_switch = number == Some(roles::SWITCH);
                let known = number.and_then(|role| role.try_into().ok());
                control.role = if control.is_switch { Role::CheckBox } else { known.unwrap_or(Role::Unknown) };
            }
            // What has no box at all differs from what has an empty one.
            Call::Extents => control.extents = answer.extents().unwrap_or(Rect::new(-1, -1, -1, -1)),
            Call::Attributes => control.is_embedded = answer.attribute("toolkit").as_deref() == Some("gtk"),
            Call::Name => control.name = answer.string().unwrap_or_default(),
            Call::Description => control.description = answer.string().unwrap_or_default(),
            _ => {
                (control.name, control.description, self.progress[index].child_count) =
                    answer.summary().unwrap_or_default()
            }
        }
    }

    fn note_basic(&mut self, index: usize, call: Call, answer: &Answer) {
        self.store(index, call, answer);
        self.progress[index].awaited -= 1;
        if self.progress[index].awaited > 0 {
            return;
        }
        let control = &mut self.snapshot.controls[index];
        control.name = control.toolkit.tidy_name(&control.name).into();
        // An object that has no states went away while we read it.
        let Some(parent) = control.parent.filter(|_| control.states.0 != 0 || self.scope.everything) else { return };
        if !self.spread(parent, index) {
            return;
        }
        self.snapshot.controls[index].place =
            place::of_child(&self.snapshot.stage, &self.snapshot[parent], &self.snapshot[index]);
        self.snapshot.controls[index].sight = place::sight(&self.snapshot[parent], &self.snapshot[index]);
        if self.scope.everything || self.snapshot[index].sight == Sight::Shown {
            self.descend(index);
        }
    }

    fn is_in_page(&self, index: usize) -> bool {
        self.snapshot.ancestors(index).any(|outer| self.snapshot[outer].role == Role::DocumentWeb)
    }

    fn descend(&mut self, index: usize) {
        self.snapshot.controls[index].read = true;
        let is_bar = matches!(self.snapshot[index].role, Role::ToolBar | Role::PageTabList)
            && self.snapshot.surface(index).is_browser;
        if is_bar && !self.scope.chrome && !self.scope.everything && !self.is_in_page(index) {
            return;
        }
        self.ask_value(index);
        let control = &self.snapshot[index];
        // A named button holds only its own label and icon, unless a popup hangs from it or it can expand.
        // A switch may be a whole row. In a page, a label may hold its field.
        let is_simple = matches!(
            control.role,
            Role::Button | Role::ToggleButton | Role::CheckBox | Role::RadioButton | Role::Static
        ) && !control.is_switch
            && !control.states.has(State::Expandable)
            && !control.states.has(State::Expanded)
            || (control.role == Role::Label && !control.has(Quirk::IsBrowser));
        let may_have_popover = self.snapshot.stage.is_foreign && control.has(Quirk::HasPopovers);
        let has_popups = may_have_popover || self.snapshot.stage.surfaces.iter().any(|surface| surface.kind.is_popup());
        let is_leaf = is_simple && !control.name.is_empty() && !self.scope.everything && !has_popups;
        let is_leaf = is_leaf || control.is(Role::Menu, Quirk::ListsItemsTwice);
        match self.progress[index].child_count {
            _ if is_leaf => {}
            Some(count) => self.ask_children(index, count),
            None if roles::is_grid(control.role) || control.states.has(State::ManagesDescendants) => {
                self.ask(index, Call::ChildCount, Purpose::Family);
            }
            None => self.ask(index, Call::Children, Purpose::Family),
        }
    }

    fn ask_children(&mut self, index: usize, count: i32) {
        if count != 0 && !self.probe_instead(index, count) {
            self.ask(index, Call::Children, Purpose::Family);
        }
    }

    fn note_family(&mut self, index: usize, call: Call, answer: &Answer) {
        let parent = &self.snapshot[index].object;
        match call {
            Call::ChildCount => self.ask_children(index, answer.integer().unwrap_or(0)),
            Call::Children => match answer.objects(parent).unwrap_or_default() {
                children if children.len() == 1 && self.follow_plug(index, answer) => {}
                children => self.add_children(index, children),
            },
            _ => self.add_children(index, answer.object(parent).into_iter().collect()),
        }
    }
}
