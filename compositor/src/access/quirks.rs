//! What only some versions of a toolkit do. A workaround for one version must not harm the next.

use super::toolkit::Toolkit;

/// A toolkit's major and minor number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32, pub u32);

impl Version {
    /// A version that cannot be read is taken to be the newest.
    pub fn of(text: &str) -> Self {
        let mut numbers = text.split('.').map(|number| number.parse().unwrap_or(u32::MAX));
        Self(numbers.next().unwrap_or(u32::MAX), numbers.next().unwrap_or(0))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Quirk {
    /// It survives `Properties.GetAll`, which saves two calls for each control. That also reads properties
    /// that nobody else asks for, and so Qt 5 crashes on it, and LibreOffice aborts.
    AnswersGetAll,
    /// It names a widget that has no name after its class, and every tab of a notebook "Tab".
    MakesUpNames,
    /// It leaves its last box on a page or a row that it no longer draws, but finds nothing at a point there.
    KeepsUndrawnBoxes,
    /// It leaves the padding and the borders of a widget's ancestors out of its position.
    LosesPadding,
    /// It gives a menu item no name but through its label, and a combo box its value in an attribute.
    NamesByRelation,
    /// It does not list a row that only presents a field, such as libadwaita's row with a spin button.
    SkipsRows,
    /// It makes a new object for a tree's cell whenever that is asked for.
    RemakesTreeCells,
}

/// Those that one app has.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Quirks(u32);

impl Quirks {
    /// From what an app says of itself: its toolkit's name and version, and its own name.
    pub fn of(toolkit_name: &str, version: Version, app: &str) -> Self {
        let toolkit = Toolkit::named(toolkit_name);
        let gtk_4 = |minors: std::ops::Range<u32>| {
            toolkit == Toolkit::Gtk4 && (Version(4, minors.start)..Version(4, minors.end)).contains(&version)
        };
        let is_plain_gtk_3 = toolkit_name == "gtk" && app != "soffice";
        let table = [
            (
                Quirk::AnswersGetAll,
                is_plain_gtk_3 || matches!(toolkit, Toolkit::Gtk4 | Toolkit::Chromium | Toolkit::Gecko),
            ),
            (Quirk::MakesUpNames, gtk_4(0..12)),
            (Quirk::KeepsUndrawnBoxes, gtk_4(0..10)),
            (Quirk::LosesPadding, gtk_4(20..u32::MAX)),
            (Quirk::NamesByRelation, gtk_4(10..u32::MAX)),
            (Quirk::RemakesTreeCells, toolkit == Toolkit::Qt && version < Version(6, 0)),
            (Quirk::SkipsRows, gtk_4(12..u32::MAX)),
        ];
        Self(table.into_iter().filter(|(_, has)| *has).map(|(quirk, _)| 1 << quirk as u32).sum())
    }

    pub fn has(self, quirk: Quirk) -> bool {
        self.0 & 1 << quirk as u32 != 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_workaround_goes_by_version() {
        let has = |version, quirk| Quirks::of("GTK", Version::of(version), "app").has(quirk);
        assert!(has("4.8.3", Quirk::KeepsUndrawnBoxes) && !has("4.8.3", Quirk::LosesPadding));
        assert!(!has("4.24.1", Quirk::KeepsUndrawnBoxes) && has("4.24.1", Quirk::LosesPadding));
    }

    #[test]
    fn only_what_is_known_to_survive_it_is_asked_for_all_properties() {
        let is_asked = |toolkit, app| Quirks::of(toolkit, Version(3, 24), app).has(Quirk::AnswersGetAll);
        assert!(is_asked("gtk", "mousepad"));
        assert!(!is_asked("gtk", "soffice") && !is_asked("Qt", "kate") && !is_asked("J2SE-access-bridge", "jEdit"));
    }
}
