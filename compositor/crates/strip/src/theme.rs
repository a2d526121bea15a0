//! How the strip, its card, the window's frame and the cursors look.

use std::path::Path;

use agentcomp_latch::{Event, Mode, Notice};
use agentcomp_protocol::Rect;
use agentcomp_ui::paint::{Fonts, Image, Pen, mix};

pub const STRIP: Rect = Rect::new(0, 0, 620, 62);
/// The space above the strip, and between it and its card.
pub const GAP: i32 = 8;
/// In a narrower window than this allows, all of it shrinks.
pub const NARROWEST: i32 = 400;
const CARD: Rect = Rect::new(0, STRIP.height + GAP, STRIP.width, 76);
const QUIET_LINE: Rect = Rect::new(0, 0, STRIP.width, 4);
const RADIUS: f64 = 14.0;
const BUTTON_HEIGHT: i32 = 34;
/// The space around the icon and the buttons, the same on all sides.
const PADDING: i32 = (STRIP.height - BUTTON_HEIGHT) / 2;

pub const OUTLINE: i32 = 3;
pub const FOOTER: i32 = 26;

pub const AMBER: u32 = 0xff_b8_24;
const GREEN: u32 = 0x46_d3_84;
const BLUE: u32 = 0x8a_c2_ff;
const ORANGE: u32 = 0xff_7a_1a;
const INK: u32 = 0x17_19_1c;
const PAPER: u32 = 0xff_ff_ff;

/// Its tip is at the origin.
const ARROW: &str = "M 0 0 V 17 L 4.4 13 L 7.2 19.4 L 10 18.2 L 7.2 12 H 13 Z";
pub const ARROW_TIP: (i32, i32) = (3, 3);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Button {
    Pause,
    Resume,
    Allow,
    Deny,
    /// Sends the card away.
    Later,
    /// All of the quiet line.
    Expand,
}

impl Button {
    /// What it does to the latch, when it is pressed on this display.
    pub fn event(self, host: &Path) -> Option<Event> {
        match self {
            Self::Pause => Some(Event::Pause { host: host.into() }),
            Self::Resume => Some(Event::Resume),
            Self::Later => Some(Event::DismissCard),
            Self::Expand => Some(Event::Quiet(false)),
            Self::Allow | Self::Deny => None,
        }
    }
}

pub struct Strip {
    pub image: Image,
    pub buttons: Vec<(Rect, Button)>,
}

struct Painter<'a> {
    strip: Strip,
    fonts: &'a mut Fonts,
    hovered: Option<Button>,
}

pub fn strip(notice: &Notice, hovered: Option<Button>, fonts: &mut Fonts, width: i32, scale: f64) -> Strip {
    let [whole, card, line] = [STRIP, CARD, QUIET_LINE].map(|part| Rect { width, ..part });
    let (colour, title, icon) = match notice.mode {
        Mode::Asking => (
            BLUE,
            "MAY I DRIVE?",
            "M 12.8 13.6 C 12.8 8.6 21.2 8.6 21.2 13.6 C 21.2 16.6 17 16.4 17 19.6 M 17 24 v 0.1",
        ),
        Mode::HandsOff => (AMBER, "HANDS OFF", "M 11.4 10.8 L 24 15.8 L 18.4 18.4 L 15.8 24 Z"),
        Mode::Paused => (GREEN, "PAUSED - YOURS", "M 13.5 11.5 v 11 M 20.5 11.5 v 11"),
        Mode::Waiting => (GREEN, "AGENT WAITING", "M 16 9.5 V 18 L 22 21"),
    };
    let height = if notice.quiet {
        QUIET_LINE.height
    } else if notice.card {
        CARD.bottom()
    } else {
        STRIP.height
    };
    let mut painter =
        Painter { strip: Strip { image: Image::new((width, height), scale), buttons: vec![] }, fonts, hovered };
    if notice.quiet {
        painter.strip.image.fill(line, colour);
        return Strip { buttons: vec![(line, Button::Expand)], ..painter.strip };
    }
    let resume = (if notice.line.is_some() { "Resume" } else { "Allow agents" }, Button::Resume);
    let (buttons, age) = match notice.mode {
        Mode::Asking => {
            (vec![("Allow", Button::Allow), ("Deny", Button::Deny)], format!("starts in {} s", notice.seconds))
        }
        Mode::HandsOff => (vec![("Pause", Button::Pause)], age(notice.seconds)),
        Mode::Paused | Mode::Waiting => (vec![resume], age(notice.seconds)),
    };
    let image = &mut painter.strip.image;
    image.rounded(whole, RADIUS, colour);
    image.rounded(Rect::new(PADDING, PADDING, BUTTON_HEIGHT, BUTTON_HEIGHT), f64::from(BUTTON_HEIGHT) / 2.0, INK);
    image.shape(icon, (PADDING, PADDING), Some(2.6), colour);
    let (left, right) = (2 * PADDING + BUTTON_HEIGHT, painter.buttons(whole, &buttons, (INK, colour)));
    let heading = Pen { tracking: 0.05, ..Pen::new(14.0, INK).bold() };
    let after = left + painter.fonts.width(title, heading, scale) + 10;
    painter.write(title, heading, (left, 27), right);
    painter.write(
        &notice.who.as_ref().map_or(age.clone(), |who| format!("{age} · {who}")),
        Pen::new(13.0, mix(colour, INK, 190)),
        (after, 27),
        right,
    );
    let line = notice.line.as_deref().unwrap_or("No agent can see or touch your sessions");
    painter.write(line, Pen::new(14.0, INK), (left, 46), right);
    if notice.card {
        let ground = 0x2a_2e_33;
        painter.strip.image.rounded(card, RADIUS, ground);
        let right = painter.buttons(card, &[("Resume", Button::Resume), ("Later", Button::Later)], (GREEN, ground));
        let text = format!("An agent has waited for {} minutes", notice.seconds / 60);
        painter.write(&text, Pen::new(14.0, PAPER).bold(), (20, CARD.y + 33), right);
        painter.write(
            "It stays paused until you resume.",
            Pen::new(14.0, mix(ground, PAPER, 190)),
            (20, CARD.y + 53),
            right,
        );
    }
    painter.strip
}

fn age(seconds: u64) -> String {
    match seconds {
        0..60 => format!("{seconds} s"),
        60..3600 => format!("{} min", seconds / 60),
        _ => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
    }
}

impl Painter<'_> {
    fn write(&mut self, text: &str, pen: Pen, at: (i32, i32), right: i32) {
        if right - at.0 >= 20 {
            self.fonts.write(&mut self.strip.image, text, pen, at, Some(right - at.0));
        }
    }

    /// A row of buttons from the right end of a box, the first solid. Returns where text has to end.
    fn buttons(&mut self, within: Rect, buttons: &[(&str, Button)], (solid, ground): (u32, u32)) -> i32 {
        let (mut right, top) = (within.right() - PADDING, within.y + (within.height - BUTTON_HEIGHT) / 2);
        let (on_solid, on_ground) = if solid == INK { (PAPER, INK) } else { (INK, PAPER) };
        for (index, &(label, button)) in buttons.iter().enumerate() {
            let (fill, ink) = if index == 0 { (solid, on_solid) } else { (mix(ground, on_ground, 36), on_ground) };
            let pen = Pen::new(14.0, ink).bold();
            let text = self.fonts.width(label, pen, self.strip.image.scale);
            let width = (text + 32).max(92);
            let area = Rect::new(right - width, top, width, BUTTON_HEIGHT);
            self.strip.image.rounded(area, 9.0, if self.hovered == Some(button) { mix(fill, ink, 40) } else { fill });
            self.fonts.write(&mut self.strip.image, label, pen, (area.x + (width - text) / 2, top + 22), None);
            self.strip.buttons.push((area, button));
            right = area.x - GAP;
        }
        right + GAP - PADDING
    }
}

/// All that is around the session's picture.
pub fn frame(name: &str, (width, height): (i32, i32), fonts: &mut Fonts, scale: f64) -> Image {
    let mut image = Image::new((width, height), scale);
    image.fill(Rect::new(0, 0, width, height), ORANGE);
    image.fill(Rect::new(OUTLINE, OUTLINE, width - 2 * OUTLINE, height - OUTLINE - FOOTER), INK);
    let (margin, baseline, plain) = (12, height - 8, Pen::new(13.0, INK));
    fonts.write(&mut image, name, plain.bold(), (margin, baseline), Some(width - 2 * margin));
    let hint = "agentcomp  ·  Ctrl+Alt+Esc pauses";
    let left = width - margin - fonts.width(hint, plain, scale);
    if left > 3 * margin + fonts.width(name, plain.bold(), scale) {
        fonts.write(&mut image, hint, plain, (left, baseline), None);
    }
    image
}

/// The agent's cursor, or a plain one for a human who has no cursor theme.
pub fn arrow(is_agents: bool, scale: f64) -> Image {
    let mut image = Image::new((20, 26), scale);
    image.shape(ARROW, ARROW_TIP, Some(3.0), PAPER);
    image.shape(ARROW, ARROW_TIP, None, if is_agents { ORANGE } else { INK });
    image
}
