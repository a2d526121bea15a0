//! What driving sway and Hyprland have in common: the human's keys, and reading JSON answers.

use agentcomp_protocol::Rect;
use serde_json::Value;

use super::Signal;

/// The human's keys: the name of each after Ctrl+Alt, the word that its binding sends us, and what that means.
pub const KEYS: [(&str, &str, Signal); 2] =
    [("Escape", "agentcomp-pause", Signal::Pause), ("q", "agentcomp-quiet", Signal::Quiet)];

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
