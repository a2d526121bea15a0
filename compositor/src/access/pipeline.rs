//! Many calls under way at once, with each app going at its own speed.

use std::{
    collections::{HashMap, VecDeque},
    io,
    sync::Arc,
    time::Instant,
};

use super::{
    calls::{Answer, Call, Coordinates},
    link::{Link, answers},
    snapshot::Object,
};

/// How many calls one app has at a time: enough to keep it busy, and few for it to finish if we give up.
const WINDOW: usize = 256;

/// `T` says what a call is for.
pub struct Pipeline<'a, T> {
    link: &'a mut Link,
    lanes: Vec<Lane<T>>,
    sent: HashMap<u32, (usize, Call, T)>,
    /// Calls that could not even be sent.
    refused: Vec<(Call, T)>,
}

struct Lane<T> {
    bus: Arc<str>,
    waiting: VecDeque<(Object, Coordinates, Call, T)>,
    under_way: usize,
}

impl<'a, T> Pipeline<'a, T> {
    pub fn new(link: &'a mut Link) -> Self {
        Self { link, lanes: vec![], sent: HashMap::new(), refused: vec![] }
    }

    pub fn ask(&mut self, object: &Object, coordinates: Coordinates, call: Call, purpose: T) {
        let lane = self.lanes.iter().position(|lane| lane.bus == object.bus).unwrap_or_else(|| {
            self.lanes.push(Lane { bus: object.bus.clone(), waiting: VecDeque::new(), under_way: 0 });
            self.lanes.len() - 1
        });
        if self.lanes[lane].under_way < WINDOW {
            self.send(lane, object, coordinates, call, purpose);
        } else {
            self.lanes[lane].waiting.push_back((object.clone(), coordinates, call, purpose));
        }
    }

    fn send(&mut self, lane: usize, object: &Object, coordinates: Coordinates, call: Call, purpose: T) {
        match call.send(self.link, object, coordinates) {
            Ok(serial) => {
                self.lanes[lane].under_way += 1;
                self.sent.insert(serial, (lane, call, purpose));
            }
            Err(_) => self.refused.push((call, purpose)),
        }
    }

    /// The next reply, or `None` when there are no more to come or the deadline has passed.
    pub fn next(&mut self, deadline: Instant) -> io::Result<Option<(Call, T, Answer)>> {
        if let Some((call, purpose)) = self.refused.pop() {
            return Ok(Some((call, purpose, Answer(None))));
        }
        while !self.sent.is_empty() {
            let reply = match self.link.next(Some(deadline)) {
                Err(cause) if cause.kind() == io::ErrorKind::TimedOut => break,
                reply => reply?,
            };
            // Anything else answers a read that was given up on.
            let Some((lane, call, purpose)) = answers(&reply).and_then(|serial| self.sent.remove(&serial)) else {
                continue;
            };
            self.lanes[lane].under_way -= 1;
            if let Some((object, coordinates, call, purpose)) = self.lanes[lane].waiting.pop_front() {
                self.send(lane, &object, coordinates, call, purpose);
            }
            return Ok(Some((call, purpose, Answer(Some(reply)))));
        }
        Ok(None)
    }

    /// Gives up on all that is unanswered, and returns the apps that owed it.
    pub fn abandon(&mut self) -> Vec<Arc<str>> {
        self.sent.clear();
        self.lanes.drain(..).filter(|lane| lane.under_way > 0).map(|lane| lane.bus).collect()
    }
}
