//! The grammar of the commands that are one action.

use std::{path::PathBuf, time::Duration};

use agentcomp_protocol::{
    action::{Action, Begin, Claim, PictureQuery, Say},
    target::Narrowing,
};
use clap::{ArgMatches, Args, FromArgMatches, Subcommand};

use super::duration;

/// The commands that are one action each, and so can be lines of a batch.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Step {
    #[command(flatten)]
    Action(Action),
    /// Save a picture of the output, a window, a control or a region
    Screenshot {
        /// Where to save it; - for standard output
        file: PathBuf,
        #[command(flatten)]
        query: PictureQuery,
    },
    /// Check a control or the picture, again and again for up to 5 s
    Expect(Box<crate::commands::Expectation>),
    /// Type text into whatever has the focus
    #[command(disable_help_flag = true)]
    Type(Text),
    /// Replace a field's text, and read it back
    // Clap would put the group first.
    #[command(disable_help_flag = true, override_usage = "agentcomp fill [OPTIONS] <TARGET> <TEXT|--file <FILE>>")]
    Fill {
        /// The field: a ref or a name
        target: String,
        #[command(flatten)]
        text: Text,
        #[command(flatten)]
        narrowing: Narrowing,
    },
    #[command(flatten)]
    Browser(crate::commands::BrowserStep),
    /// Read or set the session's own clipboard
    #[command(subcommand)]
    Clipboard(Clipboard),
    /// Tell the human what you are doing, and to keep their hands off
    #[command(subcommand)]
    Drive(Drive),
}

#[derive(Subcommand)]
pub enum Drive {
    /// Open a drive, and print its token; a human who is using the window, or whose desktop it is, is asked first
    Begin(Begin),
    /// Change its line
    Say(Say),
    /// Close it
    End(Claim),
}

/// A [`Step`], with the flags of [`Afterwards`] if it is one that acts.
pub struct Line {
    pub step: Step,
    pub afterwards: Afterwards,
}

const ACTING: [&str; 18] = [
    "click", "move", "drag", "scroll", "type", "fill", "select", "key", "wait", "focus", "close", "resize", "goto",
    "back", "forward", "reload", "viewport", "dialog",
];

impl FromArgMatches for Line {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let acting = matches.subcommand().filter(|(name, _)| ACTING.contains(name));
        let afterwards = acting.map(|(_, matches)| Afterwards::from_arg_matches(matches)).transpose()?;
        Ok(Self { step: Step::from_arg_matches(matches)?, afterwards: afterwards.unwrap_or_default() })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|line| *self = line)
    }
}

impl Subcommand for Line {
    fn augment_subcommands(command: clap::Command) -> clap::Command {
        Step::augment_subcommands(command).mut_subcommands(|step| match ACTING.contains(&step.get_name()) {
            true => Afterwards::augment_args(step).next_help_heading(None),
            false => step,
        })
    }

    fn augment_subcommands_for_update(command: clap::Command) -> clap::Command {
        Self::augment_subcommands(command)
    }

    fn has_subcommand(name: &str) -> bool {
        Step::has_subcommand(name)
    }
}

#[derive(Subcommand)]
pub enum Clipboard {
    /// Print its text
    Get,
    /// Put text on it
    #[command(disable_help_flag = true)]
    Set(Text),
}

#[derive(Args)]
#[group(skip)]
#[command(group(clap::ArgGroup::new("source").args(["text", "file"]).required(true)))]
pub struct Text {
    /// The text
    #[arg(allow_negative_numbers = true)]
    pub text: Option<String>,
    /// Take the text from this file, for long or secret text; - for standard input
    #[arg(long)]
    pub file: Option<PathBuf>,
    // With no -h, which a text such as -hello would be taken for.
    /// Print help
    #[arg(long, action = clap::ArgAction::Help)]
    pub help: Option<bool>,
}

// What a command that acts can do afterwards, in the same call.
#[derive(Args, Default)]
#[command(next_help_heading = "Afterwards")]
pub struct Afterwards {
    /// Watch the picture for at most this long after the input [default: 0.5]
    #[arg(long, value_name = "SECONDS", value_parser = duration)]
    pub settle: Option<Duration>,
    /// Also print the new outline
    #[arg(long)]
    pub ui: bool,
    /// Also print what changed in the outline
    #[arg(long, conflicts_with = "ui")]
    pub changes: bool,
    /// Also save a screenshot
    #[arg(long, value_name = "FILE")]
    pub screenshot: Option<PathBuf>,
}
