//! The stream of changes.

use std::time::{Duration, Instant};

use agentcomp_protocol::{App, AppStatus, News, NewsKind, Reply, Result, Window, wire::server::tell};

use crate::{runtime::FOREVER, steps::Step};

/// The picture is compared at most this often, so that an animation does not flood the stream.
const PICTURE_PERIOD: Duration = Duration::from_millis(100);

#[derive(Default, PartialEq)]
struct Known {
    apps: Vec<App>,
    windows: Vec<Window>,
    clipboard: u64,
}

impl Step {
    pub async fn watch(&self) -> Result<Reply> {
        self.check_holder()?;
        let deadline = self.deadline(FOREVER);
        let mut known = Known { clipboard: self.compositor().clipboard.changes(), ..Known::default() };
        self.handoff().watch_latch();
        // The human's turn is private. What it changed is reported after it.
        let is_private = || self.check_holder().is_err() || self.handoff().check_latch();
        let mut report = || {
            if is_private() {
                return;
            }
            let apps = self.apps().apps().map(|app| app.describe()).collect();
            let compositor = self.compositor();
            let now = Known { apps, windows: compositor.scene.describe(), clipboard: compositor.clipboard.changes() };
            known.news(&now).iter().for_each(|news| tell(&self.resource, news));
            known = now;
        };
        let mut picture = self.changes();
        loop {
            let changed = || {
                report();
                Some(self.changes()).filter(|&now| now != picture && !is_private())
            };
            let Some(now) = self.runtime().until(deadline, changed).await else { return Ok(Reply::default()) };
            picture = now;
            tell(&self.resource, &News { kind: NewsKind::Picture, id: 0, detail: String::new() });
            self.runtime()
                .until(deadline.min(Instant::now() + PICTURE_PERIOD), || {
                    report();
                    None::<()>
                })
                .await;
        }
    }
}

impl Known {
    fn news(&self, now: &Self) -> Vec<News> {
        let mut news = vec![];
        let mut add = |kind, id, detail: &str| news.push(News { kind, id, detail: detail.into() });
        let old_app = |app: &App| self.apps.iter().find(|old| old.id == app.id);
        for app in now.apps.iter().filter(|app| old_app(app).is_none()) {
            add(NewsKind::AppStarted, app.id, &app.command);
        }
        for old in self.windows.iter().filter(|old| now.windows.iter().all(|window| window.name.id != old.name.id)) {
            add(NewsKind::WindowClosed, old.name.id.0, &old.name.title);
        }
        for Window { name, focused, .. } in now.windows.iter().rev() {
            let old = self.windows.iter().find(|old| old.name.id == name.id);
            match old {
                None => add(NewsKind::WindowOpened, name.id.0, &name.title),
                Some(old) if old.name != *name => add(NewsKind::Title, name.id.0, &name.title),
                Some(_) => {}
            }
            if *focused && old.is_none_or(|old| !old.focused) {
                add(NewsKind::Focus, name.id.0, &name.title);
            }
        }
        for app in now.apps.iter().filter(|app| app.status != old_app(app).map_or(AppStatus::Running, |old| old.status))
        {
            add(NewsKind::AppEnded, app.id, &app.status.to_string());
        }
        if now.clipboard != self.clipboard {
            add(NewsKind::Clipboard, 0, "");
        }
        news
    }
}
