//! Which desktop can be driven, and whether the human allows it.

use std::{env, sync::Arc};

use agentcomp_compositor::{Lender, Signal};
use agentcomp_protocol::{Rect, Result, bail};
use serde_json::Value;

use super::{Kind, hyprland::Hyprland, sway::Sway};
use crate::commands::config::{self, Config};

/// The human's keys: the name of each after Ctrl+Alt, the word that its binding sends us, and what that means.
pub const KEYS: [(&str, &str, Signal); 2] =
    [("Escape", "agentcomp-pause", Signal::Pause), ("q", "agentcomp-quiet", Signal::Quiet)];

pub fn check_allowed() -> Result<()> {
    if !Config::load()?.desktop {
        let path = config::path().unwrap_or("the config file".into());
        bail!(
            Sandbox,
            "driving the human's desktop is off; only they may turn it on, with `desktop = true` in {}",
            path.display()
        );
    }
    Ok(())
}

pub fn lender() -> Result<Arc<dyn Lender>> {
    match super::find() {
        Some((Kind::Sway, socket)) => Ok(Arc::new(Sway(socket))),
        Some((Kind::Hyprland, socket)) => Ok(Arc::new(Hyprland(socket))),
        Some((Kind::Niri, _)) => bail!(
            Failed,
            "niri cannot be driven, since its IPC neither binds keys nor says where tiled windows are; use a session, with `spawn`"
        ),
        None => bail!(
            Failed,
            "only sway and Hyprland can be driven, and neither SWAYSOCK nor HYPRLAND_INSTANCE_SIGNATURE names a socket{}; run this in the human's Wayland session",
            env::var("XDG_CURRENT_DESKTOP").map(|name| format!(" (this is {name:?})")).unwrap_or_default()
        ),
    }
}

pub fn number(value: &Value) -> i32 {
    value.as_f64().unwrap_or_default().round() as i32
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

pub fn list(value: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub fn area(parts: [&Value; 4]) -> Rect {
    parts.map(number).into()
}
