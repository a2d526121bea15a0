//! The latch on disk, where all of the user's sessions and strips read it.
//!
//! It is in the state folder and not the runtime folder, since an agent may have been started
//! without `XDG_RUNTIME_DIR`, and a pause has to hold it too.

use std::{
    fs::{self, DirBuilder, File},
    io::{self, Write},
    os::{
        fd::OwnedFd,
        unix::fs::{DirBuilderExt, MetadataExt},
    },
    path::{Path, PathBuf},
    time::{Duration, Instant, SystemTime},
};

use agentcomp_protocol::{Error, Result};
use rustix::fs::inotify;

use super::state::{Event, Latch, Status, Time};

const LATCH: &str = "latch.json";
const STATUS_ENDING: &str = "note";
const LOCK_PATIENCE: Duration = Duration::from_millis(500);

pub fn now() -> Time {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

#[derive(Clone)]
pub struct Store(PathBuf);

/// A session's status. It counts for as long as its file is locked, which ends with its process.
pub struct Posted(File);

impl Store {
    pub fn new() -> Result<Self> {
        Ok(Self(agentcomp_sandbox::home::state_folder()?.join("latch")))
    }

    /// A file that is damaged or cannot be read just now holds agents. A pause and a resume mend it.
    pub fn read(&self) -> Latch {
        use io::ErrorKind::{InvalidData, IsADirectory, NotADirectory, NotFound, PermissionDenied, UnexpectedEof};
        match fs::read(self.0.join(LATCH)).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)) {
            Ok(latch) => latch,
            // A folder that is closed to this user has no pause of theirs.
            Err(cause) if matches!(cause.kind(), NotFound | NotADirectory | PermissionDenied) => Latch::default(),
            Err(cause) => {
                let damage = format!("the file {} is damaged ({cause})", self.0.join(LATCH).display());
                Latch::unreadable(
                    matches!(cause.kind(), InvalidData | UnexpectedEof | IsADirectory).then_some(damage),
                    now(),
                )
            }
        }
    }

    /// Keeps others from changing the latch until the result is dropped. A process that was frozen with the lock
    /// must not keep the human from pausing, so after a moment this goes on without it.
    pub fn lock(&self) -> io::Result<File> {
        self.make()?;
        let folder = File::open(&self.0)?;
        let deadline = Instant::now() + LOCK_PATIENCE;
        while folder.try_lock().is_err() && Instant::now() < deadline {
            std::thread::sleep(LOCK_PATIENCE / 500);
        }
        Ok(folder)
    }

    /// Returns the latch as it is then.
    pub fn apply(&self, event: Event) -> Result<Latch> {
        let change = || {
            let (_lock, mut latch) = (self.lock()?, self.read());
            let was_paused = latch.is_paused();
            latch.apply(event, now());
            self.replace(LATCH, &latch).map(|_| (was_paused, latch))
        };
        let (was_paused, latch) =
            change().map_err(Error::cannot(format_args!("write the pause latch in {}", self.0.display())))?;
        if was_paused != latch.is_paused() {
            agentcomp_journal::audit_log::add_for("", "human", "pause", if was_paused { "resumed" } else { "paused" });
        }
        Ok(latch)
    }

    pub fn post(&self, key: &str, status: &Status) -> io::Result<Posted> {
        self.make()?;
        self.replace(&format!("{key}.{STATUS_ENDING}"), status).map(Posted)
    }

    pub fn withdraw(&self, key: &str, Posted(_locked): Posted) {
        let _ = fs::remove_file(self.0.join(format!("{key}.{STATUS_ENDING}")));
    }

    /// The statuses of the sessions that run, the newest first. Those of dead ones are removed.
    pub fn statuses(&self) -> Vec<Status> {
        let read = |path: PathBuf| loop {
            let file = File::open(&path).ok()?;
            if file.try_lock_shared().is_err() {
                return serde_json::from_reader(io::BufReader::new(file)).ok();
            }
            // A session that lives puts a new file in place before it lets go of the old one.
            if path.metadata().ok()?.ino() == file.metadata().ok()?.ino() {
                let _ = fs::remove_file(path);
                return None;
            }
        };
        let paths = fs::read_dir(&self.0).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut statuses: Vec<Status> = paths
            .filter(|path| path.extension().is_some_and(|ending| ending == STATUS_ENDING))
            .filter_map(read)
            .collect();
        statuses.sort_by_key(|status| std::cmp::Reverse(status.line.as_ref().map(|(_, said)| *said)));
        statuses
    }

    /// The right to show the strip on a display, unless another process has it.
    pub fn claim_strip(&self, host: &Path) -> io::Result<Option<File>> {
        let name = format!("strip-{:08x}", crc32fast::hash(host.as_os_str().as_encoded_bytes()));
        let file = File::create(self.0.join(name))?;
        Ok(file.try_lock().is_ok().then_some(file))
    }

    /// An fd that is readable when the latch or a status has changed.
    pub fn watch(&self) -> io::Result<OwnedFd> {
        self.make()?;
        let fd = inotify::init(inotify::CreateFlags::CLOEXEC | inotify::CreateFlags::NONBLOCK)?;
        inotify::add_watch(&fd, &self.0, inotify::WatchFlags::MOVED_TO | inotify::WatchFlags::DELETE)?;
        Ok(fd)
    }

    fn make(&self) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.0)
    }

    fn replace(&self, name: &str, value: &impl serde::Serialize) -> io::Result<File> {
        let draft = self.0.join(format!("{name}.{}", agentcomp_protocol::text::token().map_err(io::Error::other)?));
        let mut file = File::create(&draft)?;
        let written = file.lock().and_then(|()| file.write_all(&serde_json::to_vec(value)?));
        written
            .and_then(|()| fs::rename(&draft, self.0.join(name)))
            .map(|()| file)
            .inspect_err(|_| drop(fs::remove_file(&draft)))
    }
}

/// Empties what [`Store::watch`] returned.
pub fn drain(watch: &OwnedFd) {
    while rustix::io::read(watch, &mut [0; 4096]).is_ok() {}
}
