//! Whether the pointer can get at a control, and where.

use agentcomp_protocol::Rect;
use atspi::{Role, State};

use crate::{
    roles,
    snapshot::{Control, Kind, Sight, Snapshot, Surface},
    toolkit::Quirk,
};

/// How far below its bar a menu may start, in logical pixels.
const BAR_GAP: f64 = 12.0;

/// How many siblings of a window's content may be a backdrop, its shadows or the sheet on it.
const MAX_LAYERS: usize = 8;

/// What keeps input from a control, wherever on it the pointer is.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Blocker {
    /// A click elsewhere would only close the open menu.
    Menu,
    /// The same for the list that drops down from a text field as it is typed into.
    Completions,
    Modal(usize),
    /// A dialog of a toolkit that does not say which are modal.
    Dialog(usize),
    /// A sheet or a side bar with a backdrop, on which a click would only close it.
    Sheet(usize),
}

impl Snapshot {
    pub fn blocker(&self, index: usize) -> Option<Blocker> {
        let (control, surface) = (&self[index], self.surface(index));
        let in_bar = self.ancestors(index).any(|outer| self[outer].role == Role::MenuBar);
        let menu = self.stage.surfaces.iter().rfind(|surface| surface.kind == Kind::Menu);
        if let Some(menu) = menu {
            // A bar takes clicks while its own menu hangs from it, and not under a context menu.
            let hangs = |first: &Surface| {
                let top = f64::from(first.geometry.y) - BAR_GAP;
                control.bounds().is_some_and(|item| top * self.stage.scale <= f64::from(item.bottom()))
            };
            let in_open_bar =
                in_bar && self.stage.surfaces.iter().find(|other| other.kind == Kind::Menu).is_some_and(hangs);
            return (menu.window != surface.window || !(surface.kind.is_popup() || in_open_bar))
                .then_some(Blocker::Menu);
        }
        let root = self.root_of(index);
        if control.place.is_unplaced {
            return None;
        } else if self.open_item().is_some_and(|item| !in_bar || self.root_of(item) != root) {
            return Some(Blocker::Menu);
        }
        // Such a list is as wide as its field.
        let is_completing = |field: &Control| {
            let has_list = surface.pid.is_some_and(|pid| self.bare_tops.contains(&(pid, field.extents.width)));
            has_list && field.states.has(State::Focused) && field.states.has(State::SingleLine)
        };
        if self.descendants(root).any(|other| other != index && is_completing(&self[other])) {
            return Some(Blocker::Completions);
        }
        let is_above = |other: usize| {
            self[other].place.surface > self[root].place.surface && self.surface(other).pid == surface.pid
        };
        for other in self.roots.iter().copied().filter(|&other| is_above(other)) {
            if self[other].states.has(State::Modal) || self.surface(other).modal {
                return Some(Blocker::Modal(other));
            }
            // Giving the window the focus is how an agent says that its dialog is not modal.
            if control.has(Quirk::HidesModality) && self[other].aria == "dialog" && !surface.focused {
                return Some(Blocker::Dialog(other));
            }
        }
        // GTK 3's popovers, Qt Quick's popups and the dialogs of pages and of libadwaita are drawn within the window.
        let overlays = self.descendants(root).skip(1).filter(|&other| self[other].sight == Sight::Shown);
        let mut overlays: Vec<_> = overlays.filter_map(|other| Some((other, self.overlay(other)?))).collect();
        overlays.sort_by_key(|&(other, _)| self[other].place.in_popup);
        // Only the topmost is within reach, except that a submenu leaves its menu so.
        let menus = overlays.iter().rev().take_while(|(_, blocker)| *blocker == Blocker::Menu).count();
        let topmost = overlays.len().saturating_sub(menus.max(1));
        let is_clear = overlays[topmost..]
            .iter()
            .any(|&(other, blocker)| self.is_within(index, other) || (in_bar && blocker == Blocker::Menu));
        let blocker = overlays.last().filter(|_| !is_clear).map(|&(_, blocker)| blocker);
        blocker.or_else(|| self.sheet_over(index).map(Blocker::Sheet)).filter(|_| !surface.kind.is_popup())
    }

    /// A sheet or a side bar that has slid over a control. It comes after an empty widget that covers all that is
    /// before it, and that closes it when it is clicked.
    fn sheet_over(&self, index: usize) -> Option<usize> {
        self.ancestors(index).filter(|&outer| self[outer].has(Quirk::HasInnerDialogs)).find_map(|outer| {
            let (siblings, covered) = (&self[self[outer].parent?].children, self[outer].visible_part()?);
            let is_backdrop = |&other: &usize| {
                let is_bare = self[other].aria == roles::GENERIC && self[other].children.is_empty() && self[other].read;
                is_bare && self[other].visible_part().and_then(|part| part.intersection(covered)) == Some(covered)
            };
            let later = siblings.iter().copied().skip_while(|&other| other != outer).skip(1).take(MAX_LAYERS);
            let holds_controls = |&sheet: &usize| {
                self.descendants(sheet)
                    .any(|inner| self[inner].visible_part().is_some() && !self[inner].name.is_empty())
            };
            later.skip_while(|other| !is_backdrop(other)).skip(1).find(holds_controls)
        })
    }

    /// On the human's desktop, a control of a popup that is open.
    pub fn open_item(&self) -> Option<usize> {
        let is_open = |control: &Control| {
            control.place.is_unplaced && control.sight == Sight::Shown && roles::is_interactive(control.aria)
        };
        self.all().take_while(|_| self.stage.is_foreign).find(|&index| is_open(&self[index]))
    }

    /// One of libadwaita's dialogs fills the window with its backdrop. A toast is an alert too, but a small one.
    pub fn is_inner_dialog(&self, index: usize) -> bool {
        let (control, window) = (&self[index], self.stage.area(self[index].place.surface));
        let fills = |part: Rect| part.width >= window.width * 9 / 10 && part.height >= window.height * 3 / 4;
        control.has(Quirk::HasInnerDialogs)
            && matches!(control.role, Role::Dialog | Role::Alert)
            && !control.place.in_popup
            && control.visible_part().is_some_and(fills)
    }

    fn overlay(&self, index: usize) -> Option<Blocker> {
        let control = &self[index];
        let has_focus = || self.descendants(index).any(|inner| self[inner].states.has(State::Focused));
        match control.role {
            // Firefox's menus take no grab.
            _ if control.place.in_popup => (control.aria == "menu").then_some(Blocker::Menu),
            _ if control.states.has(State::Modal) => Some(Blocker::Modal(index)),
            _ if self.is_inner_dialog(index) => Some(Blocker::Modal(index)),
            _ if control.is_inner_popup() => Some(Blocker::Menu),
            Role::PopupMenu if control.has(Quirk::HasPopupMenus) => Some(Blocker::Menu),
            Role::Dialog if control.has(Quirk::HasDialogPanels) && control.aria == "dialog" && has_focus() => {
                Some(Blocker::Dialog(index))
            }
            _ => None,
        }
    }

    /// The bubble that floats over a control at a point, within the same surface.
    pub fn bubble_over(&self, index: usize, point: (i32, i32)) -> Option<usize> {
        let floats = |other: &Control| other.place.in_popup && other.place.surface == self[index].place.surface;
        self[self.root_of(index)].children.iter().copied().find(|&other| {
            floats(&self[other])
                && !self[index].place.in_popup
                && self[other].visible_part().is_some_and(|part| part.contains(point))
        })
    }

    /// The control that is drawn over this one at a point, going by the order of the tree.
    pub fn drawn_over(&self, index: usize, point: (i32, i32)) -> Option<usize> {
        let later = self.descendants(self.root_of(index)).skip_while(|&other| other != index);
        // What floats is above all that does not.
        let later = later.filter(|&other| self[other].place.in_popup || !self[index].place.in_popup);
        let popup = self.ancestors(index).find(|&outer| self[outer].is_inner_popup());
        let later = later.filter(|&other| popup.is_none_or(|popup| self.is_within(other, popup)));
        let is_solid = |other: &Control| {
            roles::is_interactive(other.aria) || matches!(other.aria, "dialog" | "alert" | "menu" | "scrollbar")
        };
        later.filter(|&other| self[other].place.surface == self[index].place.surface && is_solid(&self[other])).find(
            |&other| {
                self[other].visible_part().is_some_and(|part| part.contains(point)) && !self.is_within(other, index)
            },
        )
    }

    /// What keeps a click from a control, given what its toolkit finds at the point. A label or
    /// an icon that lies over a field passes the click on, and a backdrop or a banner does not.
    pub fn intercepting(&self, index: usize, found: usize) -> Option<usize> {
        let area =
            |control: &Control| control.bounds().map_or(0, |bounds| i64::from(bounds.width) * i64::from(bounds.height));
        let is_obstacle = |other: &Control| {
            roles::is_interactive(other.aria) || other.aria == "dialog" || area(other) > 8 * area(&self[index])
        };
        let is_its_label = self.ancestors(found).any(|outer| outer == index || self[outer].role == Role::Label);
        self.ancestors(found)
            .take_while(|&outer| !self.is_within(index, outer) && !is_its_label)
            .find(|&outer| is_obstacle(&self[outer]))
    }

    /// Points on a control, best first. One on a button within it would press that button.
    pub fn points(&self, index: usize) -> Vec<(i32, i32)> {
        let Some(part) = self[index].visible_part() else { return vec![] };
        let mut points = spread(part);
        let inner = self
            .descendants(index)
            .skip(1)
            .filter(|&inner| matches!(self[inner].aria, "button" | "checkbox" | "switch" | "link"));
        let inner: Vec<_> =
            inner.filter_map(|inner| self[inner].visible_part()).filter(|&inner| inner != part).collect();
        points.sort_by_key(|&point| inner.iter().any(|inner| inner.contains(point)));
        points
    }

    /// Points in a viewport where the wheel scrolls it and does not change a value, best first.
    pub fn wheel_points(&self, scroller: usize, viewport: Rect) -> Vec<(i32, i32)> {
        let takes_wheel = |control: &Control| {
            matches!(control.aria, "combobox" | "spinbutton" | "slider" | "tablist")
                || control.states.has(State::MultiLine) && control.aria == "textbox"
        };
        let nested =
            |control: &Control| roles::is_viewport(control.role) || control.states.has(State::ManagesDescendants);
        let inner = self.descendants(scroller).skip(1).map(|inner| &self[inner]);
        let avoided: Vec<_> =
            inner.filter(|inner| takes_wheel(inner) || nested(inner)).filter_map(Control::visible_part).collect();
        let margin = (0..viewport.height)
            .step_by(7)
            .flat_map(|y| [(viewport.x + 2, viewport.y + y), (viewport.right() - 3, viewport.y + y)]);
        spread(viewport)
            .into_iter()
            .chain(margin)
            .filter(|&point| avoided.iter().all(|part| !part.contains(point)))
            .collect()
    }

    pub fn is_sheet_cell(&self, control: &Control) -> bool {
        control
            .parent
            .and_then(|table| self[table].parent)
            .is_some_and(|sheet| self[sheet].role == Role::DocumentSpreadsheet)
    }
}

/// The centre of a box, and then points further out.
fn spread(part: Rect) -> Vec<(i32, i32)> {
    let at = |(x, y): (i32, i32)| (part.x + part.width * x / 20, part.y + part.height * y / 20);
    let (x, y) = part.centre();
    let beside = [(x - 16, y), (x + 16, y)].into_iter().filter(|_| part.width > 48);
    let further = [(5, 10), (15, 10), (2, 10), (18, 10), (10, 4), (10, 16), (2, 4), (18, 16)].map(at);
    [(x, y)].into_iter().chain(beside).chain(further).collect()
}
