//! Other DevTools clients, such as Playwright. Each gets a session of its own on our pipe.

use std::{
    collections::{HashSet, VecDeque},
    io::ErrorKind,
    net::{Ipv4Addr, TcpListener, TcpStream},
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

use agentcomp_protocol::{Error, Result};
use serde_json::{Value, json};
use tungstenite::{
    Message, WebSocket,
    handshake::server::{ErrorResponse, Request, Response},
    http::StatusCode,
    protocol::WebSocketConfig,
};

use super::Pipe;
use crate::runtime::{Runtime, on_readable};

const MAX_CLIENTS: usize = 16;
const HANDSHAKE: Duration = Duration::from_secs(2);
/// How many bytes may wait for or from one client, before it is disconnected.
const BACKLOG: usize = 256 << 20;

/// The events that keep a client's view of the pages true. In a pause they are held back, and all
/// others are dropped, since they may tell what the human did.
const ESSENTIAL: [&str; 12] = [
    "Target.attachedToTarget",
    "Target.detachedFromTarget",
    "Target.target",
    "Inspector.",
    "Runtime.executionContext",
    "DOM.documentUpdated",
    "Page.frame",
    "Page.navigatedWithinDocument",
    "Page.lifecycleEvent",
    "Page.loadEventFired",
    "Page.domContentEventFired",
    "Page.javascriptDialogClosed",
];

/// The commands that let a request go on which the client has been told of. The human would wait with it.
const RELEASING: [&str; 3] = ["Fetch.continue", "Fetch.fulfillRequest", "Fetch.failRequest"];

fn is_among(message: &Value, starts: &[&str]) -> bool {
    message["method"].as_str().is_some_and(|method| starts.iter().any(|start| method.starts_with(start)))
}

#[derive(Default)]
pub struct CdpClients {
    /// The address, and the connections that have shaken hands.
    server: Option<(String, mpsc::Receiver<WebSocket<TcpStream>>)>,
    all: Vec<CdpClient>,
}

struct CdpClient {
    socket: WebSocket<TcpStream>,
    /// The id of the call that gives it a session on the browser, and then that session.
    attaching: u64,
    root: Option<String>,
    sessions: HashSet<String>,
    commands: VecDeque<Value>,
    events: VecDeque<String>,
    /// The bytes in both, roughly.
    waiting: usize,
    is_gone: bool,
}

impl CdpClients {
    pub fn any(&self) -> bool {
        !self.all.is_empty()
    }

    /// Listens on loopback from the first call on.
    pub fn url(&mut self, runtime: &Runtime) -> Result<String> {
        if let Some((url, _)) = &self.server {
            return Ok(url.clone());
        }
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
            .and_then(|listener| Ok((listener.set_nonblocking(true).and(listener.local_addr())?, listener)));
        let (address, listener) = listener.map_err(Error::cannot("listen on loopback"))?;
        let (path, (admitted, arrivals)) =
            (Arc::new(format!("/{}", agentcomp_protocol::text::token()?)), mpsc::channel());
        let (url, waker) = (format!("ws://{address}{path}"), runtime.waker());
        on_readable(runtime.events(), listener, move |listener| {
            // Each handshake under way has a clone of the path.
            if let Ok((stream, _)) = listener.accept()
                && Arc::strong_count(&path) <= MAX_CLIENTS
            {
                let (path, admitted, waker) = (path.clone(), admitted.clone(), waker.clone());
                let _ = thread::Builder::new().spawn(move || {
                    shake_hands(stream, &path).map(|socket| admitted.send(socket).map(|()| waker.ping()).is_ok())
                });
            }
            true
        })?;
        Ok(self.server.insert((url, arrivals)).0.clone())
    }

    /// Takes a message that is for a client, and gives any other back.
    pub fn route(&mut self, mut message: Value, is_paused: bool, is_held: bool, pipe: &mut Pipe) -> Option<Value> {
        let Some(session) = message["sessionId"].as_str().map(String::from) else { return Some(message) };
        let Some(client) = self.all.iter_mut().find(|client| client.sessions.contains(&session)) else {
            return Some(message);
        };
        let (method, params) = (message["method"].as_str().unwrap_or_default(), &message["params"]);
        let other = params["sessionId"].as_str();
        match method {
            "Target.attachedToTarget" => client.sessions.extend(other.map(Into::into)),
            "Target.detachedFromTarget" => drop(other.map(|other| client.sessions.remove(other))),
            _ => {}
        }
        // The browser would wait for the client, and the human's page with it.
        let (own, request) = (Some(&session[..]), &params["requestId"]);
        let release = match method {
            "Target.attachedToTarget" if is_held => Some((other, "Runtime.runIfWaitingForDebugger", json!({}))),
            "Debugger.paused" if is_held => Some((own, "Debugger.resume", json!({}))),
            "Fetch.requestPaused" if is_paused => Some((own, "Fetch.continueRequest", json!({ "requestId": request }))),
            "Fetch.authRequired" if is_paused => Some((
                own,
                "Fetch.continueWithAuth",
                json!({ "requestId": request, "authChallengeResponse": { "response": "Default" } }),
            )),
            _ => None,
        };
        if let Some((session, method, params)) = release {
            pipe.send(session, method, params);
        }
        // The answers to those calls of ours are not the client's.
        let is_ours = message["id"].as_u64().is_some_and(|id| id >= super::FIRST_ID);
        if is_ours || (is_paused && !method.is_empty() && !is_among(&message, &ESSENTIAL)) {
            return None;
        }
        if let Some(typed) = message.pointer_mut("/params/userInput").filter(|_| is_held) {
            *typed = "".into();
        }
        if client.root == Some(session) {
            message.as_object_mut()?.remove("sessionId");
        }
        let text = message.to_string();
        client.waiting += text.len();
        client.events.push_back(text);
        None
    }

    /// Passes on what may be. Returns whether any command went to the browser.
    pub fn serve(&mut self, runtime: &Runtime, pipe: &mut Pipe, is_paused: bool, is_held: bool) -> bool {
        for socket in self.server.iter().flat_map(|(_, arrivals)| arrivals.try_iter()).collect::<Vec<_>>() {
            // The loop only has to wake. It lets go of its copy once that is shut down.
            let watch = |stream| {
                on_readable(runtime.events(), stream, |stream: &TcpStream| {
                    stream
                        .peek(&mut [0])
                        .map_or_else(|cause| cause.kind() == ErrorKind::WouldBlock, |length| length > 0)
                })
                .is_ok()
            };
            if self.all.len() < MAX_CLIENTS && socket.get_ref().try_clone().is_ok_and(watch) {
                let (attaching, (sessions, commands, events)) =
                    (pipe.call(None, "Target.attachToBrowserTarget", json!({})), Default::default());
                self.all.push(CdpClient {
                    socket,
                    attaching,
                    root: None,
                    sessions,
                    commands,
                    events,
                    waiting: 0,
                    is_gone: false,
                });
            }
        }
        let mut has_acted = false;
        for client in &mut self.all {
            if let Some(Some(answer)) = pipe.answers.get(&client.attaching) {
                client.root = answer["result"]["sessionId"].as_str().map(Into::into);
                client.sessions.extend(client.root.clone());
                pipe.answers.remove(&client.attaching);
            }
            client.read();
            if !is_paused {
                // Its buffer fills up if it has stopped reading.
                client.is_gone |= client
                    .events
                    .drain(..)
                    .any(|text| client.socket.write(Message::text(text)).is_err_and(|cause| !would_block(&cause)));
            }
            // A command whose client has left never runs.
            while !client.is_gone
                && let Some(root) = &client.root
                && let Some(next) = client.commands.iter().position(|command| !is_held || is_among(command, &RELEASING))
                && let Some(mut command) = client.commands.remove(next)
            {
                let session = command["sessionId"].as_str().unwrap_or(root).to_owned();
                if client.sessions.contains(&session) && command["id"].as_u64().is_some_and(|id| id < super::FIRST_ID) {
                    command["sessionId"] = session.into();
                    agentcomp_journal::audit_log::add(
                        "agent",
                        "cdp",
                        &agentcomp_protocol::text::quoted(command["method"].as_str().unwrap_or_default()),
                    );
                    pipe.messages.send(&command);
                    has_acted |= !is_held;
                } else {
                    let error = json!({ "id": command["id"], "sessionId": session, "error": { "code": -32001, "message": "Session with given id not found." } });
                    let _ = client.socket.write(Message::text(error.to_string()));
                }
            }
            client.waiting *= usize::from(!client.events.is_empty() || !client.commands.is_empty());
        }
        for gone in self.all.extract_if(.., |client| client.is_gone || client.waiting > BACKLOG) {
            let _ =
                gone.root.as_ref().map(|root| pipe.send(None, "Target.detachFromTarget", json!({ "sessionId": root })));
        }
        has_acted
    }

    /// Tells whether anything is left to write.
    pub fn flush(&mut self) -> bool {
        self.all
            .iter_mut()
            .map(|client| client.socket.flush())
            .filter(|flushed| flushed.as_ref().is_err_and(would_block))
            .count()
            > 0
    }
}

impl CdpClient {
    fn read(&mut self) {
        while !self.is_gone && self.waiting <= BACKLOG {
            match self.socket.read() {
                Ok(Message::Text(text)) => {
                    self.waiting += text.len();
                    self.commands.extend(super::json::parse(text.as_bytes()));
                }
                Err(cause) if would_block(&cause) => return,
                Ok(Message::Close(_)) | Err(_) => self.is_gone = true,
                Ok(_) => {}
            }
        }
    }
}

impl Drop for CdpClient {
    fn drop(&mut self) {
        let _ = self.socket.flush();
        let _ = self.socket.get_ref().shutdown(std::net::Shutdown::Both);
    }
}

fn would_block(error: &tungstenite::Error) -> bool {
    matches!(error, tungstenite::Error::Io(cause) if cause.kind() == ErrorKind::WouldBlock)
}

/// A browser names the page behind a request, so no page gets in even with the address.
fn shake_hands(stream: TcpStream, path: &str) -> Option<WebSocket<TcpStream>> {
    stream.set_read_timeout(Some(HANDSHAKE)).and_then(|()| stream.set_nodelay(true)).ok()?;
    let check = |request: &Request, response: Response| {
        let mut refusal = ErrorResponse::new(None);
        *refusal.status_mut() = StatusCode::FORBIDDEN;
        if agentcomp_protocol::text::is_same_secret(request.uri().path(), path)
            && !request.headers().contains_key("origin")
        {
            Ok(response)
        } else {
            Err(refusal)
        }
    };
    let limits = WebSocketConfig::default()
        .max_message_size(Some(BACKLOG))
        .max_frame_size(Some(BACKLOG))
        .max_write_buffer_size(BACKLOG);
    let socket = tungstenite::accept_hdr_with_config(stream, check, Some(limits)).ok()?;
    socket.get_ref().set_nonblocking(true).ok().map(|()| socket)
}
