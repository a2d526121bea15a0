//! What one of the apps in `tests/apps` reports.

use std::{
    fs::File,
    io::{BufRead, BufReader},
    sync::{
        Mutex,
        mpsc::{Receiver, channel},
    },
    thread,
    time::{Duration, Instant},
};

use serde_json::Value;

use crate::{DEADLINE, Desk};

/// A kind and a value.
type Event = (String, Value);

pub struct Events {
    /// The FIFO for the app's `PROBE_LOG`.
    pub path: String,
    events: Mutex<Receiver<Event>>,
}

impl Events {
    pub fn new(desk: &Desk) -> Self {
        let (path, (sender, events)) = (desk.fifo("events"), channel());
        let fifo = path.clone();
        thread::spawn(move || {
            // Its desk may have gone already.
            let lines =
                File::open(fifo).into_iter().flat_map(|fifo| BufReader::new(fifo).lines()).map_while(Result::ok);
            lines.map(|line| serde_json::from_str(&line).unwrap()).try_for_each(|event| sender.send(event))
        });
        Self { path, events: events.into() }
    }

    fn take(&self, kind: &str, limit: Duration) -> Result<Vec<Event>, Vec<Event>> {
        let (deadline, mut seen) = (Instant::now() + limit, vec![]);
        while seen.last().is_none_or(|(last, _): &Event| last != kind) {
            match self.events.lock().unwrap().recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(event) => seen.push(event),
                Err(_) => return Err(seen),
            }
        }
        Ok(seen)
    }

    /// The events up to and including the next of this kind.
    #[track_caller]
    pub fn until(&self, kind: &str) -> Vec<Event> {
        match self.take(kind, DEADLINE / 3) {
            Ok(seen) => seen,
            Err(seen) => panic!("the app reported no {kind:?}, only {seen:?}"),
        }
    }

    /// The value of the next event of this kind.
    #[track_caller]
    pub fn last(&self, kind: &str) -> Value {
        self.until(kind).pop().unwrap().1
    }

    pub fn arrives(&self, kind: &str, limit: Duration) -> bool {
        self.take(kind, limit).is_ok()
    }
}
