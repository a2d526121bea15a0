//! A blocking client of one session.

use std::{
    fs::File,
    io,
    os::{fd::AsFd, unix::net::UnixStream},
    time::{Duration, Instant},
};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    process::Pid,
};
use wayland_client::{Connection, Dispatch, EventQueue, QueueHandle, delegate_noop, protocol::wl_registry};

use crate::{
    Error, ErrorKind, News, Reply, Request, Result, Verb,
    action::Action,
    bail, runtime,
    wire::{
        client::{Inbox, send},
        generated::client::{
            agentcomp_agent_v1::AgentcompAgentV1, agentcomp_human_v1::AgentcompHumanV1, agentcomp_step_v1,
        },
    },
};

/// How long a session may be silent before it is asked for a sign of life, and then to give it.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Client {
    name: String,
    pid: Option<Pid>,
    connection: Connection,
    queue: EventQueue<Events>,
    events: Events,
    agent: AgentcompAgentV1,
    human: AgentcompHumanV1,
    /// Called when a step begins to wait for a pause to end.
    pub on_parking: fn(),
    /// Called as each step begins. What it returns is dropped as the step ends.
    pub on_step: fn(&Verb) -> Option<Box<dyn std::any::Any>>,
    /// The token that goes with each step. A drive that begins on this connection sets it.
    pub drive: Option<String>,
    /// Whether its steps are the human's own. Never set it for an agent.
    pub is_human: bool,
}

#[derive(Default)]
struct Events {
    inbox: Inbox,
}

impl Client {
    /// Connects to a session by name. It sends nothing yet, so it works on a frozen one too.
    pub fn connect(name: &str) -> Result<Self> {
        let connected = File::open(runtime::session_folder(name)?)
            .and_then(|folder| UnixStream::connect(runtime::socket_path(folder.as_fd(), runtime::CONTROL_SOCKET)));
        let stream = match connected {
            Ok(stream) => stream,
            Err(cause) if matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused) => {
                bail!(NoSession, "no session {name:?} is running; start one with `spawn`, or see `list`")
            }
            Err(cause) => bail!(Failed, "cannot connect to session {name:?}: {cause}"),
        };
        let pid = runtime::process_behind(&stream);
        let connection = Connection::from_socket(stream).map_err(Error::cannot("connect to the session"))?;
        let queue = connection.new_event_queue();
        // Its two globals always have these names, which saves a round trip.
        let registry = connection.display().get_registry(&queue.handle(), ());
        let (agent, human) = (registry.bind(1, 1, &queue.handle(), ()), registry.bind(2, 1, &queue.handle(), ()));
        Ok(Self {
            name: name.into(),
            pid,
            connection,
            queue,
            events: Events::default(),
            agent,
            human,
            on_parking: || {},
            on_step: |_| None,
            drive: None,
            is_human: false,
        })
    }

    /// The session process, unless we are in a pid namespace that does not have it.
    pub fn pid(&self) -> Option<Pid> {
        self.pid
    }

    /// How the session is set up and doing, and its apps.
    pub fn state(&mut self) -> Result<(crate::State, Vec<crate::App>)> {
        let Reply { state: Some(state), apps, .. } = self.call(crate::Verb::State)? else {
            crate::bail!(Failed, "the session sent no state; `stop` it and start it again");
        };
        Ok((state, apps))
    }

    /// Whether the session is still at the other end.
    pub fn is_open(&self) -> bool {
        poll(&mut [PollFd::new(&self.connection, PollFlags::RDHUP)], Some(&Timespec::default())) == Ok(0)
    }

    /// A copy of its socket. To shut that down cancels the step that is under way, from any thread.
    pub fn socket(&self) -> Result<UnixStream> {
        self.connection.as_fd().try_clone_to_owned().map(Into::into).map_err(Error::cannot("copy a socket"))
    }

    /// The picture that came with the last step's failure, if any did.
    pub fn take_evidence(&mut self) -> Option<crate::Picture> {
        self.events.inbox.reply.picture.take()
    }

    /// Runs one step to its end.
    pub fn call(&mut self, request: impl Into<Request>) -> Result<Reply> {
        self.follow(request, |_| Ok(()))
    }

    /// Runs one step to its end, and passes on its news as they come.
    pub fn follow(&mut self, request: impl Into<Request>, mut hear: impl FnMut(News) -> Result<()>) -> Result<Reply> {
        let mut request = request.into();
        let _guard = (self.on_step)(&request.verb);
        self.events.inbox = Inbox::default();
        request.options.drive = request.options.drive.or(self.drive.clone());
        let begins_drive = matches!(request.verb, Verb::Act(Action::DriveBegin(_)));
        let (step, sent) = match request {
            Request { verb: Verb::Human(request), .. } => {
                (crate::wire::human::send(&self.human, request, &self.queue.handle())?, Ok(()))
            }
            request => {
                let step = self.agent.create_step(&self.queue.handle(), ());
                if self.is_human {
                    step.set_human(&self.human);
                }
                (step.clone(), send(&step, request))
            }
        };
        let result = sent.and_then(|()| {
            loop {
                self.receive()?;
                self.events.inbox.news.drain(..).try_for_each(&mut hear)?;
                std::mem::take(&mut self.events.inbox.parked).then(self.on_parking);
                if let Some(end) = self.events.inbox.end.take() {
                    return end.map(|()| std::mem::take(&mut self.events.inbox.reply));
                }
            }
        });
        step.destroy();
        if begins_drive && let Ok(reply) = &result {
            self.drive.clone_from(&reply.text);
        }
        result
    }

    /// Waits for events and handles them. A step may take any time, but a session that does not
    /// even answer a sync is frozen.
    fn receive(&mut self) -> Result<()> {
        if !self.readable()? {
            self.connection.display().sync(&self.queue.handle(), ());
            if !self.readable()? {
                bail!(Timeout, "session {:?} does not answer; `stop` ends it and keeps its documents", self.name);
            }
        }
        let read = self.queue.prepare_read().map(|guard| guard.read());
        match (self.queue.dispatch_pending(&mut self.events), read) {
            (Ok(0), Some(Err(wayland_client::backend::WaylandError::Io(cause))))
                if cause.kind() == io::ErrorKind::WouldBlock => {}
            (Ok(0), Some(Err(_))) | (Err(_), _) if self.events.inbox.end.is_none() => return Err(self.ended()),
            _ => {}
        }
        Ok(())
    }

    fn readable(&self) -> Result<bool> {
        self.connection.flush().map_err(|_| self.ended())?;
        let deadline = Instant::now() + PATIENCE;
        loop {
            let left = Timespec::try_from(deadline.saturating_duration_since(Instant::now())).unwrap_or_default();
            match poll(&mut [PollFd::new(&self.connection, PollFlags::IN)], Some(&left)) {
                Err(rustix::io::Errno::INTR) => {}
                ready => return ready.map(|count| count > 0).map_err(Error::cannot("wait for the session")),
            }
        }
    }

    fn ended(&self) -> Error {
        ErrorKind::NoSession
            .error(format!("session {:?} ended before it answered; start it again with `spawn`", self.name))
    }
}

impl Dispatch<agentcomp_step_v1::AgentcompStepV1, ()> for Events {
    fn event(
        events: &mut Self,
        _: &agentcomp_step_v1::AgentcompStepV1,
        event: agentcomp_step_v1::Event,
        (): &(),
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        events.inbox.take(event);
    }
}

delegate_noop!(Events: ignore wl_registry::WlRegistry);
delegate_noop!(Events: ignore AgentcompAgentV1);
delegate_noop!(Events: ignore AgentcompHumanV1);
delegate_noop!(Events: ignore wayland_client::protocol::wl_callback::WlCallback);
