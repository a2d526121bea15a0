//! The grammar of starting a session, and a program in it.

use std::{ffi::OsString, path::PathBuf};

use agentcomp_protocol::{Net, Size, action};
use clap::Args;

#[derive(Args, Default)]
pub struct Placing {
    /// The workspace for the session's window [default: 10]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=9999))]
    pub workspace: Option<u32>,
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
