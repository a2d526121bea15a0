//! The commands that are one action: from the arguments to the request, and on to its result.

use std::{
    io::{self, IsTerminal},
    process::ExitCode,
    time::Duration,
};

use agentcomp_protocol::{
    Client, ErrorKind, Options, Reply, Request, Result,
    action::{Action, Click, Fill, Key, Part, PictureQuery, TreeQuery},
    bail,
};

use super::{
    Call,
    expect::{Plan, with_diff},
    files::{self, Destination},
    report,
};
use crate::{
    arguments::{Afterwards, Clipboard, Drive, Line, Step, Text},
    output,
};

/// An action with all that it needs from the user's files.
pub struct Prepared {
    pub action: Action,
    pub options: Options,
    pub picture: Option<Destination>,
    /// For a picture that comes with a failure.
    diff: Option<Destination>,
}

impl From<Action> for Prepared {
    fn from(action: Action) -> Self {
        Self { action, options: Options { scripted: true, ..Options::default() }, picture: None, diff: None }
    }
}

impl Prepared {
    /// For a caller that chooses its next step by what it sees, and stays connected meanwhile.
    pub fn from_agent(action: Action) -> Self {
        Self { options: Options::default(), ..action.into() }
    }

    pub fn new(Line { step, afterwards }: Line) -> Result<Self> {
        let Afterwards { settle, ui, changes, screenshot } = afterwards;
        let mut picture = screenshot.map(Destination::new).transpose()?;
        let mut diff = None;
        let mut options = Options {
            timeout: None,
            drive: None,
            by_human: false,
            // No command chooses its next step by what it has seen.
            scripted: true,
            settle,
            tree: (ui || changes).then(|| TreeQuery { changed: changes, ..TreeQuery::default() }),
            picture: picture.as_ref().map(|to| PictureQuery { format: Some(to.format()), ..PictureQuery::default() }),
        };
        let action = match step {
            Step::Action(action) => action,
            Step::Screenshot { file, mut query } => {
                query.format = query.format.or(Some(picture.insert(Destination::new(file)?).format()));
                Action::Screenshot(query)
            }
            Step::Expect(expectation) => match expectation.plan()? {
                Plan::Check(action, to) => {
                    diff = to;
                    action
                }
                Plan::Update(action, Part { window, control, region }, to) => {
                    (options.picture, picture) =
                        (Some(PictureQuery { window, control, region, ..PictureQuery::default() }), Some(to));
                    action
                }
            },
            Step::Browser(step) => Action::Browse(step.action()?),
            Step::Type(text) => Action::Type { text: read(text)? },
            Step::Fill { target, text, narrowing } => Action::Fill(Fill { target, text: read(text)?, narrowing }),
            Step::Drive(Drive::Begin(begin)) => Action::DriveBegin(begin),
            Step::Drive(Drive::Say(say)) => Action::DriveSay(say),
            Step::Drive(Drive::End(claim)) => Action::DriveEnd(claim),
            Step::Clipboard(Clipboard::Get) => Action::ClipboardGet,
            Step::Clipboard(Clipboard::Set(text)) => Action::ClipboardSet { text: read(text)? },
        };
        Ok(Self { action, options, picture, diff })
    }

    pub fn with_timeout(mut self, timeout: Option<Duration>) -> Self {
        self.options.timeout = self.options.timeout.or(timeout);
        self
    }

    pub fn prints_picture(&self) -> bool {
        self.picture.as_ref().is_some_and(|to| files::is_standard(to.path()))
    }

    pub fn run(&self, client: &mut Client) -> Result<Reply> {
        let reply = client.call(Request { verb: self.action.clone().into(), options: self.options.clone() });
        let reply = reply.map_err(|error| match &self.diff {
            Some(diff) => with_diff(error, client, diff),
            None => error,
        })?;
        if let (Some(picture), Some(destination)) = (&reply.picture, &self.picture) {
            destination.save(&picture.data).map_err(|error| match reply.outcome {
                Some(_) => error.after_acting(),
                None => error,
            })?;
        }
        Ok(reply)
    }
}

fn read(Text { text, file, .. }: Text) -> Result<String> {
    file.map_or(Ok(text.unwrap_or_default()), |file| files::read_text(&file))
}

impl Call {
    pub fn step(&self, line: Line, connect: impl FnOnce() -> Result<Client>) -> Result<ExitCode> {
        let step = Prepared::new(line)?.with_timeout(self.timeout);
        if let Action::Click(Click { stroke, .. }) | Action::Key(Key { stroke, .. }) = &step.action
            && (stroke.down || stroke.up)
        {
            bail!(
                Usage,
                "what a command holds is released when it exits; use --down and --up in a `batch`, or --hold SECONDS"
            );
        }
        if step.prints_picture() && (self.output.json || io::stdout().is_terminal()) {
            bail!(Usage, "a picture cannot go to a terminal or into --json; name a file, or redirect the output");
        }
        let reply = match step.run(&mut connect()?) {
            // An answer, and so no error.
            Err(refusal) if refusal.kind == ErrorKind::Denied => {
                let document = serde_json::json!({ "granted": false, "reason": refusal.message });
                self.output.print(&document, || format!("refused: {refusal}"))?;
                return Ok(refusal.kind.exit_status().into());
            }
            reply => reply?,
        };
        match (&step.action, &reply.text) {
            _ if step.prints_picture() => output::note(report::text(&step, &reply).trim_end()),
            // A program that reads these needs them exactly.
            (Action::ClipboardGet | Action::DriveBegin(_), Some(text))
                if !self.output.json && !io::stdout().is_terminal() =>
            {
                reply.human_acted.then(|| output::note(&format!("note: {}", report::HUMAN_ACTED)));
                reply.notes_waiting.then(|| output::note(&format!("note: {}", report::NOTES_WAITING)));
                output::raw(text.as_bytes())?;
                output::raw(if step.action == Action::ClipboardGet { b"" } else { b"\n" })?;
            }
            _ => self.output.print(&report::Document(&step, &reply), || report::text(&step, &reply))?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
