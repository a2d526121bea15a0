//! From a target to a point where real input will reach it.

use std::time::{Duration, Instant};

use agentcomp_a11y::{Blocker, Call, Control, Finder, Quirk, Scope, Sight, Snapshot, roles};
use agentcomp_protocol::{
    Acted, ControlName, Error, ErrorKind, Result, bail,
    target::{Narrowing, Target},
    text::quoted,
};
use atspi::Role;
use tracing::debug;

use crate::steps::Step;

/// Unless a step has a timeout, it waits for its target until nothing has changed for this long,
const STILLNESS: Duration = Duration::from_millis(700);

/// and at most this long in all.
pub const READINESS: Duration = Duration::from_secs(5);

const MAX_UNREAD_LEVELS: usize = 8;

pub struct Found {
    pub snapshot: Snapshot,
    pub index: usize,
}

impl Found {
    pub fn control(&self) -> &Control {
        &self.snapshot[self.index]
    }
}

pub struct Aimed {
    /// Where input reaches it, best first. There is at least one.
    pub points: Vec<(i32, i32)>,
    /// `None` for a target that was a point.
    pub found: Option<Found>,
}

/// What the pointer is to do there.
#[derive(Clone, Copy, PartialEq)]
pub enum Intent {
    /// A press and nothing more, which in a terminal only its program has a use for.
    Click,
    Press,
    /// Hovering and scrolling work on a disabled control too.
    Touch,
}

impl Step {
    pub fn name_of(&self, found: &Found) -> ControlName {
        self.controls().name(&found.snapshot, found.index)
    }

    pub fn acted(&self, aimed: &Aimed, (x, y): (i32, i32)) -> Option<Acted> {
        Some(Acted { x, y, control: aimed.found.as_ref().map(|found| self.name_of(found)) })
    }

    pub fn with_finder<T>(&self, snapshot: &Snapshot, narrowing: &Narrowing, work: impl FnOnce(&mut Finder) -> T) -> T {
        work(&mut Finder { snapshot, refs: &mut self.controls().refs(), narrowing })
    }

    /// The index in the layout of what the pointer would be over.
    pub fn surface_at(&self, point: (i32, i32)) -> Option<usize> {
        let scene = &self.compositor().scene;
        if let Some(foreign) = &scene.foreign {
            return foreign.index_at(scene.output().logical_pixel(point));
        }
        let hit = scene.hit(scene.output().point(point))?;
        scene.layout().iter().position(|placed| placed.surface == hit.placed.surface)
    }

    /// Looks among what is visible, and if need be among the rest.
    pub async fn find(&self, target: &str, narrowing: &Narrowing, everything: bool) -> Result<Found> {
        self.find_fitting(target, narrowing, everything, |_| true).await
    }

    pub async fn find_fitting(
        &self,
        target: &str,
        narrowing: &Narrowing,
        everything: bool,
        fits: impl Fn(&Control) -> bool,
    ) -> Result<Found> {
        // All windows are read even so, since another may be the dialog that blocks this one.
        let window = self.window_named(narrowing.window.as_deref())?;
        let mut scope = Scope { everything, chrome: target.starts_with('@'), ..Scope::default() };
        loop {
            let snapshot = self.snapshot(scope).await?;
            let found =
                self.with_finder(&snapshot, narrowing, |finder| match finder.one(target, window, &fits)? {
                    None if scope.everything => Err(finder.missing(target, window)),
                    found => Ok(found),
                })?;
            match found.filter(|&index| scope.everything || !snapshot.is_buried(snapshot.root_of(index))) {
                Some(index) => return Ok(Found { snapshot, index }),
                None => scope.everything = true,
            }
        }
    }

    /// Tries until it works, again whenever something has changed, for as long as it fails for
    /// want of a control that is ready.
    pub async fn when_ready<T>(&self, attempt: impl AsyncFn() -> Result<T>) -> Result<T> {
        let mut limit = None;
        loop {
            let revision = self.tree_revision();
            let error = match attempt().await {
                Err(error)
                    if matches!(
                        error.kind,
                        ErrorKind::NotFound | ErrorKind::Covered | ErrorKind::Disabled | ErrorKind::EmptyTree
                    ) =>
                {
                    error
                }
                // The target may be in an app that was too busy to be waited for beside the others.
                Err(error) if error.kind == ErrorKind::Timeout && self.expects_more.get() => error,
                result => return result,
            };
            debug!("waiting for the target, after an error of the kind {:?}", error.kind);
            // The first attempt may have scrolled for a long time, and that was no waiting.
            let limit = *limit.get_or_insert_with(|| self.deadline(READINESS));
            let deadline = limit.min(self.deadline(STILLNESS));
            let has_changed = async || self.holds(deadline, || self.tree_revision() != revision).await;
            if Instant::now() >= limit || !(has_changed().await || self.expects_more.get()) {
                return Err(error);
            }
        }
    }

    pub async fn aim(&self, target: &str, narrowing: &Narrowing, intent: Intent) -> Result<Aimed> {
        if let Target::Point(x, y) = narrowing.target(target) {
            let size = self.compositor().scene.output().size();
            if !self.compositor().scene.output().pixels().contains((x, y)) {
                bail!(
                    Usage,
                    "the point {x},{y} is outside the output, which is {size}; take points from a full-size screenshot"
                );
            }
            self.check_point((x, y))?;
            return Ok(Aimed { points: vec![(x, y)], found: None });
        }
        let attempt = async || match self.aim_at_terminal(target, narrowing, intent).await? {
            Some(point) => Ok(Aimed { points: vec![point], found: None }),
            None => self.reach(self.find(target, narrowing, false).await?, intent).await,
        };
        self.when_ready(attempt).await
    }

    /// Brings a control into view if need be, and finds where on it nothing is in the way.
    pub async fn reach(&self, found: Found, intent: Intent) -> Result<Aimed> {
        self.check_access(&found, intent)?;
        if found.control().place.is_unplaced {
            if intent != Intent::Click {
                return Err(self.out_of_reach(&found));
            }
            return Ok(Aimed {
                points: vec![self.compositor().devices.position().unwrap_or_default()],
                found: Some(found),
            });
        }
        let mut found = self.reveal(found).await?;
        let mut points = self.clear_points(&found).await;
        if found.control().has(Quirk::IsBrowser) && points.is_err() {
            // It may be under a bar that stays in place, or past the edge of a box that scrolls.
            found = self.scroll_to(found).await?;
            points = self.clear_points(&found).await;
        }
        let points = points?;
        if self.has_moved(&found).await? || found.snapshot.stage != self.controls().stage() {
            bail!(Covered, "{} keeps moving; `wait --idle`, and try again", self.name_of(&found));
        }
        Ok(Aimed { points, found: Some(found) })
    }

    /// Whether a control is somewhere else in its window than when it was found.
    pub async fn has_moved(&self, found: &Found) -> Result<bool> {
        let now = self.ask(found.control(), [Call::Extents]).await?[0].extents();
        Ok(found.control().parent.is_some() && now.is_some_and(|now| now != found.control().extents))
    }

    fn check_access(&self, found: &Found, intent: Intent) -> Result<()> {
        let (snapshot, control, name) = (&found.snapshot, found.control(), self.name_of(found));
        let other = |index| self.controls().name(snapshot, index);
        let root = snapshot.root_of(found.index);
        match snapshot.blocker(found.index) {
            _ if control.sight == Sight::Hidden => {
                let opener = snapshot.ancestors(found.index).find(|&outer| {
                    snapshot[outer].sight == Sight::Shown && roles::is_interactive(snapshot[outer].aria)
                });
                let advice = opener.map_or("open the menu, tab or dialog that holds it".into(), |opener| {
                    format!("open {} first", other(opener))
                });
                bail!(NotFound, "{name} is not shown; {advice}")
            }
            Some(Blocker::Menu) => {
                bail!(Covered, "{name} is behind an open menu; choose from the menu, or close it with `key Escape`")
            }
            Some(Blocker::Completions) => {
                bail!(Covered, "{name} is behind a field's list of completions; close that with `key Escape`")
            }
            Some(Blocker::Modal(dialog)) => {
                bail!(Covered, "{name} is behind the modal {}; answer or close that first", other(dialog))
            }
            Some(Blocker::Sheet(sheet)) => {
                let first =
                    snapshot.descendants(sheet).find(|&inner| !snapshot[inner].name.is_empty()).unwrap_or(sheet);
                bail!(
                    Covered,
                    "{name} is behind the sheet that has {}; close that first, as with `key Escape`",
                    other(first)
                )
            }
            Some(Blocker::Dialog(dialog)) => {
                let way = if snapshot[dialog].parent.is_none() {
                    format!("`focus {}`", snapshot.surface(root).window)
                } else {
                    "click by X,Y".into()
                };
                bail!(
                    Covered,
                    "{name} is behind {}, which may be modal (Qt does not say); close that first, or if it is not modal, {way}",
                    other(dialog)
                )
            }
            None if snapshot.is_buried(root) => {
                bail!(Covered, "{name} is behind another window; `focus {}` first", snapshot.surface(root).window)
            }
            None => {}
        }
        // A label takes after its button. Outside of controls, toolkits often leave "enabled" unset.
        let is_off = |&index: &usize| !snapshot[index].is_enabled() && roles::is_interactive(snapshot[index].aria);
        if intent != Intent::Touch && snapshot.ancestors(found.index).take(3).any(|index| is_off(&index)) {
            bail!(Disabled, "{name} is disabled; see `ui` for what the app needs first");
        }
        Ok(())
    }

    async fn clear_points(&self, found: &Found) -> Result<Vec<(i32, i32)>> {
        let (snapshot, index, control) = (&found.snapshot, found.index, found.control());
        let page = snapshot
            .ancestors(index)
            .skip(1)
            .find(|&outer| snapshot[outer].role == Role::DocumentWeb)
            .filter(|_| !control.place.in_popup);
        let covered = |by: String| {
            ErrorKind::Covered.error(format!("{} is covered by {by}; close or move that first", self.name_of(found)))
        };
        let by_control = |other| covered(self.controls().name(snapshot, other).to_string());
        let obstacle = |point: (i32, i32)| -> Option<Error> {
            match self.surface_at(point) {
                Some(surface) if surface == control.place.surface => {
                    let drawn_over = || page.map_or_else(|| snapshot.drawn_over(index, point), |_| None);
                    snapshot.bubble_over(index, point).or_else(drawn_over).map(by_control)
                }
                // An item's box may end beyond its popup, and a popup's node may be the window's.
                Some(surface) => {
                    Some(covered(snapshot.stage.surfaces.get(surface).map_or("a new window".into(), |other| {
                        if other.kind.is_popup() {
                            "a popup".into()
                        } else {
                            format!("window {} {}", other.window, quoted(&other.title))
                        }
                    })))
                }
                None if !self.context.desktop.ways().has_surfaces => Some(match self.check_point(point) {
                    Err(error) if error.kind == ErrorKind::Covered => error,
                    Err(_) => covered("the edge of the screen".into()),
                    Ok(()) => covered("a title bar or a border".into()),
                }),
                None => Some(
                    ErrorKind::Covered.error(format!("{} is where its window takes no input", self.name_of(found))),
                ),
            }
        };
        let all = snapshot.points(index);
        let points: Vec<_> = all.iter().copied().filter(|&point| obstacle(point).is_none()).collect();
        let Some(&first) = points.first() else {
            let no_box = || {
                ErrorKind::Covered.error(format!(
                    "{} has no box on the output; use `screenshot`, and click by X,Y",
                    self.name_of(found)
                ))
            };
            return Err(all.first().and_then(|&point| obstacle(point)).unwrap_or_else(no_box));
        };
        // Asking takes a frame, so it is left out where nothing else has a box.
        let is_rival = |other: usize| {
            snapshot[other].visible_part().is_some_and(|part| part.contains(first))
                && !snapshot.is_within(index, other)
                && !snapshot.is_within(other, index)
        };
        let is_inside_all =
            snapshot.ancestors(index).all(|outer| snapshot[outer].bounds().is_none_or(|bounds| bounds.contains(first)));
        if let Some(page) = page.filter(|&page| !is_inside_all || snapshot.descendants(page).any(is_rival))
            && let Some(other) =
                self.found_at(snapshot, page, first).await?.and_then(|there| snapshot.intercepting(index, there))
        {
            return Err(by_control(other));
        }
        Ok(points)
    }

    /// What a page says is at a point. Chromium first answers with a guess, while it asks the page.
    async fn found_at(&self, snapshot: &Snapshot, page: usize, point: (i32, i32)) -> Result<Option<usize>> {
        // Firefox gives boxes in logical pixels, and takes a point in real ones.
        let (x, y) = snapshot[page].place.to_own(point);
        let density = if snapshot[page].has(Quirk::HitTestsInPixels) { snapshot[page].place.factor } else { 1.0 };
        let (x, y) = ((f64::from(x) * density) as i32, (f64::from(y) * density) as i32);
        if snapshot[page].has(Quirk::GuessesHitTests) {
            self.ask(&snapshot[page], [Call::AtPoint(x, y)]).await?;
            self.browsers_idle().await;
        }
        let [answer] = self.ask(&snapshot[page], [Call::AtPoint(x, y)]).await?;
        // It may name a part that was not read, such as a button's text.
        let (mut there, mut found) = (answer.object(&snapshot[page].object), None);
        for _ in 0..MAX_UNREAD_LEVELS {
            let Some(object) = there else { break };
            found = snapshot.descendants(page).find(|&index| snapshot[index].object == object);
            if found.is_some() {
                break;
            }
            let part = Control::new(object, snapshot[page].toolkit, None);
            there = self.ask(&part, [Call::Parent]).await?[0].parent(&part.object);
        }
        Ok(found.filter(|&index| snapshot[index].bounds().is_some_and(|bounds| bounds.contains(point))))
    }
}
