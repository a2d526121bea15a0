//! The user's files. Sessions only ever get their bytes.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use agentcomp_protocol::{Error, Result, action::Format, bail, wire::bulk::MAX_TEXT};
use rustix::fs::OFlags;

use super::{links, replace::replace};

pub fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

/// The text of a file or of standard input, without the byte order mark that Windows adds.
pub fn read_text(path: &Path) -> Result<String> {
    let mut text = String::new();
    let source: Box<dyn Read> =
        if is_standard(path) { Box::new(io::stdin()) } else { Box::new(links::open(path, OFlags::RDONLY, 0)?) };
    match source.take(MAX_TEXT + 1).read_to_string(&mut text) {
        Ok(length) if length as u64 > MAX_TEXT => {
            bail!(Usage, "{} is over {} MiB; split it", path.display(), MAX_TEXT >> 20)
        }
        Ok(_) => Ok(text.strip_prefix('\u{feff}').map(Into::into).unwrap_or(text)),
        Err(cause) => bail!(Usage, "cannot read {}: {cause}; give a text file in UTF-8", path.display()),
    }
}

/// Where a picture is to go.
pub struct Destination {
    path: PathBuf,
    /// Whether the old file has to outlast a write that fails, as a reference does.
    pub is_precious: bool,
}

const SIGNATURES: [&[u8]; 2] = [b"\x89PNG", b"\xff\xd8\xff"];

impl Destination {
    /// Checks what it can before the action that the picture follows is carried out.
    pub fn new(path: PathBuf) -> Result<Self> {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
        if path.is_dir() || folder.is_some_and(|folder| !folder.is_dir()) {
            bail!(Usage, "cannot save a picture as {}; name a file in a folder that exists", path.display());
        }
        let ending = path.extension().unwrap_or_default();
        if ["gif", "webp", "bmp", "tiff", "svg", "pdf", "ppm", "avif"]
            .iter()
            .any(|other| ending.eq_ignore_ascii_case(other))
        {
            bail!(Usage, "a picture is a PNG or a JPEG; end {} in .png or .jpg", path.display());
        }
        let is_named_so = ["png", "jpg", "jpeg"].iter().any(|known| ending.eq_ignore_ascii_case(known));
        if !is_named_so && !is_standard(&path) && path.symlink_metadata().is_ok_and(|found| found.is_file()) {
            let mut start = vec![];
            let _ = links::open(&path, OFlags::RDONLY, 0).map(|file| file.take(4).read_to_end(&mut start));
            if !start.is_empty() && !SIGNATURES.iter().any(|signature| start.starts_with(signature)) {
                bail!(Usage, "{} exists and is no picture, so it is left alone; name a .png or a .jpg", path.display());
            }
        }
        Ok(Self { path, is_precious: false })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn format(&self) -> Format {
        let ending = self.path.extension().unwrap_or_default();
        if ending.eq_ignore_ascii_case("jpg") || ending.eq_ignore_ascii_case("jpeg") {
            Format::Jpeg
        } else {
            Format::Png
        }
    }

    pub fn save(&self, mut data: &File) -> Result<()> {
        let failed = || Error::cannot(format!("write {}", self.path.display()));
        if is_standard(&self.path) {
            return io::copy(&mut data, &mut io::stdout()).map(drop).map_err(failed());
        }
        if let Some(name) = self.path.file_name().filter(|_| self.is_precious && self.path.is_file()) {
            let folder = links::open(
                &Path::new(".").join(&self.path).with_file_name(""),
                OFlags::RDONLY | OFlags::DIRECTORY,
                0,
            )?;
            return replace(&folder, name, 0o666, |draft| io::copy(&mut data, draft).map(drop)).map_err(failed());
        }
        // Cutting the file afterwards, and not first, spares ext4 a flush of several milliseconds.
        let mut file = links::open(&self.path, OFlags::WRONLY | OFlags::CREATE, 0o666)?;
        let length = io::copy(&mut data, &mut file).map_err(failed())?;
        if file.metadata().is_ok_and(|found| found.is_file()) { file.set_len(length).map_err(failed()) } else { Ok(()) }
    }
}
