//! Working out where on the output a control is, and whether it can be seen.
//!
//! Toolkits do not know where their windows are, and are often wrong about their popups. So a
//! subtree is tied to the surface that has its size, and measured from that surface's corner.

use agentcomp_protocol::Rect;
use atspi::{Role, State};

use super::{
    calls::Coordinates,
    quirks::Quirk,
    roles,
    snapshot::{Control, Place, Sight, Snapshot, Stage, Surface},
    toolkit::Toolkit,
};

/// How much smaller than its popup a list may be, for the frame and the scroll arrows around it.
const POPUP_FRAME: (i32, i32) = (24, 48);

const FAR: i32 = 1 << 24;

/// The box of the surface that has this size, and the toolkit's pixels for each logical one.
fn fit(surface: &Surface, extents: Rect) -> Option<(Rect, f64)> {
    let is_like = |(shape, density): &(Rect, f64)| {
        let size = extents.scaled(1.0 / density);
        size.width.abs_diff(shape.width) <= 2 && size.height.abs_diff(shape.height) <= 2
    };
    [1.0, surface.scale, surface.scale.ceil()]
        .into_iter()
        .flat_map(|density| [(surface.geometry, density), (surface.extent, density)])
        .find(is_like)
}

/// The place of a control whose corner is at that of `shape`.
fn tied(stage: &Stage, surface: usize, extents: Rect, (shape, density): (Rect, f64)) -> Place {
    let factor = stage.scale / density;
    let (own, there) = (extents.scaled(factor), shape.scaled(stage.scale));
    let offset = (there.x.saturating_sub(own.x), there.y.saturating_sub(own.y));
    let in_popup = stage.surfaces[surface].kind.is_popup();
    Place {
        surface,
        factor,
        offset,
        lowered: 0,
        clip: stage.area(surface),
        scrolls: in_popup,
        in_popup,
        is_adrift: false,
    }
}

/// How well an app's top-level control matches a window. Below 2 it is only a guess.
pub fn likeness(stage: &Stage, surface: usize, top: &Control) -> u32 {
    let window = &stage.surfaces[surface];
    let (titled, sized) = (top.name == window.title.trim(), fit(window, top.extents).is_some());
    3 * u32::from(titled && !top.name.is_empty())
        + 2 * u32::from(sized)
        + u32::from(top.states.has(State::Active) == window.focused)
}

pub fn of_window(stage: &Stage, surface: usize, &Control { extents, toolkit, .. }: &Control) -> Place {
    let window = &stage.surfaces[surface];
    // Swing gives a window no box, and its controls their true places on the X screen.
    let extents = if toolkit == Toolkit::Java && extents.is_empty() { window.geometry } else { extents };
    // While a window is being resized, its two sizes differ. The human's desktop does not tell us of shadows.
    let shadow = |whole: i32, inner: i32, part: f64| {
        (f64::from(inner.saturating_sub(whole).min(0)) * if stage.is_foreign { part } else { 0.0 }).round() as i32
    };
    let (across, down) = (
        shadow(extents.width, window.geometry.width, 0.5),
        shadow(extents.height, window.geometry.height, toolkit.shadow_above()),
    );
    let corner = window.geometry.moved(across, down);
    tied(stage, surface, extents, fit(window, extents).unwrap_or((corner, 1.0)))
}

/// The place of a control that is the whole of one of these popups.
pub fn of_popup(stage: &Stage, mut popups: impl Iterator<Item = usize>, extents: Rect) -> Option<Place> {
    popups.find_map(|popup| Some(tied(stage, popup, extents, fit(&stage.surfaces[popup], extents)?)))
}

/// The place of a control that is the whole of one of a window's subsurfaces, as Chromium's bubbles are.
pub fn of_layer(stage: &Stage, surface: usize, extents: Rect) -> Option<Place> {
    let window = &stage.surfaces[surface];
    let layer = window.layers.iter().find(|layer| {
        layer.width.abs_diff(extents.width).max(layer.height.abs_diff(extents.height)) <= 2 && **layer != window.extent
    })?;
    let clip = layer.scaled(stage.scale).intersection(stage.output)?;
    Some(Place { clip, in_popup: true, ..tied(stage, surface, extents, (*layer, 1.0)) })
}

pub fn adrift(usual: Place) -> Place {
    Place { clip: Rect::new(-FAR, -FAR, 2 * FAR, 2 * FAR), scrolls: true, in_popup: true, is_adrift: true, ..usual }
}

/// GTK 4 gives a popover one of these, by its version and by what the popover holds.
fn is_popover_role(role: Role) -> bool {
    matches!(role, Role::Filler | Role::Panel | Role::Grouping | Role::ListBox | Role::Dialog)
}

/// Whether a control is in a popup of its own, where no surface shows that. A page draws its own menus itself.
fn looks_like_popup(parent: &Control, child: &Control) -> bool {
    let is_larger = child.extents.height > parent.extents.height;
    claims_to_show(child)
        && match (child.toolkit, parent.role, child.role) {
            // Firefox shows the chosen item of a list that is closed.
            (toolkit, Role::ComboBox, Role::List | Role::Menu) => {
                toolkit != Toolkit::Gecko || parent.states.has(State::Expanded)
            }
            (Toolkit::Qt, _, Role::PopupMenu) | (Toolkit::Atk, Role::Menu, _) | (Toolkit::Gtk4, _, Role::Menu) => true,
            (Toolkit::Gtk4, _, role) if is_popover_role(role) => {
                // What fills a scrolling pane is its viewport, whatever its role.
                let fills_pane =
                    parent.place.scrolls && parent.bounds().is_some_and(|own| own.height >= parent.place.clip.height);
                is_larger && !roles::is_viewport(parent.role) && !fills_pane && parent.extents.height > 0
            }
            (Toolkit::Gecko, _, Role::Menu) => parent.parent.is_none(),
            _ => false,
        }
}

/// What a control leaves for its children.
pub fn inherited(parent: &Control) -> Place {
    let mut place = parent.place;
    // The page of a stack has a wrong box, where positions lose their padding.
    let clips = (parent.toolkit.hides_by_clipping() && !parent.has(Quirk::LosesPadding))
        || roles::is_viewport(parent.role)
        || (matches!(parent.toolkit, Toolkit::Atk | Toolkit::Gtk4) && roles::is_grid(parent.role));
    if let Some(bounds) = parent.bounds().filter(|_| clips) {
        place.clip = bounds.intersection(place.clip).unwrap_or_default();
    }
    place.scrolls |= roles::is_viewport(parent.role) || roles::is_grid(parent.role);
    place
}

pub fn of_child(stage: &Stage, parent: &Control, child: &Control) -> Place {
    let usual = inherited(parent);
    // WebKit measures from the corner of the widget that shows its page. Under GTK 3, only the page knows where that is.
    let is_view = parent.toolkit != Toolkit::WebKit || parent.coordinates == Coordinates::Screen;
    if (child.toolkit, child.coordinates) == (Toolkit::WebKit, Coordinates::Window) && is_view {
        let view = parent.bounds().unwrap_or(usual.clip);
        return Place { offset: (view.x, view.y), clip: view.intersection(usual.clip).unwrap_or_default(), ..usual };
    }
    if child.bounds().is_none() {
        return usual;
    }
    if stage.is_foreign && looks_like_popup(parent, child) {
        return adrift(usual);
    }
    let bounds = usual.to_pixels(child.extents);
    let window = stage.surfaces[usual.surface].window;
    let mut popups = (usual.surface + 1..stage.surfaces.len())
        .filter(|&other| stage.surfaces[other].kind.is_popup() && stage.surfaces[other].window == window);

    if child.role == Role::DocumentWeb && child.toolkit == Toolkit::Chromium {
        // Chromium measures its own controls in logical pixels, and pages in those that it draws. Where the compositor
        // has no fractional scales, that is the next whole one.
        let scale = stage.surfaces[usual.surface].scale;
        let ratio = parent.bounds().map_or(1.0, |outer| f64::from(bounds.width) / f64::from(outer.width.max(1)));
        let density =
            [1.0, scale, scale.ceil()].into_iter().min_by(|a, b| (a - ratio).abs().total_cmp(&(b - ratio).abs()));
        return Place { factor: usual.factor / density.unwrap_or(1.0), ..usual };
    }
    // Until its first click, LibreOffice leaves the menu bar above its content out of every position.
    let area = stage.surfaces[usual.surface].geometry.scaled(stage.scale);
    if (child.toolkit, child.role) == (Toolkit::Atk, Role::RootPane) && (bounds.x, bounds.width) == (area.x, area.width)
    {
        let lowered = area.bottom().saturating_sub(bounds.bottom());
        return Place { offset: (usual.offset.0, usual.offset.1.saturating_add(lowered)), lowered, ..usual };
    }
    // The GTK widgets that it embeds are right all along.
    if child.is_embedded {
        let offset = (usual.offset.0, usual.offset.1.saturating_sub(usual.lowered));
        return Place { offset, lowered: 0, ..usual };
    }
    let may_be_popup =
        matches!(child.role, Role::PopupMenu | Role::Menu | Role::List | Role::ToolTip | Role::Window | Role::Alert)
            || (child.toolkit == Toolkit::Gtk4 && is_popover_role(child.role))
            || (child.toolkit == Toolkit::Gecko && matches!(child.role, Role::Panel | Role::Dialog));
    if may_be_popup && let Some(place) = of_popup(stage, popups.clone(), child.extents) {
        return place;
    }
    if may_be_popup && child.toolkit == Toolkit::Gtk4 {
        // A popover leaves out some of the shadow below it.
        let is_like =
            |shape: Rect| shape.width == child.extents.width && shape.height.abs_diff(child.extents.height) <= 12;
        let popup = popups.find(|&popup| is_like(stage.surfaces[popup].extent));
        return popup.map_or(usual, |popup| tied(stage, popup, child.extents, (stage.surfaces[popup].extent, 1.0)));
    }
    if parent.role == Role::ComboBox && child.role == Role::List {
        let framed = |&popup: &usize| {
            let shape = stage.surfaces[popup].geometry;
            let room =
                (shape.width.saturating_sub(child.extents.width), shape.height.saturating_sub(child.extents.height));
            let inner = shape.moved(room.0 / 2, room.1 / 2);
            ((0..=POPUP_FRAME.0).contains(&room.0) && (0..=POPUP_FRAME.1).contains(&room.1))
                .then(|| tied(stage, popup, child.extents, (inner, 1.0)))
        };
        return popups.find_map(|popup| framed(&popup)).unwrap_or(usual);
    }
    // GTK 3's menus and Chromium's lists have no node for the popup, only for its items.
    if parent.role == Role::Menu && !parent.is_whole_popup(stage) {
        let on = |popup: usize| {
            let corner = stage.surfaces[popup].extent.scaled(stage.scale);
            let offset = if child.coordinates == Coordinates::Window { (corner.x, corner.y) } else { usual.offset };
            Place { surface: popup, offset, clip: stage.area(popup), scrolls: true, in_popup: true, ..usual }
        };
        let spans = |place: &Place| {
            let bounds = place.to_pixels(child.extents);
            place.clip.x <= bounds.x.saturating_add(2) && bounds.right() <= place.clip.right() + 2
        };
        if let Some(place) = popups.map(on).find(spans) {
            return place;
        }
    }
    // Swing draws a popup within the window if it fits there.
    if child.toolkit == Toolkit::Java && child.role == Role::PopupMenu {
        return Place { clip: stage.area(usual.surface), in_popup: true, ..usual };
    }
    // Firefox draws some of its menus in a subsurface of the window. They hang from what has no box of its own.
    if (child.toolkit, child.role) == (Toolkit::Gecko, Role::Menu)
        && (parent.parent.is_none() || parent.role == Role::ComboBox && parent.bounds().is_none())
    {
        return Place {
            clip: bounds.intersection(usual.clip).unwrap_or_default(),
            scrolls: true,
            in_popup: true,
            ..usual
        };
    }
    // A menu that is drawn within the window is still not bound by the item that opened it.
    if child.role == Role::PopupMenu || child.is_inner_popup() {
        Place { clip: stage.area(usual.surface), ..usual }
    } else {
        usual
    }
}

/// Swing measures some items of a popup menu from the corner of what opened it. But they fill the menu from top to
/// bottom, apart from its border.
pub fn stack_swing_items(snapshot: &mut Snapshot) {
    let is_menu = |&menu: &usize| (snapshot[menu].toolkit, snapshot[menu].role) == (Toolkit::Java, Role::PopupMenu);
    for menu in Vec::from_iter(snapshot.all().filter(is_menu)) {
        let (whole, mut items) = (snapshot[menu].extents, snapshot[menu].children.clone());
        items.retain(|&item| snapshot[item].bounds().is_some());
        let height = items.iter().fold(0, |height: i32, &item| height.saturating_add(snapshot[item].extents.height));
        // Items in several columns are left where they say that they are.
        let Some(border) = whole.height.checked_sub(height).filter(|&border| border >= 0) else { continue };
        let mut y = whole.y.saturating_add(border - border / 2);
        for item in items {
            let own = snapshot[item].extents;
            let x = whole.centre().0.saturating_sub(own.width / 2);
            let (now, wanted) =
                (snapshot[item].place.to_pixels(own), snapshot[menu].place.to_pixels(Rect { x, y, ..own }));
            for part in Vec::from_iter(snapshot.descendants(item)) {
                let offset = &mut snapshot.controls[part].place.offset;
                offset.0 = offset.0.saturating_add(wanted.x.saturating_sub(now.x));
                offset.1 = offset.1.saturating_add(wanted.y.saturating_sub(now.y));
            }
            y = y.saturating_add(own.height);
        }
    }
}

/// GTK 3 is out by its shadows when it says where a menu is, but right about where an item is in it.
pub fn coordinates_within(stage: &Stage, parent: &Control) -> Coordinates {
    let is_submenu = (parent.toolkit, parent.role) == (Toolkit::Atk, Role::Menu) && !parent.is_whole_popup(stage);
    if is_submenu || parent.toolkit == Toolkit::WebKit { Coordinates::Window } else { parent.coordinates }
}

impl Control {
    /// Slint draws each popup within the window, and publishes it as a window in that.
    pub fn is_inner_popup(&self) -> bool {
        self.toolkit == Toolkit::AccessKit && self.role == Role::Frame && self.parent.is_some()
    }

    fn is_whole_popup(&self, stage: &Stage) -> bool {
        let surface = &stage.surfaces[self.place.surface];
        surface.kind.is_popup() && fit(surface, self.extents).is_some()
    }
}

/// Whether a control says that it is on screen. Its box may still say otherwise.
pub fn claims_to_show(control: &Control) -> bool {
    // WebKit never says so of the pane that its page scrolls in.
    if (control.toolkit, control.role) == (Toolkit::WebKit, Role::ScrollPane) {
        return true;
    }
    let shows = control.states.has(if control.toolkit.sets_showing() { State::Showing } else { State::Visible });
    shows && !control.states.has(State::Defunct)
}

/// The sight of a control that does not claim to show. Its states and its place must be known.
pub fn sight_of_unshown(parent: &Control, child: &Control) -> Sight {
    // Qt takes "visible" from an item too when it is scrolled away.
    let exists = child.states.has(State::Visible) || child.states.has(State::Transient);
    let is_closed = match parent.role {
        // A submenu is closed although its item is in a popup. Only a list's popup hides its overflow.
        Role::Menu | Role::ComboBox => !child.place.in_popup || (child.toolkit == Toolkit::Atk),
        Role::PageTab => !parent.states.has(State::Selected),
        _ => child.role == Role::DocumentWeb || (child.role == Role::ScrollPane && child.toolkit == Toolkit::Gecko),
    };
    // Qt Quick calls what is outside the window invisible. What Qt really hides has no box.
    let is_outside = child.toolkit == Toolkit::Qt
        && child.bounds().is_some_and(|bounds| bounds.intersection(child.place.clip).is_none());
    if (is_outside || exists && child.place.scrolls) && !is_closed {
        Sight::ScrolledAway.max(parent.sight)
    } else {
        Sight::Hidden
    }
}

pub fn sight(parent: &Control, child: &Control) -> Sight {
    // LibreOffice publishes its own menu bar beside GTK's, which is the one that is drawn.
    if (child.toolkit, parent.role, child.role) == (Toolkit::Atk, Role::RootPane, Role::MenuBar) {
        return Sight::Hidden;
    }
    // A cell of GTK 3 has a part for each way to draw it, and those that are not in use have no width.
    if (child.toolkit, parent.role, child.role) == (Toolkit::Atk, Role::TableCell, Role::TableCell)
        && child.extents.width == 0
    {
        return Sight::Hidden;
    }
    // Qt 5.15.19 says that the list of a closed combo box is showing, and Firefox so of a menu bar that it has folded away.
    let is_folded = match (child.toolkit, child.role) {
        (Toolkit::Qt, Role::List) => parent.role == Role::ComboBox,
        (toolkit, role) => (toolkit, role) == (Toolkit::Gecko, Role::ToolBar) && parent.parent.is_none(),
    };
    if is_folded && child.bounds().is_none() {
        return Sight::Hidden;
    }
    // GTK 3 takes a viewport that has been scrolled to be out of view itself.
    if (parent.role, child.role) == (Role::ScrollPane, Role::Viewport) {
        return parent.sight;
    }
    if !claims_to_show(child) {
        return sight_of_unshown(parent, child);
    }
    let own = match child.bounds() {
        Some(bounds) if bounds.intersection(child.place.clip).is_some() => Sight::Shown,
        Some(_) => Sight::ScrolledAway,
        None if child.extents.x == i32::MIN && child.place.scrolls => Sight::ScrolledAway,
        None if child.extents.x == i32::MIN => Sight::Hidden,
        // GTK 4 gives no size to what it does not draw, such as a list's rows beyond its edge.
        None if child.toolkit == Toolkit::Gtk4 && child.extents.width >= 0 => {
            if child.role == Role::ListItem {
                Sight::ScrolledAway
            } else {
                Sight::Hidden
            }
        }
        None => parent.sight,
    };
    // In a page, what is fixed in place shows although its parent has scrolled away.
    if child.toolkit.is_browser() && parent.sight != Sight::Hidden { own } else { own.max(parent.sight) }
}
