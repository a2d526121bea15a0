//! Starting the browser, calling it, and knowing which of its tabs is meant.

use std::{
    os::fd::AsFd,
    time::{Duration, Instant},
};

use agentcomp_a11y::names;
use agentcomp_protocol::{Command, ErrorKind, Reply, Result, TabInfo, bail, runtime, text::quoted};
use serde_json::{Value, json};

use crate::{
    runtime::Messages,
    services::{
        apps::{CHROMIUM_FLAGS, Program},
        browser::{self, Browser, Tab},
    },
    steps::{PATIENCE, Step, engine::progress::Progress},
};

/// How long the tabs get to say which of them is in front. One that is busy cannot.
const ROLL_CALL: Duration = Duration::from_millis(300);

/// A call that is under way. Its answer is forgotten with it.
pub struct Call<'a>(&'a Step, u64);

impl Call<'_> {
    fn answer(&self) -> Result<Option<Value>> {
        self.0.with_browser(|browser| browser.pipe.answers.get_mut(&self.1).and_then(Option::take))
    }
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        let _ = self.0.with_browser(|browser| browser.pipe.answers.remove(&self.1));
    }
}

impl Step {
    pub fn start_browser(&self, command: &Command, is_plain: bool) -> Result<u32> {
        if self.context.browser.borrow().is_some() {
            bail!(
                Failed,
                "this session already has a browser, and can only have one; `tabs open` adds a tab, or use another session"
            );
        }
        let profile = match self.context.settings.no_sandbox {
            true => runtime::session_folder(&self.context.name)?.join("browser"),
            false => std::path::Path::new(agentcomp_sandbox::HOME).join(".config/agentcomp-browser"),
        };
        let (messages, theirs) = Messages::new(self.runtime().events())?;
        let add_flags = |start: &mut agentcomp_sandbox::Start| {
            let missing: Vec<_> = CHROMIUM_FLAGS
                .iter()
                .chain(&[browser::PIPE_FLAG])
                .filter(|flag| !start.arguments.contains(&flag.into()))
                .collect();
            start.arguments.extend(missing.into_iter().map(Into::into));
            start.arguments.extend(browser::quiet_flags(&profile).into_iter().filter(|_| is_plain));
        };
        let id = self.context.apps.borrow_mut().launch(command, add_flags, &[theirs.as_fd(); 2])?;
        self.context.browser.replace(Some(Browser::new(self.context.runtime.clone(), id, is_plain, messages)));
        Ok(id)
    }

    pub async fn await_first_tab(&self) -> Result<()> {
        let has_tab =
            || self.with_browser(|browser| browser.tabs.all.iter().any(|tab| tab.session.is_some())).unwrap_or(true);
        if !self.holds(self.answer_deadline(PATIENCE), has_tab).await || self.context.browser.borrow().is_none() {
            bail!(
                AppFailed,
                "the app does not answer on its DevTools pipe; check that it is based on Chromium, and passes its flags on"
            );
        }
        Ok(())
    }

    pub fn with_browser<T>(&self, work: impl FnOnce(&mut Browser) -> T) -> Result<T> {
        let missing = || {
            ErrorKind::NotFound.error(format!(
                "this session has no browser, or it has ended, and then `logs` says how; start one with `spawn -s {} --browser`",
                self.context.name
            ))
        };
        self.context.browser.borrow_mut().as_mut().map(work).ok_or_else(missing)
    }

    pub fn with_tab<T>(&self, number: u32, work: impl FnOnce(&mut Tab) -> T) -> Result<T> {
        self.with_browser(|browser| browser.tabs.get(number).map(work))?
            .ok_or_else(|| ErrorKind::NotFound.error(format!("the tab t{number} has closed; see `tabs`")))
    }

    /// To a tab, or with none, to the browser itself.
    async fn begin_call(&self, tab: Option<u32>, method: &str, params: Value) -> Result<Call<'_>> {
        let session = |number| move || self.with_tab(number, |tab| tab.session.clone()).transpose();
        let session = match tab {
            Some(number) => Some(
                self.runtime()
                    .until(self.answer_deadline(PATIENCE), session(number))
                    .await
                    .unwrap_or_else(|| bail!(Timeout, "the tab t{number} does not answer"))?,
            ),
            None => None,
        };
        self.with_browser(|browser| Call(self, browser.pipe.call(session.as_deref(), method, params)))
    }

    /// A page does nothing while it shows a dialog.
    pub fn check_dialog(&self, tab: u32) -> Result<()> {
        match self.with_tab(tab, |tab| tab.dialog.clone())? {
            Some((kind, message)) => bail!(
                Covered,
                "the page waits for its {kind} dialog {}; answer with `dialog accept` or `dialog dismiss`",
                quoted(&message)
            ),
            None => Ok(()),
        }
    }

    pub async fn call(&self, tab: Option<u32>, method: &str, params: Value) -> Result<Value> {
        let blocked =
            || tab.filter(|_| method != "Page.handleJavaScriptDialog").map_or(Ok(()), |tab| self.check_dialog(tab));
        blocked()?;
        let call = self.begin_call(tab, method, params).await?;
        let answer = || {
            call.answer()
                .and_then(|answer| answer.map_or_else(|| blocked().map(|()| None), |answer| Ok(Some(answer))))
                .transpose()
        };
        let Some(answer) = self.runtime().until(self.answer_deadline(PATIENCE), answer).await else {
            bail!(
                Timeout,
                "the browser did not finish {method} in time; a script may never end, or the page or its server may be busy, so raise --timeout"
            );
        };
        let mut answer = answer?;
        match answer["error"]["message"].as_str() {
            Some(message) => bail!(
                Failed,
                "the browser refused {method}: {message} {}",
                answer["error"]["data"].as_str().unwrap_or_default()
            ),
            None => Ok(answer["result"].take()),
        }
    }

    /// The tab that is in front, whoever put it there. No event tells of that, so the pages are asked.
    pub async fn current_tab(&self) -> Result<u32> {
        let (tabs, last) = self.with_browser(|browser| {
            (
                Vec::from_iter(browser.tabs.all.iter().map(|tab| (tab.number, tab.dialog.is_some()))),
                browser.tabs.current,
            )
        })?;
        let question = json!({ "expression": "[(document.visibilityState == 'visible') * 2 + document.hasFocus(), document.title]", "returnByValue": true });
        let (deadline, mut calls, mut best) = (Instant::now() + ROLL_CALL, vec![], None);
        for &(number, has_dialog) in tabs.iter().filter(|_| tabs.len() > 1) {
            calls.push((
                number,
                if has_dialog {
                    None
                } else {
                    self.begin_call(Some(number), "Runtime.evaluate", question.clone()).await.ok()
                },
            ));
        }
        for (number, call) in calls {
            let answer = self
                .runtime()
                .until(deadline, || call.as_ref().map_or(Some(Value::Null), |call| call.answer().ok().flatten()))
                .await;
            let said = &answer.unwrap_or_default()["result"]["result"]["value"];
            let rank = said[0].as_u64().unwrap_or(if number == last { 2 } else { 1 });
            // Playwright has every page believe that it is in front, but the window is named after only one.
            let is_named = |title: &str| {
                self.compositor()
                    .scene
                    .describe()
                    .iter()
                    .any(|window| window.name.title.rsplit_once(" - ").is_some_and(|(start, _)| start == title))
            };
            best = best.max(Some(((rank, said[1].as_str().is_some_and(is_named)), number == last, number)));
        }
        let Some(number) = best.map(|best| best.2).or(tabs.first().map(|tab| tab.0)) else {
            bail!(NotFound, "the browser has no tab; open one with `tabs open`")
        };
        self.with_browser(|browser| browser.tabs.current = number)?;
        Ok(number)
    }

    pub async fn list_tabs(&self) -> Result<Reply> {
        let current = self.current_tab().await.ok();
        // A title that a script has changed comes with no event.
        let targets = self.call(None, "Target.getTargets", json!({})).await?;
        let describe = |tab: &Tab| {
            let info = targets["targetInfos"].as_array()?.iter().find(|info| info["targetId"] == tab.target[..])?;
            let [url, title] = ["url", "title"].map(|key| info[key].as_str().unwrap_or_default().into());
            Some(TabInfo {
                id: format!("t{}", tab.number),
                url,
                title,
                active: current == Some(tab.number),
                status: None,
            })
        };
        Ok(Reply {
            tabs: self.with_browser(|browser| browser.tabs.all.iter().filter_map(describe).collect())?,
            ..Reply::default()
        })
    }

    /// By its id, its title or its address, or with no name, the one in front.
    pub async fn find_tab(&self, name: Option<&str>) -> Result<u32> {
        let Some(name) = name else { return self.current_tab().await };
        let all = self.list_tabs().await?.tabs;
        let keys: [fn(&&TabInfo) -> String; 3] = [|tab| tab.id.clone(), |tab| tab.title.clone(), |tab| tab.url.clone()];
        let list = |tabs: &[&TabInfo]| {
            Vec::from_iter(tabs.iter().take(20).map(|tab| format!("{} {}", tab.id, quoted(&tab.title)))).join(", ")
        };
        match &keys
            .iter()
            .map(|key| names::matching(&all, name, key))
            .find(|found| !found.is_empty())
            .unwrap_or_default()[..]
        {
            [tab] => Ok(tab.id[1..].parse().unwrap_or_default()),
            [] => bail!(NotFound, "there is no tab {}; there is {}", quoted(name), list(&Vec::from_iter(&all))),
            several => bail!(Ambiguous, "several tabs match {}; name one by its id: {}", quoted(name), list(several)),
        }
    }

    pub async fn activate_tab(&self, number: u32) -> Result<()> {
        self.call(
            None,
            "Target.activateTarget",
            json!({ "targetId": self.with_tab(number, |tab| tab.target.clone())? }),
        )
        .await?;
        self.with_browser(|browser| browser.tabs.current = number)
    }

    pub async fn open_tab(&self) -> Result<u32> {
        self.set_progress(Progress::Sent);
        let made = self.call(None, "Target.createTarget", json!({ "url": "about:blank" })).await?;
        let find = |browser: &mut Browser| {
            browser.tabs.all.iter().find(|tab| made["targetId"] == tab.target[..]).map(|tab| tab.number)
        };
        let found = self.runtime().until(self.answer_deadline(PATIENCE), || self.with_browser(find).transpose()).await;
        found.unwrap_or_else(|| bail!(Timeout, "the new tab did not appear; see `tabs`"))
    }

    pub async fn close_tab(&self, number: u32) -> Result<()> {
        if self.with_browser(|browser| browser.tabs.all.len())? == 1 {
            bail!(
                Failed,
                "that is the last tab, and the browser would quit with it; use `goto about:blank`, or `close`"
            );
        }
        self.set_progress(Progress::Sent);
        self.call(None, "Target.closeTarget", json!({ "targetId": self.with_tab(number, |tab| tab.target.clone())? }))
            .await?;
        self.holds(self.answer_deadline(PATIENCE), || self.with_tab(number, |_| ()).is_err()).await;
        Ok(())
    }

    pub fn browser_app(&self) -> Option<crate::wayland::scene::Recipient> {
        let pid = self
            .apps()
            .program(self.context.browser.borrow().as_ref()?.id)
            .and_then(|program: &Program| program.pid)?;
        self.compositor()
            .scene
            .windows()
            .filter_map(|(_, window)| window.app())
            .find(|app| app.process.is_some_and(|process| process.inner_session == pid))
    }
}
