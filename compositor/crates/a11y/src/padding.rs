//! Putting back the padding that newer versions of GTK 4 leave out of positions.
//!
//! They measure a widget from the corner of its parent's content, and add up as if that were the corner of the
//! parent's box. So the padding shows as room that the children leave on the far side, beyond what they leave
//! on the near one. Padding is usually the same on both sides, and then half of that room is what was lost.

use agentcomp_protocol::Rect;
use atspi::Role;

use super::{
    place,
    snapshot::{Sight, Snapshot},
    toolkit::Quirk,
};

/// No theme pads by more than this.
const MOST: i32 = 32;

/// More room than this, beyond the padding on the other axis, is taken to be empty space.
const UNEVEN: i32 = 12;

pub fn restore(snapshot: &mut Snapshot) {
    if !snapshot.roots.iter().any(|&root| snapshot[root].has(Quirk::LosesPadding)) {
        return;
    }
    let mut shifts = vec![(0, 0); snapshot.controls.len()];
    for parent in Vec::from_iter(snapshot.all()) {
        let outer = &snapshot[parent];
        let inside =
            outer.children.iter().copied().filter(|&child| snapshot[child].place.surface == outer.place.surface);
        let inside = Vec::from_iter(inside);
        let drawn = || inside.iter().map(|&child| &snapshot[child]).filter(|child| child.sight != Sight::Hidden);
        // A popover's own content is measured from its surface.
        let is_surface = outer.parent.is_some_and(|above| snapshot[above].place.surface != outer.place.surface);
        let lost = match outer.has(Quirk::LosesPadding)
            && !is_surface
            && drawn().all(|child| child.toolkit == outer.toolkit)
        {
            true => {
                lost(outer.extents, drawn().map(|child| child.extents), drawn().all(|child| child.role == Role::Label))
            }
            false => (0, 0),
        };
        let shift = (shifts[parent].0 + lost.0, shifts[parent].1 + lost.1);
        let (clip, scale) = (place::inherited(outer).clip, snapshot.stage.scale);
        for child in inside.into_iter().filter(|_| shift != (0, 0)) {
            shifts[child] = shift;
            let place = &mut snapshot.controls[child].place;
            let moved = |offset: i32, by: i32| offset.saturating_add((f64::from(by) * scale).round() as i32);
            (place.offset, place.clip) = ((moved(place.offset.0, shift.0), moved(place.offset.1, shift.1)), clip);
            if snapshot[child].read && snapshot[child].sight != Sight::Hidden {
                snapshot.controls[child].sight = place::sight(&snapshot[parent], &snapshot[child]);
            }
        }
    }
}

/// The padding at the left and at the top of a box. A mere label cannot be mistaken for its neighbour, so there
/// any room that could be padding counts.
fn lost(outer: Rect, children: impl Iterator<Item = Rect>, is_label: bool) -> (i32, i32) {
    let edges = |part: Rect| [part.x, part.y, part.right(), part.bottom()].map(i64::from);
    let all = children.filter(|child| !child.is_empty()).map(edges);
    let Some(inner) = all.reduce(|a, b| [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])]) else {
        return (0, 0);
    };
    let outer = edges(outer);
    // The page of a stack has its child's box, and so that child's offset is counted twice.
    if [0, 1].map(|axis| inner[axis + 2] - inner[axis]) == [0, 1].map(|axis| outer[axis + 2] - outer[axis]) {
        return ((outer[0] - inner[0]) as i32, (outer[1] - inner[1]) as i32);
    }
    let half_room = |axis: usize| {
        let room = (outer[axis + 2] - inner[axis + 2]) - (inner[axis] - outer[axis]);
        i32::try_from(room / 2).ok().filter(|half| (0..=MOST).contains(half))
    };
    let padding =
        |axis: usize| half_room(axis).filter(|&own| is_label || own <= half_room(1 - axis).unwrap_or(0) + UNEVEN);
    // An axis that has empty space is taken to have the other's padding.
    let likely = |axis: usize| padding(axis).or(padding(1 - axis).map(|other| other.min(UNEVEN * 2))).unwrap_or(0);
    (likely(0), likely(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lost_in(outer: [i32; 4], children: &[[i32; 4]]) -> (i32, i32) {
        lost(outer.into(), children.iter().map(|&child| child.into()), false)
    }

    #[test]
    fn room_on_the_far_side_is_padding_and_margins_are_not() {
        assert_eq!(lost_in([490, 406, 300, 68], &[[490, 406, 120, 44], [622, 406, 120, 44]]), (24, 12));
        assert_eq!(lost_in([0, 0, 500, 300], &[[20, 20, 460, 260]]), (0, 0));
    }

    #[test]
    fn empty_space_below_the_children_is_not_padding() {
        assert_eq!(lost_in([0, 0, 500, 300], &[[0, 0, 476, 34]]), (12, 12));
        assert_eq!(lost_in([0, 0, 500, 300], &[[0, 0, 500, 250]]), (0, 0));
        assert_eq!(lost_in([0, 0, 500, 300], &[[0, 0, 456, 34]]), (0, 0));
    }
}
