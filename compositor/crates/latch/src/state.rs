//! The pause latch and what the strip says of it. Nothing here does I/O or reads a clock.

use std::{path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};

/// Since the Unix epoch: several processes share these times, and they outlast a reboot.
pub type Time = Duration;

const MINUTE: u64 = 60;
/// How long an agent is parked before the strip says so, before a card comes, and before its call returns.
const WAITING: Duration = Duration::from_secs(2 * MINUTE);
const CARD: Duration = Duration::from_secs(3 * MINUTE);
pub const LONGEST_PARK: Duration = Duration::from_secs(10 * MINUTE);
const QUIET: Duration = Duration::from_secs(30 * MINUTE);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Latch {
    pause: Option<Pause>,
    /// How long the pauses before this one took together.
    paused_before: Duration,
    quiet_since: Option<Time>,
    /// What is wrong with its file, if it is only set because of that.
    #[serde(skip)]
    damage: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Pause {
    since: Time,
    /// The display that the human paused from.
    host: PathBuf,
    /// Whether it has been asked for more than once.
    repeated: bool,
    card_dismissed: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Event {
    Pause {
        host: PathBuf,
    },
    Resume,
    /// Takes back a pause that could show no strip, unless anything has changed since it made this latch.
    Withdraw(Box<Latch>),
    Quiet(bool),
    ToggleQuiet,
    DismissCard,
}

/// What one session adds to the strip.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    /// Its drive's line, and when that was said.
    pub line: Option<(String, Time)>,
    /// Who drives, or asks to, if they said.
    pub who: Option<String>,
    /// When the longest wait of its agents began.
    pub parked: Option<Time>,
    /// The display that has its window.
    pub host: Option<PathBuf>,
    /// Whether that window has the human's focus, so that they see its strip.
    pub watched: bool,
    /// Whether input on the human's desktop may be that of its agent.
    pub borrowing: bool,
}

/// All that a strip shows.
#[derive(Debug, Clone, PartialEq)]
pub struct Notice {
    pub mode: Mode,
    /// `None` when nothing drives.
    pub line: Option<String>,
    pub who: Option<String>,
    /// The age of the line, the pause or the wait, or what is left of a countdown.
    pub seconds: u64,
    pub quiet: bool,
    pub card: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Asking,
    HandsOff,
    Paused,
    Waiting,
}

impl Latch {
    pub fn apply(&mut self, event: Event, now: Time) {
        match (event, &mut self.pause) {
            (Event::Pause { host }, Some(pause)) => (pause.host, pause.repeated) = (host, true),
            (Event::Pause { host }, None) => {
                self.pause = Some(Pause { since: now, host, repeated: false, card_dismissed: false })
            }
            (Event::Resume, _) => (self.paused_before, self.pause) = (self.paused_for(now), None),
            (Event::Withdraw(made), pause) => {
                drop(pause.take_if(|pause| !pause.repeated && made.pause.as_ref() == Some(pause)))
            }
            (Event::Quiet(on), _) => self.quiet_since = on.then_some(now),
            (Event::ToggleQuiet, _) => self.quiet_since = (!self.is_quiet(now)).then_some(now),
            (Event::DismissCard, pause) => pause.iter_mut().for_each(|pause| pause.card_dismissed = true),
        }
    }

    /// One that holds agents since its file could not be read. `damage` says why, unless that may pass.
    pub fn unreadable(damage: Option<String>, now: Time) -> Self {
        let mut latch = Self::default();
        latch.apply(Event::Pause { host: PathBuf::new() }, now);
        Self { damage, ..latch }
    }

    pub fn damage(&self) -> Option<&str> {
        self.damage.as_deref()
    }

    pub fn is_paused(&self) -> bool {
        self.pause.is_some()
    }

    /// The display that should have a strip.
    pub fn host(&self) -> Option<&PathBuf> {
        self.pause.as_ref().map(|pause| &pause.host)
    }

    pub fn is_quiet(&self, now: Time) -> bool {
        self.quiet_since.is_some_and(|since| now.abs_diff(since) < QUIET)
    }

    fn paused_for(&self, now: Time) -> Duration {
        let running = self.pause.as_ref().map_or(Duration::ZERO, |pause| now.saturating_sub(pause.since));
        self.paused_before.saturating_add(running)
    }

    /// A clock that stands still during pauses.
    pub fn agents_time(&self, now: Time) -> Time {
        now.saturating_sub(self.paused_for(now))
    }

    /// The strip for these sessions, of which the first that drives gives the line. `question` is
    /// the line of a drive that asks to begin, and when silence grants it.
    pub fn notice(&self, now: Time, statuses: &[Status], question: Option<(&str, Time)>) -> Option<Notice> {
        let (said, quiet) = (statuses.iter().find_map(|status| status.line.clone()), self.is_quiet(now));
        let who = statuses
            .iter()
            .find(|status| status.line.is_some())
            .or(statuses.first())
            .and_then(|status| status.who.clone());
        let Some(pause) = &self.pause else {
            // A question that nobody can read would be no question, so it is never quiet.
            let asking = question.map(|(line, until)| {
                let seconds = until.saturating_sub(now).as_secs_f64().ceil() as u64;
                Notice {
                    mode: Mode::Asking,
                    line: Some(line.into()),
                    who: who.clone(),
                    seconds,
                    quiet: false,
                    card: false,
                }
            });
            return asking.or(said.map(|(line, at)| {
                let seconds = now.saturating_sub(at).as_secs();
                Notice { mode: Mode::HandsOff, line: Some(line), who, seconds, quiet, card: false }
            }));
        };
        let parked = statuses.iter().filter_map(|status| status.parked).min();
        let wait = parked.map_or(Duration::ZERO, |parked| now.saturating_sub(parked.max(pause.since)));
        let (mode, age) =
            if wait >= WAITING { (Mode::Waiting, wait) } else { (Mode::Paused, now.saturating_sub(pause.since)) };
        let card = wait >= CARD && !pause.card_dismissed && !quiet;
        Some(Notice {
            mode,
            who: who.filter(|_| said.is_some()),
            line: said.map(|(line, _)| line),
            seconds: age.as_secs(),
            quiet,
            card,
        })
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    pub const START: Time = Duration::from_secs(1_800_000_000);

    pub fn pause() -> Event {
        Event::Pause { host: "/run/host".into() }
    }

    /// Events, each with the time that passes before it.
    pub fn history() -> impl Strategy<Value = Vec<(Duration, Event)>> {
        let events = vec![
            pause(),
            Event::Resume,
            Event::Quiet(true),
            Event::Quiet(false),
            Event::ToggleQuiet,
            Event::DismissCard,
        ];
        let gap = prop_oneof![0..10u64, 0..400u64, 0..4000u64].prop_map(Duration::from_secs);
        prop::collection::vec((gap, prop::sample::select(events)), 1..60)
    }

    fn parked(since: Time) -> [Status; 1] {
        [Status { line: Some(("Paying".into(), START)), parked: Some(since), ..Status::default() }]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), ..ProptestConfig::default() })]

        #[test]
        fn only_resume_ends_a_pause_and_a_restart_loses_nothing(history in history()) {
            let (mut latch, mut now, mut is_paused) = (Latch::default(), START, false);
            for (gap, event) in history {
                now += gap;
                is_paused = event == pause() || (is_paused && event != Event::Resume);
                latch.apply(event, now);
                latch = serde_json::from_str(&serde_json::to_string(&latch).unwrap()).unwrap();
                prop_assert_eq!(latch.is_paused(), is_paused);
                let years_later = latch.notice(now + QUIET * 100_000, &[], None);
                prop_assert_eq!(years_later.map(|notice| (notice.mode, notice.quiet)), is_paused.then_some((Mode::Paused, false)));
            }
        }

        #[test]
        fn the_agents_clock_counts_just_the_time_between_pauses(history in history()) {
            let (mut latch, mut now, mut free) = (Latch::default(), START, START);
            for (gap, event) in history {
                (now, free) = (now + gap, if latch.is_paused() { free } else { free + gap });
                latch.apply(event, now);
                prop_assert_eq!(latch.agents_time(now), free);
            }
        }

        #[test]
        fn a_paused_human_is_never_asked_and_gets_one_card_at_most(history in history()) {
            let (mut latch, mut now, mut dismissed) = (Latch::default(), START, false);
            for (gap, event) in history {
                now += gap;
                dismissed = latch.is_paused() && event != Event::Resume && (dismissed || event == Event::DismissCard);
                latch.apply(event, now);
                let notice = latch.notice(now, &parked(START), Some(("Asking", now))).unwrap();
                prop_assert_eq!(notice.mode == Mode::Asking, !latch.is_paused());
                prop_assert!(!notice.card || (notice.mode == Mode::Waiting && !notice.quiet && !dismissed));
            }
        }
    }

    #[test]
    fn a_pause_that_failed_takes_back_only_itself() {
        let withdrawn = |before: &[Event], after: &[Event]| {
            let mut latch = Latch::default();
            before.iter().chain([&pause()]).for_each(|event| latch.apply(event.clone(), START));
            let withdraw = Event::Withdraw(Box::new(latch.clone()));
            after.iter().chain([&withdraw]).for_each(|event| latch.apply(event.clone(), START + WAITING));
            !latch.is_paused()
        };
        assert!(withdrawn(&[], &[]));
        assert!(
            !withdrawn(&[pause()], &[]) && !withdrawn(&[], &[pause()]) && !withdrawn(&[], &[Event::Resume, pause()])
        );
    }

    #[test]
    fn a_parked_agent_shows_after_two_minutes_and_its_card_waits_for_quiet_to_end() {
        let mut latch = Latch::default();
        assert_eq!(latch.notice(START, &[Status::default()], None), None);
        latch.apply(pause(), START);
        let since = START + Duration::from_secs(50);
        let after = |latch: &Latch, seconds| {
            let notice = latch.notice(since + Duration::from_secs(seconds), &parked(since), None).unwrap();
            (notice.mode, notice.card)
        };
        let expected = [(Mode::Paused, false), (Mode::Waiting, false), (Mode::Waiting, false), (Mode::Waiting, true)];
        assert_eq!([119, 120, 179, 180].map(|seconds| after(&latch, seconds)), expected);
        latch.apply(Event::Quiet(true), since);
        assert_eq!([1799, 1800].map(|seconds| after(&latch, seconds).1), [false, true]);
    }
}
