//! The commands that are one action: from the arguments to the request.

use std::time::Duration;

use agentcomp_protocol::{
    Client, Options, Reply, Request, Result,
    action::{Action, Fill, Part, PictureQuery, TreeQuery},
};

use super::{
    arguments::{Afterwards, Clipboard, Drive, Step, StepLine, Text},
    expect::{Plan, with_diff},
    files::{self, Destination},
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

    pub fn new(StepLine { step, afterwards }: StepLine) -> Result<Self> {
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
