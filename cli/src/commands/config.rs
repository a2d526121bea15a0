//! The user's defaults for the flags of a start.

use std::{collections::BTreeMap, env, path::PathBuf};

use agentcomp_front::files;
use agentcomp_protocol::{ErrorKind, Net, Result, Size, bail, runtime};
use clap::ValueEnum;
use serde::{Deserialize, Deserializer, de::Error};

use crate::arguments::bytes;

/// The keys are the flags' names. There is none for --no-sandbox, which has to be asked for each time.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    #[serde(deserialize_with = "size")]
    pub size: Option<Size>,
    pub scale: Option<f64>,
    #[serde(deserialize_with = "paths")]
    pub share: Vec<PathBuf>,
    #[serde(deserialize_with = "paths")]
    pub share_ro: Vec<PathBuf>,
    pub env: BTreeMap<String, String>,
    pub profile: Option<String>,
    /// The command line for --browser.
    pub browser: Option<String>,
    #[serde(deserialize_with = "net")]
    pub net: Option<Net>,
    pub allow_port: Vec<std::num::NonZeroU16>,
    pub allow_host: Vec<String>,
    pub block_host: Vec<String>,
    #[serde(deserialize_with = "memory")]
    pub memory: Option<u64>,
    pub pids: Option<u64>,
    /// Whether agents may ask to drive the human's own desktop. There is no flag for it.
    pub desktop: bool,
    pub pause_on_touch: bool,
}

pub fn path() -> Option<PathBuf> {
    let chosen = runtime::xdg_folder("XDG_CONFIG_HOME");
    Some(chosen.or_else(|| Some(env::home_dir()?.join(".config")))?.join("agentcomp/config.toml"))
}

impl Config {
    pub fn load() -> Result<Self> {
        let Some(path) = path().filter(|path| path.symlink_metadata().is_ok()) else { return Ok(Self::default()) };
        let advice = "text needs quotes and a list brackets, as in net = \"none\" and allow-port = [3000]";
        toml::from_str(&files::read_text(&path)?)
            .map_err(|cause| ErrorKind::Usage.error(format!("{}: {cause}{advice}", path.display())))
    }
}

fn size<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Size>, D::Error> {
    String::deserialize(from)?.parse().map(Some).map_err(D::Error::custom)
}

fn net<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Net>, D::Error> {
    Net::from_str(String::deserialize(from)?.trim(), true)
        .map(Some)
        .map_err(|_| D::Error::custom("give none, internet or host"))
}

fn memory<'de, D: Deserializer<'de>>(from: D) -> Result<Option<u64>, D::Error> {
    bytes(&String::deserialize(from)?).map(Some).map_err(D::Error::custom)
}

fn paths<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<PathBuf>, D::Error> {
    let whole = |path: PathBuf| match (path.strip_prefix("~"), env::home_dir()) {
        (Ok(rest), Some(home)) => Ok(home.join(rest)),
        _ if path.is_absolute() => Ok(path),
        _ => Err(D::Error::custom(format!(
            "{path:?} is not a whole path, and variables are not expanded; start it with / or ~/"
        ))),
    };
    Vec::deserialize(from)?.into_iter().map(whole).collect()
}

/// Fails unless the human has turned the driving of their desktop on, and still has.
pub fn check_driving_allowed() -> Result<()> {
    if !Config::load()?.desktop {
        let path = path().unwrap_or("the config file".into());
        bail!(
            Sandbox,
            "driving the human's desktop is off; only they may turn it on, with `desktop = true` in {}",
            path.display()
        );
    }
    Ok(())
}
