//! The control socket: it turns requests into running steps, and answers them.

use std::{
    os::unix::net::UnixStream,
    panic::{AssertUnwindSafe, catch_unwind},
    pin::Pin,
    rc::Rc,
    sync::{Arc, Mutex},
    task::{self, Poll, Waker},
};

use agentcomp_protocol::{
    ErrorKind, Reply, Result, Verb,
    wire::server::{self as wire, Agent, AgentMessage, Draft, Message, answer},
};
use smithay::reexports::wayland_server::{
    Client, DataInit, Dispatch, DisplayHandle, GlobalDispatch, New, Resource, backend::ClientData,
};

use crate::{
    context::{Context, internal_fault},
    steps::Step,
};

const OUTGOING_BYTES: usize = 1 << 20;

pub struct Control {
    context: Rc<Context>,
    display: DisplayHandle,
    clients: Vec<Client>,
    running: Vec<Running>,
    /// The steps that asked for the session to end.
    stoppers: Vec<wire::Step>,
}

struct Running {
    resource: wire::Step,
    future: Pin<Box<dyn Future<Output = Result<Reply>>>>,
}

struct Controller;

impl ClientData for Controller {}

impl Control {
    pub fn new(context: Rc<Context>, display: DisplayHandle) -> Self {
        display.set_default_max_buffer_size(OUTGOING_BYTES);
        display.create_global::<Self, Agent, ()>(1, ());
        Self { context, display, clients: vec![], running: vec![], stoppers: vec![] }
    }

    pub fn connect(&mut self, stream: UnixStream) {
        self.clients.extend(self.display.insert_client(stream, Arc::new(Controller)));
    }

    /// Cancels the steps whose callers have gone, and takes the others as far as they can go.
    pub fn advance(&mut self) {
        self.running.retain(|step| step.resource.is_alive());
        let backend = self.display.backend_handle();
        for gone in self.clients.extract_if(.., |client| backend.get_client_data(client.id()).is_err()) {
            self.context.desktop().release_held(Some(&gone.id()));
        }
        self.running.retain_mut(|step| {
            let poll = || step.future.as_mut().poll(&mut task::Context::from_waker(Waker::noop()));
            match catch_unwind(AssertUnwindSafe(poll)).unwrap_or_else(|panic| Poll::Ready(Err(internal_fault(panic)))) {
                Poll::Ready(result) => answer(&step.resource, result),
                Poll::Pending => return true,
            }
            false
        });
        let _ = self.display.flush_clients();
    }

    /// Fails the steps that still run.
    pub fn interrupt(&mut self) {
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
        if matches!(request.verb, Verb::Stop) {
            control.context.stopping.set(true);
            return control.stoppers.push(resource.clone());
        }
        let step = Step::new(control.context.clone(), request.options, client.id(), resource.clone());
        control.running.push(Running { resource: resource.clone(), future: Box::pin(step.run(request.verb)) });
    }
}
