//! Whether a step has to give way to the human, and what becomes of it afterwards. Nothing here reads a clock.

use std::time::{Duration, Instant};

use super::needs::Need;

/// A drag waits for its app at each point, and an app that hangs must not lock the human out.
const LONGEST_GESTURE: Duration = Duration::from_secs(4);

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Progress {
    /// Nothing has been sent that cannot be sent again, so it starts over.
    #[default]
    Fresh,
    /// It goes on from here, but starts over if the human has used the apps.
    Begun,
    /// It goes on from here, but stops if the human has used the apps.
    Part { done: usize, all: usize, unit: &'static str },
    /// The same, once the browser has been told what to do.
    Sent,
    /// The same, in a long hold of a key or a button.
    Holding,
    /// It is inside a click, a drag or a chord. Until this time it is not parked, and the human's input waits.
    Gesture(Instant),
    /// All of its input has gone out. It is not parked.
    Done,
}

/// What a step that was parked does next.
#[derive(Debug, PartialEq)]
pub enum Sequel {
    GoOn,
    StartOver,
    Stop,
}

/// How things stand with the human.
#[derive(Clone, Copy, Default)]
pub struct Human {
    /// Whether they have paused, or the desktop is not yet ready for the drive's input.
    pub has_turn: bool,
    pub busy_until: Option<Instant>,
    pub holds_anything: bool,
}

impl Progress {
    pub fn gesture(now: Instant) -> Self {
        Self::Gesture(now + LONGEST_GESTURE)
    }

    pub fn gesture_end(self, now: Instant) -> Option<Instant> {
        if let Self::Gesture(end) = self { Some(end).filter(|&end| now < end) } else { None }
    }

    /// `human` is only called if the answer depends on it.
    pub fn must_park(self, need: Need, now: Instant, human: impl FnOnce() -> Human) -> bool {
        if self == Self::Done || self.gesture_end(now).is_some() {
            return false;
        }
        let Human { has_turn, busy_until, holds_anything } = human();
        has_turn || (need.acts() && (holds_anything || busy_until.is_some_and(|until| now < until)))
    }

    /// `is_overtaken` says that the human has used the apps meanwhile.
    pub fn sequel(self, need: Need, is_overtaken: bool) -> Sequel {
        match (self, is_overtaken) {
            (Self::Fresh, true) if matches!(need, Need::Trust(_)) => Sequel::Stop,
            (Self::Part { .. } | Self::Sent | Self::Holding | Self::Gesture(_), true) => Sequel::Stop,
            (Self::Fresh, _) | (Self::Begun, true) => Sequel::StartOver,
            _ => Sequel::GoOn,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::services::handoff::Knowledge;

    const PART: Progress = Progress::Part { done: 1, all: 2, unit: "keys" };

    #[test]
    fn a_pause_holds_all_but_a_gesture_and_that_only_for_a_while() {
        let (start, paused) = (Instant::now(), Human { has_turn: true, ..Human::default() });
        let parks =
            |progress: Progress, after| progress.must_park(Need::Sight, start + Duration::from_secs(after), || paused);
        assert!(parks(Progress::Fresh, 0) && parks(PART, 0) && parks(Progress::Holding, 0));
        assert!(!parks(Progress::Done, 60) && !parks(Progress::gesture(start), 3));
        assert!(parks(Progress::gesture(start), 4));
    }

    #[test]
    fn the_humans_hands_hold_input_until_they_rest_and_never_a_look() {
        let start = Instant::now();
        let busy = Human { busy_until: Some(start + Duration::from_millis(1500)), ..Human::default() };
        let parks =
            |need, after, human| Progress::Fresh.must_park(need, start + Duration::from_millis(after), || human);
        assert!(parks(Need::Seat, 1499, busy) && !parks(Need::Seat, 1500, busy) && !parks(Need::Sight, 0, busy));
        assert!(parks(Need::Aim, 60_000, Human { holds_anything: true, ..busy }));
    }

    #[test]
    fn nothing_is_sent_twice_or_to_a_focus_that_the_human_may_have_moved() {
        let keys = Need::Trust(Knowledge::Focus);
        assert_eq!([PART.sequel(keys, false), PART.sequel(keys, true)], [Sequel::GoOn, Sequel::Stop]);
        assert_eq!(Progress::Fresh.sequel(keys, true), Sequel::Stop);
        assert_eq!(Progress::Fresh.sequel(Need::Aim, true), Sequel::StartOver);
        let begun = [false, true].map(|is_overtaken| Progress::Begun.sequel(Need::Aim, is_overtaken));
        assert_eq!(begun, [Sequel::GoOn, Sequel::StartOver]);
    }
}
