//! `list`, `state`, `logs`, `events` and `stop`.

use std::{fmt::Write, os::fd::OwnedFd, thread, time::Duration};

use agentcomp_protocol::{
    App, Client, Error, ErrorKind, NewsKind, Options, Request, Result, State, Verb, WindowId, runtime, text::quoted,
};
use agentcomp_sandbox::home;
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    process::{PidfdFlags, Signal, pidfd_open, pidfd_send_signal},
};
use serde::Serialize;
use serde_json::json;

use super::Call;

#[derive(Serialize)]
pub struct Described {
    #[serde(flatten)]
    pub state: State,
    /// Where clients of the protocol connect.
    socket: String,
    apps: Vec<App>,
}

pub fn describe(client: &mut Client) -> Result<Described> {
    let (state, apps) = client.state()?;
    let socket = runtime::session_folder(&state.name)?.join(runtime::CONTROL_SOCKET).to_string_lossy().into();
    Ok(Described { state, socket, apps })
}

impl Described {
    fn confinement(&self) -> &'static str {
        if self.state.sandboxed { "sandboxed" } else { "unconfined" }
    }

    /// Whose turn it is.
    fn turn(&self) -> Vec<String> {
        let State { attached, paused, drive, question, .. } = &self.state;
        let flags = [(attached, "attached"), (paused, "paused")]
            .into_iter()
            .filter(|(on, _)| **on)
            .map(|(_, flag)| flag.into());
        let driver = drive.iter().map(|drive| {
            let pid = drive.pid.map(|pid| format!(" (pid {pid})")).unwrap_or_default();
            format!("driven by {}{pid}: {}", quoted(&drive.who), quoted(&drive.line))
        });
        flags
            .chain(driver)
            .chain(question.iter().map(|title| format!("kept by a question in {}", quoted(title))))
            .collect()
    }

    fn line(&self) -> String {
        let running = self.apps.iter().filter(|app| app.status.exit_status().is_none());
        let apps: Vec<_> = running.map(|app| quoted(&app.command)).collect();
        let labels = [("owner", &self.state.owner), ("profile", &self.state.settings.profile)];
        let owner: String =
            labels.iter().filter_map(|(label, value)| Some(format!("  {label} {}", quoted(value.as_ref()?)))).collect();
        let turn: String = self.turn().iter().map(|part| format!("  {part}")).collect();
        format!("{}  {}  {}{owner}{turn}  {}", self.state.name, self.state.size, self.confinement(), apps.join(", "))
            .trim_end()
            .into()
    }

    fn page(&self) -> String {
        let State { name, pid, size, scale, pointer: (x, y), .. } = &self.state;
        let mut page = format!("session {name}, pid {pid}, {}\n", self.confinement());
        if name != runtime::DESKTOP {
            page += &format!("started with {}\n", self.state.settings.confinement().join(" "));
        }
        let _ = writeln!(page, "output {size} at scale {scale}, pointer at {x},{y}\nsocket {}", self.socket);
        let actor = self.state.last_actor.iter().map(|actor| format!("the {actor} acted last"));
        self.turn().into_iter().chain(actor).for_each(|line| page += &format!("{line}\n"));
        self.apps.iter().for_each(|app| page += &format!("app {} {}\n", quoted(&app.command), app.status));
        page
    }
}

/// Each running session, as JSON and as a line.
pub fn survey() -> Result<Vec<(serde_json::Value, String)>> {
    agentcomp_compositor::reap()?;
    // All at once, so that frozen sessions cost one wait between them.
    let ask = |name: String| thread::spawn(move || (Client::connect(&name).and_then(|mut c| describe(&mut c)), name));
    let asking: Vec<_> = runtime::session_names()?.into_iter().map(ask).collect();
    let entry = |(answer, name): (Result<Described>, String)| match answer {
        Ok(session) => Some((json!(session), session.line())),
        Err(error) if error.kind == ErrorKind::NoSession => None,
        Err(error) => Some((json!({ "name": name, "error": error }), format!("{name}  {error}"))),
    };
    Ok(asking.into_iter().filter_map(|thread| thread.join().ok()).filter_map(entry).collect())
}

/// As JSON and as a line.
pub fn tell_of(news: &agentcomp_protocol::News) -> (serde_json::Value, String) {
    let (kind, detail) = (json!(news.kind), &news.detail);
    let (document, about) = match news.kind {
        NewsKind::Picture | NewsKind::Clipboard => (json!({ "event": kind }), String::new()),
        NewsKind::AppStarted | NewsKind::AppEnded => {
            (json!({ "event": kind, "app": news.id, "detail": detail }), format!(" {} {}", news.id, quoted(detail)))
        }
        _ => {
            let window = WindowId(news.id);
            (json!({ "event": kind, "window": window, "title": detail }), format!(" {window} {}", quoted(detail)))
        }
    };
    (document, format!("{}{about}", kind.as_str().unwrap_or_default()))
}

impl Call {
    pub fn list(&self) -> Result<()> {
        let (documents, lines): (Vec<_>, Vec<_>) = survey()?.into_iter().unzip();
        self.output.print(&json!({ "sessions": documents }), || lines.join("\n"))
    }

    pub fn state(&self) -> Result<()> {
        let session = describe(&mut self.connect()?)?;
        self.output.print(&session, || session.page())
    }

    pub fn logs(&self) -> Result<()> {
        let text = self.connect()?.call(self.request(Verb::Logs))?.text.unwrap_or_default();
        self.output.print(&json!({ "text": text }), || text.clone())
    }

    pub fn events(&self) -> Result<()> {
        let print = |news| {
            let (document, line) = tell_of(&news);
            self.output.print(&document, || line)
        };
        self.connect()?.follow(self.request(Verb::Watch), print).map(drop)
    }

    pub fn stop(&self, force: bool) -> Result<()> {
        let name = &self.session;
        let rescued = || -> Result<Option<String>> {
            agentcomp_compositor::reap()?;
            Ok(home::take_unreported(name).map(|kept| kept.to_string_lossy().into()))
        };
        let (how, kept) = match Client::connect(name).map(|mut client| {
            client.on_step = agentcomp_front::waiting::announce;
            client.on_parking = || {
                agentcomp_front::output::note(
                    "note: the human has paused agents, so the session is only stopped once they resume",
                )
            };
            stop(&mut client, force, self.timeout)
        }) {
            Ok(Ok(kept)) => ("stopped", kept),
            Ok(Err(error)) if matches!(error.kind, ErrorKind::Timeout | ErrorKind::NoSession) => ("killed", rescued()?),
            Err(error) if error.kind == ErrorKind::NoSession => {
                ("cleared away the crashed session", Some(rescued()?.ok_or_else(|| self.explain_absence(error))?))
            }
            Ok(Err(error)) | Err(error) => return Err(error),
        };
        let place = kept.as_ref().map(|kept| format!("; its documents are kept in {kept}")).unwrap_or_default();
        self.output.print(&json!({ "name": name, "kept": kept }), || format!("{how} {name}{place}"))
    }

    /// Adds what became of a session with this name, and which others run.
    pub fn explain_absence(&self, mut error: Error) -> Error {
        if agentcomp_compositor::reap().is_ok_and(|crashed| crashed.contains(&self.session)) {
            error.message += ". It crashed or was killed";
        }
        if let Some(kept) = home::last_kept(&self.session) {
            error.message += &format!(". The newest documents under that name are kept in {}", kept.display());
        }
        if let Some(others) = runtime::session_names().ok().filter(|names| (1..=10).contains(&names.len())) {
            error.message += &format!(". Running now, for -s: {}", others.join(", "));
        }
        error
    }
}

/// Ends a session, and returns once its process is gone. One that does not answer at all is killed.
pub fn stop(client: &mut Client, force: bool, timeout: Option<Duration>) -> Result<Option<String>> {
    let request = Request { verb: Verb::Stop { force }, options: Options { timeout, ..Options::default() } };
    // The open connection shows that the pid is still the session's, and the pidfd keeps it so.
    let Some(pid) = client.pid() else { return client.call(request).map(|reply| reply.text) };
    let process = pidfd_open(pid, PidfdFlags::empty()).map_err(Error::cannot("find the session process"))?;
    let reply = client.call(request);
    let is_frozen = reply.as_ref().is_err_and(|error| error.kind == ErrorKind::Timeout);
    // A session that refuses still answers.
    let goes_on = !is_frozen && reply.is_err() && client.call(Verb::State).is_ok();
    if is_frozen || !(goes_on || has_exited(&process)) {
        pidfd_send_signal(&process, Signal::KILL).map_err(Error::cannot("kill the session process"))?;
        has_exited(&process);
    }
    reply.map(|reply| reply.text)
}

fn has_exited(process: &OwnedFd) -> bool {
    poll(&mut [PollFd::new(process, PollFlags::IN)], Some(&Timespec { tv_sec: 3, tv_nsec: 0 })) == Ok(1)
}
