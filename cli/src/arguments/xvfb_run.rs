//! The grammar of `xvfb-run`, which is that of the script of this name.

use std::{ffi::OsString, path::PathBuf};

use agentcomp_front::XVFB_RUN;
use clap::Parser;

/// Run a command on a private X display, as xvfb-run does
// It is parsed apart from the other commands, whose -s means the session.
#[derive(Parser)]
#[command(name = XVFB_RUN, args_override_self = true, infer_long_args = true)]
pub struct XvfbFlags {
    /// Take the next free number if -n's is in use
    #[arg(short, long, short_alias = 'd', alias = "auto-display")]
    pub auto_servernum: bool,
    /// Add what the X server printed to this file
    #[arg(short, long, value_name = "FILE")]
    pub error_file: Option<PathBuf>,
    /// Keep the cookie in this file while the command runs
    #[arg(short = 'f', long, value_name = "FILE")]
    pub auth_file: Option<PathBuf>,
    /// The display's number [default: the first free one from 99]
    #[arg(short = 'n', long, value_name = "NUM")]
    pub server_num: Option<u32>,
    /// Listen on TCP too
    #[arg(short, long)]
    pub listen_tcp: bool,
    /// The only one there is
    #[arg(short = 'p', long, value_name = "PROTO", value_parser = [".", "MIT-MAGIC-COOKIE-1"])]
    pub xauth_protocol: Option<String>,
    /// Arguments for the X server [default: -screen 0 1280x1024x24]
    #[arg(short, long, value_name = "ARGS", allow_hyphen_values = true)]
    pub server_args: Option<String>,
    /// Ignored: nothing has to be waited for
    #[arg(short, long, value_name = "DELAY")]
    pub wait: Option<String>,
    /// Record the windows and each step of agentcomp's, in one HTML page in this folder
    #[arg(long, value_name = "DIR")]
    pub trace: Option<PathBuf>,
    /// Record a video, through ffmpeg: FILE.mp4, .webm or .mkv
    #[arg(long, value_name = "FILE")]
    pub video: Option<PathBuf>,
    #[arg(required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
}
