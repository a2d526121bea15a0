//! The command line's grammar. The actions' own arguments are defined with the protocol.

use std::{ffi::OsString, path::PathBuf, time::Duration};

use agentcomp_protocol::{
    Net, Size,
    action::{self, Action, Begin, Claim, PictureQuery, Say},
    target::Narrowing,
};
use clap::{ArgMatches, Args, FromArgMatches, Parser, Subcommand};

/// A desktop of its own for each agent: start apps in a sandbox, read them by name, drive them and see them
#[derive(Parser)]
#[command(name = "agentcomp", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// The session [default: default]
    #[arg(short, long, global = true, env = "AGENTCOMP_SESSION", value_name = "NAME", help_heading = "Everywhere")]
    pub session: Option<String>,
    /// Print one JSON document, for an error too
    #[arg(long, global = true, help_heading = "Everywhere")]
    pub json: bool,
    /// Bound whatever waits
    #[arg(long, global = true, value_name = "SECONDS", value_parser = duration, help_heading = "Everywhere")]
    pub timeout: Option<Duration>,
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
    /// End the session, and say where its documents are kept
    Stop,
    /// Copy a file or a folder into or out of the session
    Cp {
        /// A path of yours, or :PATH for one inside, where it may start from the apps' home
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

#[derive(Args, Default)]
pub struct Placing {
    /// The workspace for the session's window [default: 10]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=9999))]
    pub workspace: Option<u32>,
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
    Expect(Box<crate::commands::Expectation>),
    /// Type text into whatever has the focus
    #[command(disable_help_flag = true)]
    Type(Text),
    /// Replace a field's text, and read it back
    #[command(disable_help_flag = true)]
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

#[derive(Args, Default)]
pub struct Start {
    /// The app: a command line, or a desktop-file id such as org.kde.kcalc
    #[arg(long, value_name = "'CMD ARGS'", conflicts_with = "command")]
    pub app: Option<String>,
    /// Run this command line, or else CMD or a shell, on a terminal
    #[arg(long, value_name = "'CMD ARGS'", num_args = 0..=1, conflicts_with = "app")]
    pub terminal: Option<Option<String>>,
    #[command(flatten)]
    pub cells: action::Cells,
    /// Start Chromium with a fresh profile, and load this page
    #[arg(long, value_name = "URL", num_args = 0..=1, conflicts_with_all = ["app", "terminal", "command"])]
    pub browser: Option<Option<String>>,
    /// The app is based on Chromium, as Electron's are: give it the browser's commands
    #[arg(long, conflicts_with = "terminal")]
    pub cdp: bool,
    /// The app, as separate words
    #[arg(last = true, value_name = "CMD")]
    pub command: Vec<OsString>,
    #[command(flatten)]
    pub session: NewSession,
}

#[derive(Args)]
#[command(mut_arg("no_sandbox", |flag| flag.hide(true)), mut_arg("x11", |flag| flag.hide(true)))]
pub struct Run {
    /// Confine the command, with the working folder shared. The other flags of confinement need this
    #[arg(long, conflicts_with = "no_sandbox")]
    pub sandbox: bool,
    #[command(flatten)]
    pub session: NewSession,
    /// The command
    #[arg(required = true, trailing_var_arg = true, value_name = "CMD", help_heading = "Arguments")]
    pub command: Vec<OsString>,
}

#[derive(Args, Default)]
#[command(mut_arg("workspace", |flag| flag.requires("attach")))]
pub struct NewSession {
    /// The output's size in pixels [default: 1280x800]
    #[arg(long, value_name = "WxH")]
    pub size: Option<Size>,
    /// Pixels for each of the apps' logical pixels, from 1 to 4 [default: 1]
    #[arg(long, value_parser = scale)]
    pub scale: Option<f64>,
    /// Who the session is for; later starts in it must say the same
    #[arg(long, value_name = "NAME")]
    pub owner: Option<String>,
    /// Let panels and bars run in the session
    #[arg(long)]
    pub layer_shell: bool,
    /// Let X11 apps run in the session too
    #[arg(long)]
    pub x11: bool,
    /// Record each step with its picture, in one HTML page in this folder
    #[arg(long, value_name = "DIR")]
    pub trace: Option<PathBuf>,
    /// Record a video, through ffmpeg: FILE.mp4, .webm or .mkv
    #[arg(long, value_name = "FILE")]
    pub video: Option<PathBuf>,
    /// Also show the session as a window on the human's desktop
    #[arg(long)]
    pub attach: bool,
    #[command(flatten)]
    pub placing: Placing,
    #[command(flatten)]
    pub confinement: Confinement,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Confinement")]
pub struct Confinement {
    /// Let apps read and write this folder, at its own path; .git stays read-only
    #[arg(long, value_name = "DIR")]
    pub share: Vec<PathBuf>,
    /// Let apps read this folder, at its own path
    #[arg(long, value_name = "DIR")]
    pub share_ro: Vec<PathBuf>,
    /// Set a variable for the app
    #[arg(long, value_name = "K=V", value_parser = variable)]
    pub env: Vec<OsString>,
    /// Keep the apps' home, with its logins and settings, under this name
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,
    /// The network that apps get [default: internet]
    #[arg(long, ignore_case = true)]
    pub net: Option<Net>,
    /// Make this port of the host's localhost appear at localhost inside
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = clap::value_parser!(u16).range(1..))]
    pub allow_port: Vec<u16>,
    /// Allow only the hosts that are named; .example.com covers subdomains, and an exact name may be private
    #[arg(long, value_name = "HOST", value_delimiter = ',')]
    pub allow_host: Vec<String>,
    /// Refuse this host; .example.com covers subdomains
    #[arg(long, value_name = "HOST", value_delimiter = ',')]
    pub block_host: Vec<String>,
    /// Limit the apps' memory, as in 512M or 2G
    #[arg(long, value_name = "SIZE", value_parser = bytes)]
    pub memory: Option<u64>,
    /// Limit the apps' processes and threads
    #[arg(long, value_name = "N")]
    pub pids: Option<u64>,
    /// Run apps unconfined, with your files, environment and network
    #[arg(long, conflicts_with_all = ["share", "share_ro", "profile", "net", "allow_port", "allow_host", "block_host", "memory", "pids"])]
    pub no_sandbox: bool,
}

impl Confinement {
    /// Whether any flag asks for what only a sandbox gives.
    pub fn is_given(&self) -> bool {
        let lists = self.share.len()
            + self.share_ro.len()
            + self.allow_port.len()
            + self.allow_host.len()
            + self.block_host.len();
        lists > 0 || self.profile.is_some() || self.net.is_some() || self.memory.or(self.pids).is_some()
    }
}

pub fn bytes(text: &str) -> Result<u64, &'static str> {
    let text = text.trim().to_ascii_uppercase();
    let text = text.trim_end_matches('B').trim_end_matches('I');
    let (number, power) = (1..)
        .zip(['K', 'M', 'G', 'T'])
        .find_map(|(power, unit)| Some((text.strip_suffix(unit)?, power)))
        .unwrap_or((text, 0));
    let bytes = number.trim().parse::<f64>().map(|number| number * 1024f64.powi(power)).ok();
    bytes
        .filter(|bytes| (16e6..1e18).contains(bytes))
        .map(|bytes| bytes as u64)
        .ok_or("give a size of at least 16M, such as 512M or 2G")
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

#[derive(Args)]
pub struct Exec {
    /// Set a variable for the command
    #[arg(long, value_name = "K=V", value_parser = variable)]
    pub env: Vec<OsString>,
    /// The command
    #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
    pub command: Vec<OsString>,
}

fn variable(text: &str) -> Result<OsString, &'static str> {
    text.split_once('=').filter(|(name, _)| !name.is_empty()).map(|_| text.into()).ok_or("write NAME=VALUE")
}

fn scale(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|scale: &f64| scale.is_finite()).ok_or("give a number from 1 to 4, such as 1.5")
}
