//! Telling someone at a terminal what a slow step is waiting for.

use std::{
    any::Any,
    io::{self, IsTerminal},
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

use agentcomp_protocol::{
    Verb,
    action::{Action, Browse, Wait},
    text::quoted,
};

const SILENCE: Duration = Duration::from_secs(1);

/// It says nothing if the result is dropped soon enough.
pub fn announce(verb: &Verb) -> Option<Box<dyn Any>> {
    let (what, (guard, ended)) = (io::stderr().is_terminal().then(|| awaited(verb))??, mpsc::channel::<()>());
    let tell = move || {
        (ended.recv_timeout(SILENCE) == Err(RecvTimeoutError::Timeout))
            .then(|| super::output::note(&format!("waiting for {what}")))
    };
    thread::Builder::new().spawn(tell).ok().map(|_| Box::new(guard) as _)
}

/// It never quotes text that is to be typed.
fn awaited(verb: &Verb) -> Option<String> {
    let ready = |target: &str| format!("{} to be there and ready, and for the app to take the input", quoted(target));
    let action = match verb {
        Verb::Act(action) => action,
        Verb::Launch(_) => return Some("the app's first window".into()),
        Verb::Stop { .. } => return Some("the apps to quit".into()),
        Verb::Attach { .. } => return Some("the desktop to show the window".into()),
        // These run for as long as the user wants.
        Verb::Execute { .. } | Verb::Watch | Verb::Human(_) => return None,
        Verb::Look | Verb::State | Verb::Logs | Verb::Detach => return Some("the session to answer".into()),
    };
    Some(match action {
        Action::Wait(Wait { target: Some(target), gone, .. }) => {
            format!("{} to {}", quoted(target), if *gone { "go" } else { "appear" })
        }
        Action::Wait(Wait { text: Some(text), .. }) => format!("the text {}", quoted(text)),
        Action::Wait(Wait { exit: true, .. }) => "the app to exit".into(),
        Action::Wait(Wait { idle: true, .. }) => "the picture to rest".into(),
        Action::Wait(_) => "the picture to change".into(),
        Action::Expect(expect) => format!("{} to be as expected", quoted(&expect.target)),
        Action::ExpectPicture(_) => "the picture to be as expected".into(),
        Action::Click(click) => ready(&click.target),
        Action::Move(to) => ready(&to.target),
        Action::Drag(drag) => ready(&drag.from),
        Action::Fill(fill) => ready(&fill.target),
        Action::Select(select) => ready(&select.target),
        Action::Type { .. } | Action::Key(_) | Action::Scroll(_) => "the app to take the input".into(),
        Action::DriveBegin(_) => "the human's answer, or for another agent's drive to end".into(),
        Action::Browse(Browse::Goto { .. } | Browse::OpenTab { .. }) => "the page to load".into(),
        Action::Browse(_) => "the browser to answer".into(),
        Action::Close { .. } => "the window to close".into(),
        _ => "the app to answer".into(),
    })
}
