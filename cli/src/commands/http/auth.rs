//! Who gets in: no other user, no web page, and no agent where only the human may go.

use std::{
    fs::{self, DirBuilder, File},
    io,
    net::SocketAddr,
    os::unix::fs::DirBuilderExt,
    path::PathBuf,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use agentcomp_protocol::{Error, Result};
use axum::{
    Json,
    extract::{Request, State},
    http::{HeaderValue, Method, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
    serve::Listener,
};
use serde_json::json;
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::{TcpListener, TcpStream},
    sync::{OwnedSemaphorePermit, Semaphore},
};

const MAX_CONNECTIONS: usize = 256;
/// A connection that has sent nothing by then gives up its place.
const FIRST_WORD: Duration = Duration::from_secs(20);
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src blob: data:; connect-src 'self'; frame-ancestors 'none'";

/// The tokens last, so that a restart locks nobody out.
pub struct Auth {
    pub folder: PathBuf,
    agents: String,
    human: String,
}

impl Auth {
    pub fn load() -> Result<Self> {
        let folder = agentcomp_sandbox::home::state_folder()?.join("serve");
        let failed = || Error::cannot::<io::Error>(format!("keep tokens in {}", folder.display()));
        let lock = DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&folder)
            .and_then(|()| File::open(&folder))
            .map_err(failed())?;
        lock.lock().map_err(failed())?;
        let token = |name| match fs::read_to_string(folder.join(name)).map(|text| text.trim().to_owned()) {
            Ok(token) if token.len() >= 32 => Ok(token),
            _ => agentcomp_protocol::text::token()
                .and_then(|token| fs::write(folder.join(name), &token).map(|()| token).map_err(failed())),
        };
        Ok(Self { agents: token("token")?, human: token("human")?, folder })
    }

    /// Says that this user's server has the port, for as long as the result is kept.
    pub fn claim(&self, port: u16) -> Result<File> {
        let claim = File::create(self.folder.join(format!("port-{port}")))
            .and_then(|file| Ok(file.try_lock().map(|()| file)?));
        claim.map_err(Error::cannot(format_args!("claim port {port}")))
    }

    /// A browser never sends the part after the #.
    pub fn link(&self, port: u16) -> String {
        format!("http://127.0.0.1:{port}/#{}", self.human)
    }

    fn refusal(&self, request: &Request) -> Option<(StatusCode, &'static str)> {
        let get = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
        // Any port, since a tunnel may have another.
        let host = get(header::HOST).unwrap_or_default();
        let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
        if !matches!(name, "127.0.0.1" | "localhost" | "[::1]")
            || get(header::ORIGIN).is_some_and(|origin| origin.strip_prefix("http://") != Some(host))
        {
            return Some((StatusCode::FORBIDDEN, "this server is only for localhost, and for no other site's pages"));
        }
        let (wanted, advice) = match request.uri().path().split('/').nth(1) {
            Some("" | "viewer.js" | "viewer.css") => return None,
            Some("human") => (&self.human, "this is only for the human; open the link of `agentcomp serve --link`"),
            _ => (&self.agents, "send Authorization: Bearer, with the token in the file that `agentcomp serve` names"),
        };
        // A page cannot set headers on a WebSocket, but it can name a protocol.
        let given = get(header::AUTHORIZATION)
            .and_then(|value| value.strip_prefix("Bearer "))
            .or_else(|| get(header::SEC_WEBSOCKET_PROTOCOL)?.rsplit(' ').next())
            .unwrap_or_default();
        if !agentcomp_protocol::text::is_same_secret(given, wanted) {
            return Some((StatusCode::UNAUTHORIZED, advice));
        }
        let pauses = request.method() == Method::POST && request.uri().path() == "/human/pause";
        let acts_as_human = *wanted == self.human && request.method() != Method::GET && !pauses;
        (acts_as_human && agentcomp_latch::is_host_driven())
            .then_some((StatusCode::CONFLICT, agentcomp_latch::HOST_DRIVEN))
    }
}

pub async fn admit(State(auth): State<Arc<Auth>>, request: Request, next: Next) -> Response {
    let mut response = match auth.refusal(&request) {
        Some((status, message)) => (
            status,
            [(header::WWW_AUTHENTICATE, "Bearer"), (header::CONNECTION, "close")],
            Json(json!({ "error": { "kind": "denied", "message": message } })),
        )
            .into_response(),
        None => next.run(request).await,
    };
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// Further connections wait until one has closed.
pub struct Limited(TcpListener, Arc<Semaphore>);

pub struct Connection {
    stream: TcpStream,
    silent_until: Option<Pin<Box<tokio::time::Sleep>>>,
    _place: Option<OwnedSemaphorePermit>,
}

impl Limited {
    pub fn new(listener: TcpListener) -> Self {
        Self(listener, Semaphore::new(MAX_CONNECTIONS).into())
    }
}

impl Listener for Limited {
    type Io = Connection;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Connection, SocketAddr) {
        let place = self.1.clone().acquire_owned().await.ok();
        let (stream, address) = Listener::accept(&mut self.0).await;
        let _ = stream.set_nodelay(true);
        (Connection { stream, silent_until: Some(Box::pin(tokio::time::sleep(FIRST_WORD))), _place: place }, address)
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.local_addr()
    }
}

impl AsyncRead for Connection {
    fn poll_read(mut self: Pin<&mut Self>, task: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        if self.silent_until.as_mut().is_some_and(|until| until.as_mut().poll(task).is_ready()) {
            return Poll::Ready(Err(io::ErrorKind::TimedOut.into()));
        }
        let read = Pin::new(&mut self.stream).poll_read(task, buffer);
        self.silent_until.take_if(|_| read.is_ready());
        read
    }
}

impl AsyncWrite for Connection {
    fn poll_write(mut self: Pin<&mut Self>, task: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(task, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, task: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(task)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, task: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(task)
    }
}
