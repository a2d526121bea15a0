//! `spawn` and `ensure`, and the session process that they start.

use std::{
    collections::BTreeSet,
    env,
    fs::File,
    io,
    os::unix::process::CommandExt,
    path::PathBuf,
    process::{self, Stdio},
};

use agentcomp_compositor::Session;
use agentcomp_protocol::{Client, Error, ErrorKind, Result, Settings, Verb, bail, runtime};
use serde_json::json;

use super::{Call, program};
use crate::arguments::Start;

/// The first argument that makes our binary run [`be_session`].
pub const SESSION_COMMAND: &str = "__session";

impl Call {
    pub fn start(&self, start: Start, ensure: bool) -> Result<()> {
        runtime::check_name(&self.session)?;
        let settings = Settings {
            size: start.size,
            scale: start.scale,
            owner: start.owner,
            layer_shell: start.layer_shell,
            no_sandbox: start.confinement.no_sandbox,
            share: shares(&start.confinement.share)?,
            share_ro: shares(&start.confinement.share_ro)?,
        };
        let words = start.app.as_deref().map_or(Ok(start.command), program::words)?;
        let command = program::command(words, start.confinement.env)?;

        agentcomp_compositor::reap()?;
        let created = create(&self.session, &settings)?;
        if !created && !self.named && !ensure {
            bail!(
                Failed,
                "session \"default\" is already running, and may be another agent's; \
                 pass -s default to add to it, or -s NAME for a session of your own"
            );
        }
        let mut client = self.connect()?;
        let launch = Verb::Launch { command, unless_running: ensure, expected: Some(settings) };
        let reply = client
            .call(self.request(launch))
            .map_err(|error| if created { abandon(&mut client, error) } else { error })?;
        let document =
            json!({ "name": self.session, "created": created, "app": reply.apps.first(), "opened": reply.opened });
        self.output.print(&document, || self.session.clone())
    }
}

fn shares(paths: &[PathBuf]) -> Result<BTreeSet<PathBuf>> {
    let real = |path: &PathBuf| match path.canonicalize() {
        Ok(real) => Ok(real),
        Err(cause) => bail!(Usage, "cannot share {}: {cause}; give a folder that exists", path.display()),
    };
    paths.iter().map(real).collect()
}

/// Ends a session that was made for an app that failed, so that the same command can be run again.
fn abandon(client: &mut Client, mut error: Error) -> Error {
    let others = client.call(Verb::State).is_ok_and(|state| state.apps.len() > 1);
    // An app that is only slow stays, as its error says.
    if !others
        && error.kind != ErrorKind::Timeout
        && let Ok(Some(kept)) = super::manage::stop(client)
    {
        error.message += &format!("\nIts documents are kept in {kept}");
    }
    error
}

/// Starts a session process, and tells whether it got the name. If not, another has it.
fn create(name: &str, settings: &Settings) -> Result<bool> {
    let settings = serde_json::to_string(settings).map_err(Error::cannot("use a path that is not UTF-8"))?;
    let mut command = process::Command::new(env::current_exe().map_err(Error::cannot("find our own executable"))?);
    command.args([SESSION_COMMAND, name, &settings]).current_dir("/");
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    // SAFETY: between fork and exec, the closure only makes system calls.
    unsafe {
        command.pre_exec(|| {
            rustix::process::setsid()?;
            // A pipe that we inherited would keep its reader waiting for as long as the session lives.
            libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC);
            Ok(())
        });
    }
    let verdict = command.spawn().map_err(Error::cannot("start the session"))?.stdout.map(io::BufReader::new);
    match verdict.map(serde_json::from_reader) {
        Some(Ok(verdict)) => verdict,
        _ => bail!(Failed, "the session process died as it started; check the machine's memory and limits"),
    }
}

/// Runs as a session, after telling the command that started it how that went.
pub fn be_session() -> Result<()> {
    let mut arguments = env::args().skip(2);
    let name = arguments.next().unwrap_or_default();
    let settings =
        serde_json::from_str(&arguments.next().unwrap_or_default()).map_err(Error::cannot("read the settings"))?;
    let session = Session::start(&name, settings);
    let _ = crate::output::raw(json!(session.as_ref().map(Option::is_some)).to_string().as_bytes());
    File::create("/dev/null")
        .and_then(|null| Ok(rustix::stdio::dup2_stdout(null)?))
        .map_err(Error::cannot("detach"))?;
    session?.map_or(Ok(()), Session::run)
}
