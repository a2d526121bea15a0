//! Working out where on the output a control is, and whether it can be seen.
//!
//! Toolkits do not know where their windows are, and are often wrong about their popups. So a
//! subtree is tied to the surface that has its size, and measured from that surface's corner.

use agentcomp_protocol::Rect;
use atspi::{Role, State};

use super::{
    calls::Coordinates,
    roles,
    snapshot::{Control, Place, Sight, Snapshot, Stage, Surface},
    toolkit::Quirk,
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
        is_unplaced: false,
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
    let extents = if toolkit.has(Quirk::LacksWindowBox) && extents.is_empty() { window.geometry } else { extents };
    // While a window is being resized, its two sizes differ. The human's desktop does not tell us of shadows.
    let shadow = |whole: i32, inner: i32, part: f64| {
        (f64::from(inner.saturating_sub(whole).min(0)) * if stage.is_foreign { part } else { 0.0 }).round() as i32
    };
    // How much of the height that the shadow adds is above the window.
    let above = if toolkit.has(Quirk::HasLowShadow) { 10.0 / 42.0 } else { 23.0 / 52.0 };
    let (across, down) =
        (shadow(extents.width, window.geometry.width, 0.5), shadow(extents.height, window.geometry.height, above));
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

pub fn unplaced(usual: Place) -> Place {
    Place { clip: Rect::new(-FAR, -FAR, 2 * FAR, 2 * FAR), scrolls: true, in_popup: true, is_unplaced: true, ..usual }
}

/// GTK 4 gives a popover one of these, by its version and by what the popover holds.
fn is_popover_role(role: Role) -> bool {
    matches!(role, Role::Filler | Role::Panel | Role::Grouping | Role::ListBox | Role::Dialog)
}

/// Whether a control is in a popup of its own, where no surface shows that. A page draws its own menus itself.
fn looks_like_popup(parent: &Control, child: &Control) -> bool {
    let is_larger = child.extents.height > parent.extents.height;
    claims_to_show(child)
        && match (parent.role, child.role) {
            (Role::ComboBox, Role::List | Role::Menu) => {
                !child.has(Quirk::ShowsClosedChoice) || parent.states.has(State::Expanded)
            }
            (Role::Menu, _) if child.has(Quirk::HasBareMenus) => true,
            (_, Role::PopupMenu) => child.has(Quirk::HasPopupMenus),
            (_, Role::Menu) => {
                child.has(Quirk::HasPopovers) || (child.has(Quirk::HasSubsurfaceMenus) && parent.parent.is_none())
            }
            (_, role) if child.has(Quirk::HasPopovers) && is_popover_role(role) => {
                // What fills a scrolling pane is its viewport, whatever its role.
                let fills_pane =
                    parent.place.scrolls && parent.bounds().is_some_and(|own| own.height >= parent.place.clip.height);
                is_larger && !roles::is_viewport(parent.role) && !fills_pane && parent.extents.height > 0
            }
            _ => false,
        }
}

/// What a control leaves for its children.
pub fn inherited(parent: &Control) -> Place {
    let mut place = parent.place;
    // The page of a stack has a wrong box, where positions lose their padding.
    let clips = (parent.has(Quirk::HidesByClipping) && !parent.has(Quirk::LosesPadding))
        || roles::is_viewport(parent.role)
        || (parent.has(Quirk::ClipsGrids) && roles::is_grid(parent.role));
    if let Some(bounds) = parent.bounds().filter(|_| clips) {
        place.clip = bounds.intersection(place.clip).unwrap_or_default();
    }
    place.scrolls |= roles::is_viewport(parent.role) || roles::is_grid(parent.role);
    place
}

pub fn of_child(stage: &Stage, parent: &Control, child: &Control) -> Place {
    let usual = inherited(parent);
    let is_view = !parent.has(Quirk::MeasuresFromView) || parent.coordinates == Coordinates::Screen;
    if child.has(Quirk::MeasuresFromView) && child.coordinates == Coordinates::Window && is_view {
        let view = parent.bounds().unwrap_or(usual.clip);
        return Place { offset: (view.x, view.y), clip: view.intersection(usual.clip).unwrap_or_default(), ..usual };
    }
    if child.bounds().is_none() {
        return usual;
    }
    if stage.is_foreign && looks_like_popup(parent, child) {
        return unplaced(usual);
    }
    let bounds = usual.to_pixels(child.extents);
    let window = stage.surfaces[usual.surface].window;
    let mut popups = (usual.surface + 1..stage.surfaces.len())
        .filter(|&other| stage.surfaces[other].kind.is_popup() && stage.surfaces[other].window == window);

    if child.role == Role::DocumentWeb && child.has(Quirk::MeasuresPagesInPixels) {
        // Where the compositor has no fractional scales, it draws at the next whole one.
        let scale = stage.surfaces[usual.surface].scale;
        let ratio = parent.bounds().map_or(1.0, |outer| f64::from(bounds.width) / f64::from(outer.width.max(1)));
        let density =
            [1.0, scale, scale.ceil()].into_iter().min_by(|a, b| (a - ratio).abs().total_cmp(&(b - ratio).abs()));
        return Place { factor: usual.factor / density.unwrap_or(1.0), ..usual };
    }
    // Until its first click, LibreOffice leaves the menu bar above its content out of every position.
    let area = stage.surfaces[usual.surface].geometry.scaled(stage.scale);
    if child.is(Role::RootPane, Quirk::MayBeLibreOffice) && (bounds.x, bounds.width) == (area.x, area.width) {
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
            || (child.has(Quirk::HasPopovers) && is_popover_role(child.role))
            || (child.has(Quirk::HasPopupPanels) && matches!(child.role, Role::Panel | Role::Dialog));
    if may_be_popup && let Some(place) = of_popup(stage, popups.clone(), child.extents) {
        return place;
    }
    if may_be_popup && child.has(Quirk::HasPopovers) {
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
    if parent.role == Role::Menu && !is_whole_popup(stage, parent) {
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
    if child.has(Quirk::HasLightPopups) && child.role == Role::PopupMenu {
        return Place { clip: stage.area(usual.surface), in_popup: true, ..usual };
    }
    if child.is(Role::Menu, Quirk::HasSubsurfaceMenus)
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
    let is_menu = |&menu: &usize| snapshot[menu].is(Role::PopupMenu, Quirk::HasLightPopups);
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

/// The coordinates in which a control's children tell their true places.
pub fn coordinates_within(stage: &Stage, parent: &Control) -> Coordinates {
    let is_submenu = parent.is(Role::Menu, Quirk::HasBareMenus) && !is_whole_popup(stage, parent);
    if is_submenu || parent.has(Quirk::MeasuresFromView) { Coordinates::Window } else { parent.coordinates }
}

fn is_whole_popup(stage: &Stage, control: &Control) -> bool {
    let surface = &stage.surfaces[control.place.surface];
    surface.kind.is_popup() && fit(surface, control.extents).is_some()
}

/// Whether a control says that it is on screen. Its box may still say otherwise.
pub fn claims_to_show(control: &Control) -> bool {
    if control.is(Role::ScrollPane, Quirk::HidesPageInFiller) {
        return true;
    }
    let shows = control.states.has(if control.has(Quirk::LacksShowing) { State::Visible } else { State::Showing });
    shows && !control.states.has(State::Defunct)
}

/// The sight of a control that does not claim to show. Its states and its place must be known.
pub fn sight_of_unshown(parent: &Control, child: &Control) -> Sight {
    // Qt takes "visible" from an item too when it is scrolled away.
    let exists = child.states.has(State::Visible) || child.states.has(State::Transient);
    let is_closed = match parent.role {
        // A submenu is closed although its item is in a popup. Only a list's popup hides its overflow.
        Role::Menu | Role::ComboBox => !child.place.in_popup || (child.has(Quirk::HasBareMenus)),
        Role::PageTab => !parent.states.has(State::Selected),
        _ => child.role == Role::DocumentWeb || (child.role == Role::ScrollPane && child.has(Quirk::HidesTabsByPane)),
    };
    let is_outside = child.has(Quirk::CallsOutsideInvisible)
        && child.bounds().is_some_and(|bounds| bounds.intersection(child.place.clip).is_none());
    if (is_outside || exists && child.place.scrolls) && !is_closed {
        Sight::ScrolledAway.max(parent.sight)
    } else {
        Sight::Hidden
    }
}

pub fn sight(parent: &Control, child: &Control) -> Sight {
    if parent.role == Role::RootPane && child.is(Role::MenuBar, Quirk::MayBeLibreOffice) {
        return Sight::Hidden;
    }
    if parent.role == Role::TableCell
        && child.is(Role::TableCell, Quirk::KeepsUnusedCellParts)
        && child.extents.width == 0
    {
        return Sight::Hidden;
    }
    let is_folded = (parent.role == Role::ComboBox && child.is(Role::List, Quirk::ShowsClosedLists))
        || (parent.parent.is_none() && child.is(Role::ToolBar, Quirk::ShowsFoldedBars));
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
        None if child.has(Quirk::ShrinksUndrawn) && child.extents.width >= 0 => {
            if child.role == Role::ListItem {
                Sight::ScrolledAway
            } else {
                Sight::Hidden
            }
        }
        None => parent.sight,
    };
    // In a page, what is fixed in place shows although its parent has scrolled away.
    if child.has(Quirk::IsBrowser) && parent.sight != Sight::Hidden { own } else { own.max(parent.sight) }
}
