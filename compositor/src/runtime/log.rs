//! What the apps printed and how they ended. It stays in memory, and only the end is kept.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use agentcomp_protocol::text::clipped;

const MAX_BYTES: usize = 1 << 20;

/// A handle that any thread can write through.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Lines>>);

#[derive(Default)]
struct Lines {
    bytes: VecDeque<u8>,
    /// The program whose last line has not ended.
    open_line: Option<u32>,
    last_note: String,
    dropped: bool,
    /// How many of the last bytes a trace has yet to take, if there is one.
    news: Option<usize>,
}

impl Log {
    fn lines(&self) -> MutexGuard<'_, Lines> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A line of the session's own, unless it repeats the last. No app can forge one, since each
    /// of theirs starts with `name| `.
    pub fn note(&self, text: &str) {
        let mut lines = self.lines();
        if std::mem::replace(&mut lines.last_note, text.into()) != text {
            lines.end_line();
            lines.append(format!("agentcomp: {}\n", clipped(text, 2000).replace('\n', " ")).as_bytes());
        }
    }

    pub fn output(&self, id: u32, name: &str, bytes: &[u8]) {
        let mut lines = self.lines();
        for line in bytes.split_inclusive(|&byte| byte == b'\n') {
            if lines.open_line != Some(id) {
                lines.end_line();
                lines.append(name.as_bytes());
                lines.append(b"| ");
            }
            lines.append(line);
            lines.open_line = (!line.ends_with(b"\n")).then_some(id);
        }
    }

    pub fn keep_news(&self) {
        let mut lines = self.lines();
        lines.news = Some(lines.bytes.len());
    }

    pub fn has_news(&self) -> bool {
        self.lines().news.is_some_and(|news| news > 0)
    }

    /// What has been added since the last call.
    pub fn take_news(&self) -> String {
        let mut lines = self.lines();
        let start = lines.bytes.len() - lines.news.as_mut().map_or(0, std::mem::take);
        String::from_utf8_lossy(&lines.bytes.range(start..).copied().collect::<Vec<_>>()).into()
    }

    pub fn text(&self) -> String {
        self.lines().text()
    }
}

impl Lines {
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
        self.news = self.news.map(|news| (news + bytes.len()).min(self.bytes.len()));
    }

    fn text(&self) -> String {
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
        let log = Log::default();
        log.output(1, "a", b"one\ntw");
        log.output(1, "a", b"o");
        log.output(2, "b", b"three\n");
        log.note("b exited");
        assert_eq!(log.text(), "a| one\na| two\nb| three\nagentcomp: b exited\n");
    }

    #[test]
    fn a_flood_keeps_only_the_end() {
        let log = Log::default();
        (0..200_000).for_each(|n| log.output(1, "a", format!("{n}\n").as_bytes()));
        let text = log.text();
        assert!(text.len() < MAX_BYTES + 100 && text.contains("dropped") && text.ends_with("a| 199999\n"));
    }
}
