//! `spawn` and `ensure`, and the session process that they start.

use std::{
    env, io,
    os::unix::process::CommandExt,
    process::{self, Stdio},
    time::{Duration, Instant},
};

use agentcomp_compositor::{Host, Session};
use agentcomp_desktops::{display, ipc};
use agentcomp_front::browser;
use agentcomp_process::detach;
use agentcomp_protocol::{
    Client, Error, ErrorKind, Launch, Reply, Result, Settings, Verb,
    action::{Action, Browse},
    bail, runtime,
};
use serde_json::json;

use super::{
    Call,
    config::{Config, check_driving_allowed},
    program, settings,
};
use crate::arguments::Start;

/// The first argument that makes our binary run [`be_session`].
pub const SESSION_COMMAND: &str = "__session";

/// The first argument that makes it clear away after sessions that were killed.
pub const REAP_COMMAND: &str = "__reap";

/// For how long a start goes on trying for the name of a session that is ending.
pub const SUCCESSION: Duration = Duration::from_secs(60);
pub const RETRY: Duration = Duration::from_millis(20);

impl Call {
    /// Starts the app, and loads the page. A browser that was there already gets a tab, unless it only had to be there.
    pub fn launch(&self, client: &mut Client, launch: Launch, url: Option<String>, created: bool) -> Result<Reply> {
        let ensure = launch.unless_running;
        let mut reply = client.call(self.request(Verb::Launch(launch)))?;
        let is_new = created || !reply.opened.is_empty();
        if let Some(url) = url.filter(|_| is_new || !ensure) {
            let action = if is_new { Browse::Goto { url } } else { Browse::OpenTab { url: Some(url) } };
            reply.tabs = client.call(self.request(Action::Browse(action).into()))?.tabs;
        }
        Ok(reply)
    }

    pub fn start(&self, start: Start, ensure: bool) -> Result<()> {
        runtime::check_own_name(&self.session)?;
        let config = Config::load()?;
        let (kind, words) = program::chosen(&start, config.browser.as_deref())?;
        let (settings, variables) = settings::resolve(&start.session, config)?;
        let url = start.browser.clone().flatten().map(browser::address).transpose()?;
        // It fails here, before any session is started.
        program::command(words.clone(), variables.clone())?;

        if start.session.attach {
            display()?;
        }
        if settings.x11 {
            agentcomp_compositor::check_xwayland()?;
        }
        let deadline = Instant::now() + SUCCESSION;
        loop {
            let launch = Launch {
                command: program::command(words.clone(), variables.clone())?,
                kind,
                unless_running: ensure,
                expected: None,
            };
            match self.start_once(&start, &settings, launch, url.clone()) {
                Err(error) if is_overtaken(&error, deadline) => std::thread::sleep(RETRY),
                result => return result,
            }
        }
    }

    fn start_once(&self, start: &Start, settings: &Settings, launch: Launch, url: Option<String>) -> Result<()> {
        let (created, ensure) = (create_if_missing(&self.session, settings)?, launch.unless_running);
        if !created && !self.named && !ensure {
            bail!(
                Failed,
                "session \"default\" is already running, and may be another agent's; \
                 pass -s default to add to it, or -s NAME for a session of your own"
            );
        }
        let mut client = self.connect()?;
        let launch = Launch { expected: Some(settings.clone()), ..launch };
        let started = self.launch(&mut client, launch, url, created).and_then(|reply| {
            // `ensure` leaves a window where the human has put it.
            let has_window =
                |client: &mut Client| super::manage::describe(client).is_ok_and(|found| found.state.attached);
            let is_wanted =
                start.session.attach && (start.session.placing.workspace.is_some() || !has_window(&mut client));
            Ok((reply, is_wanted.then(|| self.open_window(&mut client, &start.session.placing)).transpose()?))
        });
        let (reply, window) = started.map_err(|error| if created { abandon(&mut client, error) } else { error })?;
        let mut document =
            json!({ "name": self.session, "created": created, "app": reply.apps.first(), "opened": reply.opened });
        if let Some(page) = reply.tabs.first() {
            document["page"] = json!(page);
            (!self.output.json && page.status.is_some_and(|status| status >= 400))
                .then(|| agentcomp_front::output::note(&browser::loaded(page)));
        }
        match window {
            Some(window) if self.output.json => document["window"] = json!(window),
            Some(window) => agentcomp_front::output::note(&window.line()),
            None => {}
        }
        self.output.print(&document, || self.session.clone())
    }
}

/// Whether a start failed since a `stop` ended the session under it, and is worth another try.
pub fn is_overtaken(error: &Error, deadline: Instant) -> bool {
    error.kind == ErrorKind::NoSession && Instant::now() < deadline
}

/// Ends a session that was made for an app that failed, so that the same command can be run again.
pub fn abandon(client: &mut Client, mut error: Error) -> Error {
    // An app that is only slow stays, as its error says.
    let most = usize::from(!matches!(error.kind, ErrorKind::Timeout | ErrorKind::Held | ErrorKind::Covered));
    if client.call(Verb::State).is_ok_and(|state| state.apps.len() <= most)
        && let Ok(Some(kept)) = super::manage::stop(client, true, Some(Duration::ZERO))
    {
        error.message += &format!("\nIts documents are kept in {kept}");
    }
    error
}

/// Starts the desktop's session, if that is the one that is named and the human allows it.
pub fn reach_desktop(name: &str) -> Result<()> {
    if name == runtime::DESKTOP {
        create_if_missing(name, &Settings::default())?;
    }
    Ok(())
}

/// Tells whether it was missing.
pub fn create_if_missing(name: &str, settings: &Settings) -> Result<bool> {
    Ok(Client::connect(name).is_err() && agentcomp_compositor::reap().and_then(|_| create(name, settings))?)
}

/// Starts a session process, and tells whether it got the name. If not, another has it.
pub fn create(name: &str, settings: &Settings) -> Result<bool> {
    let settings = serde_json::to_string(settings).map_err(Error::cannot("use a path that is not UTF-8"))?;
    detach::verdict(detach::start(&[SESSION_COMMAND, name, &settings].map(AsRef::as_ref))?)
}

/// Runs as a session, after telling the command that started it how that went.
pub fn be_session() -> Result<()> {
    let mut arguments = env::args().skip(2);
    let name = arguments.next().unwrap_or_default();
    let settings =
        serde_json::from_str(&arguments.next().unwrap_or_default()).map_err(Error::cannot("read the settings"))?;
    let session = match &name[..] {
        runtime::DESKTOP => check_driving_allowed().and_then(|()| {
            let (display, ipc, pause_on_touch) = (display()?, ipc()?, Config::load()?.pause_on_touch);
            Session::of_host(Host { display, ipc, pause_on_touch, check_allowed: check_driving_allowed })
        }),
        _ => Session::start(&name, settings, Default::default()),
    };
    let janitor = session.as_ref().is_ok_and(Option::is_some).then(|| janitor(&name)).and_then(io::Result::ok);
    detach::tell(session.as_ref().map(Option::is_some))?;
    let served = session?.map_or(Ok(()), Session::run);
    if let Some(mut janitor) = janitor {
        let _ = janitor.kill().and_then(|()| janitor.wait());
    }
    served
}

/// Runs after a session was killed.
pub fn be_janitor() -> Result<()> {
    if env::args().nth(2).is_some_and(|name| name == runtime::DESKTOP && Client::connect(&name).is_err()) {
        let _ = ipc().map(|desktop| desktop.bind_keys(false));
    }
    agentcomp_compositor::reap().map(drop)
}

/// A shell that waits for us to be killed, gives the sandbox a moment to follow, and then clears away.
fn janitor(name: &str) -> io::Result<process::Child> {
    let mut command = process::Command::new("/bin/sh");
    command
        .args(["-c", "read -r _; sleep 0.2; exec \"$0\" \"$@\""])
        .arg(env::current_exe()?)
        .args([REAP_COMMAND, name]);
    command.stdin(Stdio::piped()).stdout(Stdio::null()).process_group(0).spawn()
}
