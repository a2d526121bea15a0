//! The `agentcomp` binary. It starts sessions, and from then on is a client of the protocol.

mod arguments;
mod commands;
mod desktops;
mod help;
mod output;
mod waiting;

use std::{env, process::ExitCode};

use agentcomp_protocol::{Error, ErrorKind};
use clap::{
    CommandFactory, Parser,
    error::ErrorKind::{DisplayHelp, DisplayHelpOnMissingArgumentOrSubcommand},
};

use crate::{arguments::Arguments, output::Output};

fn main() -> ExitCode {
    let is_xvfb_run = |word: std::ffi::OsString| std::path::Path::new(&word).ends_with(commands::XVFB_RUN);
    if let Some(at) = env::args_os()
        .take(2)
        .position(is_xvfb_run)
        .filter(|_| !env::args_os().nth(1).is_some_and(|word| word.as_encoded_bytes().starts_with(b"__")))
    {
        let output = Output { json: false };
        let words = || env::args_os().skip(at);
        let explain = || help::with_examples(commands::XvfbFlags::command(), "xvfb-run ").try_get_matches_from(words());
        let flags = Parser::try_parse_from(words()).unwrap_or_else(|error| explain().err().unwrap_or(error).exit());
        return commands::xvfb_run(flags, output).unwrap_or_else(|error| output.fail(&error));
    }
    let result = match env::args_os().nth(1).as_ref().and_then(|first| first.to_str()) {
        Some(agentcomp_sandbox::init::COMMAND) => agentcomp_sandbox::init::run().map_err(Error::cannot("run init")),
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
    match Arguments::try_parse().map_err(arguments::discreet) {
        Ok(arguments) => {
            let output = Output { json: arguments.json };
            commands::run(arguments, output).unwrap_or_else(|error| output.fail(&error))
        }
        Err(error)
            if error.use_stderr() && env::args_os().take_while(|word| word != "--").any(|word| word == "--json") =>
        {
            Output { json: true }.fail(&ErrorKind::Usage.error(arguments::complaint(&error)))
        }
        Err(error) if matches!(error.kind(), DisplayHelp | DisplayHelpOnMissingArgumentOrSubcommand) => {
            help::command().try_get_matches().err().unwrap_or(error).exit()
        }
        Err(error) => error.exit(),
    }
}
