//! Hyprland, through the socket of `hyprctl`: one request on each connection, and `ok` for an answer.

use std::{
    env,
    io::{self, Write},
    path::PathBuf,
};

use agentcomp_compositor::APP_ID;
use agentcomp_protocol::runtime;
use serde_json::Value;

use super::{Desktop, connect, is_window_of, titles_for};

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
        let windows: Vec<Value> = serde_json::from_str(&self.ask("j/clients")?)?;
        Ok(windows.into_iter().find(|window| is_window_of(session, &window["class"], &window["title"])))
    }
}

impl Desktop for Hyprland {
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
        let window = self.find(session)?.unwrap_or_default();
        let Some(address) = window["address"].as_str() else { return Ok(false) };
        let lua = format!(r#"dispatch hl.dsp.focus({{ window = "address:{address}" }})"#);
        self.say(&[&[lua], &[format!("dispatch focuswindow address:{address}")]]).map(|()| true)
    }
}
