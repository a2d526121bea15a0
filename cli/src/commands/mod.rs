//! What each command does.

mod batch;
mod browser;
mod computer;
pub mod config;
mod copy;
mod desktop_entry;
mod doctor;
mod exec;
mod expect;
mod extras;
mod files;
mod http;
mod human;
mod journal;
mod links;
mod manage;
mod mcp;
mod program;
mod replace;
mod report;
mod run;
mod schema;
mod service;
mod settings;
mod skill;
mod start;
mod step;
mod stores;
mod unpack;
mod xvfb_run;

use std::{process::ExitCode, time::Duration};

use agentcomp_protocol::{Client, ErrorKind, Options, Request, Result, Verb, bail};
use agentcomp_sandbox::home::Store;

pub use self::{
    browser::BrowserStep,
    expect::Expectation,
    http::Serve,
    mcp::Mcp,
    start::{REAP_COMMAND, SESSION_COMMAND, be_janitor, be_session},
    xvfb_run::{Flags as XvfbFlags, XVFB_RUN, XvfbRun},
};
use crate::{
    arguments::{Arguments, Command},
    output::Output,
};

const DEFAULT_SESSION: &str = "default";

/// What every command is given.
#[derive(Clone)]
struct Call {
    session: String,
    /// Whether the user chose the session's name.
    named: bool,
    timeout: Option<Duration>,
    output: Output,
}

/// Does nothing, and reads nothing, unless it is a step or a batch, and its session runs.
pub fn step_at_once(arguments: Arguments) -> Option<ExitCode> {
    let call = Call::new(&arguments);
    // The desktop's session may end while we read standard input, and only the core can start it again.
    let joined = || {
        (call.session != agentcomp_protocol::runtime::DESKTOP)
            .then(|| join(&call.session).ok())?
            .map(|client| || Ok(client))
    };
    let result = match arguments.command {
        Command::Step(line) => call.step(*line, joined()?),
        Command::Batch { file, max_size } => call.batch(&file, max_size, joined()?),
        _ => return None,
    };
    Some(result.unwrap_or_else(|error| call.output.fail(&error)))
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let call = Call::new(&arguments);
    match arguments.command {
        Command::Spawn(start) => call.start(start, false)?,
        Command::Ensure(start) => call.start(start, true)?,
        Command::Run(run) => return call.run(run),
        Command::XvfbRun(_) => bail!(Usage, "{XVFB_RUN} takes none of our other flags; put it first"),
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
        Command::Step(line) => return call.step(*line, || call.connect_to_act()),
        Command::Batch { file, max_size } => return call.batch(&file, max_size, || call.connect_to_act()),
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

fn join(session: &str) -> Result<Client> {
    let mut client = Client::connect(session)?;
    client.on_parking = || crate::output::note("note: the human has paused agents, and this waits until they resume");
    client.on_step = crate::waiting::announce;
    client.drive = std::env::var("AGENTCOMP_DRIVE").ok();
    Ok(client)
}

impl Call {
    fn new(arguments: &Arguments) -> Self {
        let session = arguments.session.as_deref().filter(|name| !name.is_empty());
        Self {
            session: session.unwrap_or(DEFAULT_SESSION).into(),
            named: session.is_some(),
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
