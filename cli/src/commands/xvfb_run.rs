//! `xvfb-run`: the flags of that script, for a whole X screen with no window manager.

use std::{
    ffi::OsString,
    fs,
    io::{Read, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use agentcomp_compositor::X11Options;
use agentcomp_protocol::{Command, Error, Result, Size, bail};
use clap::{Args, Parser};
use rustix::fs::OFlags;

use super::{Call, links, run::in_foreground, settings};
use crate::arguments::NewSession;

/// The command's name, and the name of a link to our binary that means it.
pub const XVFB_RUN: &str = "xvfb-run";

const DEFAULT_SIZE: Size = Size { width: 1280, height: 1024 };

/// Run a command on a private X display, as xvfb-run does
// It is parsed apart from the other commands, whose -s means the session.
#[derive(Parser)]
#[command(name = XVFB_RUN, args_override_self = true, infer_long_args = true)]
pub struct Flags {
    /// Take the next free number if -n's is in use
    #[arg(short, long, short_alias = 'd', alias = "auto-display")]
    auto_servernum: bool,
    /// Add what the X server printed to this file
    #[arg(short, long, value_name = "FILE")]
    error_file: Option<PathBuf>,
    /// Keep the cookie in this file while the command runs
    #[arg(short = 'f', long, value_name = "FILE")]
    auth_file: Option<PathBuf>,
    /// The display's number [default: the first free one from 99]
    #[arg(short = 'n', long, value_name = "NUM")]
    server_num: Option<u32>,
    /// Listen on TCP too
    #[arg(short, long)]
    listen_tcp: bool,
    /// The only one there is
    #[arg(short = 'p', long, value_name = "PROTO", value_parser = [".", "MIT-MAGIC-COOKIE-1"])]
    xauth_protocol: Option<String>,
    /// Arguments for the X server [default: -screen 0 1280x1024x24]
    #[arg(short, long, value_name = "ARGS", allow_hyphen_values = true)]
    server_args: Option<String>,
    /// Ignored: nothing has to be waited for
    #[arg(short, long, value_name = "DELAY")]
    wait: Option<String>,
    /// Record the windows and each step of agentcomp's, in one HTML page in this folder
    #[arg(long, value_name = "DIR")]
    trace: Option<PathBuf>,
    /// Record a video, through ffmpeg: FILE.mp4, .webm or .mkv
    #[arg(long, value_name = "FILE")]
    video: Option<PathBuf>,
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

// Its place in the list of commands.
#[derive(Args)]
pub struct XvfbRun {}

/// Takes out what is Xvfb's own. The rest, such as `-dpi` and `+extension`, Xwayland understands too.
fn read_server_args(text: &str, options: &mut X11Options) -> Result<Size> {
    let (mut size, mut words) = (DEFAULT_SIZE, text.split_whitespace());
    while let Some(word) = words.next() {
        match word {
            "-screen" => {
                let (screen, shape) = (words.next(), words.next().unwrap_or_default());
                // Xvfb reads the number up to a comma, and scripts rely on that.
                if screen.map(|screen| screen.trim_end_matches(',')) != Some("0") {
                    bail!(Usage, "there is only one screen; write -screen 0 WIDTHxHEIGHTx24");
                }
                let sides: Vec<_> = shape.splitn(3, ['x', 'X']).collect();
                size = sides[..sides.len().min(2)].join("x").parse()?;
                if sides.get(2).is_some_and(|depth| !depth.starts_with("24")) {
                    crate::output::note("note: the screen's depth is always 24");
                }
            }
            "-listen" | "-nolisten" => {
                let is_tcp = words.next().is_some_and(|kind| matches!(kind, "tcp" | "inet"));
                options.tcp = if is_tcp { word == "-listen" } else { options.tcp };
            }
            "+render" | "-render" | "-shmem" | "-noreset" => {}
            "-linebias" | "-blackpixel" | "-whitepixel" => drop(words.next()),
            "-fbdir" | "-pixdepths" => {
                bail!(Usage, "the X server has no {word}; for pictures, use xwd or `agentcomp screenshot`")
            }
            _ => options.arguments.push(word.into()),
        }
    }
    Ok(size)
}

/// Puts entries at the head of an Xauthority file, where clients look first, or takes them out.
fn edit_authority(path: &Path, entries: &[u8], add: bool) -> Result<()> {
    let (mut file, mut bytes) = (links::open(path, OFlags::RDWR | OFlags::CREATE, 0o600)?, vec![]);
    let mut edit = || {
        file.lock().and_then(|()| file.read_to_end(&mut bytes))?;
        match bytes.windows(entries.len()).position(|window| window == entries) {
            Some(at) => drop(bytes.drain(at..at + entries.len())),
            None => drop(bytes.splice(..0, entries.iter().copied().filter(|_| add))),
        }
        std::os::unix::fs::FileExt::write_all_at(&file, &bytes, 0).and_then(|()| file.set_len(bytes.len() as u64))
    };
    edit().map_err(Error::cannot(format_args!("write {}", path.display())))
}

impl Call {
    pub fn xvfb_run(mut self, flags: Flags) -> Result<ExitCode> {
        let mut options = X11Options {
            rootful: true,
            number: flags.server_num,
            or_later: flags.auto_servernum,
            tcp: flags.listen_tcp,
            arguments: vec![],
        };
        let size = read_server_args(&flags.server_args.unwrap_or_default(), &mut options)?;
        agentcomp_compositor::check_xwayland()?;
        let mut wishes =
            NewSession { size: Some(size), trace: flags.trace, video: flags.video, ..NewSession::default() };
        wishes.confinement.no_sandbox = true;
        let (settings, _) = settings::resolve(&wishes, Default::default())?;
        let session = self.start_for_command(settings, options)?;

        let mut command = Command { arguments: flags.command, ..Command::default() };
        let cookie = fs::read(session.x11_authority()).map_err(Error::cannot("read the X cookie"))?;
        if let Some(file) = &flags.auth_file {
            edit_authority(file, &cookie, true)?;
            let whole = std::path::absolute(file).map_err(Error::cannot("find the working folder"))?;
            command.environment.push([OsString::from("XAUTHORITY="), whole.into()].into_iter().collect());
        }
        let finished = in_foreground(session, command);
        flags.auth_file.iter().try_for_each(|file| edit_authority(file, &cookie, false))?;
        let finished = finished?;
        if let Some(path) = flags.error_file {
            let mut file = links::open(&path, OFlags::WRONLY | OFlags::CREATE | OFlags::APPEND, 0o666)?;
            let text = agentcomp_protocol::text::printable(&finished.log);
            file.write_all(text.as_bytes()).map_err(Error::cannot(format_args!("write {}", path.display())))?;
        }
        Ok(finished.status.into())
    }
}
