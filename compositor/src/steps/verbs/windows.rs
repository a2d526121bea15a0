//! Finding, focusing, closing and resizing windows.

use std::time::{Duration, Instant};

use agentcomp_a11y::names;
use agentcomp_desktops::HostIpc;
use agentcomp_protocol::{
    Error, ErrorKind, Rect, Reply, Result, Size, Window, WindowId, bail,
    target::{Narrowing, Target},
    text::quoted,
};

use crate::{
    steps::{Step, engine::progress::Progress},
    wayland::scene::{Foreign, Recipient},
};

/// How long an app gets to close a window, or to ask about it, unless the step has a timeout.
const CLOSING: Duration = Duration::from_secs(3);

impl Step {
    /// The one window with this id, title or app id, or with no name given, the focused one.
    pub fn find_window(&self, wanted: Option<&str>) -> Result<Window> {
        let all = self.compositor().scene.describe();
        let found = match wanted {
            None => all.iter().filter(|window| window.focused).collect(),
            Some(wanted) => {
                let keys: [fn(&&Window) -> String; 3] =
                    [|w| w.name.id.to_string(), |w| w.name.title.clone(), |w| w.app_id.clone()];
                let mut matches = keys.iter().map(|key| names::matching(&all, wanted, key));
                matches.find(|found| !found.is_empty()).unwrap_or_default()
            }
        };
        let list =
            |windows: &[&Window]| windows.iter().take(20).map(|w| w.name.to_string()).collect::<Vec<_>>().join(", ");
        let wanted = wanted.map_or("with the focus".into(), quoted);
        match found[..] {
            [window] => Ok(window.clone()),
            [] if all.is_empty() => Err(self.nothing_open()),
            [] => bail!(NotFound, "there is no window {wanted}; there is {}", list(&all.iter().collect::<Vec<_>>())),
            _ => bail!(Ambiguous, "several windows match {wanted}; name one by its id: {}", list(&found)),
        }
    }

    pub fn find_shown_window(&self, wanted: &str) -> Result<Window> {
        match self.find_window(Some(wanted))? {
            window if window.bounds.is_empty() => {
                bail!(Covered, "window {} is on no screen; `focus` it first", window.name)
            }
            window => Ok(window),
        }
    }

    pub fn nothing_open(&self) -> Error {
        if !self.context.desktop.ways().runs_programs {
            return ErrorKind::NotFound.error("no window is on the screens; see `windows`, and `focus` one");
        }
        let apps = self.apps();
        let why = match apps.apps().next_back() {
            Some(app) if !app.is_running() => format!("{} {}; see `logs`, or", quoted(&app.name()), app.status),
            _ => "`wait` for one, or".into(),
        };
        ErrorKind::NotFound
            .error(format!("no window is open: {why} start an app with `spawn -s {}`", self.context.name))
    }

    /// Has the human's desktop do something to a window, and returns its app. `None` on our own.
    async fn tell_host(
        &self,
        id: WindowId,
        order: fn(&dyn HostIpc, u64) -> std::io::Result<()>,
    ) -> Result<Option<Recipient>> {
        let Some(host) = self.context.desktop.host() else { return Ok(None) };
        let app = Foreign::app(
            self.compositor().scene.foreign.iter().flat_map(|all| &all.windows).find(|window| window.name.id == id),
        );
        self.set_progress(Progress::Done);
        host.order(id, order).await.map(|()| Some(app))
    }

    pub async fn focus(&self, window: &str) -> Result<Reply> {
        let (window, before) = (self.find_window(Some(window))?, self.before());
        if window.focused {
            return Ok(Reply::default());
        }
        self.check_no_menu().await?;
        self.tell_host(window.name.id, |host, key| host.focus(key)).await?;
        self.compositor().scene.raise(window.name.id);
        if self.compositor().scene.focused_window() != Some(window.name.id) {
            bail!(
                Disabled,
                "window {} cannot take the keyboard now; see `windows` for the one that has it",
                window.name
            );
        }
        self.conclude(self.focused_app(), before).await
    }

    pub async fn close(&self, window: Option<&str>) -> Result<Reply> {
        let (name, before) = (self.find_window(window)?.name, self.before());
        let count = || self.window_names().len();
        let windows = count();
        let app =
            self.tell_host(name.id, |host, key| host.close(key)).await?.or_else(|| self.compositor().close(name.id));
        self.set_progress(Progress::Done);
        let is_open = || self.window_names().iter().any(|open| open.id == name.id);
        self.holds(self.answer_deadline(CLOSING), || !is_open() || count() > windows).await;
        let reply = self.conclude(app, before).await?;
        match reply.opened.first() {
            _ if !is_open() => Ok(reply),
            Some(question) => {
                bail!(Failed, "window {name} is still open, and its app has opened {question}; see `ui`, and answer it")
            }
            None => {
                bail!(Failed, "window {name} is still open: its app kept it; see `ui` for why, or `stop` the session")
            }
        }
    }

    pub async fn resize(&self, size: Size, window: Option<&str>, at: Option<&str>) -> Result<Reply> {
        let before = self.before();
        let Some(window) = window else {
            self.compositor().scene.resize_output(size);
            return self.conclude(self.focused_app(), before).await;
        };
        let (name, output) = (self.find_window(Some(window))?.name, self.compositor().scene.output().pixels());
        let corner = match at.map(|at| Narrowing::default().target(at)) {
            None => None,
            Some(Target::Point(x, y)) if output.contains((x, y)) => Some((x, y)),
            Some(_) => {
                bail!(Usage, "give the window's corner as X,Y, within the {}x{} output", output.width, output.height)
            }
        };
        let (x, y) = corner.unwrap_or_default();
        let app = {
            let mut compositor = self.compositor();
            let place = compositor.scene.output().to_logical(Rect::new(x, y, size.width as i32, size.height as i32));
            let window = compositor.scene.window(name.id).map(|window| (window.surface().clone(), window.app()));
            window.and_then(|(surface, app)| {
                compositor.scene.put(&surface, Some((place.width, place.height)), corner.map(|_| (place.x, place.y)));
                app
            })
        };
        self.set_progress(Progress::Done);
        self.holds(Instant::now() + CLOSING, || !self.compositor().scene.awaits_drawing()).await;
        let reply = self.conclude(app, before).await?;
        let got = self.find_window(Some(&name.id.to_string()))?.bounds;
        // Scaling rounds.
        if got.width.abs_diff(size.width as i32).max(got.height.abs_diff(size.height as i32)) > 4 {
            bail!(Failed, "window {name} is {}x{}, the nearest to {size} that its app allows", got.width, got.height);
        }
        Ok(reply)
    }
}
