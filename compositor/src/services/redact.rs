//! Saying what a step did without repeating what it typed.

use agentcomp_protocol::{
    Change, Node, Reply, Result,
    keys::Chord,
    text::{characters, quoted},
};

pub fn shape(text: &str) -> String {
    format!("({})", characters(text.chars().count()))
}

/// A key that makes a character is typing, unless it is part of a shortcut.
pub fn chord(text: &str) -> &str {
    let Ok(Chord(keys)) = text.parse() else { return "(no key)" };
    let is_shortcut = keys.iter().any(|key| key.is_modifier_key() && !format!("{key:?}").contains("Shift"));
    if !is_shortcut && keys.iter().filter_map(|key| key.key_char()).any(|c| !c.is_control()) {
        "(a character)"
    } else {
        text
    }
}

/// A login, a query and a fragment may each be a secret, and so may all of a `data:` address.
pub fn without_secrets(url: &str) -> String {
    let (scheme, rest) = url.split_at(
        url.find("://").filter(|&end| url[..end].chars().all(char::is_alphanumeric)).map_or(0, |end| end + 3),
    );
    let (place, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let host = place.rsplit('@').next().unwrap_or_default();
    // What follows a colon is a port, or else the script, the data or a part of a password.
    quoted(&match host.rsplit(']').next().and_then(|end| end.split_once(':')) {
        Some((start, more)) if more.parse::<u16>().is_err() && url != "about:blank" => format!("{scheme}{start}:…"),
        _ => format!("{scheme}{host}{}", path.split(['?', '#']).next().unwrap_or_default()),
    })
}

/// What a step's result may hold that was typed.
#[derive(Clone, Copy, PartialEq)]
pub enum Secrecy<'a> {
    None,
    /// Any text that it quotes, apart from what is in this title of the step's.
    QuotesBeyond(&'a str),
}

pub fn detail(result: &Result<Reply>, secrecy: Secrecy) -> String {
    let reply = match (result, secrecy) {
        (Ok(reply), _) => reply,
        (Err(error), Secrecy::None) => return error.message.clone(),
        (Err(error), Secrecy::QuotesBeyond(title)) => return without_quotes(&error.message, title),
    };
    let target = reply.target.iter().map(|target| match &target.control {
        Some(_) if secrecy == Secrecy::None => format!("{target} at {},{}", target.x, target.y),
        _ => format!("at {},{}", target.x, target.y),
    });
    let change = reply.outcome.map(|outcome| match outcome.picture {
        Change::Changed => "the picture changed".into(),
        Change::Unchanged => "no change".into(),
        Change::Changing => "still changing".into(),
    });
    target.chain(change).chain(reply.apps.iter().map(|app| format!("it {}", app.status))).collect::<Vec<_>>().join("; ")
}

fn without_quotes(mut message: &str, title: &str) -> String {
    let mut masked = String::new();
    while let Some(start) = message.find('"') {
        let mut strings = serde_json::Deserializer::from_str(&message[start..]).into_iter::<String>();
        let Some(Ok(text)) = strings.next() else { return masked + &message[..start] };
        masked += &message[..start];
        masked += &Some(quoted(&text)).filter(|quoted| title.contains(quoted)).unwrap_or(shape(&text));
        message = &message[start + strings.byte_offset()..];
    }
    masked + message
}

/// Leaves only the length of what fields hold.
pub fn mask_fields(nodes: &mut [Node]) {
    for node in nodes {
        if matches!(&node.role[..], "textbox" | "combobox" | "spinbutton") {
            node.value = node.value.as_deref().filter(|value| !value.is_empty()).map(shape);
            node.children.retain(|child| child.role != "text");
        }
        mask_fields(&mut node.children);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_that_type_and_quoted_values_are_masked() {
        assert_eq!(["a", "shift+1", "space", "é"].map(chord), ["(a character)"; 4]);
        assert_eq!(["ctrl+s", "Return", "F5", "shift+Tab"].map(chord), ["ctrl+s", "Return", "F5", "shift+Tab"]);
        assert_eq!(without_secrets("https://me:a,b@host/path?key=1"), r#""https://host/path""#);
        let addresses =
            ["https://a.test/@b.test", "https://me:pa#ss@host", "javascript:login('x')", "localhost:80/a#b"];
        assert_eq!(
            addresses.map(without_secrets),
            ["https://a.test/@b.test", "https://me:…", "javascript:…", "localhost:80/a"].map(quoted)
        );
        let message = r#"textbox "Name" has "a \"b\"", not "secret"; see "cut"#;
        assert_eq!(
            without_quotes(message, r#"expect "Name""#),
            r#"textbox "Name" has (5 characters), not (6 characters); see "#
        );
    }
}
