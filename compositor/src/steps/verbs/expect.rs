//! Assertions. Each is tried again whenever something has changed, until its deadline.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use agentcomp_a11y::{Scope, Sight, states};
use agentcomp_protocol::{
    Acted, ErrorKind, Rect, Reply, Result,
    action::{Expect, Likeness, PictureQuery},
    bail,
    target::Narrowing,
    text::{clipped, quoted},
    wire::server::show,
};

use crate::{steps::Step, wayland::capture::Reference};

const PATIENCE: Duration = Duration::from_secs(5);
/// A picture is compared at most this often, so that an animation does not take a whole core.
const PICTURE_PERIOD: Duration = Duration::from_millis(50);

impl Step {
    /// `check` says what is wrong with an error of the kind `Unmet`.
    async fn eventually(&self, revision: impl Fn() -> u64, check: impl AsyncFn() -> Result<Reply>) -> Result<Reply> {
        let deadline = self.deadline(PATIENCE);
        loop {
            let before = revision();
            let reason = match check().await {
                // The app may have yet to show or publish anything.
                Err(error)
                    if matches!(
                        error.kind,
                        ErrorKind::Unmet | ErrorKind::NotFound | ErrorKind::Covered | ErrorKind::EmptyTree
                    ) =>
                {
                    error
                }
                result => return result,
            };
            if Instant::now() >= deadline || !self.holds(deadline, || revision() != before).await {
                bail!(Unmet, "after {:.1} s, {reason}", self.started.elapsed().as_secs_f64());
            }
        }
    }

    pub async fn expect(&self, expect: &Expect) -> Result<Reply> {
        let check = async || match self.check_control(expect).await {
            // An app that is busy may still get there.
            Err(error) if error.kind == ErrorKind::Timeout => Err(ErrorKind::Unmet.error(error.message)),
            result => result,
        };
        self.eventually(|| self.tree_revision(), check).await
    }

    async fn check_control(&self, expect: &Expect) -> Result<Reply> {
        let Expect { target, narrowing, value, text, .. } = expect;
        if expect.gone || (value.is_none() && text.is_none() && expect.state.is_empty()) {
            let wait = agentcomp_protocol::action::Wait {
                target: Some(target.clone()),
                gone: expect.gone,
                narrowing: narrowing.clone(),
                ..Default::default()
            };
            return Ok(Reply {
                target: self.check(&wait).await?.map_err(|reason| ErrorKind::Unmet.error(reason))?,
                ..Reply::default()
            });
        }
        let window = self.window_named(narrowing.window.as_deref())?;
        let snapshot = self.snapshot(Scope { everything: true, long_values: true, ..Scope::default() }).await?;
        let index = self.with_finder(&snapshot, narrowing, |finder| {
            finder.one(target, window, |_| true)?.ok_or_else(|| finder.missing(target, window))
        })?;
        let (control, name, states) =
            (&snapshot[index], self.controls().name(&snapshot, index), states(&snapshot[index]));
        if control.is_password() && (value.is_some() || text.is_some()) {
            bail!(Usage, "{name} is a password field, whose text is never read; expect what it leads to instead");
        }
        if control.sight == Sight::Hidden && !expect.state.iter().any(|state| state == "hidden") {
            bail!(Unmet, "{name} is not shown");
        }
        // A label has no value but its name.
        let held = control.value.as_ref().unwrap_or(&control.name);
        let short = |text: &str| quoted(&clipped(text, 400));
        if let Some(value) = value.as_ref().filter(|value| *value != held) {
            bail!(Unmet, "{name} has the value {}, and not {}", short(held), short(value));
        }
        if let Some(text) = text.as_ref().filter(|text| !held.contains(*text)) {
            bail!(
                Unmet,
                "{name} has the value {}, with no {} in it{}",
                short(held),
                short(text),
                control.unread_text()
            );
        }
        for wanted in &expect.state {
            let (state, holds) = Expect::state_of(wanted)?;
            let Some(has) = control.has_state(state, &states) else {
                bail!(Unmet, "{name} can be neither checked nor unchecked; its states are [{}]", states.join(", "))
            };
            if has != holds {
                bail!(
                    Unmet,
                    "{name} is {}{state}; its states are [{}]",
                    if holds { "not " } else { "" },
                    states.join(", ")
                );
            }
        }
        let (x, y) = control.visible_part().unwrap_or_default().centre();
        Ok(Reply { target: Some(Acted { x, y, control: Some(name) }), ..Reply::default() })
    }

    pub async fn expect_picture(
        &self,
        Likeness { reference, part, masks, tolerance, max_pixels }: Likeness,
    ) -> Result<Reply> {
        let output = self.compositor().scene.output().size();
        let reference = Arc::new(self.runtime().beside(move || Reference::decode(&reference, output)).await?);
        let query =
            PictureQuery { window: part.window, control: part.control, region: part.region, ..PictureQuery::default() };
        let (last, tried) = (std::cell::Cell::new(None), std::cell::Cell::new(None));
        let check = async || {
            self.runtime().rest_until(tried.get().map_or_else(Instant::now, |at| at + PICTURE_PERIOD)).await;
            tried.set(Some(Instant::now()));
            last.take();
            let mut boxes = vec![];
            for mask in &masks {
                boxes.extend(match mask.parse::<Rect>() {
                    Ok(region) => Some(region),
                    Err(_) => self
                        .find(mask, &Narrowing { window: query.window.clone(), ..Narrowing::default() }, false)
                        .await?
                        .control()
                        .visible_part(),
                });
            }
            let (shot, reference, size) = (self.shoot(&query).await?, reference.clone(), reference.size());
            let source = shot.source;
            if (source.width as u32, source.height as u32) != (size.width, size.height) {
                bail!(
                    Unmet,
                    "the picture is {}x{}, and the reference {size}; if that is right, pass --update",
                    source.width,
                    source.height
                );
            }
            let difference = self.runtime().beside(move || Ok(reference.compare(&shot, &boxes, tolerance))).await?;
            let (count, bounds) = (difference.count, difference.bounds);
            if count > max_pixels.into() {
                last.set(Some((difference, source)));
                bail!(Unmet, "{count} pixels differ from the reference, within {bounds}");
            }
            Ok(Reply::default())
        };
        // Even a caret's blink may be what makes it match.
        let result =
            self.eventually(|| self.compositor().scene.revision() + self.controls().bus().revision(), check).await;
        if let Some((difference, source)) = last.take() {
            let (picture, png) = self.runtime().beside(move || difference.picture(source)).await?;
            show(&self.resource, &picture);
            self.diff.set(Some(png));
        }
        result
    }
}
