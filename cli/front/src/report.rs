//! Saying what an action did, in words and in JSON.

use agentcomp_protocol::{
    Change, Reply, Window,
    action::{Action, Button, Stroke},
    text::{characters, quoted},
};
use serde::Serialize;
use serde_json::json;

use super::step::Prepared;

pub const HUMAN_ACTED: &str = "the human has used the apps since the last reply";

pub const NOTES_WAITING: &str = "the human has left notes; read them with `feedback`";

pub struct Document<'a>(pub &'a Prepared, pub &'a Reply);

impl Serialize for Document<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(step, reply) = self;
        let mut document = match &step.action {
            Action::Ui(_) if !reply.human_acted && !reply.notes_waiting => return reply.tree.serialize(serializer),
            Action::Ui(_) => json!(reply.tree),
            Action::DriveBegin(_) => json!({ "granted": true, "token": reply.text }),
            Action::Screen(_) => json!(reply.screen),
            Action::Browse(action) => super::browser::document(action, reply),
            Action::Windows => json!({ "windows": reply.windows }),
            Action::Screenshot(_) => json!(reply.picture),
            _ => json!(reply),
        };
        for (key, is_set) in [("human_acted", reply.human_acted), ("notes_waiting", reply.notes_waiting)] {
            if is_set {
                document[key] = true.into();
            }
        }
        if let Some(destination) = &step.picture {
            let picture = if reply.picture.is_some() && document.get("screenshot").is_some() {
                &mut document["screenshot"]
            } else {
                &mut document
            };
            picture["file"] = json!(destination.path().to_string_lossy());
        }
        document.serialize(serializer)
    }
}

pub fn text(step: &Prepared, reply: &Reply) -> String {
    let mut lines: Vec<String> = deed(&step.action, reply).into_iter().collect();
    if let (Some(line), Some(outcome)) =
        (lines.first_mut(), reply.outcome.filter(|_| !matches!(step.action, Action::Browse(_))))
    {
        *line += &match outcome.picture {
            Change::Changed => "; the picture changed".into(),
            Change::Unchanged => format!("; no change within {} ms", outcome.watched_ms),
            Change::Changing => format!("; still changing after {} ms", outcome.watched_ms),
        };
    }
    lines.extend(reply.dialog.iter().map(|dialog| {
        format!("the page waits for its {} dialog {}; answer with `dialog`", dialog.kind, quoted(&dialog.message))
    }));
    lines.extend(reply.closed.iter().map(|window| format!("closed {window}")));
    lines.extend(reply.opened.iter().map(|window| format!("opened {window}")));
    lines.extend(reply.windows.iter().map(window));
    if let (Some(picture), Some(destination)) = (&reply.picture, &step.picture) {
        let mut line = format!("saved {}, {}", destination.path().display(), picture.size);
        if (picture.source.x, picture.source.y) != (0, 0) {
            line += &format!(", from {},{}", picture.source.x, picture.source.y);
        }
        if picture.factor != 1.0 {
            line += &format!(", scaled by {:.4}", picture.factor);
        }
        lines.push(line);
    }
    lines.extend(reply.human_acted.then(|| format!("note: {HUMAN_ACTED}")));
    lines.extend(reply.notes_waiting.then(|| format!("note: {NOTES_WAITING}")));
    match reply.tree.as_ref().map(ToString::to_string) {
        Some(outline) if outline.is_empty() => lines.push("nothing to show".into()),
        outline => lines.extend(outline),
    }
    lines.join("\n")
}

fn window(window: &Window) -> String {
    let parent = window.parent.map(|parent| format!(" [dialog of {parent}]")).unwrap_or_default();
    let focus = if window.focused { " [focused]" } else { "" };
    format!("{} app={} box={}{parent}{focus}", window.name, quoted(&window.app_id), window.bounds)
}

/// Never repeats typed text, which may be secret.
fn deed(action: &Action, reply: &Reply) -> Option<String> {
    let target = reply.target.as_ref().map(ToString::to_string).unwrap_or_default();
    let stroke = |stroke: Stroke, tap: &'static str| match stroke {
        Stroke { down: true, .. } => "holding",
        Stroke { up: true, .. } => "released",
        _ => tap,
    };
    let characters = |text: &str| characters(text.chars().count());
    Some(match action {
        Action::Click(click) => {
            let times = ["clicked", "double-clicked", "triple-clicked"][(click.count as usize).clamp(1, 3) - 1];
            let button = format!(" with the {:?} button", click.button).to_lowercase();
            format!(
                "{} {target}{}",
                stroke(click.stroke, times),
                if click.button == Button::Left { "" } else { &button }
            )
        }
        Action::Move(_) => format!("moved to {target}"),
        Action::Drag(drag) => format!("dragged {target} to {}", drag.to),
        Action::Scroll(scroll) => {
            format!("scrolled {} {} at {target}", format!("{:?}", scroll.direction).to_lowercase(), scroll.notches)
        }
        Action::Type { text } => format!("typed {}", characters(text)),
        Action::Fill(fill) => format!("filled {target} with {}", characters(&fill.text)),
        Action::Select(_) => format!("selected {target}"),
        Action::Key(key) if key.keys.len() > 1 => {
            format!("{} {} chords", stroke(key.stroke, "pressed"), key.keys.len())
        }
        Action::Key(key) => format!("{} {}", stroke(key.stroke, "pressed"), key.keys.concat()),
        Action::Wait(wait) => match reply.apps.first() {
            Some(app) => format!("{} {}", quoted(&app.command), app.status),
            None if wait.change => "the picture changed".into(),
            None if wait.idle => "the picture is at rest".into(),
            None if wait.gone => format!("{} is gone", quoted(wait.target.as_deref()?)),
            None => format!("found {target}"),
        },
        Action::Expect(expect) if expect.gone => format!("{} is gone", quoted(&expect.target)),
        Action::Expect(_) => format!("{target} is as expected"),
        Action::ExpectPicture(_) => "the picture is as expected".into(),
        Action::Focus { window } => format!("focused {}", quoted(window)),
        Action::Resize { size: Some(size), .. } => format!("resized to {size}"),
        Action::Resize { .. } => "resized the terminal".into(),
        Action::Screen(_) => reply.screen.as_ref()?.to_string(),
        Action::Browse(action) => return super::browser::deed(action, reply),
        Action::ClipboardGet | Action::DriveBegin(_) => reply.text.clone()?,
        Action::DriveSay(say) => format!("said {}", quoted(&say.line)),
        Action::DriveEnd(_) => "no drive is open now".into(),
        Action::ClipboardSet { text } => format!("put {} on the clipboard", characters(text)),
        Action::Close { .. } | Action::Ui(_) | Action::Screenshot(_) | Action::Windows => return None,
    })
}
