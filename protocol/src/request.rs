//! One step, as a client asks for it.

use std::{ffi::OsString, os::fd::OwnedFd, time::Duration};

use crate::{
    Settings,
    action::{Action, Cells, PictureQuery, TreeQuery},
};

#[derive(Debug)]
pub struct Request {
    pub verb: Verb,
    pub options: Options,
}

impl<V: Into<Verb>> From<V> for Request {
    fn from(verb: V) -> Self {
        Self { verb: verb.into(), options: Options::default() }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// Bounds whatever the step waits for.
    pub timeout: Option<Duration>,
    /// How long to watch the picture after input.
    pub settle: Option<Duration>,
    /// Whether the later steps are fixed already, so that a look changes none of them.
    pub scripted: bool,
    /// The token of the drive that the step is a part of. Only the desktop asks for it.
    pub drive: Option<String>,
    /// Whether the human asks for it, so that no pause holds it. It is set by [`crate::Client::is_human`].
    pub by_human: bool,
    /// A tree to return once the verb is done.
    pub tree: Option<TreeQuery>,
    /// A picture to return once the verb is done.
    pub picture: Option<PictureQuery>,
}

#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "there is one for each step, and it is moved once")]
pub enum Verb {
    Act(Action),
    Human(crate::human::Human),
    /// Nothing but the tree and the picture of the options.
    Look,
    State,
    Logs,
    Watch,
    Launch(Launch),
    Execute {
        command: Command,
        pipes: [OwnedFd; 3],
    },
    Attach {
        /// The path of the host's Wayland socket.
        socket: String,
        title: String,
    },
    Detach,
    Stop {
        /// End the apps at once, whatever they ask.
        force: bool,
    },
}

#[derive(Debug, Default)]
pub struct Launch {
    pub command: Command,
    pub kind: LaunchKind,
    /// Do nothing if this command already runs.
    pub unless_running: bool,
    /// Fail in a session that is set up differently.
    pub expected: Option<Settings>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum LaunchKind {
    #[default]
    Plain,
    /// With no cells given, it fills the output.
    Terminal(Cells),
    /// The command is Chromium, which gets a fresh profile and a DevTools pipe.
    Browser,
    /// It is based on Chromium, and gets just the pipe.
    DevTools,
}

impl From<Action> for Verb {
    fn from(action: Action) -> Self {
        Self::Act(action)
    }
}

#[derive(Debug, Default)]
pub struct Command {
    pub arguments: Vec<OsString>,
    /// The executable, for when the sandbox cannot see it.
    pub program: Option<OwnedFd>,
    /// The working folder, for when the sandbox can see it.
    pub directory: Option<String>,
    /// `NAME=VALUE` strings.
    pub environment: Vec<OsString>,
}
