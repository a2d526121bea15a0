//! `xvfb-run`: the flags of that script, for a whole X screen with no window manager.

use std::{
    ffi::OsString,
    fs,
    io::{Read, Write},
    path::Path,
    process::ExitCode,
};

use agentcomp_compositor::X11Options;
use agentcomp_front::links;
use agentcomp_protocol::{Command, Error, Result, Size, bail};
use rustix::fs::OFlags;

use super::{Call, run::in_foreground, settings};
use crate::arguments::{NewSession, XvfbFlags};

const DEFAULT_SIZE: Size = Size { width: 1280, height: 1024 };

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
                    agentcomp_front::output::note("note: the screen's depth is always 24");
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
    pub fn xvfb_run(mut self, flags: XvfbFlags) -> Result<ExitCode> {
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
