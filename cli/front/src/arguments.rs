//! The flags that every command has, and the grammar of the commands that are steps.

use std::{path::PathBuf, time::Duration};

use agentcomp_protocol::{
    action::{self, Action, Begin, Claim, PictureQuery, Say},
    target::Narrowing,
};
use clap::{ArgMatches, Args, CommandFactory, FromArgMatches, Parser, Subcommand};

/// A desktop of its own for each agent: start apps in a sandbox, read them by name, drive them and see them
#[derive(Parser)]
#[command(name = "agentcomp", version)]
pub struct Arguments<Command: Subcommand> {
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

impl<Command: Subcommand> Arguments<Command> {
    pub fn session(&self) -> &str {
        self.session.as_deref().filter(|name| !name.is_empty()).unwrap_or("default")
    }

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

#[derive(Args)]
pub struct Batch {
    /// One command on each line, or JSON actions; - for standard input
    pub file: PathBuf,
    /// The points of computer-use actions are in a picture that was scaled down to this longest side
    #[arg(long, value_name = "PIXELS", value_parser = clap::value_parser!(u32).range(1..))]
    pub max_size: Option<u32>,
}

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
    Expect(Box<super::expect::Expectation>),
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
    Browser(super::browser::BrowserStep),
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
pub struct StepLine {
    pub step: Step,
    pub afterwards: Afterwards,
}

/// The commands that have no flags of [`Afterwards`]. A new one has them unless it is added here.
const PLAIN: [&str; 11] =
    ["ui", "screen", "windows", "screenshot", "expect", "tabs", "eval", "console", "cdp", "clipboard", "drive"];

fn acts(name: &str) -> bool {
    Step::has_subcommand(name) && !PLAIN.contains(&name)
}

impl FromArgMatches for StepLine {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let acting = matches.subcommand().filter(|(name, _)| acts(name));
        let afterwards = acting.map(|(_, matches)| Afterwards::from_arg_matches(matches)).transpose()?;
        Ok(Self { step: Step::from_arg_matches(matches)?, afterwards: afterwards.unwrap_or_default() })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|line| *self = line)
    }
}

impl Subcommand for StepLine {
    fn augment_subcommands(command: clap::Command) -> clap::Command {
        Step::augment_subcommands(command).mut_subcommands(|step| match acts(step.get_name()) {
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
