//! niri, as the `niri-ipc` crate describes it: a line of JSON each way.
//!
//! It takes no rules over IPC, so the window is moved, and the focus given back, once it is open.

use std::{
    io::{self, BufRead, Write},
    path::PathBuf,
};

use serde_json::{Value, json};

use super::{Workspaces, connect, is_window_of};

pub const BINDINGS: &str = r#"// niri: ~/.config/niri/config.kdl. The bindings go in your `binds` section.
Ctrl+Alt+Escape { spawn "agentcomp" "pause"; }
Ctrl+Alt+Q { spawn "agentcomp" "quiet" "--toggle"; }
Ctrl+Alt+J { spawn "agentcomp" "jump"; }
// Without this rule, a session's window has the focus for a moment as it opens.
window-rule { match app-id="^agentcomp$"; open-focused false; }
"#;

pub struct Niri {
    pub socket: PathBuf,
    /// The id of the window that had the focus before ours opened.
    pub focused: Option<u64>,
}

impl Niri {
    fn ask(&self, request: &Value) -> io::Result<Value> {
        let (mut stream, mut line) = (connect(&self.socket)?, String::new());
        stream.write_all(format!("{request}\n").as_bytes())?;
        io::BufReader::new(stream).read_line(&mut line)?;
        serde_json::from_str::<Result<Value, String>>(&line)?.map_err(io::Error::other)
    }

    /// The first of the `Windows` or the `Workspaces` that is wanted.
    fn find(&self, what: &str, is_wanted: impl Fn(&&Value) -> bool) -> io::Result<Option<Value>> {
        Ok(self.ask(&json!(what))?[what].as_array().into_iter().flatten().find(is_wanted).cloned())
    }

    fn window(&self, session: &str) -> io::Result<Option<Value>> {
        self.find("Windows", |window| is_window_of(session, &window["app_id"], &window["title"]))
    }

    fn focus(&self, id: &Value) -> io::Result<()> {
        self.ask(&json!({ "Action": { "FocusWindow": { "id": id } } })).map(drop)
    }
}

impl Workspaces for Niri {
    fn prepare(&mut self, _: u32) -> io::Result<()> {
        self.focused = self.ask(&json!("FocusedWindow"))?["FocusedWindow"]["id"].as_u64();
        Ok(())
    }

    /// A workspace with the number for its name wins. An index past the end is the last, empty one.
    fn settle(&mut self, session: &str, workspace: u32) -> io::Result<Option<String>> {
        let Some(window) = self.window(session)? else { return Ok(None) };
        let name = workspace.to_string();
        let named = self.find("Workspaces", |found| found["name"] == name)?;
        let reference = named.map_or(json!({ "Index": workspace.min(255) }), |named| json!({ "Id": named["id"] }));
        self.ask(&json!({ "Action": { "MoveWindowToWorkspace": { "window_id": window["id"], "reference": reference, "focus": false } } }))?;
        if let Some(focused) = self.focused.filter(|_| window["is_focused"] == true) {
            self.focus(&json!(focused))?;
        }
        let moved = self.window(session)?.unwrap_or_default();
        let place = self.find("Workspaces", |found| found["id"] == moved["workspace_id"])?;
        Ok(place.map(|place| place["name"].as_str().map_or(place["idx"].to_string(), Into::into)))
    }

    fn jump(&mut self, session: &str) -> io::Result<bool> {
        self.window(session)?.map_or(Ok(false), |window| self.focus(&window["id"]).map(|()| true))
    }
}
