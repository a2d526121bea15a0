//! Where panels go, and what they leave for windows.

use agentcomp_protocol::Rect;
use smithay::wayland::shell::wlr_layer::{Anchor, ExclusiveZone, LayerSurfaceCachedState as Wishes};

use super::{Scene, drawn, window::Shell};

impl Scene {
    /// Panels that reserve an edge go first, in the order that they came.
    pub(super) fn arrange_panels(&mut self) {
        let whole = self.screen.bounds();
        self.work_area = whole;
        for reserving in [true, false] {
            for window in &mut self.windows {
                let Shell::Panel { panel, place: Some(place) } = &mut window.shell else { continue };
                let wishes = panel.cached_state();
                if reserved_edge(&wishes).is_some() != reserving {
                    continue;
                }
                let is_new = place.is_empty();
                *place = within(
                    if wishes.exclusive_zone == ExclusiveZone::DontCare { whole } else { self.work_area },
                    &wishes,
                );
                panel.layer_surface().with_pending_state(|state| state.size = Some((place.width, place.height).into()));
                // A panel that was unmapped starts again, and waits for a configure.
                if panel.layer_surface().send_pending_configure().is_none() && is_new {
                    panel.layer_surface().send_configure();
                }
                if drawn(panel.wl_surface()).is_some() {
                    self.work_area = remainder(self.work_area, &wishes).unwrap_or(self.work_area);
                }
            }
        }
    }
}

/// A zone only counts for a panel that is anchored to one edge, or along all of one.
fn reserved_edge(wishes: &Wishes) -> Option<(Anchor, i32)> {
    let ExclusiveZone::Exclusive(zone) = wishes.exclusive_zone else { return None };
    let (across, down, margin) = (Anchor::LEFT | Anchor::RIGHT, Anchor::TOP | Anchor::BOTTOM, wishes.margin);
    let edges = [
        (Anchor::TOP, across, margin.top),
        (Anchor::BOTTOM, across, margin.bottom),
        (Anchor::LEFT, down, margin.left),
        (Anchor::RIGHT, down, margin.right),
    ];
    let (edge, _, margin) =
        edges.into_iter().find(|&(edge, along, _)| wishes.anchor == edge || wishes.anchor == edge | along)?;
    Some((edge, margin.saturating_add_unsigned(zone).max(0)))
}

fn remainder(area: Rect, wishes: &Wishes) -> Option<Rect> {
    let (edge, depth) = reserved_edge(wishes)?;
    area.intersection(match edge {
        Anchor::TOP => area.moved(0, depth),
        Anchor::BOTTOM => area.moved(0, -depth),
        Anchor::LEFT => area.moved(depth, 0),
        _ => area.moved(-depth, 0),
    })
}

fn within(area: Rect, wishes: &Wishes) -> Rect {
    let axis = |start: i32, room: i32, wanted: i32, edges: [(Anchor, i32); 2]| {
        let [before, after] = edges.map(|(edge, margin)| wishes.anchor.contains(edge).then_some(i64::from(margin)));
        let (first, end) =
            (i64::from(start) + before.unwrap_or(0), i64::from(start) + i64::from(room) - after.unwrap_or(0));
        let length = if wanted > 0 { wanted.into() } else { (end - first).clamp(1, i32::MAX.into()) };
        let at = match (before, after) {
            (Some(_), None) => first,
            (None, Some(_)) => end - length,
            _ => first + (end - first - length) / 2,
        };
        (at as i32, length as i32)
    };
    let margin = wishes.margin;
    let (x, width) =
        axis(area.x, area.width, wishes.size.w, [(Anchor::LEFT, margin.left), (Anchor::RIGHT, margin.right)]);
    let (y, height) =
        axis(area.y, area.height, wishes.size.h, [(Anchor::TOP, margin.top), (Anchor::BOTTOM, margin.bottom)]);
    Rect::new(x, y, width, height)
}
