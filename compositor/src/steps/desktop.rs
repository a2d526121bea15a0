//! What is different for a step on the human's own desktop.

use std::time::{Duration, Instant};

use agentcomp_protocol::{Error, ErrorKind, Result, Verb, WindowId, action::Action, bail, text::quoted};

use super::{GLANCE, PATIENCE, Progress, Step};
use crate::{
    borrow::Lender,
    client::link,
    scene::{Foreign, Recipient},
};

/// A picture is not older than this, which is a frame.
pub const FRAME: Duration = Duration::from_millis(16);

impl Step {
    /// Refuses what only a session's own apps and windows allow.
    pub(super) fn check_verb(&self, verb: &Verb) -> Result<()> {
        let what = match verb {
            _ if !self.is_desktop() => return Ok(()),
            Verb::Launch(_) | Verb::Execute { .. } => "start a program",
            Verb::Attach { .. } => "open a window",
            Verb::Act(Action::Browse(_)) => "use DevTools",
            Verb::Act(Action::Screen(_)) => "read a terminal's grid",
            Verb::Act(Action::ClipboardGet | Action::ClipboardSet { .. }) => "reach the clipboard",
            Verb::Act(Action::Resize { .. }) => "resize",
            Verb::Watch => return self.check_holder(),
            _ => return Ok(()),
        };
        bail!(
            Usage,
            "there is no way to {what} on the human's desktop; use `ui`, `screenshot`, the pointer and keys, or a session"
        )
    }

    /// Why the last drive was ended for its holder, if it was.
    pub(super) fn check_trouble(&self) -> Result<()> {
        match self.with_borrowed(|borrowed| borrowed.trouble.clone()).flatten() {
            Some(cause) => bail!(Failed, "driving stopped: {cause}; tell the human, or `drive begin` again"),
            None => Ok(()),
        }
    }

    pub(super) fn check_holder(&self) -> Result<()> {
        if !self.is_desktop() || self.handoff.borrow().is_holder(self.options.drive.as_ref()) {
            return Ok(());
        }
        let drive = self.handoff.borrow().drive();
        match drive {
            Some(drive) => bail!(
                Held,
                "{} has the desktop, for {}; if that is you, pass the token that `drive begin` printed, as AGENTCOMP_DRIVE or over HTTP as ?drive=; if not, `drive begin` waits your turn",
                quoted(&drive.who),
                quoted(&drive.line)
            ),
            None if self.options.drive.is_some() && self.check_trouble().is_err() => self.check_trouble(),
            None => bail!(
                Held,
                "nothing is seen or done on the desktop outside a drive, and none is open; ask with `drive begin`"
            ),
        }
    }

    /// Makes sure that the windows are as the host has them now, and the picture as it was at most `age` ago.
    pub(super) async fn catch_up_with_host(&self, age: Duration) -> Result<()> {
        let deadline = Instant::now() + link::PATIENCE;
        if !(self.host_draws(age, deadline).await && self.survey_host(deadline).await) {
            self.check_trouble()?;
            bail!(Timeout, "the desktop draws no frames; a screen may be off, so tell the human");
        }
        Ok(())
    }

    /// Who gets input at a point of the desktop. `None` in any other session.
    pub(super) fn foreign_app_at(&self, point: (i32, i32)) -> Option<Recipient> {
        let scene = &self.desktop().scene;
        Some(scene.foreign.as_ref()?.app_at(scene.output().logical_pixel(point)))
    }

    pub(super) fn check_point(&self, (x, y): (i32, i32)) -> Result<()> {
        let scene = &self.desktop().scene;
        let (Some(foreign), point) = (&scene.foreign, scene.output().logical_pixel((x, y))) else { return Ok(()) };
        if foreign.is_under_strip(point) {
            bail!(
                Covered,
                "the point {x},{y} is under the strip, which is the human's; use keys, or if it scrolls, bring it further down"
            );
        }
        if !foreign.screens.iter().any(|(screen, _)| screen.contains(point)) {
            bail!(Usage, "the point {x},{y} is on none of the screens; take points from a full-size screenshot");
        }
        Ok(())
    }

    /// The host cannot ping an app for us, and it disconnects one that leaves much input unread. So more keys only go
    /// to an app that has woken and gone to sleep again since `rests` was counted.
    pub(super) async fn has_woken(&self, app: &Recipient, rests: u64) -> Result<()> {
        let deadline = self.answer_deadline(PATIENCE);
        while app.process.and_then(|process| process.rests()) == Some(rests) {
            if Instant::now() >= deadline {
                bail!(
                    Timeout,
                    "the app is not reading its input, and may still act on it later; look before trying again"
                );
            }
            self.rest_until(Instant::now() + GLANCE).await;
        }
        Ok(())
    }

    /// Has the host do something to a window, and returns its app. `None` in any other session.
    pub(super) async fn tell_host(
        &self,
        window: WindowId,
        order: fn(&dyn Lender, u64) -> std::io::Result<()>,
    ) -> Result<Option<Recipient>> {
        let Some((lender, key)) = self.with_borrowed(|borrowed| (borrowed.lender.clone(), borrowed.key_of(window)))
        else {
            return Ok(None);
        };
        let key = key.ok_or_else(|| ErrorKind::NotFound.error("that window has gone; see `windows`"))?;
        let app = Foreign::app(
            self.desktop()
                .scene
                .foreign
                .iter()
                .flat_map(|foreign| &foreign.windows)
                .find(|other| other.name.id == window),
        );
        self.set_progress(Progress::Done);
        self.beside(move || order(&*lender, key).map_err(Error::cannot("have the desktop do that"))).await?;
        self.catch_up_with_host(super::FOREVER).await.map(|()| Some(app))
    }
}
