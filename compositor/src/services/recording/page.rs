//! A trace's page. Rows are only ever added to its end, so it is whole after a crash.

use std::{
    fs::File,
    io::{self, Write},
    os::fd::OwnedFd,
    path::{Path, PathBuf},
    time::Duration,
};

use agentcomp_protocol::{Error, Result, text::printable};
use base64::{Engine, engine::general_purpose::STANDARD};
use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat, openat2};

/// Past this size, a page takes pictures only of failures, and no more of the log.
const LARGE: u64 = 256 << 20;

#[derive(Default)]
pub struct Row {
    /// For the page's style: `step`, `window`, `log`, `human`, `pause` or `end`.
    pub kind: &'static str,
    pub failed: bool,
    /// Since the session began.
    pub at: Duration,
    pub took: Option<Duration>,
    pub title: String,
    pub detail: String,
    pub tree: Option<String>,
    /// A PNG of where the screen differs from a reference.
    pub diff: Option<Vec<u8>>,
}

pub struct Page {
    folder: OwnedFd,
    pub path: PathBuf,
    file: File,
    written: u64,
}

fn escaped(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

impl Page {
    /// An earlier trace in the folder stays, and this one gets the next number.
    pub fn create(folder: &Path, session: &str) -> Result<Self> {
        let failed = || Error::cannot::<io::Error>(format!("write a trace in {}", folder.display()));
        let opened = openat2(CWD, folder, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS);
        let opened = opened.map_err(Into::into).map_err(failed())?;
        let names = (1..).map(|number| if number == 1 { "trace.html".into() } else { format!("trace-{number}.html") });
        let attempt = |name: String| match create(&opened, name.as_ref()) {
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => None,
            file => Some(file.map(|file| (file, folder.join(name)))),
        };
        let (file, path) =
            { names }.find_map(attempt).unwrap_or(Err(io::ErrorKind::AlreadyExists.into())).map_err(failed())?;
        let mut page = Self { folder: opened, path, file, written: 0 };
        let head = include_str!("page.html")
            .replace("NONCE", &agentcomp_protocol::text::token()?)
            .replace("SESSION", &escaped(session));
        page.write(&head).map_err(failed())?;
        Ok(page)
    }

    fn write(&mut self, html: &str) -> io::Result<()> {
        self.written += html.len() as u64;
        self.file.write_all(html.as_bytes())
    }

    /// The newest failure's picture and tree are saved beside the page too.
    pub fn add(&mut self, row: &Row, png: Option<&[u8]>) -> io::Result<()> {
        let is_full = self.written > LARGE && !row.failed;
        if is_full && row.kind == "log" {
            return Ok(());
        }
        let classes = [(row.kind, true), ("failed", row.failed), ("unpictured", is_full)];
        let classes: Vec<_> = classes.into_iter().filter_map(|(class, holds)| holds.then_some(class)).collect();
        let took = row.took.map(|took| format!("{} ms", took.as_millis())).unwrap_or_default();
        let mut html = format!(
            r#"<li class="{}"><time>{:.2} s</time><b>{}</b><small>{took}</small>"#,
            classes.join(" "),
            row.at.as_secs_f64(),
            escaped(&row.title)
        );
        if !row.detail.is_empty() {
            let tag = if row.kind == "log" { "pre" } else { "p" };
            html += &format!("<{tag}>{}</{tag}>", escaped(row.detail.trim_end()));
        }
        html.extend(row.tree.iter().map(|tree| format!(r#"<pre class="tree">{}</pre>"#, escaped(tree))));
        let pictures = [("What differs, in red", row.diff.as_deref()), ("The screen", png.filter(|_| !is_full))];
        html.extend(
            pictures
                .into_iter()
                .filter_map(|(what, png)| Some((what, STANDARD.encode(png?))))
                .map(|(what, data)| format!(r#"<img loading="lazy" alt="{what}" src="data:image/png;base64,{data}">"#)),
        );
        self.write(&(html + "</li>\n"))?;
        for (ending, data) in [("failure.png", png), ("failure.txt", row.tree.as_ref().map(String::as_bytes))] {
            if let Some((data, name)) = data.filter(|_| row.failed).zip(self.path.with_extension(ending).file_name()) {
                let _ = rustix::fs::unlinkat(&self.folder, name, rustix::fs::AtFlags::empty());
                create(&self.folder, name.as_ref())?.write_all(data)?;
            }
        }
        Ok(())
    }
}

/// It follows no link, which an app may have put in a shared folder.
fn create(folder: &OwnedFd, name: &Path) -> io::Result<File> {
    Ok(openat(
        folder,
        name,
        OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC,
        Mode::from_raw_mode(0o666),
    )?
    .into())
}
