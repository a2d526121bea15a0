//! The human's commands: `attach`, `detach`, `jump`, `pause`, `quiet` and `setup`.

use agentcomp_desktops::{self, Kind};
use agentcomp_protocol::{Client, Error, Result, Verb, bail, runtime};
use clap::ValueEnum;
use serde::Serialize;
use serde_json::json;

use super::{Call, manage::describe};
use crate::arguments::Placing;

#[derive(Serialize)]
pub struct Attached {
    name: String,
    attached: bool,
    workspace: Option<String>,
    /// Why it is on no workspace of our choosing.
    note: Option<String>,
}

impl Attached {
    pub fn line(&self) -> String {
        match &self.workspace {
            Some(workspace) => format!("attached {} on workspace {workspace}; `jump` goes to it", self.name),
            None => {
                format!("attached {} as an ordinary window: {}", self.name, self.note.as_deref().unwrap_or_default())
            }
        }
    }
}

impl Call {
    pub fn attach(&self, placing: &Placing) -> Result<()> {
        let attached = self.open_window(&mut self.connect()?, placing)?;
        self.output.print(&attached, || attached.line())
    }

    pub fn open_window(&self, client: &mut Client, placing: &Placing) -> Result<Attached> {
        let (socket, workspace) = (agentcomp_desktops::display()?, placing.workspace.unwrap_or(10));
        let mut desktop = match agentcomp_desktops::detect() {
            Some((kind, mut desktop)) => match desktop.prepare(workspace) {
                Ok(()) => Ok((kind.name(), desktop)),
                Err(cause) => Err(format!("{} took no rule for it ({cause})", kind.name())),
            },
            None => Err("only sway, Hyprland and niri let us choose its workspace and leave the focus alone".into()),
        };
        let title = agentcomp_desktops::title(&self.session, desktop.is_ok().then_some(workspace));
        client.call(Verb::Attach { socket: socket.to_string_lossy().into(), title })?;
        let place = desktop.as_mut().map_err(|note| note.clone()).and_then(|(name, desktop)| {
            let place = desktop
                .settle(&self.session, workspace)
                .map_err(|cause| format!("{name} did not place it ({cause})"))?;
            place.ok_or(format!("{name} does not have it, so WAYLAND_DISPLAY is another desktop's"))
        });
        Ok(Attached { name: self.session.clone(), attached: true, workspace: place.clone().ok(), note: place.err() })
    }

    pub fn detach(&self) -> Result<()> {
        self.connect()?.call(Verb::Detach)?;
        let document = json!({ "name": self.session, "attached": false });
        self.output.print(&document, || format!("detached {}; its apps keep running", self.session))
    }

    /// A key binding names no session, so it then means the one that is driven, or any with a window.
    pub fn jump(&self) -> Result<()> {
        let mut states = match self.named {
            true => vec![describe(&mut self.connect()?)?.state],
            false => runtime::session_names()?
                .iter()
                .filter_map(|name| Some(describe(&mut Client::connect(name).ok()?).ok()?.state))
                .collect(),
        };
        states.retain(|state| state.attached);
        let Some(state) = states.iter().min_by_key(|state| (state.drive.is_none(), state.name != self.session)) else {
            bail!(
                Failed,
                "{} has a window; open one with `attach`",
                if self.named { "no session of that name" } else { "no session" }
            );
        };
        let Some((kind, mut desktop)) = agentcomp_desktops::detect() else {
            bail!(
                Failed,
                "only sway, Hyprland and niri let us go to a window; pick {:?} yourself",
                agentcomp_desktops::title(&state.name, None)
            );
        };
        if !desktop.jump(&state.name).map_err(Error::cannot(format_args!("ask {}", kind.name())))? {
            bail!(Failed, "the window of {:?} is on another desktop; `attach` brings it here", state.name);
        }
        self.output.print(&json!({ "name": state.name }), || format!("jumped to {}", state.name))
    }

    /// With no display of its own, as over SSH, it uses one that has a session's window.
    pub fn pause(&self) -> Result<()> {
        let host = agentcomp_desktops::display().or_else(|error| agentcomp_strip::attached_hosts().pop().ok_or(error));
        host.and_then(|host| agentcomp_strip::pause(&host)).map_err(|error| {
            error.kind.error(format!("nothing was paused, since there would be no way to resume: {error}"))
        })?;
        self.output.print(&json!({ "paused": true }), || "paused all agents; resume them on the green strip".into())
    }

    pub fn quiet(&self, on: Option<bool>) -> Result<()> {
        let quiet = agentcomp_strip::quiet(on)?;
        let text = if quiet {
            "the strip is a thin line for 30 minutes; a click on it, or `quiet --off`, ends that"
        } else {
            "the strip is whole"
        };
        self.output.print(&json!({ "quiet": quiet }), || text.into())
    }

    pub fn setup(&self, desktop: Option<Kind>) -> Result<()> {
        let kinds = Kind::value_variants().iter().filter(|&&kind| desktop.is_none_or(|wanted| wanted == kind));
        let document: serde_json::Map<_, _> =
            kinds.clone().map(|kind| (kind.name().to_lowercase(), kind.bindings().into())).collect();
        let others =
            "# Elsewhere, bind Ctrl+Alt+Esc to `agentcomp pause` and Ctrl+Alt+Q to `agentcomp quiet --toggle`.\n";
        self.output.print(&document, || {
            kinds.map(|kind| kind.bindings()).chain(desktop.is_none().then_some(others)).collect::<Vec<_>>().join("\n")
        })
    }
}
