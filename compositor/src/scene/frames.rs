//! The session's own frame clock. It only ticks while an app waits for it.

use std::time::{Duration, Instant};

use smithay::{
    reexports::wayland_server::protocol::{wl_callback::WlCallback, wl_surface::WlSurface},
    utils::{Clock, Monotonic},
    wayland::compositor::{SurfaceAttributes, with_states},
};

const PERIOD: Duration = Duration::from_micros(16_667);

/// The period while a step waits for the picture, so that apps finish what they began sooner.
const HURRIED_PERIOD: Duration = Duration::from_millis(2);

/// Toolkits leave at least one refresh period between frames, so we name the fastest that we go.
pub(super) const ADVERTISED_MILLIHERTZ: i32 = 500_000;

pub struct FrameClock {
    waiting: Vec<WlCallback>,
    last_tick: Option<Instant>,
    hurried: bool,
}

impl FrameClock {
    pub fn new() -> Self {
        Self { waiting: vec![], last_tick: None, hurried: false }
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
        self.last_tick = Some(if now - due < period / 2 { due } else { now });
        let time = Clock::<Monotonic>::new().now().as_millis();
        self.waiting.drain(..).for_each(|callback| callback.done(time));
        None
    }
}
