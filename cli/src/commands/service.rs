//! What MCP and HTTP share: sessions in the confinement that the user gave the server, called from async code.

use std::{
    collections::HashMap,
    ffi::OsString,
    net::Shutdown,
    os::unix::net::UnixStream,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use agentcomp_front::{answer::Answer, browser};
use agentcomp_protocol::{Client, Command, Error, ErrorKind, Launch, Result, Settings, action::Cells, bail, runtime};
use serde::Deserialize;
use serde_json::json;

use super::{Call, config::Config, manage, program, settings, start};
use crate::arguments::{NewSession, Start};

/// How many connections to a session are kept for later calls.
const MAX_IDLE: usize = 4;

pub struct Service {
    call: Call,
    pub settings: Settings,
    variables: Vec<OsString>,
    browser: Option<String>,
    /// The last one is used first, so calls in a row share what they hold down and what they have seen.
    idle: Mutex<HashMap<String, Vec<Client>>>,
}

/// Start an app, a terminal or the browser, and the session if need be. Give at most one of the three
#[derive(Clone, Default, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Spawn {
    /// The command line of an installed GUI app, such as kcalc
    app: Option<String>,
    /// A command line to run on a terminal; empty for a shell
    terminal: Option<String>,
    /// The page to open in Chromium; empty for none
    browser: Option<String>,
    /// The terminal's width, in cells
    columns: Option<u32>,
    /// The terminal's height, in cells
    rows: Option<u32>,
}

pub fn seconds(given: Option<f64>) -> Result<Option<Duration>> {
    given
        .map(|seconds| {
            agentcomp_front::arguments::duration(&seconds.to_string()).map_err(|advice| ErrorKind::Usage.error(advice))
        })
        .transpose()
}

pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(Error::cannot("start the server"))?;
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    result
}

pub async fn beside<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Error::cannot("finish the call"))?
}

/// Ends a connection, and with it the step under way.
struct Hangup(Option<UnixStream>);

impl Drop for Hangup {
    fn drop(&mut self) {
        let _ = self.0.as_ref().map(|socket| socket.shutdown(Shutdown::Both));
    }
}

/// Works with a client on another thread. To drop the future cancels its step.
pub async fn using<T: Send + 'static>(
    mut client: Client,
    work: impl FnOnce(&mut Client) -> Result<T> + Send + 'static,
) -> Result<(Client, Result<T>)> {
    let mut hangup = Hangup(Some(client.socket()?));
    let done = beside(move || {
        let result = work(&mut client);
        Ok((client, result))
    });
    done.await.inspect(|_| hangup.0 = None)
}

impl Service {
    pub fn new(call: &Call, flags: &NewSession, linger: Option<u32>) -> Result<Arc<Self>> {
        if flags.attach {
            bail!(Usage, "a server opens no window; use `attach`, or the viewer of `serve`");
        }
        let config = Config::load()?;
        let browser = config.browser.clone();
        let (settings, variables) = settings::resolve(flags, config)?;
        Ok(Arc::new(Self {
            call: call.clone(),
            settings: Settings { linger, ..settings },
            variables,
            browser,
            idle: Mutex::default(),
        }))
    }

    /// The server's own bounds that of a call.
    pub fn timeout(&self, given: Option<Duration>) -> Option<Duration> {
        given.into_iter().chain(self.call.timeout).min()
    }

    async fn connect(&self, name: &str) -> Result<Client> {
        let kept = self.idle.lock().ok().and_then(|mut idle| {
            idle.retain(|_, clients| {
                clients.retain(Client::is_open);
                !clients.is_empty()
            });
            idle.get_mut(name)?.pop()
        });
        if let Some(client) = kept {
            return Ok(client);
        }
        // The human opens it in the config file, and then for each drive.
        if name == runtime::DESKTOP {
            return beside(|| start::reach_desktop(runtime::DESKTOP).and_then(|()| Client::connect(runtime::DESKTOP)))
                .await;
        }
        let (client, found) = using(Client::connect(name)?, manage::describe).await?;
        // Through another's session, a caller would get all that it has.
        if found?.state.settings.confinement() != self.settings.confinement() {
            bail!(
                Sandbox,
                "session {name:?} is confined differently from this server, and so is closed to it; use another name"
            );
        }
        Ok(client)
    }

    pub async fn with<T: Send + 'static>(
        &self,
        name: &str,
        work: impl FnOnce(&mut Client) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (mut client, result) = using(self.connect(name).await?, work).await?;
        // The next call may be another agent's.
        (client.drive, client.is_human) = (None, false);
        if let Ok(mut idle) = self.idle.lock() {
            let clients = idle.entry(name.into()).or_default();
            clients.extend((clients.len() < MAX_IDLE).then_some(client));
        }
        result
    }

    /// Fails if a session of this name runs that is not this server's kind.
    pub async fn check_open(&self, name: &str) -> Result<()> {
        if name == runtime::DESKTOP {
            return Ok(());
        }
        self.with(name, |_| Ok(()))
            .await
            .or_else(|error| if error.kind == ErrorKind::NoSession { Ok(()) } else { Err(error) })
    }

    /// Closes what is kept for a session.
    pub fn leave(&self, name: &str) {
        let _ = self.idle.lock().map(|mut idle| idle.remove(name));
    }

    /// No pause holds a start that is `by_human`.
    pub async fn spawn(&self, name: &str, wishes: Spawn, by_human: bool) -> Result<Answer> {
        let deadline = Instant::now() + start::SUCCESSION;
        loop {
            match self.spawn_once(name, wishes.clone(), by_human).await {
                Err(error) if start::is_overtaken(&error, deadline) => tokio::time::sleep(start::RETRY).await,
                result => return result,
            }
        }
    }

    async fn spawn_once(
        &self,
        name: &str,
        Spawn { app, terminal, browser: page, columns, rows }: Spawn,
        by_human: bool,
    ) -> Result<Answer> {
        runtime::check_own_name(name)?;
        if [&app, &terminal, &page].into_iter().flatten().count() > 1 {
            bail!(Usage, "give only one of app, terminal and browser");
        }
        let given = |text: String| Some(text).filter(|text| !text.trim().is_empty());
        // A path is one in the sandbox. The command line would look for it on the host, and copy it in.
        let line = app.as_deref().or(terminal.as_deref()).and_then(shlex::split).unwrap_or_default();
        let is_path = line.first().is_some_and(|first| first.contains('/') || first.ends_with(".desktop"))
            || app.iter().chain(&terminal).any(|text| text.contains('/') && std::path::Path::new(text).exists());
        let mut wishes = Start {
            app,
            terminal: terminal.map(given),
            browser: page.map(given),
            cells: Cells { columns, rows },
            ..Start::default()
        };
        if is_path {
            (wishes.app, wishes.terminal, wishes.command) =
                (None, wishes.terminal.map(|_| None), line.into_iter().map(Into::into).collect());
        }
        let (kind, arguments) = program::chosen(&wishes, self.browser.as_deref())?;
        let command = match is_path {
            true => Command { arguments, environment: self.variables.clone(), ..Command::default() },
            false => program::command(arguments, self.variables.clone())?,
        };
        let (call, settings) = (Call { session: name.into(), ..self.call.clone() }, self.settings.clone());
        let (session, expected) = (name.to_owned(), Some(settings.clone()));
        let created = beside(move || start::create_if_missing(&session, &settings)).await?;
        // Sessions are our children, and those that have ended are still in the process table.
        while let Ok(Some(_)) = rustix::process::wait(rustix::process::WaitOptions::NOHANG) {}
        let launch = Launch { command, kind, unless_running: false, expected };
        let work = move |client: &mut Client| {
            client.is_human = by_human;
            let started = call.launch(client, launch, wishes.browser.flatten(), created);
            let reply = started.map_err(|error| if created { start::abandon(client, error) } else { error })?;
            let lines = reply
                .opened
                .iter()
                .map(|window| format!("opened {window}"))
                .chain(reply.tabs.iter().map(browser::loaded));
            let text = Vec::from_iter([format!("session {}", call.session)].into_iter().chain(lines)).join("\n");
            let json = json!({ "name": call.session, "created": created, "app": reply.apps.first(), "opened": reply.opened, "page": reply.tabs.first() });
            Ok(Answer { text, json, picture: None })
        };
        self.with(name, work).await
    }
}
