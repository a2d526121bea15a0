//! `skill`: the playbook for agents.

use std::{env, fs, path::PathBuf};

use agentcomp_protocol::{Error, Result, bail};
use serde_json::json;

use super::Call;

const SKILL: &str = include_str!("skill.md");

impl Call {
    pub fn skill(&self, install: Option<Option<PathBuf>>) -> Result<()> {
        let Some(folder) = install else { return self.output.print(&json!({ "text": SKILL }), || SKILL.into()) };
        let Some(folder) = folder.or_else(|| Some(env::home_dir()?.join(".claude/skills"))) else {
            bail!(Usage, "there is no home folder; name a folder")
        };
        let file = folder.join("agentcomp/SKILL.md");
        // The user may have edited it.
        let old = fs::read(&file).ok().filter(|old| old != SKILL.as_bytes()).map(|_| file.with_extension("md.old"));
        let write = || {
            old.iter().try_for_each(|old| fs::rename(&file, old))?;
            fs::create_dir_all(folder.join("agentcomp")).and_then(|()| fs::write(&file, SKILL))
        };
        write().map_err(Error::cannot(format_args!("write {}", file.display())))?;
        let kept = old.map(|old| format!("; the one before is now {}", old.display())).unwrap_or_default();
        self.output.print(&json!({ "file": file.to_string_lossy() }), || format!("saved {}{kept}", file.display()))
    }
}
