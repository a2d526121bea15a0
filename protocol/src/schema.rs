//! The JSON Schemas of the actions, for MCP and for OpenAPI.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::{Map, Value, json};

/// With nothing that it refers to.
pub fn of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None));
    let mut schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    schema.as_object_mut().map(|keys| keys.remove("title"));
    schema
}

/// The name of each action of [`crate::action::Action`] or of a part of it, and the schema of its other keys.
pub fn actions<T: JsonSchema>() -> Map<String, Value> {
    let (mut pending, mut actions) = (vec![of::<T>()], Map::new());
    while let Some(schema) = pending.pop() {
        pending.extend(["oneOf", "anyOf"].iter().filter_map(|key| schema[key].as_array().cloned()).flatten());
        let mut properties = schema["properties"].as_object().cloned().unwrap_or_default();
        let Some(Value::String(name)) = properties.remove("action").map(|tag| tag["const"].clone()) else { continue };
        let required: Vec<_> =
            schema["required"].as_array().into_iter().flatten().filter(|key| *key != "action").collect();
        actions.insert(name, json!({ "type": "object", "description": schema["description"], "properties": properties, "required": required, "additionalProperties": false }));
    }
    actions
}
