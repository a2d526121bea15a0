//! `cp`. The inside is read and written by a program in the sandbox, where no link leads to the
//! host. Only plain files and folders cross, as a tar stream.

use std::{
    ffi::OsStr,
    fs::{self, File},
    io::{self, PipeReader, PipeWriter, Read},
    os::{fd::AsRawFd, unix::ffi::OsStrExt},
    path::Path,
    thread,
};

use agentcomp_front::links;
use agentcomp_protocol::{Command, Error, Result, Verb, bail};
use rustix::fs::{Mode, OFlags, openat};
use serde_json::json;

use super::{
    Call,
    unpack::{Tally, unpack},
};

/// `$1` is the path inside, and `$2` the name of what comes in. It is unpacked elsewhere first, so that a copy
/// that is cut short leaves what was there. What is hidden in `/tmp` ends with the session.
const UNPACK: &str = r#"cd && case $1 in */) mkdir -p -- "$1" ;; esac && to=$1 && if [ -d "$to" ]; then to=$to/$2; fi &&
    { [ -w "$to" ] || [ -w "$(dirname -- "$to")" ] || ! echo "$(dirname -- "$to") is missing or read-only" >&2; } &&
    work=$(mktemp -d /tmp/.cp-XXXXXX) && trap 'rm -rf -- "$work"' EXIT && tar -xmf - -C "$work" &&
    test -e "$work/done" && cp -RT -- "$work/item" "$to""#;
const PACK: &str = r#"cd && exec tar -cf - --hard-dereference -C "$(dirname -- "$1")" -- "$(basename -- "$1")""#;

impl Call {
    pub fn copy(&self, from: &Path, to: &Path) -> Result<()> {
        let inside = |path: &Path| {
            let path = Path::new(OsStr::from_bytes(path.as_os_str().as_bytes().strip_prefix(b":")?));
            Some(Path::new(".").join(path.strip_prefix("~").unwrap_or(path)))
        };
        // As for `cp`, a last dot means what the folder holds.
        let is_contents = from.as_os_str().as_bytes().ends_with(b"/.") || from == Path::new(".");
        let tally = match (inside(from), inside(to)) {
            (None, Some(to)) => {
                let (source, name) = (links::open(from, OFlags::RDONLY, 0)?, links::Route::to(from)?.end);
                self.through(
                    UNPACK,
                    [to.as_os_str(), name.file_name().filter(|_| !is_contents).unwrap_or(".".as_ref())],
                    |input, _| pack(source, input),
                )?
            }
            (Some(from), None) => {
                let name = from.file_name().filter(|_| !is_contents).unwrap_or_default();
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
        let Tally { files, bytes, skipped, withheld } = tally;
        if files == 0 && !skipped.is_empty() {
            bail!(
                Failed,
                "nothing was copied: links and special files do not cross; name the file that a link leads to"
            );
        }
        let left_out = [
            (&skipped, "links and special files"),
            (&withheld, "what your shell, editor, agent or version control would run"),
        ];
        let notes = left_out.iter().filter(|(names, _)| !names.is_empty());
        let note: String = notes.map(|(names, what)| format!("; left out {what}: {}", names.join(", "))).collect();
        let text = || format!("copied {files} file{}, {bytes} bytes{note}", if files == 1 { "" } else { "s" });
        self.output.print(&json!({ "files": files, "bytes": bytes, "skipped": skipped, "withheld": withheld }), text)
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
