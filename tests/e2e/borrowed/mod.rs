//! Driving the human's own desktop: a real sway with two outputs, and a second virtual device as the human.

mod acting;
mod turns;

use agentcomp_tests::{Desk, Events, host::Host};

/// The second is turned, and at twice the scale, so a session pixel is half a logical one.
const OUTPUTS: &str = "output HEADLESS-1 mode 1000x760 position 0 0\n\
    output HEADLESS-2 mode 1400x1800 transform 90 scale 2 position 1000 0\n\
    focus_follows_mouse no\n\
    bindsym Ctrl+Alt+q exec touch \"$HOME/own binding\"\n\
    mode other {\nbindsym Return mode default\n}";

fn host(desk: &Desk) -> Host<'_> {
    let host = Host::lent(desk, OUTPUTS, (1900, 760));
    host.swaymsg(&["focus output HEADLESS-1"]);
    host
}

/// The text that the app of `marks.py` has got before the next Return.
fn typed(events: &Events) -> String {
    events.until("return").iter().filter(|event| event.0 == "key").map(|event| event.1.as_str().unwrap()).collect()
}

fn pressed(events: &Events) -> [i64; 2] {
    serde_json::from_value(events.until("press").pop().unwrap().1).unwrap()
}
