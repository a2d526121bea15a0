//! A drive's line and its lapse. Nothing here does I/O or reads a clock.

use std::time::Duration;

use super::state::{Latch, Time};

const LONGEST_IDLE: Duration = Duration::from_secs(600);

pub struct Caption {
    /// What the human sees, and when it was said.
    shown: (String, Time),
    /// What was said during a pause, which freezes the line.
    held_back: Option<String>,
    /// When the last step ran, by the agents' clock.
    active: Time,
}

impl Caption {
    pub fn new(text: String, latch: &Latch, now: Time) -> Self {
        Self { shown: (text, now), held_back: None, active: latch.agents_time(now) }
    }

    pub fn shown(&self) -> &(String, Time) {
        &self.shown
    }

    pub fn say(&mut self, text: String, latch: &Latch, now: Time) {
        self.held_back = Some(text);
        self.touch(latch, now);
        self.thaw(latch, now);
    }

    pub fn thaw(&mut self, latch: &Latch, now: Time) {
        if let Some(text) = self.held_back.take_if(|_| !latch.is_paused()) {
            self.shown = (text, now);
        }
    }

    pub fn touch(&mut self, latch: &Latch, now: Time) {
        self.active = latch.agents_time(now);
    }

    /// How much more idleness makes an untied drive lapse.
    pub fn time_left(&self, latch: &Latch, now: Time) -> Duration {
        LONGEST_IDLE.saturating_sub(latch.agents_time(now).saturating_sub(self.active))
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::state::tests::{START, history};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), ..ProptestConfig::default() })]

        #[test]
        fn pauses_do_not_count_towards_a_lapse(history in history()) {
            let (mut latch, mut now, mut idle) = (Latch::default(), START, Duration::ZERO);
            let line = Caption::new("Paying".into(), &latch, now);
            for (gap, event) in history {
                (now, idle) = (now + gap, if latch.is_paused() { idle } else { idle + gap });
                latch.apply(event, now);
                prop_assert_eq!(line.time_left(&latch, now).is_zero(), idle >= Duration::from_secs(600));
            }
        }

        #[test]
        fn the_line_is_frozen_in_a_pause_and_the_newest_after_it(history in history()) {
            let (mut latch, mut now) = (Latch::default(), START);
            let mut line = Caption::new(String::new(), &latch, now);
            for (number, (gap, event)) in history.into_iter().enumerate() {
                now += gap;
                line.say(number.to_string(), &latch, now);
                let before = line.shown().0.clone();
                prop_assert_eq!(before == number.to_string(), !latch.is_paused());
                latch.apply(event, now);
                line.thaw(&latch, now);
                prop_assert_eq!(&line.shown().0, &if latch.is_paused() { before } else { number.to_string() });
            }
        }
    }
}
