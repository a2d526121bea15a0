//! Hyprland, through the socket of `hyprctl`: one request on each connection, and `ok` for an answer.

use std::{
    env,
    io::{self, BufRead, Write},
    path::PathBuf,
};

use agentcomp_protocol::{APP_ID, Rect, runtime};
use serde_json::Value;

use super::{
    HostIpc, HostWindow, Signal, Survey, Workspaces, connect,
    driving::{self, KEYS, list, number, text},
    is_window_of, titles_for,
};

pub const BINDINGS: &str = r#"# Hyprland 0.55 and later: ~/.config/hypr/hyprland.lua
hl.bind("CTRL + ALT + Escape", hl.dsp.exec_cmd("agentcomp pause"))
hl.bind("CTRL + ALT + Q", hl.dsp.exec_cmd("agentcomp quiet --toggle"))
hl.bind("CTRL + ALT + J", hl.dsp.exec_cmd("agentcomp jump"))

# Earlier versions: ~/.config/hypr/hyprland.conf
bind = CTRL ALT, Escape, exec, agentcomp pause
bind = CTRL ALT, Q, exec, agentcomp quiet --toggle
bind = CTRL ALT, J, exec, agentcomp jump
"#;

pub fn socket() -> Option<PathBuf> {
    let instance = env::var_os("HYPRLAND_INSTANCE_SIGNATURE")?;
    Some(runtime::xdg_folder("XDG_RUNTIME_DIR")?.join("hypr").join(instance).join(".socket.sock"))
}

pub struct Hyprland(pub PathBuf);

impl Hyprland {
    fn ask(&self, request: &str) -> io::Result<String> {
        let mut stream = connect(&self.0)?;
        stream.write_all(request.as_bytes())?;
        io::read_to_string(stream)
    }

    /// Says the same in each dialect, newest first, until all of one's requests are taken.
    fn say(&self, dialects: &[&[String]]) -> io::Result<()> {
        let mut refusal = String::new();
        'dialects: for requests in dialects {
            for request in *requests {
                refusal = self.ask(request)?;
                if refusal.trim() != "ok" {
                    continue 'dialects;
                }
            }
            return Ok(());
        }
        Err(io::Error::other(refusal))
    }

    fn find(&self, session: &str) -> io::Result<Option<Value>> {
        Ok(list(&self.get("clients")?)
            .find(|window| is_window_of(session, &window["class"], &window["title"]))
            .cloned())
    }

    fn get(&self, what: &str) -> io::Result<Value> {
        Ok(serde_json::from_str(&self.ask(&format!("j/{what}"))?)?)
    }

    fn dispatch(&self, [lua, older]: [&str; 2], window: u64) -> io::Result<()> {
        let lua = format!(r#"dispatch hl.dsp.{lua}({{ window = "address:{window:#x}" }})"#);
        self.say(&[&[lua], &[format!("dispatch {older} address:{window:#x}")]])
    }
}

impl Workspaces for Hyprland {
    /// The rules last until Hyprland reloads its config.
    fn prepare(&mut self, workspace: u32) -> io::Result<()> {
        let (class, title, place) = (format!("^{APP_ID}$"), titles_for(workspace), format!("{workspace} silent"));
        self.say(&[
            // From 0.55, with a config in Lua.
            &[format!(r#"eval hl.window_rule({{ match = {{ class = "{class}", title = "{title}" }}, workspace = "{place}", no_initial_focus = true }})"#)],
            // From 0.53.
            &[format!("keyword windowrule workspace {place}, no_initial_focus on, match:class {class}, match:title {title}")],
            &[&format!("workspace {place}"), "noinitialfocus"].map(|rule| format!("keyword windowrulev2 {rule},class:{class},title:{title}")),
        ])
    }

    fn settle(&mut self, session: &str, _: u32) -> io::Result<Option<String>> {
        Ok(self.find(session)?.and_then(|window| Some(window["workspace"]["name"].as_str()?.into())))
    }

    fn jump(&mut self, session: &str) -> io::Result<bool> {
        self.find(session)?.as_ref().and_then(key_of).map_or(Ok(false), |key| self.focus(key).map(|()| true))
    }
}

fn key_of(window: &Value) -> Option<u64> {
    u64::from_str_radix(window["address"].as_str()?.strip_prefix("0x")?, 16).ok()
}

/// Its usual width.
const BORDER: i32 = 2;

/// Ctrl and Alt.
const MODIFIERS: i32 = 4 | 8;

impl HostIpc for Hyprland {
    fn survey(&self) -> io::Result<Survey> {
        Ok(survey(&self.get("monitors")?, &self.get("clients")?, key_of(&self.get("activewindow")?)))
    }

    fn focus(&self, window: u64) -> io::Result<()> {
        self.dispatch(["focus", "focuswindow"], window)
    }

    fn close(&self, window: u64) -> io::Result<()> {
        self.dispatch(["window.close", "closewindow"], window)
    }

    /// Ours are told by their description. To unbind takes all on a key, so one that the user has too is left.
    fn bind_keys(&self, on: bool) -> io::Result<()> {
        let all = self.get("binds")?;
        for (key, word, _) in KEYS {
            let is_on_key =
                |bind: &&Value| number(&bind["modmask"]) == MODIFIERS && text(&bind["key"]).eq_ignore_ascii_case(key);
            let bound: Vec<_> = list(&all).filter(is_on_key).collect();
            let [lua, older] = match (on, bound.is_empty()) {
                (true, true) => [
                    format!(
                        r#"eval hl.bind("CTRL + ALT + {key}", hl.dsp.event("{word}"), {{ description = "{word}" }})"#
                    ),
                    format!("keyword bindd CTRL ALT, {key}, {word}, event, {word}"),
                ],
                (false, false) if bound.iter().all(|bind| bind["description"] == word) => {
                    [format!(r#"eval hl.unbind("CTRL + ALT + {key}")"#), format!("keyword unbind CTRL ALT, {key}")]
                }
                _ => continue,
            };
            self.say(&[&[lua], &[older]])?;
        }
        Ok(())
    }

    fn signals(&self) -> io::Result<Box<dyn Iterator<Item = Signal> + Send>> {
        let stream = std::os::unix::net::UnixStream::connect(self.0.with_file_name(".socket2.sock"))?;
        let signal = |line: Vec<u8>| {
            let key = KEYS.into_iter().find(|(_, word, _)| line.strip_prefix(b"custom>>") == Some(word.as_bytes()));
            key.map_or(if line.starts_with(b"configreloaded>>") { Signal::Reloaded } else { Signal::Changed }, |key| {
                key.2
            })
        };
        Ok(Box::new(io::BufReader::new(stream).split(b'\n').map_while(Result::ok).map(signal)))
    }
}

fn survey(monitors: &Value, clients: &Value, focused: Option<u64>) -> Survey {
    let is_on =
        |kind: &str, window: &Value| list(monitors).any(|monitor| monitor[kind]["id"] == window["workspace"]["id"]);
    let is_fullscreen = |window: &Value| number(&window["fullscreen"]) > 0;
    let is_covered = |window: &Value| {
        window["floating"] != true
            && !is_fullscreen(window)
            && list(clients).any(|other| other["workspace"] == window["workspace"] && is_fullscreen(other))
    };
    let mut all: Vec<_> = list(clients).filter(|window| window["mapped"] == true).collect();
    // It does not tell the order of floating windows, but to focus one raises it.
    all.sort_by_key(|window| {
        (
            is_on("specialWorkspace", window),
            is_fullscreen(window),
            window["floating"] == true,
            -number(&window["focusHistoryID"]),
        )
    });
    let window = |window: &Value| {
        let is_shown = (is_on("activeWorkspace", window) || is_on("specialWorkspace", window))
            && window["hidden"] != true
            && !is_covered(window);
        let area = driving::area([&window["at"][0], &window["at"][1], &window["size"][0], &window["size"][1]]);
        Some(HostWindow {
            key: key_of(window)?,
            title: text(&window["title"]),
            app_id: text(&window["class"]),
            pid: Some(number(&window["pid"])).filter(|&pid| pid > 0),
            area: is_shown.then_some(area),
            frame: area.grown(BORDER),
            focused: key_of(window) == focused,
        })
    };
    // Only its top counts. What is reserved is given as left, top, right and bottom.
    let work_area = |monitor: &Value| {
        Rect::new(number(&monitor["x"]), number(&monitor["y"]).saturating_add(number(&monitor["reserved"][1])), 2, 2)
    };
    Survey {
        windows: all.into_iter().filter_map(window).collect(),
        work_areas: list(monitors).map(work_area).collect(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_floating_window_is_on_top_and_one_on_another_workspace_has_no_box() {
        let monitors = json!([{ "x": 1920, "y": 0, "reserved": [0, 30, 0, 0], "activeWorkspace": { "id": 1 }, "specialWorkspace": { "id": 0 } }]);
        let client = |address: &str, workspace: u32, floating: bool| json!({ "address": address, "mapped": true, "at": [1930, 40], "size": [800, 600], "workspace": { "id": workspace }, "floating": floating, "pid": 7 });
        let found = survey(
            &monitors,
            &json!([client("0xa", 1, true), client("0xb", 1, false), client("0xc", 2, false)]),
            Some(0xb),
        );
        let area = Some(Rect::new(1930, 40, 800, 600));
        let windows: Vec<_> = found.windows.iter().map(|window| (window.key, window.area, window.focused)).collect();
        assert_eq!(windows, [(0xb, area, true), (0xc, None, false), (0xa, area, false)]);
        assert_eq!((found.work_areas[0].x, found.work_areas[0].y), (1920, 30));
    }
}
