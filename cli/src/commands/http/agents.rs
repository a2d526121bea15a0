//! What the agents' token opens.

use std::{sync::Arc, time::Duration};

use agentcomp_front::{
    answer::{Answer, parse, parse_action},
    computer::Use,
    step::Prepared,
};
use agentcomp_journal::Journal;
use agentcomp_protocol::{
    ErrorKind, Result, Verb,
    action::{Action, Browse, PictureQuery, TreeQuery},
    bail, schema,
};
use axum::{
    Json, Router,
    body::Bytes,
    extract::{Path, Query, State, WebSocketUpgrade, ws::Message},
    http::{Uri, header},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use base64::{Engine, engine::general_purpose::STANDARD};
use schemars::JsonSchema;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{Outcome, object};
use crate::commands::{
    manage,
    service::{Service, beside, seconds},
};

pub type Shared = State<Arc<Service>>;

/// The looks that can also be had with GET.
pub const READS: [&str; 4] = ["ui", "screenshot", "screen", "tabs"];
/// Past the server's own --timeout, a call gets this long to say what it was waiting for.
const GRACE: Duration = Duration::from_secs(2);
const NOTES_AT_ONCE: u32 = 100;

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// Bound whatever waits, in seconds
    timeout: Option<f64>,
    /// Watch the picture this long at most, in seconds
    settle: Option<f64>,
    /// Also return what has changed in the outline
    changes: Option<bool>,
    /// Also return a picture, in base64 as `data`
    screenshot: Option<bool>,
    /// The longest side of pictures. The points of computer-use actions are in such a picture
    max_size: Option<u32>,
    /// On the desktop: the token that drive_begin returned
    drive: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct AuditQuery {
    /// Only this session's entries, and those of all
    session: Option<String>,
    /// Only the last so many [default: 200]
    limit: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Acknowledged {
    /// The notes that have been dealt with
    ids: Vec<i64>,
}

pub fn query<T: DeserializeOwned>(uri: &Uri) -> Result<T> {
    Query::try_from_uri(uri).map(|Query(found)| found).map_err(|cause| ErrorKind::Usage.error(cause.body_text()))
}

pub fn routes() -> Router<Arc<Service>> {
    let mut routes = Router::new()
        .route("/v1/audit", get(audit))
        .route("/v1/sessions", get(list))
        .route("/v1/sessions/{name}", get(state).post(spawn).delete(stop))
        .route("/v1/sessions/{name}/logs", get(logs))
        .route("/v1/sessions/{name}/computer", post(computer))
        .route("/v1/sessions/{name}/feedback", get(feedback).post(acknowledge))
        .route("/v1/sessions/{name}/stream", get(stream));
    for (action, _) in schema::actions::<Action>() {
        let (path, reading) =
            (format!("/v1/sessions/{{name}}/{action}"), READS.into_iter().find(|read| *read == action));
        let methods = post(async move |service, name, uri, body| act(service, name, uri, &action, body).await);
        routes = routes.route(
            &path,
            match reading {
                Some(action) => methods.get(async move |service, name, uri| read(service, name, uri, action).await),
                None => methods,
            },
        );
    }
    routes
}

/// Not all that takes time waits: a key may be held for long.
async fn bounded<T>(service: &Service, work: impl Future<Output = Result<T>>) -> Result<T> {
    let Some(limit) = service.timeout(None) else { return work.await };
    tokio::time::timeout(limit + GRACE, work)
        .await
        .unwrap_or_else(|_| bail!(Timeout, "the call took longer than the server's --timeout, and was cancelled"))
}

async fn run(service: &Service, name: &str, action: Action, uri: &Uri) -> Result<Answer> {
    let options: Options = query(uri)?;
    let mut step = Prepared::from_agent(action).with_timeout(service.timeout(seconds(options.timeout)?));
    step.options.settle = seconds(options.settle)?;
    step.options.tree = (options.changes == Some(true)).then(|| TreeQuery { changed: true, ..TreeQuery::default() });
    step.options.picture = (options.screenshot == Some(true))
        .then(|| PictureQuery { max_size: options.max_size, ..PictureQuery::default() });
    step.options.drive = options.drive;
    bounded(service, service.with(name, move |client| Answer::of(&step, client))).await
}

async fn act(State(service): Shared, Path(name): Path<String>, uri: Uri, action: &str, body: Bytes) -> Outcome {
    let mut given = object(&body)?;
    given["action"] = action.into();
    Ok(Json(run(&service, &name, parse_action(&given)?, &uri).await?.document()))
}

async fn read(State(service): Shared, Path(name): Path<String>, uri: Uri, what: &str) -> Outcome<Response> {
    let action = match what {
        "ui" => Action::Ui(query(&uri)?),
        "screenshot" => Action::Screenshot(query(&uri)?),
        "screen" => Action::Screen(query(&uri)?),
        _ => Action::Browse(Browse::Tabs),
    };
    Ok(match run(&service, &name, action, &uri).await? {
        Answer { picture: Some((data, kind)), .. } if what == "screenshot" => {
            ([(header::CONTENT_TYPE, kind)], data).into_response()
        }
        answer => Json(answer.document()).into_response(),
    })
}

async fn computer(State(service): Shared, Path(name): Path<String>, uri: Uri, body: Bytes) -> Outcome {
    let (options, action): (Options, _) = (query(&uri)?, Use::parse(object(&body)?)?);
    let timeout = service.timeout(seconds(options.timeout)?);
    let work = service.with(&name, move |client| {
        client.drive = options.drive;
        action.run(client, options.max_size.filter(|&size| size > 0), timeout)
    });
    Ok(Json(bounded(&service, work).await?.document()))
}

pub async fn sessions() -> Result<Vec<Value>> {
    Ok(beside(manage::survey).await?.into_iter().map(|(document, _)| document).collect())
}

async fn list() -> Outcome {
    Ok(Json(json!({ "sessions": sessions().await? })))
}

async fn state(State(service): Shared, Path(name): Path<String>) -> Outcome {
    Ok(Json(json!(service.with(&name, manage::describe).await?)))
}

async fn spawn(State(service): Shared, Path(name): Path<String>, body: Bytes) -> Outcome {
    Ok(Json(service.spawn(&name, parse(&object(&body)?)?, false).await?.json))
}

#[derive(Default, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Stopping {
    /// End it at once, whatever its apps ask
    pub force: Option<bool>,
    /// Bound whatever waits, in seconds
    timeout: Option<f64>,
}

async fn stop(State(service): Shared, Path(name): Path<String>, uri: Uri) -> Outcome {
    let Stopping { force, timeout } = query(&uri)?;
    let timeout = service.timeout(seconds(timeout)?);
    let kept = service.with(&name, move |client| manage::stop(client, force == Some(true), timeout)).await?;
    Ok(Json(json!({ "kept": kept, "name": name })))
}

async fn logs(State(service): Shared, Path(name): Path<String>) -> Outcome {
    Ok(Json(json!({ "text": bounded(&service, service.with(&name, |client| client.call(Verb::Logs))).await?.text })))
}

async fn feedback(State(service): Shared, Path(name): Path<String>) -> Outcome {
    service.check_open(&name).await?;
    let mut notes = vec![];
    for note in beside(move || Journal::open()?.notes(&name, NOTES_AT_ONCE)).await? {
        let mut document = json!(note);
        document["data"] = STANDARD.encode(note.picture).into();
        notes.push(document);
    }
    Ok(Json(json!({ "notes": notes })))
}

async fn acknowledge(State(service): Shared, Path(name): Path<String>, body: Bytes) -> Outcome {
    service.check_open(&name).await?;
    let Acknowledged { ids } = parse(&object(&body)?)?;
    Ok(Json(json!({ "waiting": beside(move || Journal::open()?.acknowledge(&name, &ids)).await? })))
}

async fn audit(uri: Uri) -> Outcome {
    let AuditQuery { session, limit } = query(&uri)?;
    Ok(Json(
        json!({ "entries": beside(move || Journal::open()?.entries(session.as_deref(), limit.unwrap_or(200))).await? }),
    ))
}

/// What `events` prints, a message for each.
async fn stream(
    State(service): Shared,
    Path(name): Path<String>,
    uri: Uri,
    upgrade: WebSocketUpgrade,
) -> Outcome<Response> {
    let Options { drive, .. } = query(&uri)?;
    service.with(&name, |_| Ok(())).await?;
    Ok(upgrade.max_message_size(1024).on_upgrade(async move |mut socket| {
        let (sender, mut news) = tokio::sync::mpsc::channel(1024);
        let pass = move |news| sender.try_send(manage::tell_of(&news).0).map_err(agentcomp_protocol::Error::cannot("keep up"));
        let mut watching = std::pin::pin!(service.with(&name, move |client| {
            client.drive = drive;
            client.follow(Verb::Watch, pass)
        }));
        loop {
            tokio::select! {
                biased;
                Some(event) = news.recv() => if socket.send(Message::text(event.to_string())).await.is_err() { return },
                ended = &mut watching => return drop(socket.send(Message::text(json!({ "error": ended.err() }).to_string())).await),
                heard = socket.recv() => if !matches!(heard, Some(Ok(_))) { return },
            }
        }
    }))
}
