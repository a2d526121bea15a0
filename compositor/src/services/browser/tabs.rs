//! What the browser's events tell of its tabs.

use std::collections::VecDeque;

use agentcomp_protocol::{Size, text::clipped};
use serde_json::{Value, json};

use super::Pipe;

const MAX_MESSAGES: usize = 1000;
const LONGEST_MESSAGE: usize = 4000;

#[derive(Default)]
pub struct Tabs {
    /// Oldest first.
    pub all: Vec<Tab>,
    /// The one that was last known to be in front.
    pub current: u32,
    last_number: u32,
    /// What every tab is to have, where the window cannot be that narrow.
    pub viewport: Option<Size>,
}

#[derive(Clone, Default)]
pub struct Tab {
    /// Written `t3`. It is never reused.
    pub number: u32,
    pub target: String,
    /// Ours, once we are attached.
    pub session: Option<String>,
    pub url: String,
    pub title: String,
    pub is_loading: bool,
    pub navigations: u64,
    /// The address that it failed to load, if it shows an error page.
    pub unreachable: Option<String>,
    /// The kind and the message of an open dialog.
    pub dialog: Option<(String, String)>,
    /// What a prompt has in its field.
    pub suggestion: String,
    /// Each with its level.
    pub console: VecDeque<(String, String)>,
}

fn text(value: &Value) -> String {
    clipped(value.as_str().unwrap_or_default(), LONGEST_MESSAGE).into()
}

/// One of a console call's arguments, about as DevTools shows it.
fn describe(object: &Value) -> String {
    let preview = object["preview"]["properties"]
        .as_array()
        .filter(|_| object["subtype"].is_null() || object["subtype"] == "array");
    match (&object["value"], preview) {
        (Value::String(_), _) => text(&object["value"]),
        (_, Some(properties)) if object["subtype"] == "array" => {
            format!("[{}]", Vec::from_iter(properties.iter().map(|item| text(&item["value"]))).join(", "))
        }
        (_, Some(properties)) => format!(
            "{{{}}}",
            Vec::from_iter(properties.iter().map(|item| format!("{}: {}", text(&item["name"]), text(&item["value"]))))
                .join(", ")
        ),
        (value, _) if object.get("value").is_some() => value.to_string(),
        _ => text(object.get("description").unwrap_or(&object["type"])),
    }
}

impl Tabs {
    pub fn get(&mut self, number: u32) -> Option<&mut Tab> {
        self.all.iter_mut().find(|tab| tab.number == number)
    }

    pub fn apply_viewport(&self, session: &str, pipe: &mut Pipe) {
        let (width, height) = self.viewport.map_or((0, 0), |size| (size.width, size.height));
        pipe.send(
            Some(session),
            "Emulation.setDeviceMetricsOverride",
            json!({ "width": width, "height": height, "deviceScaleFactor": 0, "mobile": false }),
        );
    }

    /// The browser replays them to each new client, and they may be of a pause.
    pub fn forget_stored_messages(&self, pipe: &mut Pipe) {
        for session in self.all.iter().filter_map(|tab| tab.session.as_deref()) {
            pipe.send(Some(session), "Runtime.discardConsoleEntries", json!({}));
            pipe.send(Some(session), "Log.clear", json!({}));
        }
    }

    /// What a page logs during a pause is not kept.
    pub fn hear(&mut self, event: &Value, is_paused: bool, pipe: &mut Pipe) {
        let (params, info) = (&event["params"], &event["params"]["targetInfo"]);
        let Some(session) = event["sessionId"].as_str() else {
            return self.hear_of_targets(event["method"].as_str(), params, info, pipe);
        };
        let Some(tab) = self.all.iter_mut().find(|tab| tab.session.as_deref() == Some(session)) else { return };
        let is_main = params.get("frameId").unwrap_or(&params["frame"]["id"]) == &tab.target[..];
        let mut said = None;
        match event["method"].as_str().unwrap_or_default() {
            "Page.frameStartedLoading" if is_main => tab.is_loading = true,
            "Page.frameStoppedLoading" if is_main => tab.is_loading = false,
            "Page.frameNavigated" | "Page.navigatedWithinDocument" if is_main => {
                tab.navigations += 1;
                if let Some(url) = params["frame"]["url"].as_str().filter(|_| !is_paused) {
                    agentcomp_journal::audit_log::add(
                        "app",
                        "navigation",
                        &format!("t{} {}", tab.number, crate::services::redact::without_secrets(url)),
                    );
                }
                tab.unreachable = params["frame"]["unreachableUrl"].as_str().map(Into::into);
            }
            // A frame has its own entries in the history.
            "Page.frameNavigated" | "Page.navigatedWithinDocument" => tab.navigations += 1,
            "Page.javascriptDialogOpening" => {
                (tab.dialog, tab.suggestion) =
                    (Some((text(&params["type"]), text(&params["message"]))), text(&params["defaultPrompt"]))
            }
            "Page.javascriptDialogClosed" => tab.dialog = None,
            "Runtime.consoleAPICalled" => {
                said = Some((
                    text(&params["type"]),
                    Vec::from_iter(params["args"].as_array().into_iter().flatten().take(100).map(describe)).join(" "),
                ));
            }
            "Runtime.exceptionThrown" => {
                said =
                    Some(("error".into(), format!("Uncaught {}", describe(&params["exceptionDetails"]["exception"]))))
            }
            "Log.entryAdded" => {
                said = Some((
                    text(&params["entry"]["level"]),
                    format!("{} {}", text(&params["entry"]["text"]), text(&params["entry"]["url"])),
                ))
            }
            _ => {}
        }
        tab.console.extend(
            said.filter(|_| !is_paused)
                .map(|(level, message)| (level, clipped(message.trim_end(), LONGEST_MESSAGE).into())),
        );
        tab.console.drain(..tab.console.len().saturating_sub(MAX_MESSAGES));
    }

    fn hear_of_targets(&mut self, method: Option<&str>, params: &Value, info: &Value, pipe: &mut Pipe) {
        let target = info.get("targetId").unwrap_or(&params["targetId"]).as_str().unwrap_or_default();
        // A page that is prepared ahead of time has a subtype, and is no tab.
        if method == Some("Target.targetCreated") && info["type"] == "page" && info["subtype"].is_null() {
            self.last_number += 1;
            self.all.push(Tab { number: self.last_number, target: target.into(), ..Tab::default() });
            self.current = self.last_number;
            pipe.send(None, "Target.attachToTarget", json!({ "targetId": target, "flatten": true }));
        }
        let Some(index) = self.all.iter().position(|tab| tab.target == target) else { return };
        match (method, params["sessionId"].as_str()) {
            (Some("Target.targetDestroyed"), _) => drop(self.all.remove(index)),
            (Some("Target.attachedToTarget"), Some(session)) if self.all[index].session.is_none() => {
                self.all[index].session = Some(session.into());
                for method in ["Page.enable", "Runtime.enable", "Log.enable"] {
                    pipe.send(Some(session), method, json!({}));
                }
                if self.viewport.is_some() {
                    self.apply_viewport(session, pipe);
                }
            }
            _ if info.is_object() => {
                (self.all[index].url, self.all[index].title) = (text(&info["url"]), text(&info["title"]))
            }
            _ => {}
        }
    }
}
