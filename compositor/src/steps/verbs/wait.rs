//! Waiting for a condition. Each is looked at again only when an app has drawn or said something.

use std::time::{Duration, Instant};

use agentcomp_a11y::{Scope, Sight, Snapshot};
use agentcomp_protocol::{Acted, ErrorKind, Reply, Result, action::Wait, bail, text::quoted};

use crate::steps::{PATIENCE, Step, engine::rest::LONGEST_WORK};

/// How long the picture has to stay the same to be idle.
const IDLE: Duration = Duration::from_millis(300);

impl Step {
    pub async fn wait(&self, wait: Wait) -> Result<Reply> {
        let deadline = self.deadline(PATIENCE);
        let waited = || format!("{:.1} s", self.started.elapsed().as_secs_f64());
        if wait.exit {
            return self.wait_for_exit(deadline).await;
        }
        if wait.change {
            let seen = self.context.queue.seen();
            if !self.holds(deadline, || self.changes() != seen).await {
                bail!(Timeout, "the picture did not change within {}", waited());
            }
            self.settle(self.focused_app().as_ref(), seen, IDLE, true).await;
            self.context.queue.see(self.changes());
            return Ok(Reply::default());
        }
        if wait.idle {
            loop {
                let changes = self.changes();
                let changed = self.holds(Instant::now() + IDLE, || self.changes() != changes).await;
                let answers = async |app| self.answers(&app, self.answer_deadline(PATIENCE).min(deadline + IDLE)).await;
                let responsive = match self.focused_app() {
                    Some(app) if !changed => answers(app).await,
                    _ => true,
                };
                if !changed && responsive && self.changes() == changes {
                    self.context.queue.see(changes);
                    return Ok(Reply::default());
                }
                if Instant::now() >= deadline {
                    let what = if responsive { "the picture was still changing" } else { "the app was still busy" };
                    bail!(Timeout, "{what} after {}; wait for a control or a text instead", waited());
                }
            }
        }
        loop {
            let revision = self.tree_revision();
            let reason = match self.check(&wait).await {
                Ok(Ok(target)) => return Ok(Reply { target, ..Reply::default() }),
                Ok(Err(reason)) => reason,
                // The window may be still to come.
                Err(error) if error.kind == ErrorKind::NotFound => error.message,
                Err(error) => return Err(error),
            };
            if !self.may_have_changed(revision, deadline).await {
                bail!(Timeout, "after {}, {reason}", waited());
            }
        }
    }

    /// The control that meets the condition, or else why it is not met.
    pub async fn check(&self, wait: &Wait) -> Result<Result<Option<Acted>, String>> {
        let result = match self.check_all(wait).await {
            // Its window has gone with it.
            Err(error) if error.kind == ErrorKind::NotFound && wait.gone => Ok(Ok(None)),
            result => result,
        };
        if wait.gone && matches!(result, Ok(Ok(_))) {
            self.check_no_crash().await?;
        }
        result
    }

    /// A control that has gone with a crash of its app is not what the caller was waiting for.
    async fn check_no_crash(&self) -> Result<()> {
        // An app's windows go a moment before we learn how it has ended.
        let is_empty = self.compositor().scene.is_empty();
        self.holds(Instant::now() + LONGEST_WORK, || !is_empty || !self.apps().apps().any(|app| app.is_running()))
            .await;
        let mut apps = self.context.apps.borrow_mut();
        // Beside other apps, a crash is told of once. A terminal stays when its program ends, and shows what that left.
        match apps.untold_crash(!is_empty).filter(|app| !self.context.terminals.runs(app.id)) {
            Some(app) => {
                bail!(AppFailed, "{} {}, so its controls have all gone; see `logs`", quoted(&app.name()), app.status)
            }
            None => Ok(()),
        }
    }

    /// A terminal has no controls, so there a name is text too.
    async fn check_all(&self, wait: &Wait) -> Result<Result<Option<Acted>, String>> {
        let (terminals, text) =
            (self.terminal_windows(wait.narrowing.window.as_deref())?, wait.text.as_ref().or(wait.target.as_ref()));
        let Some(text) = text.filter(|text| !terminals.is_empty() && !text.is_empty() && wait.narrowing.role.is_none())
        else {
            return self.check_tree(wait).await;
        };
        let has_others = wait.narrowing.window.is_none() && self.compositor().scene.windows().count() > terminals.len();
        Ok(match self.find_in_terminals(&terminals, text).await? {
            Some(_) if wait.gone => Err(format!("{} is still there", quoted(text))),
            None if has_others => return self.check_tree(wait).await,
            None if !wait.gone => {
                let end = self.end_of_guest(terminals[0].1).map(|end| format!(", and {end}")).unwrap_or_default();
                Err(format!("the terminal does not show {}{end}; see `screen`", quoted(text)))
            }
            found => Ok(found),
        })
    }

    async fn check_tree(&self, wait: &Wait) -> Result<Result<Option<Acted>, String>> {
        let window = self.window_named(wait.narrowing.window.as_deref())?;
        let (skip_buried, long_values) = (window.is_none() && !wait.gone, wait.text.is_some());
        let chrome = wait.target.as_ref().is_some_and(|target| target.starts_with('@'));
        let snapshot = self.snapshot(Scope { window, skip_buried, long_values, chrome, everything: false }).await?;
        let acted = |index: usize| {
            let (x, y) = snapshot[index].visible_part().unwrap_or_default().centre();
            Some(Acted { x, y, control: Some(self.controls().name(&snapshot, index)) })
        };
        let Some(target) = &wait.target else {
            let text = wait.text.as_deref().unwrap_or_default();
            if text.is_empty() {
                bail!(Usage, "the text to wait for is empty");
            }
            return Ok(with_text(&snapshot, text).map(acted).ok_or_else(|| {
                let unread = snapshot.all().map(|index| snapshot[index].unread_text()).find(|note| !note.is_empty());
                format!("no visible name or value contains {}{}; see `ui`", quoted(text), unread.unwrap_or_default())
            }));
        };
        let found = self.with_finder(&snapshot, &wait.narrowing, |finder| finder.matches(target, None));
        let found = found
            .map_err(|error| ErrorKind::Usage.error(error.message))?
            .into_iter()
            .find(|&index| snapshot[index].sight == Sight::Shown);
        let is_whole = snapshot.silent.is_empty()
            && !snapshot.exhausted
            && !snapshot.roots.iter().any(|&root| snapshot.is_loading(root));
        let is_blank = || !snapshot.roots.is_empty() && snapshot.is_blank();
        Ok(match found {
            Some(_) if wait.gone => Err(format!("{} is still there", quoted(target))),
            Some(index) => Ok(acted(index)),
            None if wait.gone && is_whole && is_blank() => return Err(snapshot.no_controls()),
            None if wait.gone && is_whole => Ok(None),
            None => {
                let reason =
                    self.with_finder(&snapshot, &wait.narrowing, |finder| finder.missing(target, None)).message;
                let scrolls = snapshot.all().any(|index| snapshot[index].sight == Sight::ScrolledAway);
                Err(reason
                    + if scrolls {
                        "\nnote: only what is in view counts here, and `move` scrolls to a control"
                    } else {
                        ""
                    })
            }
        })
    }

    async fn wait_for_exit(&self, deadline: Instant) -> Result<Reply> {
        let Some(id) = self.apps().apps().next_back().map(|app| app.id) else {
            bail!(
                NotFound,
                "`spawn` has started no app in this session; for one that your script started, use its own `wait`"
            );
        };
        let ended = || self.apps().program(id).filter(|app| !app.is_running()).map(|app| app.describe());
        match self.runtime().until(deadline, ended).await {
            Some(app) => Ok(Reply { apps: vec![app], ..Reply::default() }),
            None => bail!(
                Timeout,
                "the app is still running after {:.1} s; see `state`",
                self.started.elapsed().as_secs_f64()
            ),
        }
    }
}

fn with_text(snapshot: &Snapshot, text: &str) -> Option<usize> {
    snapshot.all().find(|&index| {
        let control = &snapshot[index];
        control.sight == Sight::Shown
            && !snapshot.is_chrome(index)
            && (control.name.contains(text) || control.value.as_ref().is_some_and(|value| value.contains(text)))
    })
}
