//! What each command does.

pub mod config;
mod copy;
mod desktop_entry;
mod doctor;
mod exec;
mod extras;
mod http;
mod human;
mod journal;
mod manage;
mod mcp;
mod program;
mod run;
mod service;
mod settings;
mod skill;
mod start;
mod stores;
mod unpack;
mod xvfb_run;

use std::{process::ExitCode, time::Duration};

use agentcomp_front::{XVFB_RUN, batch, join, output::Output};
use agentcomp_protocol::{Client, ErrorKind, Options, Request, Result, Verb, bail};
use agentcomp_sandbox::home::Store;

pub use self::start::{REAP_COMMAND, SESSION_COMMAND, be_janitor, be_session};
use crate::arguments::{Arguments, Command, XvfbFlags};

/// What every command is given.
#[derive(Clone)]
struct Call {
    session: String,
    /// Whether the user chose the session's name.
    named: bool,
    timeout: Option<Duration>,
    output: Output,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let call = Call::new(&arguments);
    match arguments.command {
        Command::Spawn(start) => call.start(start, false)?,
        Command::Ensure(start) => call.start(start, true)?,
        Command::Run(run) => return call.run(run),
        Command::XvfbRun => bail!(Usage, "{XVFB_RUN} takes none of our other flags; put it first"),
        Command::Exec(exec) => return call.exec(exec),
        Command::List => call.list()?,
        Command::State => call.state()?,
        Command::Logs => call.logs()?,
        Command::Stop { force } => call.stop(force)?,
        Command::Cp { from, to } => call.copy(&from, &to)?,
        Command::Profiles { upkeep } => call.upkeep(Store::Profiles, upkeep)?,
        Command::Documents { upkeep } => call.upkeep(Store::Documents, upkeep)?,
        Command::Doctor => return call.doctor(),
        Command::Events => call.events()?,
        Command::Attach(placing) => call.attach(&placing)?,
        Command::Detach => call.detach()?,
        Command::Jump => call.jump()?,
        Command::Pause => call.pause()?,
        Command::Quiet { off, toggle } => call.quiet((!toggle).then_some(!off))?,
        Command::Extras { folder } => call.extras(&folder)?,
        Command::Setup { desktop } => call.setup(desktop)?,
        Command::Step(line) => {
            return agentcomp_front::single::run(*line, call.output, call.timeout, || call.connect_to_act());
        }
        Command::Batch(file) => return batch::run(file, call.output, call.timeout, || call.connect_to_act()),
        Command::Mcp(flags) => call.mcp(&flags)?,
        Command::Serve(flags) => call.serve(&flags)?,
        Command::Skill { install } => call.skill(install)?,
        Command::Feedback { consume } => call.feedback(consume)?,
        Command::Audit { limit } => call.audit(limit)?,
    }
    Ok(ExitCode::SUCCESS)
}

pub fn xvfb_run(flags: XvfbFlags, output: Output) -> Result<ExitCode> {
    Call { session: String::new(), named: false, timeout: None, output }.xvfb_run(flags)
}

impl Call {
    fn new(arguments: &Arguments) -> Self {
        Self {
            session: arguments.session().into(),
            named: arguments.session.as_deref() == Some(arguments.session()),
            timeout: arguments.timeout,
            output: Output { json: arguments.json },
        }
    }

    fn connect(&self) -> Result<Client> {
        join(&self.session).map_err(|error| match error.kind {
            ErrorKind::NoSession => self.explain_absence(error),
            _ => error,
        })
    }

    /// For steps. The desktop's session is started by the first.
    fn connect_to_act(&self) -> Result<Client> {
        start::reach_desktop(&self.session).and_then(|()| self.connect())
    }

    fn request(&self, verb: Verb) -> Request {
        Request { verb, options: Options { timeout: self.timeout, ..Options::default() } }
    }
}
