//! The browser's commands, as they are typed and as they are reported.

use std::path::PathBuf;

use agentcomp_protocol::{Error, ErrorKind, Reply, Result, Size, TabInfo, action::Browse, text::quoted};
use clap::Subcommand;
use serde_json::{Value, json};

use super::files;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum BrowserStep {
    /// Load a page in the browser, wait for it, and say its status
    Goto {
        /// The address, or the path of a file that is shared
        url: String,
    },
    /// Go to the page before
    Back,
    /// Go to the page after
    Forward,
    /// Load the page again
    Reload,
    /// List the browser's tabs, or open, activate or close one
    Tabs {
        #[command(subcommand)]
        change: Option<TabChange>,
    },
    /// Set the page's size or scale, or print them
    Viewport {
        /// WIDTHxHEIGHT, in CSS pixels; the output is resized around it
        size: Option<Size>,
        /// Enlarge the page as two fingers would, from 1 to 4
        #[arg(long)]
        scale: Option<f64>,
    },
    /// Run JavaScript in the page, as the console would, and print its value
    Eval {
        /// The script
        #[arg(required_unless_present = "file", allow_negative_numbers = true)]
        script: Option<String>,
        /// Take it from this file; - for standard input
        #[arg(long, conflicts_with = "script")]
        file: Option<PathBuf>,
    },
    /// Print the tab's last 1,000 console messages
    Console {
        /// And forget them
        #[arg(long)]
        clear: bool,
    },
    /// Answer the page's alert, confirm or prompt
    Dialog {
        #[arg(value_parser = ["accept", "dismiss"])]
        answer: String,
        /// The text for a prompt
        text: Option<String>,
    },
    /// Call a method of the Chrome DevTools Protocol, or print an address for Playwright
    Cdp {
        /// Such as Page.printToPDF
        #[arg(required_unless_present = "url")]
        method: Option<String>,
        /// A JSON object
        params: Option<String>,
        /// Print the address that connectOverCDP takes
        #[arg(long, conflicts_with = "method")]
        url: bool,
    },
}

#[derive(Subcommand)]
pub enum TabChange {
    /// Open a tab in front
    Open { url: Option<String> },
    /// Bring a tab to the front, by its id, title or address
    Activate { tab: String },
    /// Close a tab [default: the one in front]
    Close { tab: Option<String> },
}

/// A relative path is the user's, and the session has no working folder.
pub fn address(url: String) -> Result<String> {
    let is_page =
        |ending: &std::ffi::OsStr| ["html", "htm", "svg", "pdf"].iter().any(|other| ending.eq_ignore_ascii_case(other));
    let path = std::path::Path::new(&url);
    if url.starts_with("./") || url.starts_with("../") || (path.extension().is_some_and(is_page) && path.is_file()) {
        return Ok(super::links::Route::to(path)?
            .end
            .to_string_lossy()
            .replace('%', "%25")
            .replace('#', "%23")
            .replace('?', "%3F"));
    }
    Ok(url)
}

impl BrowserStep {
    pub fn action(self) -> Result<Browse> {
        let bad = |cause| -> Error { ErrorKind::Usage.error(format!("the parameters are not JSON: {cause}")) };
        Ok(match self {
            Self::Goto { url } => Browse::Goto { url: address(url)? },
            Self::Back => Browse::Back,
            Self::Forward => Browse::Forward,
            Self::Reload => Browse::Reload,
            Self::Tabs { change: None } => Browse::Tabs,
            Self::Tabs { change: Some(TabChange::Open { url }) } => {
                Browse::OpenTab { url: url.map(address).transpose()? }
            }
            Self::Tabs { change: Some(TabChange::Activate { tab }) } => Browse::ActivateTab { tab },
            Self::Tabs { change: Some(TabChange::Close { tab }) } => Browse::CloseTab { tab },
            Self::Viewport { size, scale } => Browse::Viewport { size, scale },
            Self::Eval { script, file } => {
                Browse::Eval { script: file.map_or(Ok(script.unwrap_or_default()), |file| files::read_text(&file))? }
            }
            Self::Console { clear } => Browse::Console { clear },
            Self::Dialog { answer, text } => Browse::Dialog { accept: answer == "accept", text },
            Self::Cdp { method: None, .. } => Browse::CdpUrl,
            Self::Cdp { method: Some(method), params, .. } => {
                Browse::Cdp { method, params: params.map(|text| serde_json::from_str(&text)).transpose().map_err(bad)? }
            }
        })
    }
}

fn value(reply: &Reply) -> Value {
    reply.text.as_ref().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}

fn has_loaded(action: &Browse) -> bool {
    matches!(action, Browse::Goto { .. } | Browse::Back | Browse::Forward | Browse::Reload | Browse::OpenTab { .. })
}

pub fn document(action: &Browse, reply: &Reply) -> Value {
    let mut document = json!(reply);
    match action {
        Browse::Eval { .. } => return json!({ "value": value(reply) }),
        Browse::Cdp { .. } => return value(reply),
        Browse::CdpUrl => return json!({ "url": reply.text }),
        Browse::Console { .. } => return json!({ "messages": reply.console }),
        _ if has_loaded(action) => {
            document["page"] =
                document.as_object_mut().and_then(|keys| keys.remove("tabs")).unwrap_or_default()[0].take()
        }
        _ => {}
    }
    document
}

pub fn loaded(page: &TabInfo) -> String {
    let status = page.status.map(|status| format!(", status {status}")).unwrap_or_default();
    format!("loaded {} in {}: {}{status}", quoted(&page.title), page.id, quoted(&page.url))
}

pub fn deed(action: &Browse, reply: &Reply) -> Option<String> {
    let lines = |lines: Vec<String>| lines.join("\n");
    Some(match action {
        _ if has_loaded(action) => loaded(reply.tabs.first()?),
        Browse::Eval { .. } | Browse::Cdp { .. } => value(reply).as_str().map(Into::into).or(reply.text.clone())?,
        Browse::CdpUrl => reply.text.clone()?,
        Browse::Console { .. } => {
            lines(reply.console.iter().map(|message| format!("{}: {}", message.level, quoted(&message.text))).collect())
        }
        Browse::Viewport { .. } => {
            reply.viewport.map(|viewport| format!("the page is {} at scale {}", viewport.size, viewport.scale))?
        }
        Browse::Dialog { accept, .. } => format!("{} the dialog", if *accept { "accepted" } else { "dismissed" }),
        _ => lines(
            reply
                .tabs
                .iter()
                .map(|tab| {
                    format!(
                        "{} {} {}{}",
                        tab.id,
                        quoted(&tab.title),
                        quoted(&tab.url),
                        if tab.active { " [active]" } else { "" }
                    )
                })
                .collect(),
        ),
    })
}
