//! The command line. It starts sessions, and from then on is a client of the protocol.
//!
//! It is linked twice. To load all of it takes longer than most steps do, so `agentcomp` has only
//! what [`front`] reaches. `agentcomp-core` has everything.

mod arguments;
mod commands;
mod desktops;
mod help;
mod output;
mod waiting;

use std::{
    env,
    os::unix::process::CommandExt,
    process::{self, ExitCode},
};

use agentcomp_protocol::{Error, ErrorKind};
use agentcomp_sandbox::{Binary, init};
use clap::{
    CommandFactory, Parser, Subcommand,
    error::ErrorKind::{DisplayHelp, DisplayHelpOnMissingArgumentOrSubcommand},
};

use crate::{
    arguments::{Arguments, Line},
    output::Output,
};

// To load libgcc_s takes a twentieth of a step, so its unwinder is linked in.
#[cfg(target_env = "gnu")]
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle")]
unsafe extern "C" {}

/// Is a sandbox's init, or takes steps in a session that runs. For anything else, it becomes the core.
pub fn front() -> ExitCode {
    let output = Output { json: false };
    if env::args_os().nth(1).is_some_and(|first| first == init::COMMAND) {
        return init::run().map_or_else(|cause| output.fail(&Error::cannot("run init")(cause)), |()| ExitCode::SUCCESS);
    }
    let names_step =
        env::args_os().skip(1).any(|word| word == "batch" || word.to_str().is_some_and(Line::has_subcommand));
    if names_step
        && xvfb_run_at().is_none()
        && let Some(status) = Arguments::read().ok().and_then(commands::step_at_once)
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
fn xvfb_run_at() -> Option<usize> {
    let is_internal = env::args_os().nth(1).is_some_and(|word| word.as_encoded_bytes().starts_with(b"__"));
    let is_xvfb_run = |word: std::ffi::OsString| std::path::Path::new(&word).ends_with(commands::XVFB_RUN);
    env::args_os().take(2).position(is_xvfb_run).filter(|_| !is_internal)
}

fn wants_json() -> bool {
    env::args_os().take_while(|word| word != "--").any(|word| word == "--json")
}

pub fn core() -> ExitCode {
    if let Some(at) = xvfb_run_at() {
        let output = Output { json: false };
        let words = || env::args_os().skip(at);
        let explain = || help::with_examples(commands::XvfbFlags::command(), "xvfb-run ").try_get_matches_from(words());
        let flags = Parser::try_parse_from(words()).unwrap_or_else(|error| explain().err().unwrap_or(error).exit());
        return commands::xvfb_run(flags, output).unwrap_or_else(|error| output.fail(&error));
    }
    let result = match env::args_os().nth(1).as_ref().and_then(|first| first.to_str()) {
        Some(commands::SESSION_COMMAND) => commands::be_session(),
        Some(agentcomp_compositor::STRIP_COMMAND) => {
            agentcomp_compositor::be_strip(env::args_os().nth(2).unwrap_or_default().as_ref())
        }
        Some(agentcomp_compositor::TERMINAL_COMMAND) => agentcomp_compositor::be_terminal(),
        Some(commands::REAP_COMMAND) => commands::be_janitor(),
        _ => return command_line(),
    };
    result.map_or_else(|error| Output { json: false }.fail(&error), |()| ExitCode::SUCCESS)
}

fn command_line() -> ExitCode {
    match Arguments::read().map_err(arguments::discreet) {
        Ok(arguments) => {
            let output = Output { json: arguments.json };
            commands::run(arguments).unwrap_or_else(|error| output.fail(&error))
        }
        Err(error) if error.use_stderr() && wants_json() => {
            Output { json: true }.fail(&ErrorKind::Usage.error(arguments::complaint(&error)))
        }
        Err(error) if matches!(error.kind(), DisplayHelp | DisplayHelpOnMissingArgumentOrSubcommand) => {
            help::command().try_get_matches().err().unwrap_or(error).exit()
        }
        Err(error) => error.exit(),
    }
}
