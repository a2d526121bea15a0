//! The human's notes and the audit log, in one SQLite database in the state folder.

mod audit;
pub mod audit_log;
mod notes;

use std::{
    fs::{DirBuilder, File},
    os::unix::fs::DirBuilderExt,
    path::PathBuf,
    time::{Duration, SystemTime},
};

use agentcomp_protocol::{Error, ErrorKind, Result, bail};
use rusqlite::{Connection, ErrorCode};

pub use self::{
    audit::{Entry, Scribe, record},
    notes::{Note, Waiting},
};

/// The schema's version, which the database has as its `user_version`.
const VERSION: i64 = 1;
const SCHEMA: &str = "
    BEGIN;
    CREATE TABLE notes (id INTEGER PRIMARY KEY AUTOINCREMENT, session TEXT NOT NULL, time INTEGER NOT NULL, text TEXT NOT NULL,
        x INTEGER NOT NULL, y INTEGER NOT NULL, width INTEGER NOT NULL, height INTEGER NOT NULL, under TEXT NOT NULL, picture BLOB NOT NULL);
    CREATE INDEX notes_of_session ON notes (session);
    CREATE TABLE audit (id INTEGER PRIMARY KEY, session TEXT NOT NULL, time INTEGER NOT NULL, actor TEXT NOT NULL, kind TEXT NOT NULL, detail TEXT NOT NULL);
    PRAGMA user_version = 1;
    COMMIT;";
const PATIENCE: Duration = Duration::from_secs(20);

pub struct Journal {
    database: Connection,
    folder: PathBuf,
}

fn folder() -> Result<PathBuf> {
    Ok(agentcomp_sandbox::home::state_folder().map_err(Error::cannot("find the journal"))?.join("journal"))
}

/// In milliseconds since the Unix epoch.
fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_millis() as i64)
}

fn failure(cause: rusqlite::Error) -> Error {
    let advice = match cause.sqlite_error_code() {
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure | ErrorCode::CannotOpen) => {
            "the disk of the state folder may be full, so free some space and try again"
        }
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => "move journal/journal.db out of the state folder",
        _ => "try again",
    };
    ErrorKind::Failed.error(format!("cannot use the journal: {cause}; {advice}"))
}

impl Journal {
    pub fn open() -> Result<Self> {
        Self::open_in(folder()?)
    }

    fn open_in(folder: PathBuf) -> Result<Self> {
        // SQLite does not wait for another process that is turning its log on.
        let made = DirBuilder::new().recursive(true).mode(0o700).create(folder.join("waiting"));
        let lock = made.and_then(|()| File::open(&folder)).and_then(|lock| lock.lock().map(|()| lock));
        let _lock = lock.map_err(Error::cannot(format_args!("open {}", folder.display())))?;
        let database = Connection::open(folder.join("journal.db")).map_err(failure)?;
        database.busy_timeout(PATIENCE).map_err(failure)?;
        // In KiB. Every session has a connection, and only appends.
        database.pragma_update(None, "cache_size", -128).map_err(failure)?;
        match database.pragma_query_value(None, "user_version", |row| row.get(0)).map_err(failure)? {
            0 => database.execute_batch(&format!("PRAGMA journal_mode = WAL; {SCHEMA}")).map_err(failure)?,
            VERSION => {}
            newer => {
                bail!(Failed, "the journal has version {newer}, and this agentcomp knows {VERSION}; upgrade agentcomp")
            }
        }
        database.execute_batch("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON").map_err(failure)?;
        Ok(Self { database, folder })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_journal_of_a_later_version_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        Journal::open_in(folder.path().into())
            .unwrap()
            .database
            .pragma_update(None, "user_version", VERSION + 1)
            .unwrap();
        assert!(Journal::open_in(folder.path().into()).err().unwrap().message.contains("upgrade"));
    }
}
