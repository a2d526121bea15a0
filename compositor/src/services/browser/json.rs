//! DevTools' JSON, which allows more than serde_json reads.

use serde::Deserialize;
use serde_json::{Value, json};

/// Half of a surrogate pair becomes U+FFFD. An answer that is nested too deeply becomes an error, so
/// that nobody waits for it.
pub fn parse(bytes: &[u8]) -> Option<Value> {
    #[derive(Deserialize)]
    struct Head {
        id: u64,
        #[serde(rename = "sessionId")]
        session: Option<String>,
    }
    let message =
        serde_json::from_slice(bytes).or_else(|_| serde_json::from_str(&mend(&String::from_utf8_lossy(bytes))));
    let refused = |cause: serde_json::Error| {
        let Head { id, session } = serde_json::from_slice(bytes).ok()?;
        let error = json!({ "code": -32000, "message": format!("agentcomp cannot read the message: {cause}") });
        Some(json!({ "id": id, "sessionId": session, "error": error }))
    };
    message.map_or_else(refused, Some).filter(Value::is_object)
}

fn mend(mut rest: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut mended = String::new();
    while let Some(at) = rest.find('\\') {
        let (before, escape) = rest.split_at(at);
        let (length, is_half) = match (unit(escape), escape.get(6..).and_then(unit)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => (12, false),
            (Some(0xd800..0xe000), _) => (6, true),
            _ => (escape.floor_char_boundary(2), false),
        };
        mended.extend([before, if is_half { "\u{fffd}" } else { &escape[..length] }]);
        rest = &escape[length..];
    }
    mended + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_answer_is_lost() {
        assert_eq!(parse(br#"{"a":"\ud83d\ud83d\ude00\\ud83d\ude00"}"#).unwrap()["a"], "\u{fffd}😀\\ud83d\u{fffd}");
        let deep =
            parse(format!(r#"{{"id":7,"result":{}{}}}"#, "[".repeat(100_000), "]".repeat(100_000)).as_bytes()).unwrap();
        assert!(deep["id"] == 7 && deep["error"]["message"].is_string());
    }
}
