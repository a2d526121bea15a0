//! `serve`: HTTP for agents under `/v1`, and the viewer for the human.

mod agents;
mod auth;
mod human;
mod openapi;

use std::{io::IsTerminal, net::Ipv4Addr, process::Stdio, sync::Arc};

use agentcomp_protocol::{Error, ErrorKind, Result, bail};
use axum::{
    Json,
    body::Bytes,
    extract::DefaultBodyLimit,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

use self::auth::Auth;
use super::{
    Call,
    service::{self, Service},
};
use crate::arguments::Serve;

const MAX_BODY: usize = 32 << 20;

/// An error, as a response.
struct Refusal(Error);

type Outcome<T = Json<Value>> = Result<T, Refusal>;

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match self.0.kind {
            ErrorKind::Usage => StatusCode::UNPROCESSABLE_ENTITY,
            ErrorKind::Sandbox => StatusCode::FORBIDDEN,
            ErrorKind::NotFound | ErrorKind::NoSession => StatusCode::NOT_FOUND,
            ErrorKind::Held | ErrorKind::Denied => StatusCode::LOCKED,
            _ => StatusCode::CONFLICT,
        };
        (status, Json(json!({ "error": self.0 }))).into_response()
    }
}

/// An empty body is an empty object.
fn object(body: &Bytes) -> Result<Value> {
    let keys: serde_json::Result<serde_json::Map<_, _>> =
        serde_json::from_slice(if body.is_empty() { b"{}" } else { body });
    keys.map(Into::into).map_err(|cause| ErrorKind::Usage.error(format!("the body is not a JSON object: {cause}")))
}

impl Call {
    pub fn serve(&self, flags: &Serve) -> Result<()> {
        let auth = Arc::new(Auth::load()?);
        if flags.open || flags.link {
            return show_link(&auth, flags);
        }
        let service = Service::new(self, &flags.session, None)?;
        service::block_on(async {
            let taken = |cause| {
                ErrorKind::Failed.error(format!("cannot listen on port {}: {cause}; give another --port, or if that is agentcomp, use --open or --link", flags.port))
            };
            let listener = tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, flags.port)).await.map_err(taken)?;
            let port = listener.local_addr().map_err(taken)?.port();
            let _claim = auth.claim(port)?;
            let (url, token) = (format!("http://127.0.0.1:{port}/v1"), auth.folder.join("token"));
            let viewer = if std::io::stdout().is_terminal() {
                auth.link(port)
            } else {
                "run `agentcomp serve --open` or `--link`, with this --port".into()
            };
            self.output.print(&json!({ "url": url, "token_file": token.to_string_lossy() }), || {
                format!("agents: {url}, with the token in {}\nviewer: {viewer}", token.display())
            })?;
            let routes = agents::routes()
                .route("/v1/openapi.json", axum::routing::get(async || Json(openapi::document())))
                .merge(human::routes())
                .with_state(service)
                .fallback(async || Refusal(ErrorKind::NotFound.error("there is no such path; see /v1/openapi.json")));
            let routes = routes
                .layer(DefaultBodyLimit::max(MAX_BODY))
                .layer(axum::middleware::from_fn_with_state(auth, auth::admit));
            axum::serve(auth::Limited::new(listener), routes).await.map_err(Error::cannot("serve HTTP"))
        })
    }
}

fn show_link(auth: &Auth, flags: &Serve) -> Result<()> {
    // Another user's server there would get the token.
    if auth.claim(flags.port).is_ok() {
        bail!(
            Failed,
            "no server of yours is on port {}; start `agentcomp serve` first, or give its --port",
            flags.port
        );
    } else if flags.link && !std::io::stdout().is_terminal() {
        bail!(Usage, "the link is the human's, and is shown only on a terminal; run this there, or use --open");
    } else if flags.link {
        return agentcomp_front::output::raw(format!("{}\n", auth.link(flags.port)).as_bytes());
    }
    // Other users can read a command line, so the browser gets a file that leads on.
    let page = auth.folder.join("open.html");
    std::fs::write(&page, format!("<meta http-equiv=refresh content=\"0;url={}\">", auth.link(flags.port)))
        .map_err(Error::cannot("write the link"))?;
    match std::process::Command::new("xdg-open").arg(page).stdin(Stdio::null()).stdout(Stdio::null()).status() {
        Ok(status) if status.success() => Ok(()),
        _ => bail!(Failed, "xdg-open could not open a browser; use --link on a terminal"),
    }
}
