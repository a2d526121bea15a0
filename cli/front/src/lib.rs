//! The small executable, `agentcomp`. It is a sandbox's init, and takes steps in a session that runs.
//!
//! To load the whole program takes longer than most steps do, so this crate does not depend on the compositor. For any
//! other command, it becomes `agentcomp-core`.

pub mod answer;
pub mod arguments;
pub mod batch;
pub mod browser;
pub mod computer;
mod expect;
pub mod files;
pub mod links;
pub mod output;
pub mod replace;
pub mod report;
pub mod single;
pub mod step;
pub mod waiting;

use std::{
    env,
    os::unix::process::CommandExt,
    process::{self, ExitCode},
};

use agentcomp_protocol::{Client, Error, ErrorKind, Result, runtime};
use agentcomp_sandbox::{Binary, init};
use clap::Subcommand;

use self::{
    arguments::{Arguments, Batch, StepLine},
    output::Output,
};

/// The command's name, and the name of a link to our binary that means it.
pub const XVFB_RUN: &str = "xvfb-run";

#[derive(Subcommand)]
enum Steps {
    #[command(flatten)]
    Step(Box<StepLine>),
    Batch(Batch),
}

// To load libgcc_s takes a twentieth of a step, so its unwinder is linked in.
#[cfg(target_env = "gnu")]
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle")]
unsafe extern "C" {}

pub fn main() -> ExitCode {
    let output = Output { json: false };
    if env::args_os().nth(1).is_some_and(|first| first == init::COMMAND) {
        return init::run().map_or_else(|cause| output.fail(&Error::cannot("run init")(cause)), |()| ExitCode::SUCCESS);
    }
    let names_step = env::args_os().skip(1).any(|word| word.to_str().is_some_and(Steps::has_subcommand));
    if names_step
        && xvfb_run_at().is_none()
        && let Some(status) = Arguments::read().ok().and_then(step_at_once)
    {
        return status;
    }
    let mut words = env::args_os();
    let cause = match Binary::Core.path() {
        Ok(core) => process::Command::new(core).arg0(words.next().unwrap_or_default()).args(words).exec(),
        Err(cause) => cause,
    };
    let message = format!("cannot run {}: {cause}; install it in the folder that has agentcomp", Binary::Core.name());
    Output { json: wants_json() }.fail(&ErrorKind::Failed.error(message))
}

/// Which word makes this `xvfb-run`: the name of a link to us, or our first argument.
pub fn xvfb_run_at() -> Option<usize> {
    let is_internal = env::args_os().nth(1).is_some_and(|word| word.as_encoded_bytes().starts_with(b"__"));
    let is_xvfb_run = |word: std::ffi::OsString| std::path::Path::new(&word).ends_with(XVFB_RUN);
    env::args_os().take(2).position(is_xvfb_run).filter(|_| !is_internal)
}

pub fn wants_json() -> bool {
    env::args_os().take_while(|word| word != "--").any(|word| word == "--json")
}

/// Does nothing, and reads nothing, unless the session runs.
fn step_at_once(arguments: Arguments<Steps>) -> Option<ExitCode> {
    // The desktop's session may end while we read standard input, and only the core can start it again.
    let client = Some(arguments.session()).filter(|&name| name != runtime::DESKTOP).map(join)?.ok()?;
    let output = Output { json: arguments.json };
    let result = match arguments.command {
        Steps::Step(line) => single::run(*line, output, arguments.timeout, || Ok(client)),
        Steps::Batch(batch) => batch::run(batch, output, arguments.timeout, || Ok(client)),
    };
    Some(result.unwrap_or_else(|error| output.fail(&error)))
}

pub fn join(session: &str) -> Result<Client> {
    let mut client = Client::connect(session)?;
    client.on_parking = || output::note("note: the human has paused agents, and this waits until they resume");
    client.on_step = waiting::announce;
    client.drive = std::env::var("AGENTCOMP_DRIVE").ok();
    Ok(client)
}
