//! The control socket: it turns requests into running steps, and answers them.

use std::{
    io,
    os::unix::net::UnixStream,
    panic::{AssertUnwindSafe, catch_unwind},
    pin::Pin,
    rc::Rc,
    sync::{Arc, Mutex},
    task::{self, Poll, Waker},
};

use agentcomp_process::Process;
use agentcomp_protocol::{
    ErrorKind, Reply, Request, Result, Verb,
    human::Human,
    wire::{
        human,
        server::{self as wire, Agent, AgentMessage, Draft, Message, answer},
    },
};
use smithay::reexports::wayland_server::{
    Client, DataInit, Dispatch, DisplayHandle, GlobalDispatch, New, Resource, backend::ClientId,
};
use tracing::{Instrument, debug_span};

use crate::{
    runtime::{
        connections::{ClientSocket, Served},
        internal_fault,
    },
    steps::{Context, Step},
};

const OUTGOING_BYTES: usize = 1 << 20;
const MAX_STEPS: usize = 16;

pub struct Control {
    context: Rc<Context>,
    display: DisplayHandle,
    /// Each with whether it is in the sandbox.
    clients: Vec<(Client, bool)>,
    /// Those that have acted or watched.
    users: std::collections::HashSet<ClientId>,
    running: Vec<Running>,
    /// The steps that asked for the session to end.
    stoppers: Vec<wire::Step>,
}

struct Running {
    resource: wire::Step,
    /// Whether its success is only told once the session has ended.
    stops: bool,
    future: Pin<Box<dyn Future<Output = Result<Reply>>>>,
}

impl Control {
    pub fn new(context: Rc<Context>, display: DisplayHandle) -> Self {
        display.set_default_max_buffer_size(OUTGOING_BYTES);
        // Clients count on this order.
        display.create_global::<Self, Agent, ()>(1, ());
        display.create_global::<Self, human::Handle, ()>(1, ());
        Self { context, display, clients: vec![], users: Default::default(), running: vec![], stoppers: vec![] }
    }

    /// Cancels the steps whose callers have gone, and takes the others as far as they can go. Tells whether any has ended.
    pub fn advance(&mut self) -> bool {
        let count = self.running.len();
        self.running.retain(|step| step.resource.is_alive());
        let backend = self.display.backend_handle();
        for (gone, _) in self.clients.extract_if(.., |(client, _)| backend.get_client_data(client.id()).is_err()) {
            self.context.compositor.get().release_held(Some(&gone.id()));
            self.context.handoff.borrow_mut().controller_left(&gone.id());
            self.context.viewers.borrow_mut().remove(&gone.id());
            self.users.remove(&gone.id());
        }
        self.running.retain_mut(|step| {
            let poll = || step.future.as_mut().poll(&mut task::Context::from_waker(Waker::noop()));
            match catch_unwind(AssertUnwindSafe(poll)).unwrap_or_else(|panic| Poll::Ready(Err(internal_fault(panic)))) {
                Poll::Ready(Ok(_)) if step.stops => self.stoppers.push(step.resource.clone()),
                Poll::Ready(result) => answer(&step.resource, result),
                Poll::Pending => return true,
            }
            false
        });
        let _ = self.display.flush_clients();
        self.running.len() < count
    }

    fn start(&mut self, client: &Client, resource: &wire::Step, request: Request) {
        let stops = matches!(request.verb, Verb::Stop { .. });
        let is_its = |step: &&Running| step.resource.is_alive() && step.resource.id().same_client_as(&resource.id());
        if self.running.iter().filter(is_its).count() >= MAX_STEPS + usize::from(stops) {
            return answer(
                resource,
                Err(ErrorKind::Usage
                    .error(format!("this connection has {MAX_STEPS} steps under way; let some end first"))),
            );
        }
        // Cancelled ones go now, so that a flood of them cannot pile up within one batch.
        self.running.retain(|step| step.resource.is_alive());
        let is_inside = self.clients.iter().all(|(other, is_inside)| other != client || *is_inside);
        if is_inside && (request.options.by_human || matches!(request.verb, Verb::Human(_))) {
            return answer(resource, Err(ErrorKind::Usage.error("nothing in the sandbox can act as the human")));
        }
        if !matches!(request.verb, Verb::State | Verb::Human(Human::Glimpse { .. })) {
            self.users.insert(client.id());
        }
        let step = Step::new(self.context.clone(), request.options, (client.id(), is_inside), resource.clone());
        let future = Box::pin(step.run(request.verb).instrument(debug_span!("step", id = resource.id().protocol_id())));
        self.running.push(Running { resource: resource.clone(), stops, future });
    }

    /// Whether any connection that has acted or watched is open.
    pub fn has_users(&self) -> bool {
        !self.users.is_empty()
    }

    pub fn is_idle(&self) -> bool {
        self.running.is_empty()
    }

    /// Fails the steps that still run.
    pub fn interrupt(&mut self) {
        self.stoppers.extend(self.running.extract_if(.., |step| step.stops).map(|step| step.resource));
        for step in self.running.drain(..) {
            answer(&step.resource, Err(ErrorKind::NoSession.error("the session was stopped before this step ended")));
        }
        let _ = self.display.flush_clients();
    }

    /// Tells those who stopped the session where its documents are kept.
    pub fn farewell(&mut self, kept: &Result<Option<String>>) {
        for step in &self.stoppers {
            answer(step, kept.clone().map(|text| Reply { text, ..Reply::default() }));
        }
        let _ = self.display.flush_clients();
    }
}

impl Served for Control {
    const CLIENT: &str = "a controller";

    fn connect(&mut self, stream: UnixStream) -> io::Result<(Client, Arc<ClientSocket>)> {
        let socket = ClientSocket::new(&stream)?;
        let is_reachable = self.context.settings.run && !self.context.settings.no_sandbox;
        let is_inside = is_reachable && Process::behind(&stream).is_none_or(Process::is_confined);
        let client = self.display.insert_client(stream, socket.clone())?;
        self.clients.push((client.clone(), is_inside));
        Ok((client, socket))
    }
}

impl GlobalDispatch<Agent, ()> for Control {
    fn bind(_: &mut Self, _: &DisplayHandle, _: &Client, new: New<Agent>, (): &(), init: &mut DataInit<Self>) {
        init.init(new, ());
    }
}

impl Dispatch<Agent, ()> for Control {
    fn request(
        _: &mut Self,
        _: &Client,
        _: &Agent,
        message: AgentMessage,
        (): &(),
        _: &DisplayHandle,
        init: &mut DataInit<Self>,
    ) {
        if let AgentMessage::CreateStep { id } = message {
            init.init(id, Mutex::default());
        }
    }
}

impl Dispatch<wire::Step, Mutex<Draft>> for Control {
    fn request(
        control: &mut Self,
        client: &Client,
        resource: &wire::Step,
        message: Message,
        draft: &Mutex<Draft>,
        _: &DisplayHandle,
        _: &mut DataInit<Self>,
    ) {
        let Some(request) = draft.lock().ok().and_then(|mut draft| draft.take(resource, message)) else { return };
        control.start(client, resource, request);
    }
}

impl GlobalDispatch<human::Handle, ()> for Control {
    fn bind(_: &mut Self, _: &DisplayHandle, _: &Client, new: New<human::Handle>, (): &(), init: &mut DataInit<Self>) {
        init.init(new, ());
    }
}

impl Dispatch<human::Handle, ()> for Control {
    fn request(
        control: &mut Self,
        client: &Client,
        _: &human::Handle,
        message: human::Message,
        (): &(),
        _: &DisplayHandle,
        init: &mut DataInit<Self>,
    ) {
        let (id, request) = human::receive(message);
        let resource = init.init(id, Mutex::new(Draft::started()));
        match request {
            Ok(request) => control.start(client, &resource, Verb::Human(request).into()),
            Err(error) => answer(&resource, Err(error)),
        }
    }
}
