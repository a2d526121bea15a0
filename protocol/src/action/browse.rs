//! The browser's own actions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Size;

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
