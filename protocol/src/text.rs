//! Keeping text from apps harmless and short.

use std::{borrow::Cow, fmt::Write};

/// Whether a terminal would act on the character, or reorder the line around it.
fn is_active(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape(text: &str, wanted: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&wanted) {
        return text.into();
    }
    let mut out = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        match c {
            _ if !wanted(c) => out.push(c),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            '"' | '\\' => out.extend(['\\', c]),
            _ => write!(out, "\\u{:04x}", u32::from(c)).unwrap_or_default(),
        }
    }
    out.into()
}

/// The text as one line in double quotes. It is also a JSON string.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", escape(text, |c| is_active(c) || c == '"' || c == '\\'))
}

/// The text with every control character but line feed and tab escaped. JSON stays valid.
pub fn printable(text: &str) -> Cow<'_, str> {
    escape(text, |c| is_active(c) && c != '\n' && c != '\t')
}

/// The start of the text: at most `bytes` long, and ending in an ellipsis if it was cut.
pub fn clipped(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    format!("{}…", &text[..text.floor_char_boundary(bytes.saturating_sub('…'.len_utf8()))]).into()
}

/// The text with every kind of line end as a line feed.
pub fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// It takes as long wherever they differ.
pub fn is_same_secret(given: &str, secret: &str) -> bool {
    given.bytes().zip(secret.bytes()).fold(given.len() ^ secret.len(), |all, (a, b)| all | usize::from(a ^ b)) == 0
}

/// The length of a text, in words.
pub fn characters(count: usize) -> String {
    format!("{count} character{}", if count == 1 { "" } else { "s" })
}

/// A new random secret.
pub fn token() -> crate::Result<String> {
    let mut bytes = [0; 16];
    rustix::rand::getrandom(&mut bytes, rustix::rand::GetRandomFlags::empty())
        .map_err(crate::Error::cannot("get random bytes"))?;
    Ok(format!("{:032x}", u128::from_ne_bytes(bytes)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_become_text() {
        assert_eq!(quoted("a\x1b[2J\"\n\u{202e}é"), r#""a\u001b[2J\"\n\u202eé""#);
        assert_eq!(printable("a\n\x07\u{9b}"), "a\n\\u0007\\u009b");
    }

    #[test]
    fn clipping_keeps_characters_whole() {
        assert_eq!(clipped("ééééé", 8), "éé…");
        assert_eq!(clipped("éééé", 8), "éééé");
    }
}
