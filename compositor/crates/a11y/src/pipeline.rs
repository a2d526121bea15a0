//! Many calls under way at once, with each app going at its own speed.

use std::{
    collections::{HashMap, VecDeque},
    io,
    sync::Arc,
    time::Instant,
};

use super::{
    calls::{Answer, Call, Coordinates, Object},
    connection::answers,
    connections::{Connections, Heard},
};

/// How many calls one app has at a time: enough to keep it busy, and few for it to finish if we give up.
const WINDOW: usize = 256;

/// `T` says what a call is for.
pub struct Pipeline<'a, T> {
    connections: &'a mut Connections,
    lanes: Vec<Lane<T>>,
    sent: HashMap<u32, (usize, Question<T>)>,
    /// Calls that could not even be sent.
    refused: Vec<(Call, T)>,
}

type Question<T> = (Object, Coordinates, Call, T);

struct Lane<T> {
    bus: Arc<str>,
    waiting: VecDeque<Question<T>>,
    under_way: usize,
}

impl<'a, T> Pipeline<'a, T> {
    pub fn new(connections: &'a mut Connections) -> Self {
        Self { connections, lanes: vec![], sent: HashMap::new(), refused: vec![] }
    }

    pub fn ask(&mut self, object: &Object, coordinates: Coordinates, call: Call, purpose: T) {
        let lane = self.lanes.iter().position(|lane| lane.bus == object.bus).unwrap_or_else(|| {
            self.lanes.push(Lane { bus: object.bus.clone(), waiting: VecDeque::new(), under_way: 0 });
            self.lanes.len() - 1
        });
        self.lanes[lane].waiting.push_back((object.clone(), coordinates, call, purpose));
        self.send(lane);
    }

    /// Sends as many of a lane's calls as it has room for.
    fn send(&mut self, index: usize) {
        let lane = &mut self.lanes[index];
        while lane.under_way < WINDOW
            && let Some((object, coordinates, call, purpose)) = lane.waiting.pop_front()
        {
            match call.send(self.connections.to(&lane.bus), &object, coordinates) {
                Ok(serial) => {
                    lane.under_way += 1;
                    self.sent.insert(serial, (index, (object, coordinates, call, purpose)));
                }
                Err(_) => self.refused.push((call, purpose)),
            }
        }
    }

    /// The next reply, or `None` when there are no more to come or the deadline has passed.
    pub fn next(&mut self, deadline: Instant) -> io::Result<Option<(Call, T, Answer)>> {
        while self.refused.is_empty() && !self.sent.is_empty() {
            let (reply, sender) = match self.connections.next(deadline) {
                Ok(Heard::Message(reply, sender)) => (reply, sender),
                Ok(Heard::Lost(app)) => {
                    self.ask_again(&app);
                    continue;
                }
                Err(cause) if cause.kind() == io::ErrorKind::TimedOut => break,
                Err(cause) => return Err(cause),
            };
            // Anything else answers a read that was given up on, or is an app speaking for another.
            let is_awaited = |serial: &u32| {
                self.sent
                    .get(serial)
                    .is_some_and(|(lane, _)| sender.as_ref().is_none_or(|app| *app == self.lanes[*lane].bus))
            };
            let Some((lane, (.., call, purpose))) =
                answers(&reply).filter(is_awaited).and_then(|serial| self.sent.remove(&serial))
            else {
                continue;
            };
            self.lanes[lane].under_way -= 1;
            self.send(lane);
            return Ok(Some((call, purpose, Answer(Some(reply)))));
        }
        Ok(self.refused.pop().map(|(call, purpose)| (call, purpose, Answer(None))))
    }

    fn ask_again(&mut self, app: &str) {
        let Some(index) = self.lanes.iter().position(|lane| &*lane.bus == app) else { return };
        let unanswered = self.sent.extract_if(|_, (lane, _)| *lane == index);
        self.lanes[index].waiting.extend(unanswered.map(|(_, (_, question))| question));
        self.lanes[index].under_way = 0;
        self.send(index);
    }

    /// The apps that have yet to answer something.
    pub fn owing(&self) -> impl Iterator<Item = &Arc<str>> {
        self.lanes.iter().filter(|lane| lane.under_way > 0).map(|lane| &lane.bus)
    }

    /// Gives up on all that is unanswered, and returns the apps that owed it.
    pub fn abandon(&mut self) -> Vec<Arc<str>> {
        self.sent.clear();
        self.lanes.drain(..).filter(|lane| lane.under_way > 0).map(|lane| lane.bus).collect()
    }
}
