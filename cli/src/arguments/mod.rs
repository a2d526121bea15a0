//! The command line's grammar. The actions' own arguments are defined with the protocol.

mod servers;
mod start;
mod xvfb_run;

use std::path::PathBuf;

use agentcomp_front::arguments::{Batch, StepLine};
use clap::Subcommand;

pub use self::{servers::*, start::*, xvfb_run::XvfbFlags};

pub type Arguments = agentcomp_front::arguments::Arguments<Command>;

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
    #[command(name = agentcomp_front::XVFB_RUN)]
    XvfbRun,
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
    Step(Box<StepLine>),
    /// Print changes as they happen, until --timeout or an interrupt
    Events,
    /// Run the actions in a file, and stop at the first that fails
    Batch(Batch),
    /// Serve an agent over the Model Context Protocol, on standard input and output
    Mcp(Mcp),
    /// Serve HTTP for agents, and the live viewer for you
    Serve(Serve),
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
        desktop: Option<agentcomp_desktops::Kind>,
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
