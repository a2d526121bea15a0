//! `run`. This process is the session, so that there is one less to start and to signal.

use std::{env, ffi::OsString, io, os::fd::AsFd, process::ExitCode, thread};

use agentcomp_compositor::{Finished, Session, X11Options};
use agentcomp_front::output;
use agentcomp_protocol::{Client, Command, Error, Result, Settings, bail, runtime};

use super::{Call, config::Config, exec::piped, program, settings};
use crate::arguments::Run;

impl Call {
    pub fn run(mut self, Run { sandbox, mut session, command }: Run) -> Result<ExitCode> {
        let flags = &mut session.confinement;
        if sandbox {
            let folder = env::current_dir().map_err(Error::cannot("find the working folder"))?;
            settings::checked_shares([&folder].into_iter(), true, &Default::default()).map_err(|error| {
                error.kind.error(format!("--sandbox shares the working folder, so `cd` to your project first: {error}"))
            })?;
            flags.share.push(folder);
        } else if flags.is_given() {
            bail!(Usage, "`run` leaves the command your files and network; add --sandbox to confine it");
        }
        flags.no_sandbox = !sandbox;
        // The config is for apps. A test has to get the same display wherever it runs.
        let config = if sandbox { Config { size: None, scale: None, ..Config::load()? } } else { Config::default() };
        let (settings, environment) = settings::resolve(&session, config)?;
        let command = if sandbox {
            program::command(command, environment)?
        } else {
            Command { arguments: command, environment, ..Command::default() }
        };
        if session.attach {
            agentcomp_desktops::display()?;
        }
        let started = self.start_for_command(settings, X11Options::default())?;
        if session.attach {
            let call = self.clone();
            thread::spawn(move || {
                let window = Client::connect(&call.session)
                    .and_then(|mut client| call.open_window(&mut client, &session.placing));
                output::note(&window.map_or_else(|error| error.message, |window| window.line()));
            });
        }
        let finished = if sandbox {
            piped(false, |pipes| started.run_command(command, pipes))?.0
        } else {
            in_foreground(started, command)?
        };
        finished.kept.inspect(|kept| output::note(&format!("what the command saved in its home is kept in {kept}")));
        Ok(finished.status.into())
    }

    /// The session is named after this process, unless -s names it.
    pub fn start_for_command(&mut self, settings: Settings, x11: X11Options) -> Result<Session> {
        // The variable names the session of an outer `run`.
        if !self.named || env::var_os("AGENTCOMP_SESSION") == Some(OsString::from(&self.session)) {
            // Containers that share a folder may each have this pid.
            let time = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
            self.session = format!("run-{}-{:04x}", std::process::id(), time.subsec_micros() & 0xffff);
        }
        runtime::check_name(&self.session, "session")?;
        agentcomp_compositor::reap()?;
        match Session::start(&self.session, Settings { run: true, x11: true, ..settings }, x11)? {
            Some(session) => Ok(session),
            None => bail!(
                Failed,
                "session {:?} is already running; pick another name with -s, or leave that out",
                self.session
            ),
        }
    }
}

pub fn in_foreground(session: Session, command: Command) -> Result<Finished> {
    let own = |fd: std::os::fd::BorrowedFd| fd.try_clone_to_owned().map_err(Error::cannot("pass on a standard stream"));
    session.run_command(command, [own(io::stdin().as_fd())?, own(io::stdout().as_fd())?, own(io::stderr().as_fd())?])
}
