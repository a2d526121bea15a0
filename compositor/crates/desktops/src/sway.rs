//! sway, as `sway-ipc(7)` describes it.

use std::{
    io::{self, Read, Write},
    os::unix::net::UnixStream,
    path::PathBuf,
};

use agentcomp_protocol::{APP_ID, Rect};
use serde_json::Value;

use super::{
    HostIpc, HostWindow, Signal, Survey, Workspaces, connect,
    driving::{self, KEYS, list, text},
    is_window_of, titles_for,
};

pub const BINDINGS: &str = "# sway: ~/.config/sway/config
bindsym --to-code Ctrl+Alt+Escape exec agentcomp pause
bindsym --to-code Ctrl+Alt+q exec agentcomp quiet --toggle
bindsym --to-code Ctrl+Alt+j exec agentcomp jump
";

const MAGIC: &[u8] = b"i3-ipc";
const RUN_COMMAND: u32 = 0;
const SUBSCRIBE: u32 = 2;
const GET_TREE: u32 = 4;
const GET_BINDING_MODES: u32 = 8;

pub struct Sway(pub PathBuf);

fn send(stream: &mut UnixStream, kind: u32, payload: &str) -> io::Result<()> {
    stream.write_all(&[MAGIC, &(payload.len() as u32).to_ne_bytes(), &kind.to_ne_bytes(), payload.as_bytes()].concat())
}

fn receive(stream: &mut UnixStream) -> io::Result<Value> {
    let (mut head, mut body) = ([0; 14], vec![]);
    stream.read_exact(&mut head)?;
    stream.take(u32::from_ne_bytes([head[6], head[7], head[8], head[9]]).into()).read_to_end(&mut body)?;
    // A title may be any bytes.
    Ok(serde_json::from_str(&String::from_utf8_lossy(&body))?)
}

impl Sway {
    fn ask(&self, kind: u32, payload: &str) -> io::Result<Value> {
        let mut stream = connect(&self.0)?;
        send(&mut stream, kind, payload).and_then(|()| receive(&mut stream))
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

impl Workspaces for Sway {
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
        self.find(session)?.map_or(Ok(false), |(id, _)| self.focus(id).map(|()| true))
    }
}

impl HostIpc for Sway {
    fn survey(&self) -> io::Result<Survey> {
        let (tree, mut survey, mut windows) = (self.ask(GET_TREE, "")?, Survey::default(), vec![]);
        for output in list(&tree["nodes"]) {
            let shown = list(&output["nodes"]).find(|workspace| workspace["name"] == output["current_workspace"]);
            survey.work_areas.extend(shown.map(|workspace| area(&workspace["rect"])));
            gather(output, 0, &mut windows);
        }
        windows.sort_by_key(|&(level, _)| level);
        survey.windows = windows.into_iter().map(|(_, window)| window).collect();
        Ok(survey)
    }

    fn focus(&self, window: u64) -> io::Result<()> {
        self.run(&format!("[con_id={window}] focus"))
    }

    fn close(&self, window: u64) -> io::Result<()> {
        self.run(&format!("[con_id={window}] kill"))
    }

    /// Sway does not list its bindings. But it keeps those with other flags apart, and prefers one without these.
    fn bind_keys(&self, on: bool) -> io::Result<()> {
        let modes = self.ask(GET_BINDING_MODES, "")?;
        for mode in list(&modes).map(text).filter(|mode| !mode.contains(['"', '\\'])) {
            for (key, word, _) in KEYS {
                let binding = format!("--to-code --locked --inhibited --no-repeat --no-warn Ctrl+Alt+{key}");
                let command = if on { format!("bindsym {binding} nop {word}") } else { format!("unbindsym {binding}") };
                self.run(&format!("mode \"{mode}\" {command}"))
                    .or_else(|cause| if on { Err(cause) } else { Ok(()) })?;
            }
        }
        Ok(())
    }

    fn signals(&self) -> io::Result<Box<dyn Iterator<Item = Signal> + Send>> {
        let mut stream = connect(&self.0)?;
        send(&mut stream, SUBSCRIBE, r#"["window", "workspace", "binding"]"#).and_then(|()| receive(&mut stream))?;
        stream.set_read_timeout(None)?;
        let signal = |event: Value| {
            let key = KEYS.into_iter().find(|(_, word, _)| event["binding"]["command"] == format!("nop {word}"));
            key.map_or(if event["change"] == "reload" { Signal::Reloaded } else { Signal::Changed }, |key| key.2)
        };
        Ok(Box::new(std::iter::from_fn(move || receive(&mut stream).ok()).map(signal)))
    }
}

fn area(rect: &Value) -> Rect {
    driving::area(["x", "y", "width", "height"].map(|part| &rect[part]))
}

/// Tiled windows are at level 0, floating ones at 1 and in their order, and fullscreen ones at 2.
fn gather(node: &Value, level: u8, windows: &mut Vec<(u8, HostWindow)>) {
    let is_fullscreen = node["type"] != "workspace" && driving::number(&node["fullscreen_mode"]) > 0;
    let level = if is_fullscreen { 2 } else { level };
    if let (Some(key), Some(is_visible)) = (node["id"].as_u64(), node["visible"].as_bool()) {
        let (outer, inner) = (area(&node["rect"]), area(&node["window_rect"]));
        let window = HostWindow {
            key,
            title: text(&node["name"]),
            app_id: text(if node["app_id"].is_string() {
                &node["app_id"]
            } else {
                &node["window_properties"]["class"]
            }),
            pid: Some(driving::number(&node["pid"])).filter(|&pid| pid > 0),
            area: is_visible.then(|| inner.moved(outer.x, outer.y)),
            frame: outer.union(outer.moved(0, -driving::number(&node["deco_rect"]["height"]).abs())),
            focused: node["focused"] == true,
        };
        windows.push((level, window));
    }
    list(&node["nodes"]).for_each(|child| gather(child, level, windows));
    list(&node["floating_nodes"]).for_each(|child| gather(child, level.max(1), windows));
}
