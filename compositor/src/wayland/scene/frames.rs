//! The session's own frame clock. It only ticks while an app waits for it.

use std::time::{Duration, Instant};

use smithay::{
    reexports::wayland_server::{
        Resource,
        backend::ClientId,
        protocol::{wl_callback::WlCallback, wl_surface::WlSurface},
    },
    utils::{Clock, Monotonic},
    wayland::compositor::{SurfaceAttributes, with_states},
};

const PERIOD: Duration = Duration::from_micros(16_667);

/// The period while a step waits for the picture, so that apps finish what they began sooner.
const HURRIED_PERIOD: Duration = Duration::from_millis(2);

/// So many ticks in a row are an animation.
const STEADY: u32 = 30;

/// Toolkits leave at least one refresh period between frames, so we name the fastest that we go.
pub(super) const ADVERTISED_MILLIHERTZ: i32 = 500_000;

pub struct FrameClock {
    waiting: Vec<WlCallback>,
    last_tick: Option<Instant>,
    hurried: bool,
    /// How many ticks in a row were waited for, and by whom the last was.
    run: u32,
    answered: Vec<ClientId>,
}

impl FrameClock {
    pub fn new() -> Self {
        Self { waiting: vec![], last_tick: None, hurried: false, run: 0, answered: vec![] }
    }

    pub fn collect(&mut self, surface: &WlSurface) {
        with_states(surface, |states| {
            let mut attributes = states.cached_state.get::<SurfaceAttributes>();
            self.waiting.append(&mut attributes.current().frame_callbacks);
            // Smithay keeps damage that came with no new buffer, without end.
            attributes.current().damage.clear();
        });
    }

    pub fn hurry(&mut self, hurried: bool) {
        self.hurried = hurried;
    }

    /// Answers the waiting apps if it is time. If it is not, returns when it will be.
    pub fn tick(&mut self) -> Option<Instant> {
        if self.waiting.is_empty() {
            return None;
        }
        let (now, period) = (Instant::now(), if self.hurried { HURRIED_PERIOD } else { PERIOD });
        let due = self.last_tick.map_or(now, |last| last + period);
        if now < due {
            return Some(due);
        }
        // Keeps the beat through a late wake-up, but does not catch up after a rest.
        (self.last_tick, self.run) =
            if now - due < period / 2 { (Some(due), self.run.saturating_add(1)) } else { (Some(now), 0) };
        self.answered = self.waiting.iter().filter_map(|callback| Some(callback.client()?.id())).collect();
        self.answered.dedup();
        self.answer();
        None
    }

    pub fn answer(&mut self) {
        let time = Clock::<Monotonic>::new().now().as_millis();
        self.waiting.drain(..).for_each(|callback| callback.done(time));
    }

    pub fn is_awaited(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// While apps have long been drawing at every tick: which they are, and when the next is due.
    pub fn steady(&self) -> Option<(&[ClientId], Instant)> {
        let due = self.last_tick? + PERIOD;
        (self.run >= STEADY && Instant::now() < due).then_some((&self.answered, due))
    }
}
