//! The viewer, and what the human's token opens for it. That reaches every session, however it is confined.

use std::sync::Arc;

use agentcomp_front::answer::parse;
use agentcomp_journal::{Journal, Note};
use agentcomp_protocol::{Client, Error, Rect, Reply, Result, Verb, human::Human};
use axum::{
    Json, Router,
    body::Bytes,
    extract::{
        Path, State, WebSocketUpgrade,
        ws::{Message, WebSocket},
    },
    http::{Uri, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use base64::{Engine, engine::general_purpose::STANDARD};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::mpsc;

use super::{MAX_BODY, Outcome, agents, object};
use crate::commands::{
    manage,
    service::{Service, beside, using},
};

const THUMBNAIL: u32 = 560;
const MAX_ENDED: u32 = 12;

pub fn routes() -> Router<Arc<Service>> {
    let file = |kind: &'static str, text: &'static str| {
        get(async move || ([(CONTENT_TYPE, format!("text/{kind}; charset=utf-8"))], text))
    };
    Router::new()
        .route("/", file("html", include_str!("viewer/index.html")))
        .route("/viewer.css", file("css", include_str!("viewer/viewer.css")))
        .route("/viewer.js", file("javascript", include_str!("viewer/viewer.js")))
        .route("/human/pause", post(async || pause(true).await).delete(async || pause(false).await))
        .route("/human/sessions", get(list))
        .route("/human/sessions/{name}", post(spawn).delete(stop))
        .route("/human/sessions/{name}/thumbnail", get(thumbnail))
        .route("/human/sessions/{name}/glimpse", post(glimpse))
        .route("/human/sessions/{name}/notes", post(add_note))
        .route("/human/sessions/{name}/view", get(view))
}

async fn pause(paused: bool) -> Outcome {
    beside(move || agentcomp_strip::pause_from_afar(paused)).await?;
    Ok(Json(json!({ "paused": paused })))
}

async fn list() -> Outcome {
    let sessions = agents::sessions().await?;
    // The sessions can be watched even if the journal cannot be read.
    let kept =
        beside(|| Journal::open().and_then(|journal| Ok((journal.ends(MAX_ENDED)?, journal.note_counts()?)))).await;
    let (trouble, (ends, notes)) = (kept.as_ref().err().map(ToString::to_string), kept.unwrap_or_default());
    let notes: std::collections::BTreeMap<_, _> = notes.into_iter().collect();
    Ok(Json(
        json!({ "sessions": sessions, "ends": ends, "notes": notes, "paused": agentcomp_latch::is_paused(), "trouble": trouble }),
    ))
}

async fn spawn(State(service): State<Arc<Service>>, Path(name): Path<String>, body: Bytes) -> Outcome {
    Ok(Json(service.spawn(&name, parse(&object(&body)?)?, true).await?.json))
}

async fn stop(Path(name): Path<String>, uri: Uri) -> Outcome {
    let force = agents::query::<agents::Stopping>(&uri)?.force == Some(true);
    let work = move || {
        let mut client = Client::connect(&name)?;
        client.is_human = true;
        manage::stop(&mut client, force, None)
    };
    Ok(Json(json!({ "kept": beside(work).await? })))
}

async fn ask(name: &str, request: Human) -> Result<(Vec<u8>, Option<String>)> {
    let Reply { picture, text, .. } =
        using(Client::connect(name)?, move |client| client.call(Verb::Human(request))).await?.1?;
    Ok((picture.map(|picture| picture.bytes()).transpose()?.unwrap_or_default(), text))
}

async fn thumbnail(Path(name): Path<String>) -> Outcome<Response> {
    Ok(([(CONTENT_TYPE, "image/png")], ask(&name, Human::Glimpse { region: None, max_size: Some(THUMBNAIL) }).await?.0)
        .into_response())
}

/// A note is made from what was there when its box was drawn, however long the writing then takes.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Draft {
    region: Rect,
    under: String,
    /// A PNG in base64.
    data: String,
    text: String,
}

async fn glimpse(Path(name): Path<String>, body: Bytes) -> Outcome {
    let Draft { region, .. } = parse(&object(&body)?)?;
    let (picture, under) = ask(&name, Human::Glimpse { region: Some(region), max_size: None }).await?;
    Ok(Json(json!({ "region": region, "under": under.unwrap_or_default(), "data": STANDARD.encode(picture) })))
}

async fn add_note(Path(name): Path<String>, body: Bytes) -> Outcome {
    let Draft { region, under, data, text } = parse(&object(&body)?)?;
    let note = Note {
        text,
        region,
        under,
        picture: STANDARD.decode(data).map_err(Error::cannot("read the picture"))?,
        ..Note::default()
    };
    Ok(Json(json!({ "id": beside(move || Journal::open()?.add_note(&name, &note)).await? })))
}

async fn view(Path(name): Path<String>, upgrade: WebSocketUpgrade) -> Response {
    upgrade.protocols(["agentcomp"]).max_message_size(MAX_BODY).on_upgrade(async move |mut socket| {
        if let Err(error) = relay(&name, &mut socket).await {
            let _ = socket.send(Message::text(json!({ "ended": error }).to_string())).await;
        }
    })
}

/// A frame is its JSON, a line feed and a PNG. The page asks for each with an empty message.
async fn relay(name: &str, socket: &mut WebSocket) -> Result<()> {
    let ((outbox, mut outgoing), (asking, mut asked), (inputs, mut waiting)) =
        (mpsc::channel(4), mpsc::channel(1), mpsc::channel(4096));
    let (frames, complaints) = (outbox.clone(), outbox);
    let watch = move |client: &mut Client| {
        while asked.blocking_recv().is_some() {
            let Reply { text, picture, .. } = client.call(Verb::Human(Human::View))?;
            let picture = picture.map(|picture| picture.bytes()).transpose()?.unwrap_or_default();
            let _ =
                frames.blocking_send(Message::binary([text.unwrap_or_default().as_bytes(), b"\n", &picture].concat()));
        }
        Ok(())
    };
    let forward = move |client: &mut Client| {
        while let Some(input) = waiting.blocking_recv() {
            if let Err(error) = client.call(Verb::Human(input)) {
                let _ = complaints.blocking_send(Message::text(json!({ "error": error }).to_string()));
            }
        }
        Ok(())
    };
    let mut watching = std::pin::pin!(using(Client::connect(name)?, watch));
    let mut forwarding = std::pin::pin!(using(Client::connect(name)?, forward));
    loop {
        tokio::select! {
            ended = &mut watching => return ended?.1,
            ended = &mut forwarding => return ended?.1,
            Some(message) = outgoing.recv() => if socket.send(message).await.is_err() { return Ok(()) },
            heard = socket.recv() => match heard {
                Some(Ok(Message::Text(text))) if text.is_empty() => drop(asking.try_send(())),
                Some(Ok(Message::Text(text))) => {
                    let input: Human = serde_json::from_str(&text).map_err(Error::cannot("read the viewer's input"))?;
                    inputs.try_send(input).map_err(Error::cannot("keep up with the viewer's input"))?;
                }
                Some(Ok(_)) => {}
                _ => return Ok(()),
            },
        }
    }
}
