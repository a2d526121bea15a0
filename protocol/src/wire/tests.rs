//! Every key of every action survives the way from a client to a session. The examples are made from the schema, so
//! a new action is tested without a line here.

use std::{os::unix::net::UnixStream, sync::Arc};

use serde_json::{Value, json};
use wayland_client::Connection;
use wayland_server::{DataInit, Dispatch, Display, DisplayHandle, GlobalDispatch, New};

use super::{
    generated::client::{agentcomp_agent_v1::AgentcompAgentV1, agentcomp_step_v1::AgentcompStepV1},
    server::{Agent, AgentMessage, Draft, Message, Step},
};
use crate::{Request, Verb, action::Action, schema};

#[derive(Default)]
struct Session {
    draft: Draft,
    received: Option<Request>,
}

impl GlobalDispatch<Agent, ()> for Session {
    fn bind(
        _: &mut Self,
        _: &DisplayHandle,
        _: &wayland_server::Client,
        new: New<Agent>,
        (): &(),
        init: &mut DataInit<Self>,
    ) {
        init.init(new, ());
    }
}

impl Dispatch<Agent, ()> for Session {
    fn request(
        session: &mut Self,
        _: &wayland_server::Client,
        _: &Agent,
        message: AgentMessage,
        (): &(),
        _: &DisplayHandle,
        init: &mut DataInit<Self>,
    ) {
        if let AgentMessage::CreateStep { id } = message {
            *session = Self::default();
            init.init(id, ());
        }
    }
}

impl Dispatch<Step, ()> for Session {
    fn request(
        session: &mut Self,
        _: &wayland_server::Client,
        step: &Step,
        message: Message,
        (): &(),
        _: &DisplayHandle,
        _: &mut DataInit<Self>,
    ) {
        session.received = session.draft.take(step, message).or(session.received.take());
    }
}

struct Deaf;

wayland_client::delegate_noop!(Deaf: ignore wayland_client::protocol::wl_registry::WlRegistry);
wayland_client::delegate_noop!(Deaf: ignore AgentcompAgentV1);
wayland_client::delegate_noop!(Deaf: ignore AgentcompStepV1);

/// The action as a session gets it, unless either side refuses it.
fn sent(action: Action) -> Option<Action> {
    let (mut display, mut session) = (Display::<Session>::new().unwrap(), Session::default());
    let (ours, theirs) = UnixStream::pair().unwrap();
    display.handle().create_global::<Session, Agent, ()>(1, ());
    display.handle().insert_client(theirs, Arc::new(())).unwrap();
    let connection = Connection::from_socket(ours).unwrap();
    let queue = connection.new_event_queue::<Deaf>();
    let agent: AgentcompAgentV1 =
        connection.display().get_registry(&queue.handle(), ()).bind(1, 1, &queue.handle(), ());
    super::client::send(&agent.create_step(&queue.handle(), ()), action.into()).ok()?;
    connection.flush().unwrap();
    display.dispatch_clients(&mut session).unwrap();
    let Request { verb, options } = session.received?;
    match verb {
        Verb::Act(action) => Some(action),
        Verb::Look => options.tree.map(Action::Ui).or(options.picture.map(Action::Screenshot)),
        _ => None,
    }
}

/// Values that a key may take, among which is at least one that is valid and is not its default.
fn values(schema: &Value) -> Vec<Value> {
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let mut all: Vec<_> =
        ["anyOf", "oneOf"].iter().flat_map(|key| list(&schema[key])).flat_map(|it| values(&it)).collect();
    all.extend(list(&schema["enum"]).into_iter().chain(schema.get("const").cloned()));
    if all.is_empty() {
        all = list(&json!([true, 2, "ctrl", "640x480", ["ctrl"], ["checked"], [640, 480], [1, 2, 30, 40], { "a": 1 }]));
    }
    all.retain(|value| !value.is_null());
    all
}

/// Each of the examples, with each value of one more key.
fn with_key(examples: &[Value], key: &str, schema: &Value) -> Vec<Value> {
    let with = |example: &Value, value| {
        let mut example = example.clone();
        example[key] = value;
        example
    };
    examples
        .iter()
        .flat_map(|example| values(&schema["properties"][key]).into_iter().map(|it| with(example, it)))
        .collect()
}

#[test]
fn every_key_of_every_action_survives_the_wire() {
    let actions = schema::actions::<Action>();
    assert!(actions.len() > 30);
    for (name, schema) in &actions {
        let required = schema["required"].as_array().unwrap().iter().map(|key| key.as_str().unwrap());
        let mut bases = required.fold(vec![json!({ "action": name })], |all, key| with_key(&all, key, schema));
        let parse = |example: &Value| serde_json::from_value::<Action>(example.clone()).ok();
        bases.retain(|base| parse(base).is_some());
        let keys: Vec<_> = schema["properties"].as_object().unwrap().keys().collect();
        // Some keys only go with a second one, as `gone` does with a target.
        let mut examples = bases.clone();
        examples.extend(keys.iter().flat_map(|key| with_key(&bases, key, schema)));
        assert!(examples.iter().filter_map(parse).filter_map(sent).any(|it| json!(it)["action"] == **name), "{name}");
        for key in keys {
            let default = bases.first().and_then(parse).map(|base| json!(base)[key].clone());
            let is_required = schema["required"].as_array().unwrap().contains(&json!(key));
            let survives = with_key(&examples, key, schema).iter().filter_map(parse).any(|action| {
                let given = json!(action)[key].clone();
                (is_required || Some(&given) != default.as_ref())
                    && sent(action).is_some_and(|it| json!(it)[key] == given)
            });
            assert!(survives, "the key {key} of {name} is lost on the wire");
        }
    }
}
