//! sway, as `sway-ipc(7)` describes it.

use std::{
    io::{self, Read, Write},
    path::PathBuf,
};

use agentcomp_compositor::APP_ID;
use serde_json::Value;

use super::{Desktop, connect, is_window_of, titles_for};

pub const BINDINGS: &str = "# sway: ~/.config/sway/config
bindsym --to-code Ctrl+Alt+Escape exec agentcomp pause
bindsym --to-code Ctrl+Alt+q exec agentcomp quiet --toggle
bindsym --to-code Ctrl+Alt+j exec agentcomp jump
";

const MAGIC: &[u8] = b"i3-ipc";
const RUN_COMMAND: u32 = 0;
const GET_TREE: u32 = 4;

pub struct Sway(pub PathBuf);

impl Sway {
    fn ask(&self, kind: u32, payload: &str) -> io::Result<Value> {
        let (mut stream, mut head) = (connect(&self.0)?, [0; 14]);
        stream.write_all(
            &[MAGIC, &(payload.len() as u32).to_ne_bytes(), &kind.to_ne_bytes(), payload.as_bytes()].concat(),
        )?;
        stream.read_exact(&mut head)?;
        let length = u32::from_ne_bytes([head[6], head[7], head[8], head[9]]);
        Ok(serde_json::from_reader(io::BufReader::new(stream.take(length.into())))?)
    }

    fn run(&self, command: &str) -> io::Result<()> {
        match self.ask(RUN_COMMAND, command)?[0]["error"].as_str() {
            Some(error) => Err(io::Error::other(error)),
            None => Ok(()),
        }
    }

    /// The id of a session's window, and the name of its workspace.
    fn find(&self, session: &str) -> io::Result<Option<(u64, String)>> {
        let tree = self.ask(GET_TREE, "")?;
        let mut unseen = vec![(&tree, "")];
        while let Some((node, workspace)) = unseen.pop() {
            if is_window_of(session, &node["app_id"], &node["name"]) {
                return Ok(node["id"].as_u64().map(|id| (id, workspace.into())));
            }
            let workspace = node["name"].as_str().filter(|_| node["type"] == "workspace").unwrap_or(workspace);
            let children = ["nodes", "floating_nodes"].into_iter().filter_map(|key| node[key].as_array()).flatten();
            unseen.extend(children.map(|child| (child, workspace)));
        }
        Ok(None)
    }
}

impl Desktop for Sway {
    /// The rules last until sway reloads its config, and it keeps only one of each.
    fn prepare(&mut self, workspace: u32) -> io::Result<()> {
        let criteria = format!("[app_id=\"^{APP_ID}$\" title=\"{}\"]", titles_for(workspace));
        self.run(&format!("no_focus {criteria}"))?;
        self.run(&format!("assign {criteria} workspace number {workspace}"))
    }

    fn settle(&mut self, session: &str, _: u32) -> io::Result<Option<String>> {
        Ok(self.find(session)?.map(|(_, workspace)| workspace))
    }

    fn jump(&mut self, session: &str) -> io::Result<bool> {
        self.find(session)?.map_or(Ok(false), |(id, _)| self.run(&format!("[con_id={id}] focus")).map(|()| true))
    }
}
