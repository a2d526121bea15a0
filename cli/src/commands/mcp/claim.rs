//! Which session a connection has. It holds a lock on the name, so no other can have it too.

use std::{
    env,
    fs::{self, File},
};

use agentcomp_protocol::{Error, Result, bail, runtime};

const MAX_SESSIONS: u32 = 1000;

pub struct Claim {
    pub name: String,
    _lock: File,
}

/// The names of the sessions of servers that were started in this folder begin with it.
pub fn family() -> String {
    let folder = env::current_dir().unwrap_or_default();
    let word: String = folder
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .chars()
        .filter(char::is_ascii_alphanumeric)
        .take(16)
        .collect();
    format!("mcp-{word}-{:06x}-", crc32fast::hash(folder.as_os_str().as_encoded_bytes()) >> 8)
}

fn open(name: &str) -> Result<File> {
    let folder = agentcomp_sandbox::home::state_folder()?.join("mcp");
    fs::create_dir_all(&folder)
        .and_then(|()| File::create(folder.join(name)))
        .map_err(Error::cannot(format_args!("write in {}", folder.display())))
}

impl Claim {
    pub fn of(name: &str) -> Result<Self> {
        runtime::check_name(name, "session")?;
        let lock = open(name)?;
        if lock.try_lock().is_err() {
            bail!(Failed, "another MCP connection has the session {name:?}; give each its own -s, or none");
        }
        Ok(Self { name: name.into(), _lock: lock })
    }

    /// The one session that an earlier connection from this folder has left. Of several, none is guessed at.
    pub fn choose(fits: impl Fn(&str) -> bool) -> Result<Self> {
        // Two that start together would each take the one that they had locked for the only one.
        let _turn =
            open("@choosing").and_then(|turn| turn.lock().map(|()| turn).map_err(Error::cannot("choose a session")))?;
        let (family, running) = (family(), runtime::session_names()?);
        let mut left: Vec<_> = running
            .iter()
            .filter(|name| name.starts_with(&family) && fits(name))
            .filter_map(|name| Self::of(name).ok())
            .collect();
        if left.len() == 1 {
            return Ok(left.remove(0));
        }
        let names = (1..=MAX_SESSIONS).map(|number| format!("{family}{number}")).filter(|name| !running.contains(name));
        names.map(|name| Self::of(&name)).find(Result::is_ok).unwrap_or_else(|| Self::of(&format!("{family}0")))
    }
}
