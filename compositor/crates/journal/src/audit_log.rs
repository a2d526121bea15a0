//! This process's part of the audit log. A process has at most one session.

use std::sync::Mutex;

use super::{Entry, Scribe, record};

static SESSION: Mutex<Option<(String, Scribe)>> = Mutex::new(None);

pub fn begin(session: &str, complain: impl Fn(&str) + Send + 'static) {
    if let Ok(mut slot) = SESSION.lock() {
        *slot = Scribe::start(complain).ok().map(|scribe| (session.into(), scribe));
    }
}

/// Never waits. With no session that is audited, it does nothing.
pub fn add(actor: &str, kind: &str, detail: &str) {
    if let Ok(Some((session, scribe))) = SESSION.lock().as_deref_mut() {
        scribe.add(Entry::new(session, actor, kind, detail));
    }
}

/// For what is not of this process's session.
pub fn add_for(session: &str, actor: &str, kind: &str, detail: &str) {
    let entry = Entry::new(session, actor, kind, detail);
    match SESSION.lock().as_deref_mut() {
        Ok(Some((_, scribe))) => scribe.add(entry),
        _ => drop(record(&mut None, &[entry])),
    }
}

pub fn finish() {
    if let Some((_, scribe)) = SESSION.lock().ok().and_then(|mut slot| slot.take()) {
        scribe.finish();
    }
}
