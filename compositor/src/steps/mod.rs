//! What each verb does, from the request to the reply.

mod context;
mod engine;
mod targeting;
mod verbs;

use std::{
    cell::{Cell, Ref, RefMut},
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
use tracing::debug;

pub use self::context::Context;
use self::engine::{
    entry::Entry,
    needs::{Need, Needs},
    progress::Progress,
};
use crate::{
    runtime::{FOREVER, Runtime},
    services::{apps::Apps, controls::Controls, handoff::Handoff},
    wayland::Compositor,
};

/// How long a step waits for an app, unless it has a timeout of its own.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// The kernel has no event for a thread going idle, so we look this often.
const GLANCE: Duration = Duration::from_micros(250);

/// One request of a controller, while it is carried out.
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
    /// Whether its last reading found an app or a page that has yet to answer, or to publish its controls.
    expects_more: Cell<bool>,
}

impl Step {
    pub fn new(
        context: Rc<Context>,
        options: Options,
        (controller, is_inside): (ClientId, bool),
        resource: wire::Step,
    ) -> Self {
        let (started, (progress, parked, diff, has_read_terminal, expects_more)) = (Instant::now(), Default::default());
        Self {
            context,
            options,
            started,
            controller,
            is_inside,
            resource,
            progress,
            parked,
            diff,
            has_read_terminal,
            expects_more,
        }
    }

    pub async fn run(self, verb: Verb) -> Result<Reply> {
        // The human asks for the state and the window too, and must not use up the agent's news.
        let is_agents = matches!(verb, Verb::Act(_) | Verb::Look);
        let needs = Needs::of(&verb, &self.options);
        if !needs.title.is_empty() {
            debug!("{} began", needs.title);
        }
        let entry = Entry::begin(&self, &needs);
        let result = self.perform(verb, needs).await;
        entry.end(&result).await;
        let notes_waiting = is_agents && self.context.notes.is_set();
        match (result, is_agents && self.handoff().human.take_news()) {
            (Ok(reply), human_acted) => Ok(Reply { human_acted, notes_waiting, ..reply }),
            (Err(error), true) => {
                Err(error.kind.error(format!("{error}\nnote: the human has used the apps since the last reply")))
            }
            (error, false) => error,
        }
    }

    async fn perform(&self, verb: Verb, Needs { need, own_only, .. }: Needs) -> Result<Reply> {
        if let Some(what) = own_only.filter(|_| !self.context.desktop.ways().runs_programs) {
            bail!(
                Usage,
                "there is no way to {what} on the human's desktop; use `ui`, `screenshot`, the pointer and keys, or a session"
            );
        }
        let mut reply = match verb {
            Verb::Launch(launch) => self.launch(launch).await?,
            Verb::Execute { command, pipes } => self.execute(command, pipes).await?,
            Verb::Human(request) => return self.serve_human(request).await,
            Verb::Watch => self.watch().await?,
            Verb::State => self.state(),
            Verb::Logs => {
                self.park(need).await?;
                Reply { text: Some(self.runtime().log().text()), ..Reply::default() }
            }
            Verb::Attach { .. }
            | Verb::Detach
            | Verb::Act(Action::DriveBegin(Begin { pid: Some(_), .. }) | Action::Browse(Browse::CdpUrl))
                if self.is_inside =>
            {
                bail!(Usage, "that reaches outside the sandbox; do it from there, with -s {}", self.context.name)
            }
            Verb::Act(action) => self.act_in_turn(action, need).await?,
            Verb::Attach { socket, title } => {
                self.context.window.attach(&self.context.name, socket.into(), title).await.map(|()| Reply::default())?
            }
            Verb::Detach => {
                self.context.window.detach();
                Reply::default()
            }
            Verb::Stop { force } => return self.stop(force, need).await,
            Verb::Look => Reply::default(),
        };
        self.look(&mut reply).await?;
        Ok(reply)
    }

    async fn act_in_turn(&self, action: Action, need: Need) -> Result<Reply> {
        action.check()?;
        if need == Need::Nothing {
            return self.act(action).await;
        }
        let turn = need.acts().then(|| self.line_up());
        let attempt = async || {
            if let Some(turn) = &turn {
                turn.come().await?;
                self.context.lifetime.set_question(None);
            }
            if need != Need::Asking {
                self.context.desktop.catch_up(FOREVER).await?;
            }
            self.act(action.clone()).await
        };
        self.yielding(need, attempt).await
    }

    async fn act(&self, action: Action) -> Result<Reply> {
        let say = |line, Claim { token }| {
            let token = token.as_ref().or(self.options.drive.as_ref());
            self.handoff().say(line, token, &self.controller).map(|()| Reply::default())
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
            Action::Windows => Ok(Reply { windows: self.compositor().scene.describe(), ..Reply::default() }),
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
        let (compositor, mut handoff) = (self.compositor(), self.handoff());
        let state = State {
            name: self.context.name.clone(),
            pid: std::process::id(),
            owner: self.context.settings.owner.clone(),
            sandboxed: !self.context.settings.no_sandbox,
            size: compositor.scene.output().size(),
            scale: compositor.scene.output().scale(),
            pointer: compositor.devices.position().unwrap_or_default(),
            settings: self.context.settings.clone(),
            last_actor: handoff.human.last_actor().map(Into::into),
            attached: self.context.window.is_attached(),
            paused: handoff.check_latch(),
            question: self.context.lifetime.question(),
            drive: handoff.drive(),
        };
        Reply { state: Some(state), apps: self.apps().apps().map(|app| app.describe()).collect(), ..Reply::default() }
    }

    /// Whose step it is, as the audit log says it.
    fn actor(&self) -> &'static str {
        if self.options.by_human { "human" } else { "agent" }
    }

    fn runtime(&self) -> &Runtime {
        &self.context.runtime
    }

    /// Never hold this, or any other borrow, across an await.
    fn compositor(&self) -> RefMut<'_, Compositor> {
        self.context.compositor.get()
    }

    fn apps(&self) -> Ref<'_, Apps> {
        self.context.apps.borrow()
    }

    fn controls(&self) -> &Controls {
        &self.context.controls
    }

    fn handoff(&self) -> RefMut<'_, Handoff> {
        self.context.handoff.borrow_mut()
    }

    /// The most common wait. The others are the runtime's.
    async fn holds(&self, deadline: Instant, check: impl FnMut() -> bool) -> bool {
        self.runtime().holds(deadline, check).await
    }

    fn scale(&self) -> f64 {
        self.compositor().scene.output().scale()
    }

    /// How many times the picture has been found changed, as of now.
    fn changes(&self) -> u64 {
        self.compositor().compose()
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
