//! Actions that come as JSON, and what they answer.

use agentcomp_protocol::{
    Client, Error, ErrorKind, Result,
    action::{Action, Format},
    bail,
};
use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use super::{report, step::Prepared};

/// What a call came to.
#[derive(Default)]
pub struct Answer {
    pub text: String,
    pub json: Value,
    /// With its media type.
    pub picture: Option<(Vec<u8>, &'static str)>,
}

impl Answer {
    pub fn of(step: &Prepared, client: &mut Client) -> Result<Self> {
        let reply = step.run(client)?;
        let kind = |format| if format == Format::Jpeg { "image/jpeg" } else { "image/png" };
        let picture = reply
            .picture
            .as_ref()
            .map(|picture| Ok::<_, Error>((picture.bytes()?, kind(picture.format))))
            .transpose()?;
        Ok(Self { text: report::text(step, &reply), json: json!(report::Document(step, &reply)), picture })
    }

    pub fn add(&mut self, other: Self) {
        self.text = format!("{}\n{}", self.text, other.text).trim().into();
        self.picture = other.picture.or(self.picture.take());
    }

    /// A picture is in it as `data`, in base64.
    pub fn document(&self) -> Value {
        let mut document = self.json.clone();
        if let Some(((data, _), keys)) = self.picture.as_ref().zip(document.as_object_mut()) {
            keys.insert("data".into(), STANDARD.encode(data).into());
        }
        document
    }
}

pub fn parse<T: serde::de::DeserializeOwned>(given: &Value) -> Result<T> {
    T::deserialize(given).map_err(|cause| ErrorKind::Usage.error(format!("bad JSON: {cause}")))
}

pub fn parse_action(given: &Value) -> Result<Action> {
    let action: Action = parse(given)?;
    // Serde cannot refuse unknown keys beside flattened ones, and a misspelt key must not be ignored.
    let known = json!(action);
    if let Some(key) = given.as_object().into_iter().flatten().map(|(key, _)| key).find(|key| known.get(key).is_none())
    {
        let keys: Vec<_> = known.as_object().into_iter().flatten().map(|(key, _)| key.as_str()).collect();
        bail!(Usage, "unknown key {key:?}; this action has {}", keys.join(", "));
    }
    Ok(action)
}
