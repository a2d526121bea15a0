//! Where toolkits differ in what they publish, each with its reason. What goes by version is in `quirks.rs`.

use super::{
    calls::Coordinates,
    quirks::{Quirk, Quirks},
};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Toolkit {
    Qt,
    /// GTK 3, and whatever else speaks through ATK, such as LibreOffice.
    #[default]
    Atk,
    Gtk4,
    Chromium,
    Gecko,
    /// A page of WebKitGTK. The window around it is GTK's.
    WebKit,
    /// Swing, through its wrapper for ATK.
    Java,
    /// What egui, Slint and other Rust toolkits publish through.
    AccessKit,
}

impl Toolkit {
    /// From an app's `ToolkitName`. GTK 4 writes its name in capitals, and GTK 3 does not.
    pub fn named(name: &str) -> Self {
        match name {
            "Qt" => Self::Qt,
            "GTK" => Self::Gtk4,
            "Chromium" => Self::Chromium,
            "Gecko" => Self::Gecko,
            "J2SE-access-bridge" => Self::Java,
            "WebKitGTK" => Self::WebKit,
            _ => Self::Atk,
        }
    }

    /// AccessKit leaves its name to the toolkit above it, but is alone in giving each window a folder of objects.
    pub fn of_window(self, path: &str) -> Self {
        let folder = path.strip_prefix("/org/a11y/atspi/accessible/").and_then(|rest| rest.split_once('/'));
        if self == Self::Atk && folder.is_some() { Self::AccessKit } else { self }
    }

    /// The AT-SPI coordinate type to ask for. On Wayland, "screen" has the window's corner for
    /// its origin and covers popups too, while "window" is garbled by Qt 5 everywhere and by
    /// Qt 6 in dialogs. Later versions of GTK 4 only have "window". For WebKit, that starts at the page's corner.
    pub fn coordinates(self) -> Coordinates {
        if matches!(self, Self::Gtk4 | Self::WebKit | Self::AccessKit) {
            Coordinates::Window
        } else {
            Coordinates::Screen
        }
    }

    /// ATK's bridge also answers on a socket of its own.
    pub fn has_socket(self) -> bool {
        matches!(self, Self::Atk | Self::Java | Self::Chromium | Self::Gecko)
    }

    /// GTK 4.8 only ever sets "showing" on windows.
    pub fn sets_showing(self) -> bool {
        self != Self::Gtk4
    }

    /// These call a widget visible although it is scrolled away, but always draw it within its parent.
    pub fn hides_by_clipping(self) -> bool {
        matches!(self, Self::Qt | Self::Gtk4 | Self::AccessKit)
    }

    /// Qt never says that a dialog is modal.
    pub fn tells_modality(self) -> bool {
        self != Self::Qt
    }

    /// How much of the height that a window's shadow adds is above it.
    pub fn shadow_above(self) -> f64 {
        if self == Self::Chromium { 10.0 / 42.0 } else { 23.0 / 52.0 }
    }

    /// A browser's tree follows its picture by up to half a second, since pages live in other
    /// processes. Only it knows what is on top in a page, and only it can scroll to a control.
    pub fn is_browser(self) -> bool {
        matches!(self, Self::Chromium | Self::Gecko | Self::WebKit)
    }

    /// Chromium and Qt give each run of text a node. The others keep it in its paragraph or cell.
    pub fn keeps_text_in_containers(self) -> bool {
        matches!(self, Self::Gecko | Self::Atk | Self::WebKit | Self::Java)
    }

    /// The chords that select a field's text. A GTK app's own Select All takes ctrl+a from its dialogs.
    pub fn select_all(self, has_lines: bool) -> &'static [&'static str] {
        if matches!(self, Self::Atk | Self::Gtk4) && !has_lines { &["End", "shift+Home"] } else { &["ctrl+a"] }
    }

    /// The text that a control holds, given what it publishes. Firefox pads each character beyond
    /// the first plane to two, to keep its offsets in UTF-16.
    pub fn tidy_text(self, text: String) -> String {
        if self == Self::Gecko { text.replace('\u{feff}', "") } else { text }
    }

    /// The name that a person would give a control that publishes this one.
    pub fn tidy_name(self, name: &str, quirks: Quirks) -> &str {
        let name = name.trim();
        if self != Self::Gtk4 {
            return name;
        }
        let is_class =
            |prefix| name.strip_prefix(prefix).is_some_and(|rest: &str| rest.starts_with(char::is_uppercase));
        if quirks.has(Quirk::MakesUpNames) && !name.contains(' ') && ["Gtk", "Adw"].into_iter().any(is_class) {
            return "";
        }
        // GTK 4 joins the names of a widget's labels, which are often the same but for a mnemonic mark.
        let middle = name.len() / 2;
        let halves = name.get(..middle).zip(name.get(middle..).and_then(|rest| rest.strip_prefix(' ')));
        halves
            .filter(|(first, second)| first == second || first.replacen('_', "", 1) == *second)
            .map_or(name, |pair| pair.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::access::quirks::Version;

    #[test]
    fn gtk_4s_made_up_names_are_undone() {
        let tidy = |name| Toolkit::Gtk4.tidy_name(name, Quirks::of("GTK", Version(4, 8), ""));
        assert_eq!([tidy("GtkMenuButton"), tidy("7 7"), tidy("× ×"), tidy("Adware")], ["", "7", "×", "Adware"]);
        assert_eq!(tidy("_Open Open"), "Open");
        assert_eq!(Toolkit::Gtk4.tidy_name("GtkLabel", Quirks::of("GTK", Version(4, 24), "")), "GtkLabel");
        assert_eq!(Toolkit::Qt.tidy_name("no no", Quirks::default()), "no no");
    }
}
