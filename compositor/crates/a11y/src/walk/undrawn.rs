//! GTK 4.8 leaves its last box on a page or a row that it no longer draws, and calls it visible.
//! Where such siblings overlap, the drawn one is the one that finds something at a point of its own.

use std::{collections::HashSet, io, time::Instant};

use agentcomp_protocol::Rect;
use atspi::Role;

use super::{Purpose, Walk};
use crate::{
    calls::Call,
    snapshot::{Control, Sight},
    toolkit::Quirk,
};

/// How many of a page's innermost controls are asked, beside the page itself.
const WITNESSES: usize = 4;

impl Walk<'_> {
    pub(super) fn drop_undrawn(&mut self, deadline: Instant) -> io::Result<()> {
        let families: Vec<_> =
            (0..self.progress.len()).map(|parent| self.rivals(parent)).filter(|rivals| !rivals.is_empty()).collect();
        for &rival in families.iter().flatten() {
            // A point on a part that nobody has asked about yet finds nothing, so there are several.
            let snapshot = &self.snapshot;
            let innermost = snapshot
                .descendants(rival)
                .skip(1)
                .filter(|&inner| snapshot[inner].children.is_empty() && snapshot[inner].is_enabled());
            for witness in innermost.take(WITNESSES).chain([rival]).map(|witness| &snapshot[witness]) {
                let (area, padded) = (witness.extents, witness.extents.grown(1));
                for (x, y) in [area.centre(), (area.x, area.y), (padded.x, padded.y)] {
                    self.pipeline.ask(
                        &witness.object,
                        witness.coordinates,
                        Call::AtPoint(x, y),
                        (rival, Purpose::Family),
                    );
                }
            }
        }
        let mut drawn = HashSet::new();
        while let Some((_, (rival, _), answer)) = self.pipeline.next(deadline)? {
            drawn.extend(answer.object(&self.snapshot[rival].object).map(|_| rival));
        }
        for family in families.iter().filter(|family| family.iter().any(|rival| drawn.contains(rival))) {
            for &rival in family.iter().filter(|rival| !drawn.contains(rival)) {
                let sight =
                    if self.snapshot[rival].role == Role::ListItem { Sight::ScrolledAway } else { Sight::Hidden };
                for inner in self.snapshot.descendants(rival).collect::<Vec<_>>() {
                    let control = &mut self.snapshot.controls[inner];
                    (control.sight, control.extents, control.read) = (sight, Rect::default(), self.scope.everything);
                }
            }
        }
        Ok(())
    }

    /// The shown children of a control, if any two of them overlap.
    fn rivals(&self, parent: usize) -> Vec<usize> {
        let snapshot = &self.snapshot;
        let is_rival = |child: &Control| {
            child.has(Quirk::KeepsUndrawnBoxes)
                && child.sight == Sight::Shown
                && child.is_enabled()
                && child.role != Role::ScrollBar
                && child.place.surface == snapshot[parent].place.surface
        };
        let mut rivals: Vec<_> =
            snapshot[parent].children.iter().copied().filter(|&child| is_rival(&snapshot[child])).collect();
        rivals.sort_by_key(|&rival| (snapshot[rival].extents.y, snapshot[rival].extents.x));
        let overlap =
            |pair: &[usize]| snapshot[pair[0]].extents.grown(-2).intersection(snapshot[pair[1]].extents).is_some();
        if rivals.windows(2).any(overlap) { rivals } else { vec![] }
    }
}
