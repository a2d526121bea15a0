//! `profiles` and `documents`.

use std::path::PathBuf;

use agentcomp_protocol::{Result, bail};
use agentcomp_sandbox::home::{self, Store};
use serde_json::json;

use super::Call;
use crate::arguments::Upkeep;

impl Call {
    pub fn upkeep(&self, store: Store, upkeep: Option<Upkeep>) -> Result<()> {
        agentcomp_compositor::reap()?;
        let (what, folders) = (format!("{store:?}").to_lowercase(), store.list()?);
        let name = |folder: &PathBuf| folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let Some(Upkeep::Delete { names }) = upkeep else {
            let entries: Vec<_> = folders
                .iter()
                .map(|folder| json!({ "name": name(folder), "path": folder.to_string_lossy() }))
                .collect();
            let lines = || folders.iter().map(|folder| format!("{}  {}\n", name(folder), folder.display())).collect();
            return self.output.print(&json!({ what: entries }), lines);
        };
        // Only what is listed can be named, so no name leads anywhere else.
        if let Some(unknown) = names.iter().find(|wanted| folders.iter().all(|folder| name(folder) != **wanted)) {
            bail!(Failed, "{unknown:?} is not among the {what}, so nothing was deleted; `{what}` lists them");
        }
        folders.iter().filter(|folder| names.contains(&name(folder))).try_for_each(|folder| home::delete(folder))?;
        self.output.print(&json!({ "deleted": names }), || format!("deleted {}", names.join(", ")))
    }
}
