//! What is fixed when a session starts.

use std::{collections::BTreeSet, path::PathBuf};

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use crate::{Size, text::quoted};

/// `None` leaves a size or a scale to the session.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub size: Option<Size>,
    pub scale: Option<f64>,
    pub owner: Option<String>,
    pub layer_shell: bool,
    pub x11: bool,
    /// Whether the session is one command's, as under `run`.
    pub run: bool,
    /// A folder for a trace, and a file for a video: absolute paths with no links in them.
    pub trace: Option<PathBuf>,
    pub video: Option<PathBuf>,
    /// The session ends when nobody has used it for this many seconds.
    pub linger: Option<u32>,
    pub no_sandbox: bool,
    /// Absolute paths, with no links in them.
    pub share: BTreeSet<PathBuf>,
    pub share_ro: BTreeSet<PathBuf>,
    pub profile: Option<String>,
    pub net: Net,
    pub allow_port: BTreeSet<u16>,
    pub allow_host: BTreeSet<String>,
    pub block_host: BTreeSet<String>,
    /// In bytes.
    pub memory: Option<u64>,
    pub pids: Option<u64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Net {
    /// Nothing but the sandbox's own loopback
    None,
    /// Public hosts, for programs that honour a proxy
    #[default]
    Internet,
    /// The host's own network, with its loopback and its neighbours
    Host,
}

impl Settings {
    /// The flags that ask for this confinement and owner. Two sessions are confined alike if these are the same.
    pub fn confinement(&self) -> Vec<String> {
        fn each<T: ToString>(flag: &str, values: impl IntoIterator<Item = T>) -> Vec<String> {
            let word = |text: String| {
                if text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-:".contains(c)) {
                    text
                } else {
                    quoted(&text)
                }
            };
            values.into_iter().map(|value| format!("--{flag} {}", word(value.to_string()))).collect()
        }
        let net = (!self.no_sandbox).then(|| format!("{:?}", self.net).to_lowercase());
        [
            self.no_sandbox.then(|| "--no-sandbox".into()).into_iter().collect(),
            each("net", net),
            each("allow-port", &self.allow_port),
            each("allow-host", &self.allow_host),
            each("block-host", &self.block_host),
            each("share", self.share.iter().map(|path| path.display())),
            each("share-ro", self.share_ro.iter().map(|path| path.display())),
            each("profile", &self.profile),
            each("memory", self.memory),
            each("pids", self.pids),
            each("owner", &self.owner),
        ]
        .concat()
    }
}
