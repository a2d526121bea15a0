//! The OpenAPI document, made from the types that the routes read.

use agentcomp_front::computer::Fields;
use agentcomp_protocol::{action::Action, schema};
use serde_json::{Value, json};

use super::agents::{Acknowledged, AuditQuery, Options, READS};
use crate::commands::service::Spawn;

/// Those keys of an object that fit a query.
fn parameters(schema: &Value) -> Vec<Value> {
    let parameter = |(name, key): (&String, &Value)| {
        let kind =
            key["type"].as_str().or(key["type"][0].as_str()).filter(|kind| !matches!(*kind, "array" | "object"))?;
        let mut schema = json!({ "type": kind });
        key["enum"]
            .as_array()
            .inspect(|values| schema["enum"] = values.iter().filter(|value| !value.is_null()).cloned().collect());
        key.get("minimum").inspect(|least| schema["minimum"] = (*least).clone());
        Some(json!({ "name": name, "in": "query", "description": key["description"], "schema": schema }))
    };
    schema["properties"].as_object().into_iter().flatten().filter_map(parameter).collect()
}

fn operation(summary: &str, parameters: Vec<Value>, body: Option<Value>, result: &[&str]) -> Value {
    let error = |meaning| json!({ "description": meaning, "content": { "application/json": { "schema": { "$ref": "#/components/schemas/Error" } } } });
    let mut operation = json!({
        "summary": summary,
        "parameters": parameters,
        "responses": {
            "200": { "description": "What the command line prints with --json", "content": { "application/json": { "schema": { "type": "object", "required": result } } } },
            "401": error("The token is missing or wrong"),
            "403": error("The host, the origin or the session's confinement is not this server's"),
            "404": error("There is no such session, control, window or tab"),
            "409": error("It could not be done as things stand, or not in time; an empty tree is one cause"),
            "413": { "description": "The body is over 32 MiB" },
            "422": error("The request makes no sense"),
            "423": error("The human holds control"),
        },
    });
    body.inspect(|schema| {
        operation["requestBody"] = json!({ "content": { "application/json": { "schema": schema } } })
    });
    operation
}

pub fn document() -> Value {
    let options = parameters(&schema::of::<Options>());
    let mut paths = json!({
        "/v1/sessions": { "get": operation("List the sessions", vec![], None, &["sessions"]) },
        "/v1/audit": { "get": operation("Read the audit log", parameters(&schema::of::<AuditQuery>()), None, &["entries"]) },
    });
    let mut add = |tail: &str, method: &str, operation: Value| {
        let path = &mut paths[format!("/v1/sessions/{{name}}{tail}")];
        path["parameters"] = json!([{ "name": "name", "in": "path", "required": true, "schema": { "type": "string", "pattern": "^[A-Za-z0-9][A-Za-z0-9._-]*$" } }]);
        path[method] = operation;
    };
    add("", "get", operation("Describe a session", vec![], None, &["name", "pid", "paused", "apps"]));
    add(
        "",
        "post",
        operation(
            "Start an app, and its session if need be",
            vec![],
            Some(schema::of::<Spawn>()),
            &["name", "created"],
        ),
    );
    add(
        "",
        "delete",
        operation("Stop a session", parameters(&schema::of::<super::agents::Stopping>()), None, &["name", "kept"]),
    );
    add("/logs", "get", operation("Read what the apps printed", vec![], None, &["text"]));
    add(
        "/computer",
        "post",
        operation(
            "Do a computer-use action of Anthropic's or OpenAI's",
            options.clone(),
            Some(json!({ "anyOf": [schema::of::<Fields>(), { "type": "object", "required": ["type"] }] })),
            &["text"],
        ),
    );
    add(
        "/feedback",
        "get",
        operation("Read the human's notes, each with its PNG in base64 as data", vec![], None, &["notes"]),
    );
    add("/feedback", "post", operation("Acknowledge notes", vec![], Some(schema::of::<Acknowledged>()), &["waiting"]));
    add(
        "/stream",
        "get",
        json!({ "summary": "A WebSocket with a JSON message for each change", "parameters": Vec::from_iter(options.iter().filter(|option| option["name"] == "drive")), "responses": { "101": { "description": "The stream" }, "default": { "description": "It is refused" } } }),
    );
    for (name, schema) in schema::actions::<Action>() {
        let summary = schema["description"].as_str().unwrap_or_default();
        if READS.contains(&&name[..]) {
            let mut read = operation(summary, parameters(&schema), None, &[]);
            if name == "screenshot" {
                read["responses"]["200"] =
                    json!({ "description": "The picture", "content": { "image/png": {}, "image/jpeg": {} } });
            }
            add(&format!("/{name}"), "get", read);
        }
        add(&format!("/{name}"), "post", operation(summary, options.clone(), Some(schema.clone()), &[]));
    }
    let error = json!({ "type": "object", "required": ["kind", "message"], "properties": { "kind": { "type": "string" }, "message": { "type": "string" } } });
    json!({
        "openapi": "3.1.0",
        "info": { "title": "agentcomp", "version": env!("CARGO_PKG_VERSION") },
        "security": [{ "token": [] }],
        "paths": paths,
        "components": {
            "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
            "schemas": { "Error": { "type": "object", "required": ["error"], "properties": { "error": error } } },
        },
    })
}
