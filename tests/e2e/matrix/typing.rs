use agentcomp_tests::Probe;
use serde_json::Value;

const MIXED: &str =
    "Déjà vu, e\u{301} ñ ß € שָׁלוֹם עולם 你好，世界 한글 👩‍👩‍👧‍👦 🇮🇱 👍🏽 𝒳\nsecond line ~`!@#$%^&*()_+{}|:\"<>?\n\nend";

#[track_caller]
fn assert_arrived(probe: &Probe, field: &str, text: &str) {
    let fields = probe.report().0;
    let arrived = fields[field].as_str().unwrap();
    let same = arrived.chars().zip(text.chars()).take_while(|(a, b)| a == b).count();
    let around = |text: &str| text.chars().skip(same.saturating_sub(10)).take(40).collect::<String>();
    assert!(arrived == text, "differs at character {same}: got {:?}, sent {:?}", around(arrived), around(text));
}

fn type_into_notes(probe: &Probe, text: &str) {
    probe.ok(&["fill", "Notes", "", "--settle", "0"]);
    probe.ok(&["type", "--file", &probe.write("work/text.txt", text)]);
    assert_arrived(probe, "Notes", text);
}

pub fn chords_arrive_with_their_modifiers(probe: &Probe) {
    probe.ok(&["click", "Pad", "--settle", "0"]);
    probe.ok(&["key", "k", "CTRL+K", "ctrl+shift+k", "--settle", "0"]);
    assert_eq!(probe.received("key"), ["k", "ctrl+k", "ctrl+shift+k"]);
    probe.ok(&["click", "Pad", "--settle", "0"]);
    probe.ok(&["key", "k", "--hold", "0.1", "--settle", "0"]);
    probe.expect("key", "k");
    probe.expect("keyup", Value::Null);
}

pub fn any_unicode_text_arrives_exactly(probe: &Probe) {
    probe.ok(&["clipboard", "set", "untouched"]);
    type_into_notes(probe, MIXED);
    type_into_notes(probe, &(' '..='~').collect::<String>());
    // In a form, a tab moves on to the next field, as it does for a person.
    probe.ok(&["fill", "Secret", "", "--settle", "0"]);
    probe.ok(&["fill", "Name", "", "--settle", "0"]);
    probe.ok(&["type", "née\tпароль"]);
    let fields = probe.report().0;
    assert_eq!([&fields["Name"], &fields["Secret"]], ["née", "пароль"]);
    assert_eq!(probe.ok(&["clipboard", "get"]), "untouched");
}

pub fn thousands_of_distinct_characters_arrive(probe: &Probe) {
    type_into_notes(probe, &('\u{4e00}'..).take(3000).collect::<String>());
}

pub fn fill_replaces_text(probe: &Probe) {
    for text in ["first", &format!("{MIXED}\ta tab\t"), &"long ".repeat(410), "a\tb\nc", ""] {
        let fill = ["fill", "Notes", "--file", &probe.write("work/text.txt", text), "--settle", "0"];
        // X11 has only keys, and there a tab would move the focus.
        if probe.toolkit.is_x11() && text.contains('\t') {
            assert!(probe.fails(&fill, 1, "failed").contains("nothing was typed"));
            continue;
        }
        probe.ok(&fill);
        assert_arrived(probe, "Notes", text);
    }
    assert!(probe.fails(&["fill", "Press", "x"], 2, "usage").contains("not a text field"));
}

pub fn the_clipboard_goes_both_ways(probe: &Probe) {
    probe.ok(&["fill", "Name", "", "--settle", "0"]);
    probe.ok(&["clipboard", "set", "from the agent ✓"]);
    probe.ok(&["key", "ctrl+v"]);
    if super::tells_text(probe) {
        probe.ok(&["wait", "--text", "from the agent ✓"]);
    }
    probe.ok(&["type", "!"]);
    probe.ok(&["key", "ctrl+a", "ctrl+x"]);
    assert_eq!(probe.ok(&["clipboard", "get"]), "from the agent ✓!");
}

pub fn a_long_text_survives_a_stall(probe: &Probe) {
    probe.press("Stall");
    // On X11 each character is a key, over which an app takes a hundred times as long.
    let words = if probe.toolkit.is_x11() { 8 } else { 400 };
    let line = |line: usize| {
        (0..words).map(|word| format!("{line:03}.{word:04}é ")).collect::<String>().trim_end().to_owned() + "\n"
    };
    let text: String = (0..25).map(line).collect();
    assert_eq!(text.chars().count(), 250 * words);
    probe.ok(&["fill", "Notes", "", "--settle", "0"]);
    probe.ok(&["type", "--file", &probe.write("work/text.txt", &text)]);
    probe.until("stalled");
    assert_arrived(probe, "Notes", &text);
    probe.ok(&["fill", "Notes", "", "--settle", "0"]);
}
