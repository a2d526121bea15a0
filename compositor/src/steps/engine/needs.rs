//! The one table of what each verb and each action needs. It has no wildcard arms, so a new one cannot be left out.

#![deny(clippy::wildcard_enum_match_arm)]

use agentcomp_protocol::{
    Command, Options, Verb,
    action::{Action, Browse, Expect, Wait},
    target::{Narrowing, Target},
    text::quoted,
};

use crate::services::{
    handoff::Knowledge,
    redact::{chord, shape, without_secrets},
};

/// What a step needs the human to have left to it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Need {
    /// No pause holds it.
    Nothing,
    /// It asks for a drive, which waits for a pause to end.
    Asking,
    /// It only reads, which waits for a pause to end.
    Sight,
    /// It acts, which also waits for the human's hands to rest.
    Seat,
    /// It acts on what it finds by name, and so leaves the focus where the agent expects it.
    Aim,
    /// It acts on a point or on whatever has the focus, which the human may have changed.
    Trust(Knowledge),
}

impl Need {
    pub fn acts(self) -> bool {
        !matches!(self, Self::Nothing | Self::Asking | Self::Sight)
    }

    /// `named`, unless a target is a point, or there is none.
    fn by(narrowing: &Narrowing, targets: &[&String], named: Self) -> Self {
        let is_point = |target: &&String| {
            matches!(narrowing.target(target), Target::Point(..)) || narrowing.cell(target).is_some()
        };
        if targets.is_empty() || targets.iter().any(is_point) { Self::Trust(Knowledge::Points) } else { named }
    }
}

pub struct Needs {
    pub need: Need,
    /// Its name in the audit log, the trace and the log. It never has typed text, and is empty if it is not logged.
    pub title: String,
    /// Whether its errors quote a value or a key, which may have been typed.
    pub is_secret: bool,
    /// What it does that only a session with programs of its own can, as in "there is no way to …".
    pub own_only: Option<&'static str>,
}

const SECRET: bool = true;
const OPEN: bool = false;

fn row(need: Need, is_secret: bool, own_only: Option<&'static str>, title: impl Into<String>) -> Needs {
    Needs { need, title: title.into(), is_secret, own_only }
}

/// The flags that are set, each after a space.
fn flags(all: &[(&str, bool)]) -> String {
    all.iter().filter(|(_, is_set)| *is_set).map(|(name, _)| format!(" --{name}")).collect()
}

fn masked(flag: &str, text: &Option<String>) -> String {
    text.as_deref().map(|text| format!(" --{flag} {}", shape(text))).unwrap_or_default()
}

impl Needs {
    pub fn of(verb: &Verb, options: &Options) -> Self {
        let start = |name, command: &Command| {
            let title =
                command.arguments.first().map(|program| format!("{name} {}", quoted(&program.to_string_lossy())));
            row(Need::Sight, OPEN, Some("start a program"), title.unwrap_or_default())
        };
        match verb {
            Verb::Act(action) => Self::of_action(action),
            Verb::Launch(launch) => start("spawn", &launch.command),
            Verb::Execute { command, .. } => start("exec", command),
            Verb::Attach { .. } => row(Need::Nothing, OPEN, Some("open a window"), "attach"),
            Verb::Detach => row(Need::Nothing, OPEN, None, "detach"),
            Verb::Look => row(Need::Sight, OPEN, None, if options.tree.is_some() { "ui" } else { "screenshot" }),
            Verb::Logs | Verb::Stop { .. } => row(Need::Sight, OPEN, None, ""),
            Verb::Human(_) | Verb::State | Verb::Watch => row(Need::Nothing, OPEN, None, ""),
        }
    }

    #[rustfmt::skip]
    fn of_action(action: &Action) -> Self {
        use Need::*;
        let (focus, clipboard) = (Trust(Knowledge::Focus), Some("reach the clipboard"));
        match action {
            Action::Ui(_) => row(Sight, OPEN, None, "ui"),
            Action::Screenshot(_) => row(Sight, OPEN, None, "screenshot"),
            Action::Screen(_) => row(Sight, OPEN, Some("read a terminal's grid"), "screen"),
            Action::Windows => row(Sight, OPEN, None, "windows"),
            Action::Click(it) => row(Need::by(&it.narrowing, &[&it.target], Aim), OPEN, None,
                format!("click {}{}", quoted(&it.target), flags(&[("down", it.stroke.down), ("up", it.stroke.up)]))),
            Action::Move(it) => row(Need::by(&it.narrowing, &[&it.target], Seat), OPEN, None,
                format!("move {}", quoted(&it.target))),
            Action::Drag(it) => row(Need::by(&it.narrowing, &[&it.from, &it.to], Seat), OPEN, None,
                format!("drag {} {}", quoted(&it.from), quoted(&it.to))),
            Action::Scroll(it) => row(Need::by(&it.narrowing, it.at.as_ref().as_slice(), Seat), OPEN, None,
                format!("scroll {:?} {}", it.direction, it.notches).to_lowercase()),
            Action::Type { text } => row(focus, OPEN, None, format!("type {}", shape(text))),
            Action::Fill(it) => row(Aim, OPEN, None, format!("fill {} {}", quoted(&it.target), shape(&it.text))),
            Action::Select(it) => row(Aim, OPEN, None, format!("select {} {}", quoted(&it.target), quoted(&it.option))),
            Action::Key(it) => row(focus, SECRET, None,
                format!("key {}", Vec::from_iter(it.keys.iter().map(|text| chord(text))).join(" "))),
            Action::Wait(Wait { target, gone, text, change, idle, exit, .. }) => row(Sight, text.is_some(), None,
                format!("wait{}{}{}", target.as_ref().map(|name| format!(" {}", quoted(name))).unwrap_or_default(),
                    masked("text", text), flags(&[("gone", *gone), ("change", *change), ("idle", *idle), ("exit", *exit)]))),
            Action::Expect(Expect { target, gone, value, text, state, .. }) => row(Sight, value.is_some() || text.is_some(), None,
                format!("expect {}{}{}{}{}", quoted(target), flags(&[("gone", *gone)]), masked("value", value),
                    masked("text", text), String::from_iter(state.iter().map(|state| format!(" --state {state}"))))),
            Action::ExpectPicture(_) => row(Sight, OPEN, None, "expect --picture"),
            Action::Focus { window } => row(Seat, OPEN, None, format!("focus {}", quoted(window))),
            Action::Close { window } => row(if window.is_some() { Seat } else { focus }, OPEN, None, "close"),
            Action::Resize { size: Some(size), .. } => row(Seat, OPEN, Some("resize"), format!("resize {size}")),
            Action::Resize { size: None, .. } => row(Seat, OPEN, Some("resize"), "resize"),
            Action::ClipboardGet => row(Sight, OPEN, clipboard, "clipboard get"),
            Action::ClipboardSet { text } => row(Seat, OPEN, clipboard, format!("clipboard set {}", shape(text))),
            Action::DriveBegin(it) => row(Asking, OPEN, None, format!("drive begin {}", quoted(&it.line))),
            Action::DriveSay(it) => row(Nothing, OPEN, None, format!("drive say {}", quoted(&it.line))),
            Action::DriveEnd(_) => row(Nothing, OPEN, None, "drive end"),
            Action::Browse(browse) => {
                // The human may have put another tab in front, so what acts on that one trusts the focus.
                let (need, title) = match browse {
                    Browse::Goto { url } => (focus, &format!("goto {}", without_secrets(url))[..]),
                    Browse::Cdp { method, .. } => (focus, &format!("cdp {}", quoted(method))[..]),
                    Browse::Back => (focus, "back"),
                    Browse::Forward => (focus, "forward"),
                    Browse::Reload => (focus, "reload"),
                    Browse::Eval { .. } => (focus, "eval"),
                    Browse::Dialog { .. } => (focus, "dialog"),
                    Browse::CloseTab { tab } => (if tab.is_some() { Seat } else { focus }, "close tab"),
                    Browse::OpenTab { .. } => (Seat, "open tab"),
                    Browse::ActivateTab { .. } => (Seat, "activate tab"),
                    Browse::Viewport { .. } => (Seat, "viewport"),
                    Browse::Tabs => (Sight, "tabs"),
                    Browse::Console { .. } => (Sight, "console"),
                    Browse::CdpUrl => (Sight, "cdp url"),
                };
                row(need, SECRET, Some("use DevTools"), title)
            }
        }
    }
}
