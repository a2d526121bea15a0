//! The command line's grammar. The actions' own arguments are defined with the protocol.

mod start;
mod step;

use std::{path::PathBuf, time::Duration};

use agentcomp_protocol::action;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

pub use self::{start::*, step::*};

/// A desktop of its own for each agent: start apps in a sandbox, read them by name, drive them and see them
#[derive(Parser)]
#[command(name = "agentcomp", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// The session [default: default]
    #[arg(short, long, global = true, env = "AGENTCOMP_SESSION", value_name = "NAME", value_hint = clap::ValueHint::Other, help_heading = "Everywhere")]
    pub session: Option<String>,
    /// Print one JSON document, for an error too
    #[arg(long, global = true, help_heading = "Everywhere")]
    pub json: bool,
    /// Bound whatever waits
    #[arg(long, global = true, value_name = "SECONDS", value_parser = duration, help_heading = "Everywhere")]
    pub timeout: Option<Duration>,
}

impl Arguments {
    /// To prepare all commands takes clap longer than many steps take. So this first tries with only those
    /// that the words name. Help and errors come from the whole grammar.
    pub fn read() -> Result<Self, clap::Error> {
        let (whole, words) = (Self::command(), Vec::from_iter(std::env::args_os()));
        let named = whole.get_subcommands().filter(|command| words.iter().any(|word| word == command.get_name()));
        let part = clap::Command::new("agentcomp").args(whole.get_arguments()).subcommands(named.cloned());
        let matches = part.disable_help_subcommand(true).try_get_matches_from(&words);
        matches
            .and_then(|mut matches| Self::from_arg_matches_mut(&mut matches))
            .or_else(|_| Self::try_parse_from(&words))
    }
}

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    action::seconds(text).map(Duration::from_secs_f64)
}

/// A stray word beside a text is probably a part of it, and may be secret.
pub fn discreet(mut error: clap::Error) -> clap::Error {
    use clap::error::{ContextKind, ContextValue, ErrorKind};
    let takes_text = error.get(ContextKind::Usage).is_some_and(|usage| usage.to_string().contains("TEXT"));
    if takes_text && error.kind() == ErrorKind::UnknownArgument && error.get(ContextKind::SuggestedArg).is_none() {
        let advice = "put the text in quotes, and after -- if it starts with a dash; or use --file";
        error.insert(ContextKind::InvalidArg, ContextValue::String("…".into()));
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![advice.into()]));
    }
    if error.get(ContextKind::InvalidSubcommand).is_some_and(|name| name.to_string() == "resume") {
        return clap::Error::raw(
            ErrorKind::InvalidSubcommand,
            "only the human resumes, with the button on the green strip\n",
        );
    }
    error
}

/// What clap has to say about bad arguments, without its usage text.
pub fn complaint(error: &clap::Error) -> String {
    let text = error.to_string();
    let reason = text.split("\n\nUsage:").next().and_then(|text| text.split("\n\nFor more").next()).unwrap_or_default();
    format!("{}; see --help", reason.trim_start_matches("error: ").split_whitespace().collect::<Vec<_>>().join(" "))
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Start an app, and its session if need be; returns when its window is drawn
    Spawn(Start),
    /// Like spawn, but do nothing if that app already runs there
    Ensure(Start),
    /// Give a command of yours a fresh display for as long as it runs, and exit as it does
    Run(Run),
    /// The same with only X11, and with the flags of xvfb-run
    #[command(name = crate::commands::XVFB_RUN)]
    XvfbRun(crate::commands::XvfbRun),
    /// Run a command inside a running session's sandbox
    Exec(Exec),
    /// List the running sessions
    List,
    /// Describe the session and how its apps are doing
    State,
    /// Print what the apps printed, and how they ended
    Logs,
    /// Let the apps finish and close, end the session, and say where its documents are kept
    Stop {
        /// End it at once, whatever its apps ask; what they have not saved is lost
        #[arg(long)]
        force: bool,
    },
    /// Copy a file or a folder into or out of the session
    Cp {
        /// A path of yours, or :PATH for one inside, which is relative to the apps' home
        from: PathBuf,
        /// The same; exactly one of the two is inside
        to: PathBuf,
    },
    /// List or delete the homes that --profile keeps
    Profiles {
        #[command(subcommand)]
        upkeep: Option<Upkeep>,
    },
    /// List or delete the documents that sessions have left
    Documents {
        #[command(subcommand)]
        upkeep: Option<Upkeep>,
    },
    /// Start a session to see that all is in place, and say how to mend what is not
    Doctor,
    #[command(flatten)]
    Step(Box<Line>),
    /// Print changes as they happen, until --timeout or an interrupt
    Events,
    /// Run the actions in a file, and stop at the first that fails
    Batch {
        /// One command on each line, or JSON actions; - for standard input
        file: PathBuf,
        /// The points of computer-use actions are in a picture that was scaled down to this longest side
        #[arg(long, value_name = "PIXELS", value_parser = clap::value_parser!(u32).range(1..))]
        max_size: Option<u32>,
    },
    /// Serve an agent over the Model Context Protocol, on standard input and output
    Mcp(crate::commands::Mcp),
    /// Serve HTTP for agents, and the live viewer for you
    Serve(crate::commands::Serve),
    /// Print a playbook for agents
    Skill {
        /// Save it as DIR/agentcomp/SKILL.md [default: ~/.claude/skills]
        #[arg(long, value_name = "DIR", num_args = 0..=1)]
        install: Option<Option<PathBuf>>,
    },
    /// Print the notes that the human has left for the session
    Feedback {
        /// Then acknowledge those that were printed
        #[arg(long)]
        consume: bool,
    },
    /// Print who did what, in all sessions or in that of -s
    Audit {
        /// Only the last N entries
        #[arg(long, value_name = "N", default_value_t = 200)]
        limit: u32,
    },
    /// Show the session as a window on the human's desktop, without taking their focus
    Attach(Placing),
    /// Close that window, and leave the apps running
    Detach,
    /// Go to that window
    Jump,
    /// Hold every agent in every session, until the human resumes on the strip
    Pause,
    /// Shrink the strip to a thin line for 30 minutes
    Quiet {
        /// Bring it back now
        #[arg(long)]
        off: bool,
        /// Shrink it or bring it back, as for a key binding
        #[arg(long, conflicts_with = "off")]
        toggle: bool,
    },
    /// Write the man pages, the shell completions and the protocol's XML
    Extras {
        /// Where they go, as they would under /usr/share
        folder: PathBuf,
    },
    /// Print the key bindings for each desktop
    Setup {
        /// Only this one
        #[arg(ignore_case = true)]
        desktop: Option<crate::desktops::Kind>,
    },
}

#[derive(Subcommand)]
pub enum Upkeep {
    /// Delete these for good
    Delete {
        /// Names, as they are listed
        #[arg(required = true)]
        names: Vec<String>,
    },
}
