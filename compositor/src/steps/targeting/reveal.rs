//! Scrolling a control into view.

use std::time::{Duration, Instant};

use agentcomp_a11y::{Call, Quirk, Sight, Snapshot};
use agentcomp_protocol::{Rect, Result, action::Direction, bail, target::Narrowing};

use super::aim::Found;
use crate::steps::Step;

const MAX_ROUNDS: usize = 40;
const LONGEST_GLIDE: Duration = Duration::from_secs(3);

/// The most notches between two looks.
const MAX_NOTCHES: f64 = 400.0;

/// How much of a control has to show, in logical pixels, to be sure of hitting it.
const ENOUGH: f64 = 10.0;

/// What has to be scrolled, and how far.
struct Errand {
    scroller: usize,
    viewport: Rect,
    direction: Direction,
    /// In session pixels.
    distance: f64,
}

impl Step {
    /// Turns the wheel as a person would: a little, and then by what that turned out to move.
    pub async fn reveal(&self, mut found: Found) -> Result<Found> {
        if found.control().has(Quirk::IsBrowser) && errand(&found.snapshot, found.index).is_some() {
            found = self.scroll_to(found).await?;
        }
        let (mut per_notch, mut last) = (120.0 * found.snapshot.stage.scale, None);
        for _ in 0..MAX_ROUNDS {
            let Some(Errand { scroller, viewport, direction, distance }) = errand(&found.snapshot, found.index) else {
                return Ok(found);
            };
            match last {
                Some((way, before, notches)) if way == direction && before > distance => {
                    per_notch = (before - distance) / notches
                }
                // It is as far in view as it gets.
                Some((way, before, _)) if way == direction && before == distance => break,
                Some((way, before, notches)) if way != direction => {
                    per_notch = f64::max(per_notch, (before + distance) / notches)
                }
                _ => {}
            }
            let notches = (distance / per_notch).round().clamp(1.0, MAX_NOTCHES);
            if !self.wheel_in(&found.snapshot, scroller, viewport, direction, notches as u32).await? {
                break;
            }
            last = Some((direction, distance, notches));
            found = self.find_at_rest(found).await?;
        }
        if found.control().sight != Sight::Shown {
            let next = match self.context.desktop.ways().runs_programs {
                false => "if its window reaches past the screen, `focus` that and use keys",
                true => "`scroll` or `resize`, and try again",
            };
            bail!(Covered, "{} is out of view, and the wheel did not bring it in; {next}", self.name_of(&found));
        }
        Ok(found)
    }

    /// A list may still glide after the wheel has stopped, and what was measured then would be wrong.
    async fn find_at_rest(&self, mut found: Found) -> Result<Found> {
        let limit = Instant::now() + LONGEST_GLIDE;
        loop {
            let since = self.changes();
            found = self.find_again(&found).await?;
            if Instant::now() >= limit || !self.has_moved(&found).await? {
                return Ok(found);
            }
            self.settle(self.focused_app().as_ref(), since, LONGEST_GLIDE / 5, true).await;
        }
    }

    /// Returns false if there is nowhere in the viewport to do it.
    pub async fn wheel_in(
        &self,
        snapshot: &Snapshot,
        scroller: usize,
        viewport: Rect,
        direction: Direction,
        notches: u32,
    ) -> Result<bool> {
        let surface =
            snapshot.descendants(scroller).map(|inner| snapshot[inner].place).find(|place| place.clip == viewport);
        let surface = surface.unwrap_or(snapshot[scroller].place).surface;
        let Some(point) = snapshot
            .wheel_points(scroller, viewport)
            .into_iter()
            .find(|&point| self.surface_at(point) == Some(surface))
        else {
            return Ok(false);
        };
        let since = self.changes();
        let app = self.point_at(point)?;
        self.turn_wheel(&app, direction, notches).await?;
        self.catch_up(&app, since).await.map(|()| true)
    }

    /// Has a browser do the scrolling, which also works through frames and nested boxes.
    pub async fn scroll_to(&self, found: Found) -> Result<Found> {
        let since = self.changes();
        self.ask(found.control(), [Call::ScrollTo]).await?;
        self.browsers_idle().await;
        self.settle(self.focused_app().as_ref(), since, Duration::from_millis(150), true).await;
        self.find_again(&found).await
    }

    pub async fn find_again(&self, found: &Found) -> Result<Found> {
        self.find(&format!("@{}", self.name_of(found).reference), &Narrowing::default(), false).await
    }
}

fn errand(snapshot: &Snapshot, index: usize) -> Option<Errand> {
    let control = &snapshot[index];
    let enough = |part: i32, whole: i32| f64::from(part) >= f64::from(whole).min(ENOUGH * snapshot.stage.scale);
    if control.sight == Sight::Shown
        && control
            .bounds()
            .zip(control.visible_part())
            .is_none_or(|(whole, part)| enough(part.width, whole.width) && enough(part.height, whole.height))
    {
        return None;
    }
    // From the outside in: a list that is itself out of view has to come first.
    let outermost =
        snapshot.ancestors(index).filter(|&outer| snapshot[outer].sight != Sight::Shown).last().unwrap_or(index);
    let (scroller, viewport) = (snapshot[outermost].parent?, snapshot[outermost].place.clip);
    let bounds = snapshot[outermost].bounds().or_else(|| estimate(snapshot, scroller, outermost))?;
    let ((x, y), (middle_x, middle_y)) = (bounds.centre(), viewport.centre());
    let (dx, dy) = (f64::from(x) - f64::from(middle_x), f64::from(y) - f64::from(middle_y));
    let is_level = bounds
        .intersection(Rect { x: bounds.x, width: bounds.width, ..viewport })
        .is_some_and(|part| enough(part.height, bounds.height));
    let (direction, distance) = match is_level {
        true => (if dx < 0.0 { Direction::Left } else { Direction::Right }, dx.abs()),
        false => (if dy < 0.0 { Direction::Up } else { Direction::Down }, dy.abs()),
    };
    Some(Errand { scroller, viewport, direction, distance })
}

/// GTK gives no position for what is out of view, so it is worked out from the siblings that show.
fn estimate(snapshot: &Snapshot, parent: usize, index: usize) -> Option<Rect> {
    let siblings = &snapshot[parent].children;
    let own = siblings.iter().position(|&sibling| sibling == index)? as f64;
    let shown = |(place, &sibling): (usize, &usize)| {
        let sibling = &snapshot[sibling];
        sibling
            .visible_part()
            .filter(|_| sibling.aria != "columnheader")
            .and(sibling.bounds())
            .map(|bounds| (place as f64, bounds))
    };
    let mut shown = siblings.iter().enumerate().filter_map(shown);
    let (first, top) = shown.next()?;
    let step = |far: i32, near: i32, last: f64| (f64::from(far) - f64::from(near)) / (last - first);
    let (dx, dy) = match shown.next_back() {
        Some((last, bottom)) if bottom.y == top.y => (step(bottom.x, top.x, last), 0.0),
        Some((last, bottom)) => (0.0, step(bottom.y, top.y, last)),
        None => (0.0, f64::from(top.height)),
    };
    Some(top.moved((dx * (own - first)) as i32, (dy * (own - first)) as i32))
}
