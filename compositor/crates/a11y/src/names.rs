//! Matching the name that an agent gives against the names that apps publish.

/// A name without what people do not count as part of it: letter case, a mnemonic mark, a
/// trailing ellipsis or colon, and the kind and amount of space.
pub fn loose(name: &str) -> String {
    let mut name = name.trim();
    while let Some(shorter) =
        ["...", "…", ":", "："].iter().find_map(|end| name.strip_suffix(end)).filter(|rest| !rest.is_empty())
    {
        name = shorter.trim_end();
    }
    let (mut plain, mut marked) = (String::with_capacity(name.len()), false);
    let mut chars = name.chars().filter(|c| !matches!(c, '\u{200e}' | '\u{200f}' | '\u{2066}'..='\u{2069}')).peekable();
    while let Some(c) = chars.next() {
        if matches!(c, '&' | '_') && !marked && chars.peek().is_some_and(|next| next.is_alphanumeric()) {
            marked = true;
        } else if !c.is_whitespace() {
            plain.extend(c.to_lowercase());
        } else if !plain.ends_with(' ') {
            plain.push(' ');
        }
    }
    plain
}

/// The items with exactly this name, or failing that, those with loosely this name.
pub fn matching<T, N: AsRef<str>>(items: impl IntoIterator<Item = T>, wanted: &str, name: impl Fn(&T) -> N) -> Vec<T> {
    let (exact, others): (Vec<_>, Vec<_>) = items.into_iter().partition(|item| name(item).as_ref() == wanted);
    if !exact.is_empty() {
        return exact;
    }
    let wanted = loose(wanted);
    others.into_iter().filter(|item| loose(name(item).as_ref()) == wanted).collect()
}

/// The few items whose names are most like this one, best first.
pub fn similar<T, N: AsRef<str>>(items: impl IntoIterator<Item = T>, wanted: &str, name: impl Fn(&T) -> N) -> Vec<T> {
    let wanted = loose(wanted);
    let likeness = |item: &T| {
        let name = loose(&agentcomp_protocol::text::clipped(name(item).as_ref(), 200));
        let part = name.contains(&wanted) || (name.len() > 2 && wanted.contains(&name));
        strsim::normalized_damerau_levenshtein(&name, &wanted) + if part { 0.5 } else { 0.0 }
    };
    let mut scored: Vec<_> =
        items.into_iter().map(|item| (likeness(&item), item)).filter(|(score, _)| *score >= 0.5).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().take(3).map(|(_, item)| item).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const NAMES: [&str; 7] = ["Save", "save", "Save &As…", "Name:", "_Open...", "...", "R & D"];

    fn found(wanted: &str) -> Vec<&'static str> {
        matching(NAMES, wanted, |name| *name)
    }

    #[test]
    fn an_exact_name_beats_a_loose_one() {
        assert_eq!(found("Save"), ["Save"]);
        assert_eq!(found("SAVE"), ["Save", "save"]);
    }

    #[test]
    fn marks_and_endings_are_forgiven() {
        assert_eq!(found("save as"), ["Save &As…"]);
        assert_eq!(found("Name"), ["Name:"]);
        assert_eq!(found("Open…"), ["_Open..."]);
        assert_eq!(found("r & d"), ["R & D"]);
    }

    #[test]
    fn a_part_of_a_name_is_only_a_suggestion() {
        assert!(found("Sav").is_empty() && found("").is_empty() && found(":").is_empty());
        assert_eq!(similar(NAMES, "Sav", |name| *name), ["Save", "save", "Save &As…"]);
    }
}
