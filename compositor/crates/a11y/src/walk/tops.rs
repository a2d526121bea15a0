//! Pairing what apps call their top levels with the windows and popups that we have.

use std::{
    io,
    time::{Duration, Instant},
};

use atspi::{Role, State};

use super::{Purpose, Walk};
use crate::{
    calls::{Call, Coordinates, Object, States},
    place,
    snapshot::{Control, Sight},
    toolkit::{Quirk, Toolkit},
};

pub struct App {
    pub root: Object,
    pub pid: i32,
    /// `None` if it has not answered yet.
    pub toolkit: Option<Toolkit>,
    /// Whether it did not answer the last reading.
    pub was_silent: bool,
}

impl App {
    pub fn has(&self, quirk: Quirk) -> bool {
        self.toolkit.is_some_and(|toolkit| toolkit.has(quirk))
    }
}

/// Objects that apps have lately mentioned in events, and may not list anywhere.
pub struct Strays {
    /// Oldest first.
    pub shown: Vec<Object>,
    pub focused: Option<Object>,
}

/// How long an app is waited for once another has answered.
pub const STRAGGLING: Duration = Duration::from_secs(1);

/// How deep in its popover an item may be.
const POPOVER_LEVELS: usize = 16;

/// The most top levels of one app that are looked at.
const MAX_TOPS: usize = 500;

impl Walk<'_> {
    pub(super) fn read_tops(&mut self, apps: &[App], deadline: Instant) -> io::Result<()> {
        for (index, app) in apps.iter().enumerate() {
            app.toolkit.inspect(|&toolkit| {
                self.pipeline.ask(&app.root, Coordinates::of(toolkit), Call::Children, (index, Purpose::Tops))
            });
        }
        self.snapshot.listed = apps.iter().map(|app| app.pid).collect();
        let mut tops = vec![];
        let start = Instant::now();
        // An app that hangs must not keep the others' controls from being used.
        let patience = |walk: &Self| {
            let owing = Vec::from_iter(apps.iter().filter(|app| walk.pipeline.owing().any(|bus| *bus == app.root.bus)));
            match owing.iter().all(|app| app.was_silent) {
                _ if owing.len() == apps.len() => deadline,
                true => deadline.min(start + STRAGGLING / 20),
                false => deadline.min(start + STRAGGLING),
            }
        };
        while let Some((call, (index, purpose), answer)) = self.pipeline.next(patience(self))? {
            if purpose != Purpose::Tops {
                self.note_basic(index, call, &answer);
                continue;
            }
            let app = &apps[index];
            for object in answer.objects(&app.root).unwrap_or_default().into_iter().take(MAX_TOPS) {
                tops.extend(self.add_top(app, object));
            }
        }
        let hung = self.pipeline.abandon();
        let silent: Vec<_> = apps
            .iter()
            .filter(|app| app.toolkit.is_none() || hung.contains(&app.root.bus))
            .map(|app| app.pid)
            .collect();
        tops.retain(|&(top, pid)| !silent.contains(&pid) && place::claims_to_show(&self.snapshot[top]));

        let pairs = self.pair(&mut tops);
        for (surface, window) in self.snapshot.stage.surfaces.clone().into_iter().enumerate().rev() {
            if window.kind.is_popup() || self.scope.window.is_some_and(|wanted| wanted != window.window) {
                continue;
            }
            if window.pid.is_some_and(|pid| silent.contains(&pid)) {
                self.snapshot.silent.push(window.window);
            }
            let top = pairs.iter().find(|pair| pair.0 == surface).map(|pair| pair.1);
            self.add_root(surface, top);
        }
        tops.into_iter().for_each(|(top, pid)| self.add_popup(top, pid));
        Ok(())
    }

    fn add_top(&mut self, app: &App, object: Object) -> Option<(usize, i32)> {
        let toolkit = app.toolkit?.of_window(&object.path);
        let index = self.add(object, toolkit, None)?;
        self.ask_basics(index, None);
        Some((index, app.pid))
    }

    /// Takes the top levels that are windows out of `tops`, best matches first.
    fn pair(&self, tops: &mut Vec<(usize, i32)>) -> Vec<(usize, usize)> {
        let stage = &self.snapshot.stage;
        let mut candidates = vec![];
        for (surface, window) in stage.surfaces.iter().enumerate().filter(|(_, window)| !window.kind.is_popup()) {
            let own: Vec<_> = tops.iter().filter(|(_, pid)| window.pid == Some(*pid)).collect();
            let scored =
                own.iter().map(|&&(top, _)| (place::likeness(stage, surface, &self.snapshot[top]), surface, top));
            candidates.extend(scored.filter(|&(score, ..)| score >= 2 || own.len() == 1));
        }
        // Among twins, the window that is older goes with the top level that is listed first.
        candidates
            .sort_by_key(|&(score, surface, top)| (std::cmp::Reverse(score), stage.surfaces[surface].window, top));
        let mut pairs: Vec<(usize, usize)> = vec![];
        for (_, surface, top) in candidates {
            if pairs.iter().all(|pair| pair.0 != surface && pair.1 != top) {
                pairs.push((surface, top));
            }
        }
        tops.retain(|(top, _)| pairs.iter().all(|pair| pair.1 != *top));
        pairs
    }

    /// A window that publishes nothing still gets a control.
    fn add_root(&mut self, surface: usize, top: Option<usize>) {
        let window = self.snapshot.stage.surfaces[surface].clone();
        let root = top.unwrap_or_else(|| {
            let blank = Control::new(Object::default(), Toolkit::default(), None);
            let states = States(State::Enabled as u64);
            self.snapshot.controls.push(Control { role: Role::Frame, states, extents: window.geometry, ..blank });
            self.progress.push(Default::default());
            self.progress.len() - 1
        });
        let control = &mut self.snapshot.controls[root];
        control.place = place::of_window(&self.snapshot.stage, surface, control);
        (control.sight, control.read) = (Sight::Shown, true);
        if !window.title.is_empty() {
            control.name = window.title;
        }
        self.snapshot.roots.push(root);
        if top.is_some() && !(self.scope.skip_buried && self.snapshot.is_buried(root)) {
            self.descend(root);
        }
    }

    /// The popups that no control has been placed on.
    fn vacant_popups(&self) -> Vec<usize> {
        let surfaces = &self.snapshot.stage.surfaces;
        let is_vacant = |&surface: &usize| {
            self.snapshot.controls.iter().all(|control| !control.read || control.place.surface != surface)
        };
        (0..surfaces.len()).filter(|&surface| surfaces[surface].kind.is_popup()).filter(is_vacant).collect()
    }

    /// Makes a top level a child of the window whose popup it is. Chromium lists some that are not shown.
    fn add_popup(&mut self, top: usize, pid: i32) {
        let stage = &self.snapshot.stage;
        let popups = self.vacant_popups().into_iter().filter(|&popup| stage.surfaces[popup].pid == Some(pid));
        let control = &self.snapshot[top];
        // On the human's desktop, a popup is taken to be that of its app's topmost window.
        let unplaced = || {
            let is_popup = stage.is_foreign
                && !control.extents.is_empty()
                && (control.is(Role::Window, Quirk::HasBareWindows)
                    || matches!(control.role, Role::PopupMenu | Role::Menu));
            let root =
                self.snapshot.roots.iter().find(|&&root| is_popup && self.snapshot.surface(root).pid == Some(pid))?;
            Some(place::unplaced(self.snapshot[*root].place))
        };
        let layered = || {
            let mut own = (0..stage.surfaces.len()).filter(|&surface| stage.surfaces[surface].pid == Some(pid));
            own.find_map(|surface| place::of_layer(stage, surface, control.extents))
                .filter(|_| control.has(Quirk::HasBubbles))
        };
        let Some(place) = place::of_popup(stage, popups, control.extents).or_else(layered).or_else(unplaced) else {
            let is_bare = self.snapshot[top].is(Role::Window, Quirk::HasBareWindows);
            return self.snapshot.bare_tops.extend(is_bare.then_some((pid, self.snapshot[top].extents.width)));
        };
        let window = stage.surfaces[place.surface].window;
        let Some(&root) = self.snapshot.roots.iter().find(|&&root| self.snapshot.surface(root).window == window) else {
            return;
        };
        let control = &mut self.snapshot.controls[top];
        (control.parent, control.place, control.sight) = (Some(root), place, Sight::Shown);
        self.snapshot.controls[root].children.push(top);
        self.descend(top);
    }

    /// Finds a menu that is not listed by way of its item that has the focus.
    pub(super) fn adopt_focused_popover(
        &mut self,
        apps: &[App],
        item: Option<&Object>,
        deadline: Instant,
    ) -> io::Result<()> {
        let is_its = |app: &&App| item.is_some_and(|item| app.root.bus == item.bus) && app.has(Quirk::OmitsEntryMenus);
        let Some(app) = apps.iter().find(is_its).filter(|_| !self.vacant_popups().is_empty()) else { return Ok(()) };
        let mut part = item.cloned();
        for _ in 0..POPOVER_LEVELS {
            let Some(object) = part.filter(|object| !self.seen.contains(object)) else { break };
            let calls = [Call::Role, Call::Parent].map(|call| (&object, Default::default(), call));
            let answers = self.ask_aside(&calls, deadline)?;
            part = answers[1].parent(&object);
            if answers[0].unsigned() == Some(Role::Menu as u32)
                && let Some((top, pid)) = self.add_top(app, object)
            {
                self.drain(deadline)?;
                self.add_popup(top, pid);
                return self.drain(deadline);
            }
        }
        Ok(())
    }

    /// Finds the menus that were only mentioned in events.
    pub(super) fn adopt_strays(&mut self, apps: &[App], strays: &[Object], deadline: Instant) -> io::Result<()> {
        if self.vacant_popups().is_empty() && !self.snapshot.stage.is_foreign {
            return Ok(());
        }
        let owner =
            |stray: &Object| apps.iter().find(|app| app.root.bus == stray.bus && app.has(Quirk::OnlyAnnouncesMenus));
        let found: Vec<_> = strays.iter().filter_map(|stray| self.add_top(owner(stray)?, stray.clone())).collect();
        self.drain(deadline)?;
        // Newest first for a popup and its children, which appear before it and may have its size.
        // But a menu comes before its submenu, which it lists.
        let (menus, others): (Vec<_>, Vec<_>) =
            found.iter().partition(|(stray, _)| self.snapshot[*stray].role == Role::PopupMenu);
        for (stray, _) in &found {
            self.seen.remove(&self.snapshot[*stray].object);
        }
        for &(stray, pid) in menus.into_iter().chain(others.into_iter().rev()) {
            if place::claims_to_show(&self.snapshot[stray]) && !self.seen.contains(&self.snapshot[stray].object) {
                self.add_popup(stray, pid);
                self.drain(deadline)?;
            }
        }
        Ok(())
    }
}
