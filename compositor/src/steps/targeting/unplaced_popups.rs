//! Popups on the human's desktop, whose places nobody tells us.

use agentcomp_a11y::{Call, Scope, Sight, Snapshot, States, roles};
use agentcomp_process::Process;
use agentcomp_protocol::{Error, ErrorKind, Result, bail};
use atspi::State;

use super::aim::Found;
use crate::{
    steps::{Step, engine::progress::Progress},
    wayland::scene::Recipient,
};

/// The most keys that are pressed on the way to one control.
const MAX_STOPS: usize = 100;

fn is_highlighted(states: States) -> bool {
    states.has(State::Focused) || states.has(State::Selected)
}

impl Step {
    /// For what would need the pointer on a control in such a popup.
    pub fn out_of_reach(&self, found: &Found) -> Error {
        let next = "use a plain `click`, keys, or `screenshot` and X,Y";
        ErrorKind::Covered
            .error(format!("{} is in a popup, and the desktop does not say where that is; {next}", self.name_of(found)))
    }

    /// What the desktop's apps publish, if anything. `None` in any other session.
    async fn desktop_snapshot(&self) -> Option<Snapshot> {
        self.context.desktop.host()?;
        self.snapshot(Scope::default()).await.ok()
    }

    /// Sway leaves the keyboard with an app whose menu is open as the focus moves, and goes on doing so after it has closed.
    pub async fn check_no_menu(&self) -> Result<()> {
        if self.desktop_snapshot().await.is_some_and(|snapshot| snapshot.open_item().is_some()) {
            bail!(Covered, "a menu is open, and would keep the keyboard; close it with `key Escape`");
        }
        Ok(())
    }

    /// So once for each window that gets the focus, we ask the apps who has the keyboard.
    pub async fn check_keyboard(&self) -> Result<()> {
        let focus = self.compositor().scene.focused_window();
        let Some(host) = self.context.desktop.host().filter(|host| host.doubts_keyboard(focus)) else { return Ok(()) };
        if let Some(snapshot) = self.desktop_snapshot().await {
            let has_keyboard = |&&root: &&usize| snapshot[root].states.has(State::Active);
            let (own, others): (Vec<&usize>, Vec<_>) =
                snapshot.roots.iter().filter(has_keyboard).partition(|&&root| snapshot.surface(root).focused);
            if let Some(other) =
                others.first().filter(|_| own.is_empty() && focus.is_some()).map(|&&root| snapshot.surface(root).window)
            {
                bail!(
                    Covered,
                    "the keyboard has stayed with window {other}, so nothing was sent; `focus {other}`, and then the window that you mean"
                );
            }
        }
        host.confirm_keyboard(focus);
        Ok(())
    }

    /// What the app says next has to follow from this key, or Return would land on the wrong item.
    async fn step_by(&self, key: &str, app: &Recipient) -> Result<()> {
        let (rests, since) = (app.process.and_then(Process::rests), self.changes());
        self.tap_chord(key)?;
        if let Some(rests) = rests {
            self.has_woken(app, rests).await?;
        }
        self.catch_up(app, since).await
    }

    /// Moves the highlight of a popup until the app says that this control has it, and presses Return.
    pub async fn choose_by_keys(&self, found: &Found) -> Result<Recipient> {
        let (app, control) = (self.keyboard_app()?, found.control());
        if self.compositor().scene.focused_window() != Some(found.snapshot.surface(found.index).window) {
            bail!(Covered, "the window of {} does not have the keyboard; `focus` it first", self.name_of(found));
        }
        let key = if roles::is_item(control.aria) || control.aria.starts_with("menu") { "Down" } else { "Tab" };
        // An open submenu would get the keys.
        let is_deeper = |&index: &usize| {
            let other = &found.snapshot[index];
            other.parent != control.parent
                && other.sight == Sight::Shown
                && other.aria.starts_with("menuitem")
                && is_highlighted(other.states)
        };
        for _ in control.parent.iter().flat_map(|&menu| found.snapshot.descendants(menu).skip(1)).filter(is_deeper) {
            self.step_by("Left", &app).await?;
        }
        let stops = found.snapshot.all().filter(|&index| found.snapshot[index].place.is_unplaced).count();
        for _ in 0..=(2 * stops).min(MAX_STOPS) {
            if self.ask(control, [Call::States]).await?[0].states().is_some_and(is_highlighted) {
                return self.tap_chord("Return").map(|()| app);
            }
            self.set_progress(Progress::Begun);
            self.step_by(key, &app).await?;
        }
        bail!(Covered, "{} is in a popup where {key} does not reach it; use `screenshot` and X,Y", self.name_of(found))
    }
}
