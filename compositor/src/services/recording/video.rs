//! A video, through ffmpeg. It gets a PNG and its time for each change, in the simplest container that has times.

use std::{
    fs::File,
    io::{self, Write},
    os::unix::process::CommandExt,
    path::Path,
    process::{Child, Command, Stdio},
    time::Duration,
};

use agentcomp_protocol::{Error, Result, Size, bail};
use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};

pub const FRAMES_A_SECOND: u32 = 15;

pub struct Video(Child);

/// ffmpeg's name for a file's format, and its flags for a quick encoding.
pub fn format_of(path: &Path) -> Result<&'static str> {
    Ok(match &path.extension().unwrap_or_default().to_string_lossy().to_lowercase()[..] {
        "mp4" => "-f mp4 -preset veryfast",
        "mkv" => "-f matroska -preset veryfast",
        "webm" => "-f webm -deadline realtime -cpu-used 8",
        _ => {
            bail!(Usage, "cannot tell the format of the video {}; end its name in .mp4, .webm or .mkv", path.display())
        }
    })
}

impl Video {
    pub fn start(path: &Path, size: Size) -> Result<Self> {
        let format = format_of(path)?;
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::CLOEXEC;
        let file = openat2(CWD, path, flags, Mode::from_raw_mode(0o666), ResolveFlags::NO_SYMLINKS);
        let file = File::from(file.map_err(Error::cannot(format_args!("write {}", path.display())))?);
        // Encoders want even sides. A session that is resized is fitted into the first size.
        let (width, height) = (size.width.next_multiple_of(2), size.height.next_multiple_of(2));
        let fit = format!(
            "scale='min({width},iw)':'min({height},ih)':force_original_aspect_ratio=decrease,pad={width}:{height},format=yuv420p"
        );
        let mut command = Command::new("ffmpeg");
        command.args("-v error -nostdin -y -probesize 32 -f ivf -i -".split(' ')).args([
            "-vf",
            &fit,
            "-r",
            &FRAMES_A_SECOND.to_string(),
        ]);
        // It outlives an interrupt or our crash, and finishes the file when its input ends.
        command
            .args(format.split(' '))
            .arg("/dev/stdout")
            .stdin(Stdio::piped())
            .stdout(file)
            .stderr(Stdio::piped())
            .process_group(0);
        let mut video = match command.spawn() {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                bail!(Failed, "--video needs ffmpeg; install the package of that name")
            }
            child => Self(child.map_err(Error::cannot("start ffmpeg"))?),
        };
        let shape = [size.width as u16, size.height as u16].map(u16::to_le_bytes).concat();
        let head = [b"DKIF\0\0\x20\0MPNG", &shape[..], &1000u32.to_le_bytes(), &1u32.to_le_bytes(), &[0; 8]];
        video.write(&head).map_err(Error::cannot("start ffmpeg"))?;
        Ok(video)
    }

    fn write(&mut self, parts: &[&[u8]]) -> io::Result<()> {
        self.0.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write_all(&parts.concat())
    }

    pub fn add(&mut self, at: Duration, png: &[u8]) -> io::Result<()> {
        self.write(&[&(png.len() as u32).to_le_bytes(), &(at.as_millis() as u64).to_le_bytes(), png])
    }

    pub fn finish(self) -> io::Result<()> {
        let output = self.0.wait_with_output()?;
        if output.status.success() {
            Ok(())
        } else {
            Err(io::Error::other(format!("ffmpeg: {}", String::from_utf8_lossy(&output.stderr).trim())))
        }
    }
}
