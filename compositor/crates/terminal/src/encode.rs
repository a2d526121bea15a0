//! What xterm sends for keys, the mouse and a paste.

use alacritty_terminal::term::TermMode;
use smithay::input::keyboard::Keysym;

#[derive(Clone, Copy, Default)]
pub struct Modifiers {
    pub shift: bool,
    pub alt: bool,
    pub ctrl: bool,
}

/// `text` is what the layout makes of the key, with Ctrl applied.
pub fn key(symbol: Keysym, text: &str, held: Modifiers, mode: TermMode) -> String {
    let number = 1 + u8::from(held.shift) + 2 * u8::from(held.alt) + 4 * u8::from(held.ctrl);
    let letter = |letter: char, is_special: bool| match number {
        1 => format!("\x1b{}{letter}", if is_special { 'O' } else { '[' }),
        _ => format!("\x1b[1;{number}{letter}"),
    };
    let cursor = |end| letter(end, mode.contains(TermMode::APP_CURSOR));
    let tilde = |code: u32| if number == 1 { format!("\x1b[{code}~") } else { format!("\x1b[{code};{number}~") };
    let function = symbol.raw().wrapping_sub(Keysym::F1.raw()) as usize;
    let plain = match symbol {
        Keysym::Up | Keysym::KP_Up => return cursor('A'),
        Keysym::Down | Keysym::KP_Down => return cursor('B'),
        Keysym::Right | Keysym::KP_Right => return cursor('C'),
        Keysym::Left | Keysym::KP_Left => return cursor('D'),
        Keysym::End | Keysym::KP_End => return cursor('F'),
        Keysym::Home | Keysym::KP_Home => return cursor('H'),
        Keysym::Insert | Keysym::KP_Insert => return tilde(2),
        Keysym::Delete | Keysym::KP_Delete => return tilde(3),
        Keysym::Page_Up | Keysym::KP_Page_Up => return tilde(5),
        Keysym::Page_Down | Keysym::KP_Page_Down => return tilde(6),
        _ if function < 4 => return letter(char::from(b'P' + function as u8), true),
        _ if function < 20 => {
            return tilde([15, 17, 18, 19, 20, 21, 23, 24, 25, 26, 28, 29, 31, 32, 33, 34][function - 4]);
        }
        Keysym::ISO_Left_Tab => return "\x1b[Z".into(),
        Keysym::KP_Enter | Keysym::KP_Add | Keysym::KP_Subtract | Keysym::KP_Multiply | Keysym::KP_Divide
            if mode.contains(TermMode::APP_KEYPAD) =>
        {
            // Their letters lie 64 above their characters.
            return text.bytes().map(|byte| format!("\x1bO{}", char::from(byte | 0x40))).collect();
        }
        Keysym::Return | Keysym::KP_Enter if mode.contains(TermMode::LINE_FEED_NEW_LINE) => "\r\n",
        Keysym::BackSpace if !held.ctrl => "\x7f",
        Keysym::space | Keysym::at | Keysym::_2 if held.ctrl => "\0",
        Keysym::minus if held.ctrl => "\x1f",
        _ => text,
    };
    if held.alt && !plain.is_empty() { format!("\x1b{plain}") } else { plain.into() }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mouse {
    /// With xterm's number for the button: 0 to 2, 64 to 67 for the wheel, and 128 on.
    Press(u32),
    Release(u32),
    /// With the button that is down.
    Move(Option<u32>),
}

/// Nothing, unless the program has asked for such an event.
pub fn mouse(event: Mouse, (column, row): (usize, usize), held: Modifiers, mode: TermMode) -> Vec<u8> {
    let (button, needs) = match event {
        Mouse::Release(_) if !mode.contains(TermMode::SGR_MOUSE) => (3, TermMode::MOUSE_MODE),
        Mouse::Press(button) | Mouse::Release(button) => (button, TermMode::MOUSE_MODE),
        Mouse::Move(Some(button)) => (button + 32, TermMode::MOUSE_DRAG | TermMode::MOUSE_MOTION),
        Mouse::Move(None) => (35, TermMode::MOUSE_MOTION),
    };
    let [code, x, y] = [
        button + 4 * u32::from(held.shift) + 8 * u32::from(held.alt) + 16 * u32::from(held.ctrl),
        column as u32 + 1,
        row as u32 + 1,
    ];
    let values = [code, x, y].map(|value| value + 32);
    if !mode.intersects(needs) {
        vec![]
    } else if mode.contains(TermMode::SGR_MOUSE) {
        format!("\x1b[<{code};{x};{y}{}", if matches!(event, Mouse::Release(_)) { 'm' } else { 'M' }).into()
    } else if mode.contains(TermMode::UTF8_MOUSE) {
        "\x1b[M".chars().chain(values.into_iter().filter_map(char::from_u32)).collect::<String>().into()
    } else {
        // The oldest form has one byte for each, and cannot name a cell beyond that.
        b"\x1b[M"
            .iter()
            .map(|&byte| Some(byte))
            .chain(values.map(|value| u8::try_from(value).ok()))
            .collect::<Option<_>>()
            .unwrap_or_default()
    }
}

/// Control characters are left out, since one could end the brackets early.
pub fn paste(text: &str, mode: TermMode) -> String {
    let text = agentcomp_protocol::text::with_line_feeds(text)
        .replace(|c: char| c.is_control() && c != '\n' && c != '\t', "")
        .replace('\n', "\r");
    if mode.contains(TermMode::BRACKETED_PASTE) { format!("\x1b[200~{text}\x1b[201~") } else { text }
}
