//! A terminal's keyboard and pointer.

use std::{
    io,
    os::fd::AsFd,
    sync::Arc,
    time::{Duration, Instant},
};

use agentcomp_ui::{
    events::{Event, LEFT_BUTTON, Types},
    link::Link,
    transfer::{OWNER_PATIENCE, TEXT_TYPES, read_all},
};
use alacritty_terminal::{
    grid::Scroll,
    index::{Column, Line, Point, Side},
    selection::{Selection, SelectionType},
    term::TermMode,
};
use smithay::input::keyboard::{Keysym, xkb};
use wayland_client::{
    Proxy,
    protocol::{wl_data_device::WlDataDevice, wl_data_device_manager::WlDataDeviceManager},
};

use super::{
    CELL, MARGIN,
    encode::{self, Modifiers, Mouse},
    grid::Grid,
};

const LINES_A_NOTCH: i32 = 3;

pub struct Input {
    keyboard: Option<xkb::State>,
    /// For dead keys. It is loaded for the first of them.
    compose: Option<xkb::compose::State>,
    /// Keys a second and the delay, and the key that repeats with when it next does.
    rate: (i32, i32),
    pub repeating: Option<(u32, Instant)>,
    cell: (usize, usize),
    button: Option<u32>,
    /// What the wheel has turned short of a notch, in 120ths, across and down.
    turned: [i32; 2],
    clipboard: Option<(WlDataDeviceManager, WlDataDevice)>,
}

impl Input {
    pub fn new(link: &Link) -> Self {
        Self {
            keyboard: None,
            compose: None,
            rate: (0, 0),
            repeating: None,
            cell: (0, 0),
            button: None,
            turned: [0; 2],
            clipboard: link.clipboard(),
        }
    }

    fn held(&self) -> Modifiers {
        let is_down = |name| {
            self.keyboard.as_ref().is_some_and(|state| state.mod_name_is_active(name, xkb::STATE_MODS_EFFECTIVE))
        };
        Modifiers {
            shift: is_down(xkb::MOD_NAME_SHIFT),
            alt: is_down(xkb::MOD_NAME_ALT),
            ctrl: is_down(xkb::MOD_NAME_CTRL),
        }
    }

    /// Returns what the program is to read.
    pub fn take(&mut self, event: Event, link: &Link, grid: &mut Grid) -> Vec<u8> {
        let mode = *grid.term.mode();
        // As in xterm, Shift keeps the mouse for selecting.
        let is_programs = mode.intersects(TermMode::MOUSE_MODE) && !self.held().shift;
        let point = |(column, row): (usize, usize), grid: &Grid| {
            Point::new(Line(row as i32 - grid.term.grid().display_offset() as i32), Column(column))
        };
        match event {
            Event::Keymap(text) => self.keyboard = agentcomp_ui::events::compile(&text),
            Event::Repeat(rate, delay) => self.rate = (rate, delay),
            Event::Modifiers(masks) => drop(self.keyboard.as_mut().map(|state| {
                state.update_mask(masks.depressed, masks.latched, masks.locked, 0, 0, masks.layout_effective)
            })),
            Event::Key(code, true) => {
                let repeats = self.rate.0 > 0
                    && self.keyboard.as_ref().is_some_and(|state| state.get_keymap().key_repeats(code.into()));
                self.repeating = repeats.then(|| (code, Instant::now() + Duration::from_millis(self.rate.1 as u64)));
                return self.press(code, link, grid).into();
            }
            Event::Key(code, false) => drop(self.repeating.take_if(|(repeating, _)| *repeating == code)),
            Event::Unfocused => self.repeating = None,
            Event::Entered(_, (x, y)) | Event::Moved((x, y)) => {
                let at = |pixel: f64, side: i32, count: usize| {
                    ((pixel as i32 - MARGIN).max(0) as usize / side as usize).min(count - 1)
                };
                let cell = (at(x, CELL.0, grid.size().0), at(y, CELL.1, grid.size().1));
                let (has_moved, to) = (std::mem::replace(&mut self.cell, cell) != cell, point(cell, grid));
                match &mut grid.term.selection {
                    _ if has_moved && is_programs => {
                        return encode::mouse(Mouse::Move(self.button), cell, self.held(), mode);
                    }
                    Some(selection) if has_moved && self.button == Some(0) => {
                        selection.update(to, Side::Right);
                        selection.include_all();
                    }
                    _ => {}
                }
            }
            Event::Button(code, down) => {
                let Some(&button) = [0, 2, 1, 128, 129].get(code.wrapping_sub(LEFT_BUTTON) as usize) else {
                    return vec![];
                };
                self.button = down.then_some(button);
                self.cell = (self.cell.0.min(grid.size().0 - 1), self.cell.1.min(grid.size().1 - 1));
                if is_programs {
                    return encode::mouse(
                        if down { Mouse::Press(button) } else { Mouse::Release(button) },
                        self.cell,
                        self.held(),
                        mode,
                    );
                } else if down && button == 0 {
                    grid.term.selection =
                        Some(Selection::new(SelectionType::Simple, point(self.cell, grid), Side::Left));
                }
            }
            Event::Wheel(frame) => {
                // A touchpad has no notches. We take 15 pixels for one, as libinput does.
                let (across, down) = frame.v120.unwrap_or(((frame.axis.0 * 8.0) as i32, (frame.axis.1 * 8.0) as i32));
                return [(1, down), (0, across)]
                    .into_iter()
                    .flat_map(|(axis, by)| self.turn(axis, by, is_programs, grid))
                    .collect();
            }
            Event::Left => {}
        }
        vec![]
    }

    fn turn(&mut self, axis: usize, by: i32, is_programs: bool, grid: &mut Grid) -> Vec<u8> {
        let (total, mode) = (self.turned[axis].saturating_add(by), *grid.term.mode());
        let (notches, is_onward) = ((total / 120).unsigned_abs() as usize, total > 0);
        self.turned[axis] = total % 120;
        if is_programs {
            return encode::mouse(
                Mouse::Press(66 - 2 * axis as u32 + u32::from(is_onward)),
                self.cell,
                self.held(),
                mode,
            )
            .repeat(notches);
        } else if axis == 1 && mode.contains(TermMode::ALT_SCREEN | TermMode::ALTERNATE_SCROLL) {
            let arrow = encode::key(if is_onward { Keysym::Down } else { Keysym::Up }, "", Modifiers::default(), mode);
            return arrow.repeat(notches * LINES_A_NOTCH as usize).into();
        } else if axis == 1 {
            grid.term.scroll_display(Scroll::Delta(-total / 120 * LINES_A_NOTCH));
        }
        vec![]
    }

    pub fn repeat(&mut self, link: &Link, grid: &mut Grid) -> Vec<u8> {
        let Some((code, _)) = self.repeating.filter(|(_, due)| *due <= Instant::now()) else { return vec![] };
        self.repeating = Some((code, Instant::now() + Duration::from_secs(1) / self.rate.0.max(1) as u32));
        self.press(code, link, grid).into()
    }

    fn press(&mut self, code: u32, link: &Link, grid: &mut Grid) -> String {
        let Some(state) = &self.keyboard else { return String::new() };
        let (symbol, text, held, mode) =
            (state.key_get_one_sym(code.into()), state.key_get_utf8(code.into()), self.held(), *grid.term.mode());
        let bytes = match (&text[..], held.shift) {
            ("\x03", true) => return self.copy(link, grid).map(|()| String::new()).unwrap_or_default(),
            (text, true) if text == "\x16" || symbol == Keysym::Insert => {
                read_clipboard(link).map(|text| encode::paste(&text, mode)).unwrap_or_default()
            }
            _ => self.composed(symbol).unwrap_or_else(|| encode::key(symbol, &text, held, mode)),
        };
        if !bytes.is_empty() {
            grid.term.selection = None;
            grid.term.scroll_display(Scroll::Bottom);
        }
        bytes
    }

    /// `None` for a key that is no part of a sequence.
    fn composed(&mut self, symbol: Keysym) -> Option<String> {
        if self.compose.is_none()
            && (symbol == Keysym::Multi_key || (Keysym::dead_grave..=Keysym::dead_greek).contains(&symbol))
        {
            let table = xkb::compose::Table::new_from_locale(
                &xkb::Context::new(xkb::CONTEXT_NO_FLAGS),
                "en_US.UTF-8".as_ref(),
                0,
            );
            self.compose = table.ok().map(|table| xkb::compose::State::new(&table, 0));
        }
        let compose = self.compose.as_mut().filter(|_| !symbol.is_modifier_key())?;
        compose.feed(symbol);
        (compose.status() != xkb::compose::Status::Nothing).then(|| compose.utf8().unwrap_or_default())
    }

    fn copy(&self, link: &Link, grid: &Grid) -> Option<()> {
        let text = Arc::new(Ok(grid.term.selection_to_string()?.into_bytes()).into());
        link.copy(self.clipboard.as_ref()?, TEXT_TYPES.map(|kind| (kind.into(), Arc::clone(&text))).into());
        Some(())
    }
}

fn read_clipboard(link: &Link) -> Option<String> {
    let (offer, (reader, writer)) = (link.heard.offer.as_ref()?, io::pipe().ok()?);
    let types = offer.data::<Types>()?.lock().ok()?;
    offer.receive(
        TEXT_TYPES.iter().find_map(|text| types.iter().find(|kind| kind.eq_ignore_ascii_case(text)))?.clone(),
        writer.as_fd(),
    );
    link.flush().ok()?;
    drop(writer);
    Some(String::from_utf8_lossy(&read_all(reader, Instant::now() + OWNER_PATIENCE).ok()?).into())
}
