//! What each verb does, from the request to the reply.

mod adrift;
mod aim;
mod browser;
mod clipboard;
mod desktop;
mod drive;
mod expect;
mod fields;
mod fill;
mod keyboard;
mod launch;
mod look;
mod menus;
mod pages;
mod park;
mod pointer;
mod queue;
mod read;
mod reveal;
mod select;
mod settle;
mod stop;
mod tabs;
mod telling;
mod terminal;
mod timers;
mod viewer;
mod wait;
mod watch;
mod windows;

use std::{
    cell::Cell,
    ops::Deref,
    rc::Rc,
    time::{Duration, Instant},
};

use agentcomp_protocol::{
    Options, Reply, Result, State, Verb,
    action::{Action, Begin, Browse, Claim, Say},
    bail,
    wire::server as wire,
};
use smithay::reexports::wayland_server::backend::ClientId;

pub use self::queue::Queue;
use self::{
    park::{Need, Progress},
    telling::Entry,
};
use crate::context::Context;

/// How long a step waits for an app, unless it has a timeout of its own.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// The kernel has no event for a thread going idle, so we look this often.
const GLANCE: Duration = Duration::from_micros(250);

pub const FOREVER: Duration = Duration::from_secs(100 * 365 * 86_400);

pub use viewer::Seen;

pub struct Step {
    context: Rc<Context>,
    options: Options,
    started: Instant,
    controller: ClientId,
    /// Whether that is in the sandbox, as the command of `run --sandbox` is.
    is_inside: bool,
    resource: wire::Step,
    progress: Rc<Cell<Progress>>,
    /// How long it has waited for the human.
    parked: Cell<Duration>,
    /// For the trace, if a picture is not as expected.
    diff: Cell<Option<Vec<u8>>>,
    /// Whether it has read a terminal, whose lines may have been typed.
    has_read_terminal: Cell<bool>,
}

impl Deref for Step {
    type Target = Rc<Context>;

    fn deref(&self) -> &Self::Target {
        &self.context
    }
}

impl Step {
    pub fn new(
        context: Rc<Context>,
        options: Options,
        (controller, is_inside): (ClientId, bool),
        resource: wire::Step,
    ) -> Self {
        Self {
            context,
            options,
            started: Instant::now(),
            controller,
            is_inside,
            resource,
            progress: Rc::default(),
            parked: Cell::default(),
            diff: Cell::default(),
            has_read_terminal: Cell::default(),
        }
    }

    pub async fn run(self, verb: Verb) -> Result<Reply> {
        // The human asks for the state and the window too, and must not use up the agent's news.
        let is_agents = matches!(verb, Verb::Act(_) | Verb::Look);
        let entry = Entry::begin(&self, &verb);
        let result = self.perform(verb).await;
        entry.end(&result).await;
        let notes_waiting = is_agents && self.notes.is_set();
        match (result, is_agents && self.handoff.borrow_mut().human.take_news()) {
            (Ok(reply), human_acted) => Ok(Reply { human_acted, notes_waiting, ..reply }),
            (Err(error), true) => {
                Err(error.kind.error(format!("{error}\nnote: the human has used the apps since the last reply")))
            }
            (error, false) => error,
        }
    }

    async fn perform(&self, verb: Verb) -> Result<Reply> {
        self.check_verb(&verb)?;
        let mut reply = match verb {
            Verb::Launch(launch) => self.launch(launch).await?,
            Verb::Execute { command, pipes } => self.execute(command, pipes).await?,
            Verb::Human(request) => return self.serve_human(request).await,
            Verb::Watch => self.watch().await?,
            Verb::State => self.state(),
            Verb::Logs => {
                self.park(Need::Sight).await?;
                Reply { text: Some(self.apps.borrow().log().text()), ..Reply::default() }
            }
            Verb::Attach { .. }
            | Verb::Detach
            | Verb::Act(Action::DriveBegin(Begin { pid: Some(_), .. }) | Action::Browse(Browse::CdpUrl))
                if self.is_inside =>
            {
                bail!(Usage, "that reaches outside the sandbox; do it from there, with -s {}", self.name)
            }
            Verb::Act(action) => self.act_in_turn(action).await?,
            Verb::Attach { socket, title } => self.attach(socket.into(), title).await.map(|()| Reply::default())?,
            Verb::Detach => {
                self.detach();
                Reply::default()
            }
            Verb::Stop { force } => return self.stop(force).await,
            Verb::Look => Reply::default(),
        };
        self.look(&mut reply).await?;
        Ok(reply)
    }

    async fn act_in_turn(&self, action: Action) -> Result<Reply> {
        action.check()?;
        if matches!(action, Action::DriveSay(_) | Action::DriveEnd(_)) {
            return self.act(action).await;
        }
        let need = Need::of(&action);
        let turn = need.acts().then(|| self.line_up());
        let attempt = async || {
            if let Some(turn) = &turn {
                turn.come().await?;
                self.question.take();
            }
            if need != Need::Asking {
                self.catch_up_with_host(FOREVER).await?;
            }
            self.act(action.clone()).await
        };
        self.yielding(need, attempt).await
    }

    async fn act(&self, action: Action) -> Result<Reply> {
        let say = |line, Claim { token }| {
            let token = token.as_ref().or(self.options.drive.as_ref());
            self.handoff.borrow_mut().say(line, token, &self.controller).map(|()| Reply::default())
        };
        match action {
            Action::Click(click) => self.click(click).await,
            Action::Move(to) => self.hover(to).await,
            Action::Drag(drag) => self.drag(drag).await,
            Action::Scroll(scroll) => self.scroll(scroll).await,
            Action::Type { text } => self.type_text(&text).await,
            Action::Fill(fill) => self.fill(fill).await,
            Action::Select(select) => self.select(select).await,
            Action::Key(key) => self.key(key).await,
            Action::Wait(wait) => self.wait(wait).await,
            Action::Expect(expect) => self.expect(&expect).await,
            Action::ExpectPicture(likeness) => self.expect_picture(likeness).await,
            Action::Windows => Ok(Reply { windows: self.desktop().scene.describe(), ..Reply::default() }),
            Action::Focus { window } => self.focus(&window).await,
            Action::Close { window } => self.close(window.as_deref()).await,
            Action::Resize { size: Some(size), window, at, .. } => {
                self.resize(size, window.as_deref(), at.as_deref()).await
            }
            Action::Resize { size: None, cells, window, at } => {
                self.resize_terminal(cells, window.as_deref(), at.as_deref()).await
            }
            Action::Screen(query) => self.screen(query).await,
            Action::Browse(browse) => self.browse(browse).await,
            Action::ClipboardGet => self.read_clipboard().await,
            Action::ClipboardSet { text } => self.write_clipboard(&text).await,
            Action::DriveBegin(begin) => self.begin_drive(begin).await,
            Action::DriveSay(Say { line, claim }) => say(Some(line), claim),
            Action::DriveEnd(claim) => say(None, claim),
            // These arrive as a look with options.
            Action::Ui(_) | Action::Screenshot(_) => Ok(Reply::default()),
        }
    }

    fn state(&self) -> Reply {
        let (desktop, mut handoff) = (self.desktop(), self.handoff.borrow_mut());
        let state = State {
            name: self.name.clone(),
            pid: std::process::id(),
            owner: self.settings.owner.clone(),
            sandboxed: !self.settings.no_sandbox,
            size: desktop.scene.output().size(),
            scale: desktop.scene.output().scale(),
            pointer: desktop.devices.position().unwrap_or_default(),
            settings: self.settings.clone(),
            last_actor: handoff.human.last_actor.map(Into::into),
            attached: self.window.borrow().is_some(),
            paused: handoff.check_latch(),
            question: self.question.borrow().clone(),
            drive: handoff.drive(),
        };
        Reply {
            state: Some(state),
            apps: self.apps.borrow().apps().map(|app| app.describe()).collect(),
            ..Reply::default()
        }
    }

    fn scale(&self) -> f64 {
        self.desktop().scene.output().scale()
    }

    /// How many times the picture has been found changed, as of now.
    fn changes(&self) -> u64 {
        self.desktop().compose()
    }

    /// When a wait that begins now has to end: at the step's own timeout, or else after `usual`.
    fn deadline(&self, usual: Duration) -> Instant {
        self.options.timeout.map_or_else(|| Instant::now() + usual, |timeout| self.started + timeout)
    }

    /// The deadline for an app to answer. It gets a moment even if the step's time is up, so that
    /// a timeout of 0 means "do not wait for the target" and not "fail".
    fn answer_deadline(&self, usual: Duration) -> Instant {
        self.deadline(usual).max(Instant::now() + Duration::from_secs(1))
    }
}
