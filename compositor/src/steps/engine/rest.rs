//! When a picture has come to rest, so that the next screenshot shows a step's result with no fixed delay.
//!
//! An app has settled when it has answered a ping, none of its threads is running, and its picture has stayed the same
//! for a moment. What it does later, or when another process answers, takes a `wait`.

use std::time::{Duration, Instant};

use agentcomp_protocol::Change;

/// How long the picture has to rest, with the app idle too, to count as settled, unless the app is seen to sleep soundly.
pub const REST: Duration = Duration::from_millis(3);

/// The same where frames may follow each other on a 60 Hz timer: in an X11 app, in one of several processes,
/// and in what has begun to look like an animation.
pub const LONG_REST: Duration = Duration::from_millis(40);

/// How long an app that works without drawing, or has set a timer, can hold up a step.
pub const LONGEST_WORK: Duration = Duration::from_millis(150);

/// An app and the picture, with the clock that they go by.
pub trait Watched {
    fn now(&self) -> Instant;
    /// How many times the picture has changed.
    fn changes(&self) -> u64;
    async fn changes_from(&self, changes: u64, deadline: Instant) -> bool;
    async fn is_responsive(&self, deadline: Instant) -> bool;
    /// Whether it is seen, before the deadline and any further change, to have nothing more to do.
    async fn falls_asleep(&self, changes: u64, deadline: Instant) -> bool;
    fn is_working(&self) -> bool;
    /// Whether it has begun to open or resize something that it has yet to draw.
    fn awaits_drawing(&self) -> bool;
}

/// Watches from when the picture had changed `since` times. With `is_slow`, frames may be a long rest apart.
pub async fn watch(app: &impl Watched, since: u64, longest: Duration, is_slow: impl Fn() -> bool) -> Change {
    let cap = app.now() + longest;
    if !app.changes_from(since, cap).await {
        let at_rest = longest.is_zero() || app.is_responsive(app.now() + LONGEST_WORK).await;
        return if at_rest && !app.awaits_drawing() && app.changes() == since {
            Change::Unchanged
        } else {
            Change::Changing
        };
    }
    let (mut changes, mut changed_at) = (app.changes(), app.now());
    loop {
        let rest = if changes - since > 2 || is_slow() { LONG_REST } else { REST };
        let rested = app.now() + rest;
        if rest == REST && app.falls_asleep(changes, rested).await {
            return Change::Changed;
        }
        if !app.changes_from(changes, rested).await {
            let is_working = app.now() < changed_at + LONGEST_WORK && app.is_working();
            let is_idle = !is_working && !app.awaits_drawing() && app.is_responsive(cap.max(app.now() + rest)).await;
            if is_idle && app.changes() == changes {
                return Change::Changed;
            }
        }
        if app.changes() != changes {
            (changes, changed_at) = (app.changes(), app.now());
        }
        if app.now() >= cap {
            return Change::Changing;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{
        cell::Cell,
        pin::pin,
        task::{Context, Poll, Waker},
    };

    use super::*;

    /// An app on a made-up clock. Its times are milliseconds.
    #[derive(Default)]
    struct Script {
        start: Option<Instant>,
        elapsed: Cell<Duration>,
        frames: Vec<u64>,
        works_until: u64,
        is_hung: bool,
        sleeps_soundly: bool,
    }

    impl Script {
        fn go_to(&self, time: Instant) {
            self.elapsed.set(self.elapsed.get().max(time - self.start.unwrap()));
        }

        /// The outcome of watching for 500 ms, and when it came.
        fn watched(mut self, is_slow: bool) -> (Change, u128) {
            self.start = Some(Instant::now());
            let watching = pin!(watch(&self, 0, Duration::from_millis(500), || is_slow));
            let Poll::Ready(change) = watching.poll(&mut Context::from_waker(Waker::noop())) else { unreachable!() };
            (change, self.elapsed.get().as_millis())
        }
    }

    impl Watched for Script {
        fn now(&self) -> Instant {
            self.start.unwrap() + self.elapsed.get()
        }

        fn changes(&self) -> u64 {
            self.frames.partition_point(|&at| Duration::from_millis(at) <= self.elapsed.get()) as u64
        }

        async fn changes_from(&self, changes: u64, deadline: Instant) -> bool {
            let next = self.frames.get(changes as usize).map(|&at| self.start.unwrap() + Duration::from_millis(at));
            self.go_to(next.map_or(deadline, |next| next.min(deadline)));
            self.changes() != changes
        }

        async fn is_responsive(&self, deadline: Instant) -> bool {
            self.go_to(if self.is_hung { deadline } else { self.now() });
            !self.is_hung
        }

        async fn falls_asleep(&self, _: u64, _: Instant) -> bool {
            self.sleeps_soundly
        }

        fn is_working(&self) -> bool {
            self.elapsed.get() < Duration::from_millis(self.works_until)
        }

        fn awaits_drawing(&self) -> bool {
            false
        }
    }

    fn drawing(frames: impl IntoIterator<Item = u64>) -> Script {
        Script { frames: Vec::from_iter(frames), ..Script::default() }
    }

    #[test]
    fn one_frame_ends_after_a_short_rest_or_at_once_if_the_app_sleeps() {
        assert_eq!(drawing([10]).watched(false), (Change::Changed, 13));
        assert_eq!(Script { sleeps_soundly: true, ..drawing([10]) }.watched(false), (Change::Changed, 10));
    }

    #[test]
    fn an_app_on_a_timer_of_its_own_gets_time_for_its_next_frame() {
        assert_eq!(drawing([10, 27, 44]).watched(true), (Change::Changed, 84));
    }

    #[test]
    fn work_is_waited_for_but_not_for_ever() {
        assert_eq!(Script { works_until: 100, ..drawing([10, 100]) }.watched(false), (Change::Changed, 103));
        assert_eq!(Script { works_until: 9999, ..drawing([10]) }.watched(false), (Change::Changed, 160));
    }

    #[test]
    fn an_animation_and_a_hung_app_are_still_changing_and_an_idle_one_is_unchanged() {
        assert_eq!(drawing((0..1000).step_by(2)).watched(false), (Change::Changing, 500));
        assert_eq!(Script { is_hung: true, ..drawing([]) }.watched(false), (Change::Changing, 650));
        assert_eq!(drawing([]).watched(false), (Change::Unchanged, 500));
    }
}
