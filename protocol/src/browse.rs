//! The browser's own actions.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Size, action::Action};

/// Each is on the tab that is in front, unless it names one: by its id, its title or its address.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Browse {
    /// Load a page, and wait for it
    Goto { url: String },
    /// Go to the page before
    Back,
    /// Go to the page after
    Forward,
    /// Load the page again
    Reload,
    /// List the tabs
    Tabs,
    /// Open a tab
    OpenTab { url: Option<String> },
    /// Bring a tab to the front
    ActivateTab { tab: String },
    /// Close a tab
    CloseTab { tab: Option<String> },
    /// Set the page's size in CSS pixels and its scale, or read them
    Viewport { size: Option<Size>, scale: Option<f64> },
    /// Run JavaScript in the page, and get its value
    Eval { script: String },
    /// Read the tab's last 1,000 console messages
    Console {
        #[serde(default)]
        clear: bool,
    },
    /// Answer the page's dialog
    Dialog { accept: bool, text: Option<String> },
    /// Call a method of the Chrome DevTools Protocol
    Cdp { method: String, params: Option<serde_json::Value> },
    /// Get an address for other DevTools clients
    CdpUrl,
}

// In JSON they stand beside the other actions. Serde's `untagged` would do that, but its errors name no cause.
impl Serialize for Action {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Browse(browse) => browse.serialize(serializer),
            other => Self::serialize(other, serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Action {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let given = serde_json::Value::deserialize(deserializer)?;
        let is_unknown = |cause: &serde_json::Error| {
            cause
                .to_string()
                .starts_with(&format!("unknown variant `{}`", given["action"].as_str().unwrap_or_default()))
        };
        let browse = Browse::deserialize(&given).map(Self::Browse);
        if browse.as_ref().is_err_and(is_unknown) { Self::deserialize(&given) } else { browse }
            .map_err(serde::de::Error::custom)
    }
}
