//! What the apps printed and how they ended. It stays in memory, and only the end is kept.

use std::collections::VecDeque;

const MAX_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Log {
    bytes: VecDeque<u8>,
    /// The program whose last line has not ended.
    open_line: Option<u32>,
    dropped: bool,
}

impl Log {
    /// A line of the session's own. No app can forge one, since each of theirs starts with `name| `.
    pub fn note(&mut self, text: &str) {
        self.end_line();
        self.append(format!("agentcomp: {}\n", text.replace('\n', " ")).as_bytes());
    }

    pub fn output(&mut self, id: u32, name: &str, bytes: &[u8]) {
        for line in bytes.split_inclusive(|&byte| byte == b'\n') {
            if self.open_line != Some(id) {
                self.end_line();
                self.append(name.as_bytes());
                self.append(b"| ");
            }
            self.append(line);
            self.open_line = (!line.ends_with(b"\n")).then_some(id);
        }
    }

    fn end_line(&mut self) {
        if self.open_line.take().is_some() {
            self.append(b"\n");
        }
    }

    fn append(&mut self, bytes: &[u8]) {
        let excess = (self.bytes.len() + bytes.len()).saturating_sub(MAX_BYTES).min(self.bytes.len());
        self.dropped |= excess > 0;
        self.bytes.drain(..excess);
        self.bytes.extend(bytes);
    }

    pub fn text(&self) -> String {
        let (front, back) = self.bytes.as_slices();
        let text = String::from_utf8_lossy(&[front, back].concat()).into_owned();
        if !self.dropped {
            return text;
        }
        let whole_lines = text.split_once('\n').map_or(&text[..], |(_, rest)| rest);
        format!("agentcomp: earlier output was dropped; the log keeps {} KiB\n{whole_lines}", MAX_BYTES >> 10)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_names_its_source() {
        let mut log = Log::default();
        log.output(1, "a", b"one\ntw");
        log.output(1, "a", b"o");
        log.output(2, "b", b"three\n");
        log.note("b exited");
        assert_eq!(log.text(), "a| one\na| two\nb| three\nagentcomp: b exited\n");
    }

    #[test]
    fn a_flood_keeps_only_the_end() {
        let mut log = Log::default();
        (0..200_000).for_each(|n| log.output(1, "a", format!("{n}\n").as_bytes()));
        let text = log.text();
        assert!(text.len() < MAX_BYTES + 100 && text.contains("dropped") && text.ends_with("a| 199999\n"));
    }
}
