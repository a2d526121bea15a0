//! `feedback` and `audit`.

use std::fs;

use agentcomp_journal::{Entry, Journal, Note};
use agentcomp_protocol::{Error, Result, runtime, text::quoted};
use agentcomp_sandbox::home;
use serde_json::json;

use super::Call;

fn date(milliseconds: i64) -> String {
    jiff::Timestamp::from_millisecond(milliseconds).map(|time| format!("{time:.0}")).unwrap_or_default()
}

pub fn describe(note: &Note) -> String {
    let under: String = note.under.lines().map(|line| format!("\n  under it: {line}")).collect();
    format!("note {} of {}, at {}: {}{under}", note.id, date(note.time), note.region, quoted(&note.text))
}

impl Call {
    pub fn feedback(&self, consume: bool) -> Result<()> {
        runtime::check_name(&self.session, "session")?;
        let mut journal = Journal::open()?;
        let (notes, mut documents, mut lines) = (journal.notes(&self.session, u32::MAX)?, vec![], vec![]);
        // They outlast their notes, so that they can be looked at after --consume.
        let folder = home::state_folder()?.join("journal/pictures");
        for note in &notes {
            let (file, mut document) = (folder.join(format!("note-{}.png", note.id)), json!(note));
            fs::create_dir_all(&folder)
                .and_then(|()| fs::write(&file, &note.picture))
                .map_err(Error::cannot(format_args!("write {}", file.display())))?;
            lines.push(format!("{}\n  picture: {}", describe(note), file.display()));
            document["picture"] = json!(file.to_string_lossy());
            documents.push(document);
        }
        // The usual printing takes a reader that has gone for one that has read enough.
        let text = if self.output.json {
            json!({ "notes": documents }).to_string()
        } else if notes.is_empty() {
            "no notes".into()
        } else {
            lines.join("\n")
        };
        let text = format!("{}\n", agentcomp_protocol::text::printable(&text));
        std::io::Write::write_all(&mut std::io::stdout(), text.as_bytes())
            .map_err(Error::cannot("print the notes, and so acknowledged none"))?;
        if consume {
            journal.acknowledge(&self.session, &Vec::from_iter(notes.iter().map(|note| note.id)))?;
        }
        Ok(())
    }

    pub fn audit(&self, limit: u32) -> Result<()> {
        agentcomp_compositor::reap()?;
        let entries = Journal::open()?.entries(self.named.then_some(&self.session), limit)?;
        let line = |Entry { time, session, actor, kind, detail }: &Entry| {
            format!("{}  {}  {actor}  {kind}  {detail}", date(*time), if session.is_empty() { "*" } else { session })
        };
        self.output.print(&json!({ "entries": entries }), || Vec::from_iter(entries.iter().map(line)).join("\n"))
    }
}
