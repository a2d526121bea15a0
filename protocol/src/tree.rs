//! The tree of controls, and its outline.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{
    ControlName, Rect,
    text::{clipped, quoted},
};

/// What a node's `states` can hold.
pub const STATES: [&str; 17] = [
    "active",
    "disabled",
    "focused",
    "checked",
    "mixed",
    "pressed",
    "selected",
    "expanded",
    "collapsed",
    "password",
    "readonly",
    "required",
    "invalid",
    "modal",
    "busy",
    "offscreen",
    "hidden",
];

/// The outline cuts longer names and values. JSON has more of them.
const OUTLINE_BYTES: usize = 400;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Tree {
    pub windows: Vec<Node>,
    /// In a look at what changed: the controls that are no longer there.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub removed: Vec<Node>,
    pub stats: Stats,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Node {
    /// Such as `e14`. It never comes to mean another control.
    #[serde(rename = "ref")]
    pub reference: String,
    /// An ARIA role.
    pub role: String,
    pub name: String,
    pub description: String,
    pub value: Option<String>,
    pub states: Vec<String>,
    #[serde(rename = "box")]
    pub bounds: Option<Rect>,
    /// In a look at what changed: `added` or `changed`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<String>,
    /// Whether it holds more than is shown.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cut: bool,
    /// How many of its children scrolling would show.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub out_of_view: usize,
    pub children: Vec<Node>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Stats {
    /// How many objects were read from the apps.
    pub read: usize,
    /// How many nodes the tree has.
    pub nodes: usize,
    /// How many of those that are not windows have a name.
    pub named: usize,
    /// Whether a limit cut the tree short. A warning says which.
    pub truncated: bool,
    pub warnings: Vec<String>,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl Tree {
    pub fn only_warning(warning: String) -> Self {
        Self { stats: Stats { warnings: vec![warning], ..Stats::default() }, ..Self::default() }
    }
}

impl Node {
    pub fn control_name(&self) -> ControlName {
        ControlName { reference: self.reference.clone(), role: self.role.clone(), name: self.name.clone() }
    }

    fn outline(&self, f: &mut fmt::Formatter, depth: usize) -> fmt::Result {
        let text = |text| quoted(&clipped(text, OUTLINE_BYTES));
        write!(f, "{:1$}- {2}", "", depth * 2, self.role)?;
        if !self.name.is_empty() {
            write!(f, " {}", text(&self.name))?;
        }
        for state in self.states.iter().chain(&self.change) {
            write!(f, " [{state}]")?;
        }
        write!(f, " [ref={}]", self.reference)?;
        if let Some(value) = self.value.as_ref().filter(|value| !value.is_empty()) {
            write!(f, ": {}", text(value))?;
        }
        writeln!(f)?;
        self.children.iter().try_for_each(|child| child.outline(f, depth + 1))?;
        if self.out_of_view > 0 {
            writeln!(f, "{:1$}- … {2} out of view", "", depth * 2 + 2, self.out_of_view)?;
        }
        if self.cut {
            writeln!(f, "{:1$}- … more: ui --within @{2}", "", depth * 2 + 2, self.reference)?;
        }
        Ok(())
    }
}

impl fmt::Display for Tree {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.windows.iter().try_for_each(|window| window.outline(f, 0))?;
        self.removed.iter().try_for_each(|node| writeln!(f, "removed {}", node.control_name()))?;
        self.stats.warnings.iter().try_for_each(|warning| writeln!(f, "note: {warning}"))
    }
}
