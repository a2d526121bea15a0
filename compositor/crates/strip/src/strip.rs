//! A strip on a pane: drawing it when it changes, and noticing clicks on its buttons.

use std::time::{Duration, Instant};

use agentcomp_latch::Notice;
use agentcomp_protocol::{Rect, Result};
use agentcomp_ui::{link::Link, paint::Fonts, pane::Pane};

use super::theme::{self, Button};

/// Resume comes where Pause was, and the second half of a double click must not press it.
const DOUBLE_CLICK: Duration = Duration::from_millis(400);

pub struct Strip {
    pub pane: Pane,
    /// What is drawn: the notice, the hovered button, the scale and the width.
    drawn: Option<(Notice, Option<Button>, f64, i32)>,
    pub size: (i32, i32),
    buttons: Vec<(Rect, Button)>,
    hovered: Option<Button>,
    pointer: Option<(f64, f64)>,
    pressed: Option<Button>,
    last_click: Option<(Instant, (f64, f64), Button)>,
}

impl Strip {
    pub fn new(pane: Pane) -> Self {
        Self {
            pane,
            drawn: None,
            size: (0, 0),
            buttons: vec![],
            hovered: None,
            pointer: None,
            pressed: None,
            last_click: None,
        }
    }

    /// Draws, if anything has changed. `room` is the width that it may take. `sizing` is told
    /// the logical size before the commit.
    pub fn update(
        &mut self,
        link: &Link,
        fonts: &mut Fonts,
        notice: Option<&Notice>,
        (scale, room): (f64, i32),
        sizing: impl FnOnce((i32, i32)),
    ) -> Result<()> {
        self.point(self.pointer);
        let (width, zoom) = (
            room.clamp(theme::NARROWEST, theme::STRIP.width),
            (f64::from(room) / f64::from(theme::NARROWEST)).clamp(0.1, 1.0),
        );
        let wanted = notice.map(|notice| (notice.clone(), self.hovered, scale, room));
        // A host that does not read must not be sent a drawing each second.
        if wanted == self.drawn || link.is_clogged() {
            return Ok(());
        }
        self.drawn = wanted;
        let Some(theme::Strip { mut image, buttons }) =
            notice.map(|notice| theme::strip(notice, self.hovered, fonts, width, scale * zoom))
        else {
            (self.size, self.buttons) = Default::default();
            return self.pane.show(link, None);
        };
        let shown = Rect::new(0, 0, image.size.0, image.size.1).scaled(zoom);
        image.size = (shown.width, shown.height);
        (self.size, self.buttons) =
            (image.size, buttons.into_iter().map(|(area, button)| (area.scaled(zoom), button)).collect());
        sizing(self.size);
        self.pane.show(link, Some(&image))
    }

    /// Takes the pointer's place from the strip's corner, and tells whether that is on the strip.
    pub fn point(&mut self, place: Option<(f64, f64)>) -> bool {
        let pixel = place.map(|(x, y)| (x.floor() as i32, y.floor() as i32));
        self.pointer = place;
        self.hovered = pixel.and_then(|pixel| Some(self.buttons.iter().find(|(area, _)| area.contains(pixel))?.1));
        pixel.is_some_and(|pixel| Rect::new(0, 0, self.size.0, self.size.1).contains(pixel))
    }

    /// Takes a press that may be an agent's.
    pub fn press_only_pause(&mut self) {
        self.press(true);
        self.pressed.take_if(|&mut button| !matches!(button, Button::Pause | Button::Expand));
    }

    /// Takes the left button. A click is a press and a release on the same one of ours.
    pub fn press(&mut self, down: bool) -> Option<Button> {
        self.point(self.pointer);
        if down {
            let is_double = self.last_click.is_some_and(|(at, place, button)| {
                at.elapsed() < DOUBLE_CLICK && Some(place) == self.pointer && Some(button) != self.hovered
            });
            self.pressed = self.hovered.filter(|_| !is_double);
            return None;
        }
        let clicked = self.pressed.take().filter(|&button| Some(button) == self.hovered)?;
        self.last_click = self.pointer.map(|place| (Instant::now(), place, clicked));
        Some(clicked)
    }
}
