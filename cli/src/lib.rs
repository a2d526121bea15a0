//! The whole command line, as `agentcomp-core`. It starts sessions, and from then on is a client of the protocol.

mod arguments;
mod commands;
mod help;

use std::{env, process::ExitCode};

use agentcomp_front::{
    arguments::{complaint, discreet},
    output::Output,
    wants_json, xvfb_run_at,
};
use agentcomp_protocol::ErrorKind;
use clap::{
    CommandFactory, Parser,
    error::ErrorKind::{DisplayHelp, DisplayHelpOnMissingArgumentOrSubcommand},
};

use self::arguments::Arguments;

pub fn main() -> ExitCode {
    if let Some(at) = xvfb_run_at() {
        let output = Output { json: false };
        let words = || env::args_os().skip(at);
        let explain =
            || help::with_examples(arguments::XvfbFlags::command(), "xvfb-run ").try_get_matches_from(words());
        let flags = Parser::try_parse_from(words()).unwrap_or_else(|error| explain().err().unwrap_or(error).exit());
        return commands::xvfb_run(flags, output).unwrap_or_else(|error| output.fail(&error));
    }
    let result = match env::args_os().nth(1).as_ref().and_then(|first| first.to_str()) {
        Some(commands::SESSION_COMMAND) => commands::be_session(),
        Some(agentcomp_strip::STRIP_COMMAND) => {
            agentcomp_strip::be_strip(env::args_os().nth(2).unwrap_or_default().as_ref())
        }
        Some(agentcomp_terminal::TERMINAL_COMMAND) => agentcomp_terminal::be_terminal(),
        Some(commands::REAP_COMMAND) => commands::be_janitor(),
        _ => return command_line(),
    };
    result.map_or_else(|error| Output { json: false }.fail(&error), |()| ExitCode::SUCCESS)
}

fn command_line() -> ExitCode {
    match Arguments::read().map_err(discreet) {
        Ok(arguments) => {
            let output = Output { json: arguments.json };
            commands::run(arguments).unwrap_or_else(|error| output.fail(&error))
        }
        Err(error) if error.use_stderr() && wants_json() => {
            Output { json: true }.fail(&ErrorKind::Usage.error(complaint(&error)))
        }
        Err(error) if matches!(error.kind(), DisplayHelp | DisplayHelpOnMissingArgumentOrSubcommand) => {
            help::command().try_get_matches().err().unwrap_or(error).exit()
        }
        Err(error) => error.exit(),
    }
}
