//! `cp`. The inside is read and written by a program in the sandbox, where no link leads to the
//! host. Only plain files and folders cross, as a tar stream.

use std::{
    ffi::OsStr,
    fs::{self, File},
    io::{self, PipeReader, PipeWriter, Read},
    os::{
        fd::AsRawFd,
        unix::{ffi::OsStrExt, fs::PermissionsExt},
    },
    path::{Component, Path, PathBuf},
    thread,
};

use agentcomp_protocol::{Command, Error, ErrorKind, Result, Verb, bail};
use rustix::fs::{Mode, OFlags, mkdirat, openat, renameat};
use serde_json::json;

use super::{Call, links};

/// `$1` is the path inside, and `$2` the name of what comes in. It is unpacked beside its place
/// first, so that a copy that fails leaves what was there.
const UNPACK: &str = r#"cd && case $1 in */) mkdir -p -- "$1" ;; esac && to=$1 && if [ -d "$to" ]; then to=$to/$2; fi &&
    { work=$(mktemp -d -- "$(dirname -- "$to")/.cp-XXXXXX" 2>&-) || ! echo "$(dirname -- "$to") is missing or read-only" >&2; } &&
    trap 'rm -rf -- "$work"' EXIT && tar -xmf - -C "$work" &&
    test -e "$work/done" && if [ -d "$to" ]; then cp -RT --remove-destination -- "$work/item" "$to"; else mv -T -- "$work/item" "$to"; fi"#;
const PACK: &str = r#"cd && exec tar -cf - --hard-dereference -C "$(dirname -- "$1")" -- "$(basename -- "$1")""#;

const FOLDER: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY).union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

#[derive(Default)]
struct Tally {
    files: u64,
    bytes: u64,
    skipped: Vec<String>,
}

impl Call {
    pub fn copy(&self, from: &Path, to: &Path) -> Result<()> {
        let inside = |path: &Path| {
            let path = Path::new(OsStr::from_bytes(path.as_os_str().as_bytes().strip_prefix(b":")?));
            Some(Path::new(".").join(path.strip_prefix("~").unwrap_or(path)))
        };
        let tally = match (inside(from), inside(to)) {
            (None, Some(to)) => {
                let (source, name) = (links::open(from, OFlags::RDONLY, 0)?, links::Route::to(from)?.end);
                self.through(UNPACK, [to.as_os_str(), name.file_name().unwrap_or_default()], |input, _| {
                    pack(source, input)
                })?
            }
            (Some(from), None) => {
                let name = from.file_name().unwrap_or_default();
                let is_folder = to.as_os_str().as_bytes().ends_with(b"/");
                if is_folder && !to.is_dir() {
                    bail!(Usage, "there is no folder {}; make it first, or name a file", to.display());
                }
                let to = if to.is_dir() && !name.is_empty() { to.join(name) } else { to.into() };
                self.through(PACK, [from.as_os_str(), name], |_, output| unpack(output, &to))?
            }
            _ => bail!(
                Usage,
                "start exactly one of the paths with a colon, for the one inside: `cp notes.txt :` or `cp :notes.txt .`"
            ),
        };
        let Tally { files, bytes, skipped } = tally;
        if files == 0 && !skipped.is_empty() {
            bail!(
                Failed,
                "nothing was copied: links and special files do not cross; name the file that a link leads to"
            );
        }
        let note = if skipped.is_empty() {
            String::new()
        } else {
            format!("; left out links and special files: {}", skipped.join(", "))
        };
        let text = || format!("copied {files} file{}, {bytes} bytes{note}", if files == 1 { "" } else { "s" });
        self.output.print(&json!({ "files": files, "bytes": bytes, "skipped": skipped }), text)
    }

    /// Runs a script inside, while `ours` works the other ends of its input and output.
    fn through(
        &self,
        script: &str,
        arguments: [&OsStr; 2],
        ours: impl FnOnce(PipeWriter, PipeReader) -> Result<Tally> + Send,
    ) -> Result<Tally> {
        let mut client = self.connect()?;
        let pipe = || io::pipe().map_err(Error::cannot("make a pipe"));
        let ((their_input, input), (output, their_output), (errors, their_errors)) = (pipe()?, pipe()?, pipe()?);
        let words = ["/bin/sh", "-c", script, "cp"].map(OsStr::new).into_iter().chain(arguments);
        let command = Command { arguments: words.map(Into::into).collect(), ..Command::default() };
        let pipes = [their_input.into(), their_output.into(), their_errors.into()];
        let (reply, tally, said) = thread::scope(|scope| {
            let (tally, said) =
                (scope.spawn(|| ours(input, output)), scope.spawn(|| io::read_to_string(errors.take(2000))));
            (client.call(self.request(Verb::Execute { command, pipes })), tally.join(), said.join())
        });
        let has_failed = reply?.apps.first().and_then(|app| app.status.exit_status()) != Some(0);
        match (tally, said.ok().and_then(io::Result::ok).unwrap_or_default().trim()) {
            (Ok(Ok(tally)), _) if !has_failed => Ok(tally),
            // Whichever side fails first breaks the other's pipe.
            (Ok(Err(error)), said) if said.is_empty() || !error.message.contains("pipe") => Err(error),
            (_, said) => bail!(Failed, "the copy failed inside the session: {said}\n`exec ls` shows what is there"),
        }
    }
}

fn pack(source: File, pipe: PipeWriter) -> Result<Tally> {
    let (mut archive, mut tally) = (tar::Builder::new(pipe), Tally::default());
    let packed = append(&mut archive, source, "item".as_ref(), &mut tally).and_then(|()| {
        // Only a whole archive has this last entry.
        let mut mark = tar::Header::new_gnu();
        mark.set_size(0);
        mark.set_mode(0o600);
        archive.append_data(&mut mark, "done", io::empty()).and_then(|()| archive.finish())
    });
    packed.map(|()| tally).map_err(Error::cannot("copy"))
}

fn append(archive: &mut tar::Builder<PipeWriter>, mut file: File, name: &Path, tally: &mut Tally) -> io::Result<()> {
    let found = file.metadata()?;
    if found.is_file() {
        (tally.files, tally.bytes) = (tally.files + 1, tally.bytes + found.len());
        return archive.append_file(name, &mut file);
    }
    if !found.is_dir() || name.components().count() > 200 {
        return Err(io::Error::other("it is not a plain file or a folder of at most 200 levels"));
    }
    let own_path = format!("/proc/self/fd/{}", file.as_raw_fd());
    archive.append_dir(name, &own_path)?;
    for entry in fs::read_dir(own_path)? {
        let (entry, flags) = (entry?, OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC);
        match entry.file_type()? {
            kind if kind.is_file() || kind.is_dir() => {
                append(
                    archive,
                    openat(&file, entry.file_name(), flags, Mode::empty())?.into(),
                    &name.join(entry.file_name()),
                    tally,
                )?;
            }
            _ => tally.skipped.push(entry.file_name().to_string_lossy().into()),
        }
    }
    Ok(())
}

/// The archive is an app's word, so all of it is put at or below `to`, whatever it says.
fn unpack(pipe: PipeReader, to: &Path) -> Result<Tally> {
    let whole = std::path::absolute(to).map_err(Error::cannot("find the destination"))?;
    let (Some(parent), Some(top)) = (whole.parent(), whole.file_name()) else {
        bail!(Usage, "name a file or a folder to copy to")
    };
    let (parent, mut archive, mut tally) =
        (links::open(parent, OFlags::RDONLY | OFlags::DIRECTORY, 0)?, tar::Archive::new(pipe), Tally::default());
    for entry in archive.entries().map_err(Error::cannot("copy"))? {
        let mut entry = entry.map_err(Error::cannot("read from the pipe"))?;
        let path = entry.path().map_err(Error::cannot("copy"))?.into_owned();
        let below: PathBuf = path.components().skip(1).collect();
        if below.components().any(|part| !matches!(part, Component::Normal(_))) {
            bail!(Failed, "the session named a file outside the copy, {path:?}");
        }
        let place: PathBuf = Path::new(top).components().chain(below.components()).collect();
        let kind = entry.header().entry_type();
        let written = match kind {
            tar::EntryType::Directory => descend(&parent, &place).map(drop),
            tar::EntryType::Regular => write(&parent, &place, &mut entry)
                .map(|bytes| (tally.files, tally.bytes) = (tally.files + 1, tally.bytes + bytes)),
            _ => {
                tally.skipped.extend((tally.skipped.len() < 100).then(|| path.to_string_lossy().into()));
                Ok(())
            }
        };
        written.map_err(|cause| {
            ErrorKind::Failed.error(format!(
                "cannot write {}: {cause}; no link is followed there",
                whole.with_file_name(place).display()
            ))
        })?;
    }
    // The padding after the last entry.
    let _ = io::copy(&mut archive.into_inner().take(1 << 20), &mut io::sink());
    Ok(tally)
}

/// Opens a folder below another, making each level if need be.
fn descend(start: &File, path: &Path) -> io::Result<File> {
    path.iter().try_fold(start.try_clone()?, |folder, name| {
        let _ = mkdirat(&folder, name, Mode::from_raw_mode(0o777));
        Ok(openat(&folder, name, FOLDER, Mode::empty())?.into())
    })
}

/// Under another name first, so that a copy that fails leaves what was there.
fn write(start: &File, path: &Path, entry: &mut tar::Entry<PipeReader>) -> io::Result<u64> {
    let (folder, partial) = (descend(start, path.parent().unwrap_or(path))?, format!(".cp-{}", std::process::id()));
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let mut file = File::from(openat(&folder, &partial, flags, Mode::from_raw_mode(0o600))?);
    let (size, mode) = (entry.size(), entry.header().mode()? & 0o755 | 0o600);
    let copied = io::copy(entry, &mut file)
        .and_then(|bytes| if bytes == size { Ok(()) } else { Err(io::ErrorKind::BrokenPipe.into()) });
    let placed = copied.and_then(|()| file.set_permissions(fs::Permissions::from_mode(mode)));
    let placed = placed.and_then(|()| Ok(renameat(&folder, &partial, &folder, path.file_name().unwrap_or_default())?));
    let _ = rustix::fs::unlinkat(&folder, &partial, rustix::fs::AtFlags::empty());
    placed.map(|()| size)
}
