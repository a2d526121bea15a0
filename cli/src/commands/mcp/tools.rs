//! The tools. Their schemas are the actions' own, less what a model has no use for.

use agentcomp_front::computer;
use agentcomp_protocol::{
    action::{Action, Browse},
    schema,
};
use rmcp::model::Tool;
use serde_json::{Map, Value, json};

use crate::commands::service::Spawn;

/// The actions that are a tool each, with what their description gains.
pub const PLAIN: [(&str, &str); 10] = [
    ("ui", ", with refs. Start here: names are quicker and surer than pixels"),
    ("screenshot", ". Use it to judge looks, or where `ui` is empty"),
    ("screen", ""),
    ("click", ". In a terminal, the target is a text on the screen"),
    ("type", ". A line feed presses Return"),
    ("fill", ""),
    ("select", ""),
    ("key", ""),
    ("scroll", ""),
    ("wait", ". Give one condition"),
];

/// The tools that have an `action` key. `more` has every action that no other tool has.
const GROUPS: [(&str, &str); 2] = [
    ("browser", "The browser's own commands. Pages are read and clicked with the other tools"),
    ("more", "The rarer actions. drive_begin tells a watching human what you are doing"),
];

const UNNEEDED: [&str; 10] =
    ["by_name", "down", "up", "format", "quality", "max_size", "cursor", "pid", "token", "change"];

/// A key that may be null may as well be left out, and the values of an enum need no words.
fn slim(schema: &Value, with_words: bool) -> Value {
    let choices: Vec<_> = ["anyOf", "oneOf"]
        .iter()
        .filter_map(|key| schema[key].as_array())
        .flatten()
        .filter(|choice| choice["type"] != "null")
        .collect();
    let mut slimmed = choices.first().map_or(json!({}), |only| slim(only, false));
    for (key, value) in schema.as_object().into_iter().flatten() {
        slimmed[key] = match (&key[..], value) {
            ("type", Value::Array(types)) => types[0].clone(),
            ("enum", Value::Array(values)) => values.iter().filter(|value| !value.is_null()).cloned().collect(),
            ("description", Value::String(text)) if with_words => {
                text.replace("[default: ", "(else ").replace(']', ")").replace("--", "").into()
            }
            ("items", items) => slim(items, false),
            ("properties", Value::Object(keys)) => keys
                .iter()
                .filter(|(key, _)| !UNNEEDED.contains(&&key[..]))
                .map(|(key, value)| (key.clone(), slim(value, with_words && !matches!(&key[..], "role" | "window"))))
                .collect(),
            ("required", Value::Array(keys)) if !keys.is_empty() => value.clone(),
            ("type" | "enum", _) => value.clone(),
            _ => continue,
        };
    }
    slimmed
}

/// Some models' APIs refuse a whole request if an enum in it has no type.
fn type_enums(schema: &mut Value) {
    if schema.get("enum").is_some_and(Value::is_array) && schema.get("type").is_none() {
        schema["type"] = "string".into();
    }
    schema.as_object_mut().into_iter().flat_map(Map::values_mut).for_each(type_enums);
}

fn tool(name: &'static str, description: String, mut schema: Value) -> Tool {
    type_enums(&mut schema);
    let mut keys = schema.as_object_mut().map(std::mem::take).unwrap_or_default();
    keys.remove("description");
    keys.entry("properties").or_insert(json!({}));
    Tool::new(name, description, keys)
}

pub fn is_group(name: &str) -> bool {
    GROUPS.iter().any(|group| group.0 == name)
}

pub fn all() -> Vec<Tool> {
    let (actions, words) =
        (schema::actions::<Action>(), |schema: &Value| schema["description"].as_str().unwrap_or_default().to_owned());
    let observe = json!({ "enum": ["changes", "screenshot", "nothing"] });
    let spawn = schema::of::<Spawn>();
    let mut tools = vec![tool("spawn", words(&spawn), slim(&spawn, true))];
    for (name, more) in PLAIN {
        let mut schema = slim(&actions[name], true);
        match name {
            "ui" | "screenshot" | "screen" => {}
            "wait" => {
                schema["properties"]["timeout"] = json!({ "type": "number", "description": "In seconds (else 30)" })
            }
            _ => schema["properties"]["observe"] = observe.clone(),
        }
        tools.push(tool(name, words(&actions[name]) + more, schema));
    }
    // A model has no use for the address of DevTools.
    let is_rest = |name: &&String| *name != "cdp_url" && PLAIN.iter().all(|plain| plain.0 != *name);
    let browsing = schema::actions::<Browse>();
    let (browser, more): (Vec<_>, _) = actions.keys().filter(is_rest).partition(|name| browsing.contains_key(*name));
    for ((name, description), members) in GROUPS.into_iter().zip([browser, more]) {
        let (mut properties, mut usage) = (Map::new(), vec![]);
        for &member in &members {
            let keys = slim(&actions[member], false)["properties"].as_object().cloned().unwrap_or_default();
            usage.push(if keys.is_empty() {
                member.into()
            } else {
                format!("{member}({})", Vec::from_iter(keys.keys().map(String::as_str)).join(", "))
            });
            properties.extend(keys);
        }
        properties.extend([("action".into(), json!({ "enum": members })), ("observe".into(), observe.clone())]);
        tools.push(tool(
            name,
            format!("{description}: {}", usage.join(", ")),
            json!({ "type": "object", "properties": properties, "required": ["action"] }),
        ));
    }
    let mut computer = slim(&schema::of::<computer::Fields>(), true);
    computer["properties"]["action"]["enum"] = json!(computer::NAMES[..computer::NAMES.len() - 1]);
    let feedback = json!({ "type": "object", "properties": { "acknowledge": { "type": "array", "items": { "type": "integer" }, "description": "The ids of notes that you have dealt with" } } });
    let session = json!({ "type": "object", "required": ["action"], "properties": { "action": { "enum": ["state", "logs", "stop", "resume"] }, "name": { "type": "string" }, "force": { "type": "boolean", "description": "Stop at once, and lose what is unsaved" } } });
    tools.extend([
        tool("computer", "Anthropic's and OpenAI's computer-use actions, by points of the screenshot".into(), computer),
        tool(
            "feedback",
            "Read the notes that the human has left for you, with their pictures. They stay until you acknowledge them"
                .into(),
            feedback,
        ),
        tool(
            "session",
            "Describe your session, read its apps' output, stop it, or resume an earlier one of yours by its name"
                .into(),
            session,
        ),
    ]);
    tools
}
