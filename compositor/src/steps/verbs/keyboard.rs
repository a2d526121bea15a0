//! Keys and text.

use std::{
    ops::RangeInclusive,
    time::{Duration, Instant},
};

use agentcomp_a11y::Quirk;
use agentcomp_process::Process;
use agentcomp_protocol::{
    Error, ErrorKind, Reply, Result,
    action::{Key, Stroke},
    bail,
    keys::Chord,
    text::with_line_feeds,
};

use crate::{
    steps::{Step, engine::progress::Progress},
    wayland::{
        handlers::TextInputs,
        scene::Recipient,
        seat::{Extras, Press, Switch},
    },
};

/// ASCII up to this length always goes as key presses, which is what shortcuts and games listen to.
const ALWAYS_KEYS: usize = 256;

/// How many keys are sent before the app has to show that it is reading: as many as it takes in
/// about `PORTION`, since a pause cannot call back what has been sent.
const KEYS_AT_ONCE: RangeInclusive<usize> = 12..=256;
const FIRST_KEYS: usize = 16;
const PORTION: Duration = Duration::from_millis(4);

const LONGEST_HOLD: Duration = Duration::from_secs(600);

pub fn hold_time(stroke: Stroke) -> Result<Duration> {
    match Duration::try_from_secs_f64(stroke.hold.unwrap_or(0.0)) {
        Ok(time) if time <= LONGEST_HOLD => Ok(time),
        _ => bail!(Usage, "hold for at most {} seconds", LONGEST_HOLD.as_secs()),
    }
}

/// What a tab or a line end in a text is.
#[derive(Clone, Copy, PartialEq)]
pub enum Breaks {
    /// The Tab or the Return key, which may move the focus or submit a form.
    Keys,
    Text,
}

impl Step {
    pub fn keyboard_app(&self) -> Result<Recipient> {
        self.focused_app().ok_or_else(|| self.nothing_open())
    }

    /// Qt 6.11 handles a key at once and queues a click, so a key that follows too closely goes to the old focus.
    async fn prepare_keyboard(&self) -> Result<()> {
        self.check_keyboard().await?;
        match self.focused_app().filter(|_| self.context.queue.set_hurried(false)) {
            Some(app) => self.digested(&app).await,
            None => Ok(()),
        }
    }

    /// Presses a chord's keys. They are released with the rest of what the step holds.
    pub fn hold_chord(&self, chord: &Chord) -> Result<()> {
        self.chord_keys(chord)?.into_iter().for_each(|key| self.compositor().set(key, true));
        Ok(())
    }

    pub fn tap_chord(&self, chord: &str) -> Result<()> {
        self.hold_chord(&chord.parse()?)?;
        self.compositor().release_held(None);
        Ok(())
    }

    /// The chord's keys, in a keymap that apps now have.
    fn chord_keys(&self, chord: &Chord) -> Result<Vec<Switch>> {
        let mut compositor = self.compositor();
        if chord.0.is_empty() {
            return Ok(vec![]);
        }
        let (extras, codes) = compositor.devices.keymap()?.chord(chord);
        compositor.use_extras(&extras)?;
        Ok(codes.into_iter().map(Switch::Key).collect())
    }

    pub fn check_stroke(&self, switches: &[Switch], stroke: Stroke) -> Result<()> {
        match switches.last().map(|&last| self.compositor().devices.is_held(last)) {
            Some(false) if stroke.up => {
                bail!(Usage, "that is not held; --up releases what --down pressed in the same batch")
            }
            Some(true) if !stroke.up => bail!(Usage, "that is already held; release it with --up first"),
            _ => Ok(()),
        }
    }

    pub async fn key(&self, key: Key) -> Result<Reply> {
        let (chords, hold) =
            (key.keys.iter().map(|chord| chord.parse()).collect::<Result<Vec<Chord>>>()?, hold_time(key.stroke)?);
        self.prepare_keyboard().await?;
        let (before, mut app, mut since) = (self.before().keys(), self.keyboard_app()?, self.changes());
        for (done, chord) in chords.iter().enumerate() {
            let how_far = |error: Error| error.kind.error(format!("after {done} of {} chords: {error}", chords.len()));
            if done > 0 {
                self.set_progress(Progress::Part { done, all: chords.len(), unit: "chords" });
                // The last chord may have opened the menu or the dialog that this one is for.
                self.catch_up(&app, since).await.map_err(how_far)?;
                (app, since) = (self.keyboard_app().map_err(how_far)?, self.changes());
            }
            let keys = self.chord_keys(chord)?;
            self.check_stroke(&keys, key.stroke)?;
            if self.compositor().devices.is_the_humans(&keys) {
                bail!(
                    Usage,
                    "Ctrl+Alt+Esc and Ctrl+Alt+Q are the human's keys; use `drive end` to give the desktop back"
                );
            }
            if key.stroke.up {
                keys.into_iter().rev().for_each(|key| self.compositor().set(key, false));
                continue;
            }
            keys.into_iter().for_each(|key| self.compositor().set(key, true));
            if key.stroke.down {
                self.leave_down();
            }
            self.keep_down(hold).await;
            self.compositor().release_held(None);
        }
        self.conclude(Some(app), before).await
    }

    pub async fn type_text(&self, text: &str) -> Result<Reply> {
        let text = with_line_feeds(text);
        self.prepare_keyboard().await?;
        let (before, app) = (self.before().keys(), self.keyboard_app()?);
        if text.is_empty() {
            return Ok(Reply::default());
        }
        let window = self.compositor().scene.focused_window();
        if let Some(end) = window.and_then(|window| self.end_of_guest(self.terminal_of(window)?)) {
            bail!(AppFailed, "{end}, so nothing reads the terminal; `screen` has its last output");
        }
        self.enter(&app, &text, Breaks::Keys).await?;
        self.conclude(Some(app), before).await
    }

    /// Sends text to an app, no faster than it reads. A text field gets long or unusual text as
    /// commits, as from an input method, after a key for the first character of each line. Anything else gets keys.
    pub async fn enter(&self, app: &Recipient, text: &str, breaks: Breaks) -> Result<()> {
        let is_plain =
            text.len() <= ALWAYS_KEYS && text.is_ascii() && (breaks == Breaks::Keys || !text.contains(['\n', '\t']));
        let is_key = |c: char| breaks == Breaks::Keys && matches!(c, '\n' | '\t');
        let first_key = text.find(is_key);
        let focused_window = || self.compositor().scene.focused_window();
        let (mut rest, mut last_was_commit, mut window) = (text, None, focused_window());
        let (mut done, all, mut keys_at_once) = (0, text.chars().count(), FIRST_KEYS);
        let mut planned: (Extras, Vec<Press>) = Default::default();
        let (mut rests, queues_apart) = (None, !is_plain && app.has(Quirk::QueuesInputApart));
        while !rest.is_empty() {
            let how_far =
                move |error: Error| error.kind.error(format!("{done} of {all} characters were sent: {error}"));
            let waiting = Instant::now();
            if self.options.timeout.is_some()
                && last_was_commit.is_some()
                && Instant::now() > self.deadline(Duration::ZERO)
            {
                return Err(how_far(ErrorKind::Timeout.error("the time ran out; raise --timeout, and type the rest")));
            }
            if let Some(rests) = rests {
                self.has_woken(app, rests).await.map_err(how_far)?;
            }
            // X11 apps look a key up in the keymap of the moment when they get to it, so that must not change sooner.
            // Toolkits queue keys but act on a commit at once, so one must not overtake the other.
            // And keys may have moved the focus.
            let is_going_on = !planned.1.is_empty();
            let may_commit = !is_plain && !rest.starts_with(is_key) && !is_going_on;
            match last_was_commit {
                // An app that was blocked, and not idle, may answer with the key still in its queue.
                Some(false) if may_commit => {
                    self.digested(app).await.map_err(how_far)?;
                    if queues_apart {
                        self.let_queues_drain(app).await;
                    }
                    self.digested(app).await.map_err(how_far)?;
                }
                // Qt answers while keys are still in its queue, and a pause could not call those back.
                Some(false) if !is_plain && app.x11.is_none() && !app.pacing().is_opaque => {
                    self.digested(app).await.map_err(how_far)?
                }
                None if may_commit => self.digested(app).await.map_err(how_far)?,
                Some(_) => self.delivered(app).await.map_err(how_far)?,
                None => {}
            }
            if !self.context.desktop.ways().has_surfaces {
                // Its focus can move at any time, and what has been sent by then goes along.
                (keys_at_once, rests) = (*KEYS_AT_ONCE.start(), app.process.and_then(Process::rests));
            } else if is_going_on || keys_at_once == *KEYS_AT_ONCE.end() {
                let fitting = if waiting.elapsed() < PORTION / 2 {
                    keys_at_once * 2
                } else {
                    (keys_at_once as f64 * PORTION.div_duration_f64(waiting.elapsed())) as usize
                };

                keys_at_once = fitting.clamp(*KEYS_AT_ONCE.start(), *KEYS_AT_ONCE.end());
            }
            // Only our own Tab or Return may lead on to another of the app's windows.
            if self.context.desktop.ways().has_surfaces && first_key.is_some_and(|at| at < text.len() - rest.len()) {
                window = focused_window();
            }
            if self.focused_app().as_ref() != Some(app) || focused_window() != window {
                return Err(how_far(match self.compositor().scene.has_left(app) {
                    true => ErrorKind::AppFailed.error("the app has gone; see `logs`"),
                    false => ErrorKind::Failed.error("the window lost the keyboard; see `windows`, and type the rest"),
                }));
            }
            let mut compositor = self.compositor();
            // A table's cell takes input-method text too, but only a key opens its editor.
            let sent = &text[..text.len() - rest.len()];
            let opens_field = breaks == Breaks::Keys && (sent.is_empty() || sent.ends_with(is_key));
            let takes_commits = may_commit && compositor.text_inputs.is_active();
            let commits = takes_commits && !opens_field;
            let length = if commits {
                let part = &rest[..rest.floor_char_boundary(TextInputs::COMMIT_BYTES)];
                let part = part.split(is_key).next().unwrap_or(part);
                compositor.text_inputs.commit(part);
                part.len()
            } else {
                // Each line goes on its own, in case a text field then has the focus.
                let end = if takes_commits { rest.ceil_char_boundary(1) } else { 4 * KEYS_AT_ONCE.end() };
                let part = &rest[..rest.floor_char_boundary(end)];
                let breaks_first = part.find(|c| !is_key(c)).filter(|&end| end > 0 && !is_plain);
                let part = breaks_first
                    .map_or_else(|| part.split_inclusive(is_key).next().unwrap_or(part), |end| &part[..end]);
                // One keymap serves as many portions as it can, since Xwayland takes long over each.

                if !is_going_on {
                    planned = compositor.devices.keymap()?.text(part, *KEYS_AT_ONCE.end());
                }
                compositor.use_extras(&planned.0)?;
                let presses: Vec<_> = planned.1.drain(..keys_at_once.min(planned.1.len())).collect();
                compositor.tap_keys(&presses);
                rest.chars().take(presses.len()).map(char::len_utf8).sum()
            };
            done += rest[..length].chars().count();
            self.set_progress(Progress::Part { done, all, unit: "characters" });
            (rest, last_was_commit) = (&rest[length..], Some(commits));
        }

        Ok(())
    }
}
