//! Where toolkits differ, as one table. No other code knows one toolkit from another, so a workaround for one
//! toolkit or version cannot harm the next.

use std::ops::RangeBounds;

/// What an app is made with.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[cfg_attr(any(test, feature = "recording"), derive(serde::Serialize, serde::Deserialize))]
pub struct Toolkit(Family, Version);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[cfg_attr(any(test, feature = "recording"), derive(serde::Serialize, serde::Deserialize))]
enum Family {
    Qt,
    Gtk3,
    /// Whatever else speaks through ATK, such as LibreOffice.
    #[default]
    OtherAtk,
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

/// The major and the minor number.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(any(test, feature = "recording"), derive(serde::Serialize, serde::Deserialize))]
struct Version(u32, u32);

/// Each row is a quirk, the toolkits that have it, and their versions unless that is all of them.
macro_rules! quirks {
    ($($(#[$reason:meta])+ $name:ident: $($family:ident)|+ $(, $versions:expr)?;)+) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Quirk { $($(#[$reason])+ $name),+ }

        impl Toolkit {
            pub fn has(self, quirk: Quirk) -> bool {
                match quirk {
                    $(Quirk::$name => matches!(self.0, $(Family::$family)|+) $(&& RangeBounds::contains(&$versions, &self.1))?),+
                }
            }
        }
    };
}

quirks! {
    // How it is read.
    /// It survives `Properties.GetAll`, which saves two calls for each control. That also reads properties that nobody
    /// else asks for, and so Qt 5 crashes on it, and LibreOffice aborts.
    AnswersGetAll: Gtk3 | Gtk4 | Chromium | Gecko;
    /// ATK's bridge also answers on a socket of its own.
    HasOwnSocket: Gtk3 | OtherAtk | Java | Chromium | Gecko;
    /// While any event is registered for it, it sends each key to the registry, and acts on it only after the reply.
    HoldsKeysForEvents: Qt;
    /// Unless accessibility is on from its start, it never speaks of the widgets that a table has by then.
    NeedsAccessibilityAtOnce: Qt, Version(6, 0)..;
    /// Its tree follows its picture by up to half a second, since pages live in other processes. Only it knows what is
    /// on top in a page, and only it can scroll to a control.
    IsBrowser: Chromium | Gecko | WebKit;
    /// A widget's child may be published by another process, as WebKit's page is.
    HostsPlugs: Gtk3 | OtherAtk | Gtk4;
    /// An object with no states may still show, as the two do where a page of WebKit's joins its window.
    HasStatelessWrappers: Gtk3 | OtherAtk | Gtk4 | Chromium | Gecko | WebKit | Java | AccessKit;
    /// The filler and the scrolling pane around its page do not report that the page shows.
    HidesPageInFiller: WebKit;
    /// It lists an open menu's items again in their popup, and only there can they be placed.
    ListsItemsTwice: Java;
    /// It lists a context menu nowhere, and only mentions it in an event as it appears.
    OnlyAnnouncesMenus: Qt;
    /// It does not list the menu of a text entry, but tells of the item in it that gets the focus.
    OmitsEntryMenus: Gtk4;
    /// A table does not list the widgets that an app puts in its cells.
    OmitsCellWidgets: Qt;
    /// It does not list a row that only presents a field, such as libadwaita's row with a spin button.
    SkipsRows: Gtk4, Version(4, 12)..;
    /// It gives a destroyed widget's path to the next one, and says nothing.
    ReusesPaths: Qt;
    /// A list reuses one object for whatever row is in its place.
    RecyclesRows: Qt | Gtk4;
    /// It makes a new object for a tree's cell whenever that is asked for.
    RemakesTreeCells: Qt, ..Version(6, 11);

    // Where things are.
    /// It only measures from its window's corner, or for WebKit from the page's.
    LacksScreenCoordinates: Gtk4 | WebKit | AccessKit;
    /// It measures from the corner of the widget that shows its page. Under GTK 3, only the page knows where that is.
    MeasuresFromView: WebKit;
    /// It measures its own controls in logical pixels, and pages in those that it draws.
    MeasuresPagesInPixels: Chromium;
    /// It gives boxes in logical pixels, and takes a point in real ones.
    HitTestsInPixels: Gecko;
    /// It first answers a hit test with a guess, while it asks the page.
    GuessesHitTests: Chromium;
    /// Less of a window's shadow is above it than in other toolkits.
    HasLowShadow: Chromium;
    /// It gives a window no box, and its controls their true places on the X screen.
    LacksWindowBox: Java;
    /// It leaves the padding and the borders of a widget's ancestors out of its position.
    LosesPadding: Gtk4, Version(4, 20)..;
    /// LibreOffice publishes its own menu bar beside GTK's, which is the one that is drawn. Until its first click, it
    /// leaves that bar out of every position.
    MayBeLibreOffice: Gtk3 | OtherAtk;
    /// It places a header as if its table were not scrolled, and so beside another row or column.
    MisplacesHeaders: Qt;
    /// It counts a slider's padding into its box.
    PadsSliders: Gtk3 | OtherAtk;
    /// An upright slider has its least value at the bottom.
    SlidesUpwards: Qt;

    // What shows.
    /// It only ever sets "showing" on windows.
    LacksShowing: Gtk4;
    /// It calls a widget visible although it is scrolled away, but always draws it within its parent.
    HidesByClipping: Qt | Gtk4 | AccessKit;
    /// A table or a list draws its rows only within its own box.
    ClipsGrids: Gtk3 | OtherAtk | Gtk4;
    /// Qt Quick calls what is outside the window invisible. What Qt really hides has no box.
    CallsOutsideInvisible: Qt;
    /// It gives no size to what it does not draw, such as a list's rows beyond its edge.
    ShrinksUndrawn: Gtk4;
    /// It leaves its last box on a page or a row that it no longer draws, but finds nothing at a point there.
    KeepsUndrawnBoxes: Gtk4, ..Version(4, 10);
    /// A cell has a part for each way to draw it, and those that are not in use have no width.
    KeepsUnusedCellParts: Gtk3 | OtherAtk;
    /// The page of a tab that is not in front is in a scrolling pane that does not show.
    HidesTabsByPane: Gecko;
    /// Qt 5.15.19 says that the list of a closed combo box is showing.
    ShowsClosedLists: Qt;
    /// It shows the chosen item of a list that is closed.
    ShowsClosedChoice: Gecko;
    /// It says that a menu bar is showing when it has folded it away.
    ShowsFoldedBars: Gecko;

    // Popups and dialogs.
    /// A popup hangs from its control with one of several plain roles, and leaves out some of the shadow below it.
    HasPopovers: Gtk4;
    /// A popup may be a panel or a dialog.
    HasPopupPanels: Gecko;
    /// What has the role of a popup menu is one, even if it is drawn within the window.
    HasPopupMenus: Qt;
    /// A submenu and the item that opens it are one node, and its popup has none. It is out by its shadows when it says
    /// where a menu is, but right about where an item is in it.
    HasBareMenus: Gtk3 | OtherAtk;
    /// A popup, such as a field's completions, is a top level with the role of a plain window.
    HasBareWindows: Gtk3 | OtherAtk;
    /// It draws some popups in subsurfaces of the window, and lists them as top levels.
    HasBubbles: Chromium;
    /// It draws some menus in a subsurface of the window. They hang from what has no box of its own.
    HasSubsurfaceMenus: Gecko;
    /// It draws a popup within the window if it fits there, and measures some items from the corner of what opened it.
    HasLightPopups: Java;
    /// Slint draws each popup within the window, and publishes it as a window in that.
    NestsPopupWindows: AccessKit;
    /// It lists a combo box's options in the page, and draws them in a popup that it does not publish.
    OmitsOptionPopups: WebKit;
    /// libadwaita draws its dialogs and sheets within the window, over a backdrop, and does not call them modal.
    HasInnerDialogs: Gtk4;
    /// Apps build panels out of its dialog class. The dialogs and lists of Qt Quick float, and hang from the window
    /// itself.
    HasDialogPanels: Qt;
    /// It never says that a dialog is modal.
    HidesModality: Qt;

    // Names and values.
    /// It names a widget that has no name after its class, and every tab of a notebook "Tab".
    MakesUpNames: Gtk4, ..Version(4, 12);
    /// It names a widget after all the labels that it holds, which are often the same but for a mnemonic mark.
    JoinsLabels: Gtk4;
    /// It gives a menu item no name but through its label, and a combo box its value in an attribute.
    NamesByRelation: Gtk4, Version(4, 10)..;
    /// It names a combo box after its current option.
    NamesComboByChoice: Qt;
    /// It takes the choice for a part of the label that is around a combo box.
    AddsChoiceToLabel: WebKit;
    /// It keeps a combo box's choice in the list within.
    KeepsChoiceInList: Chromium | WebKit;
    /// A menu item's name may end in its shortcut.
    AddsShortcuts: Qt | Gtk3 | OtherAtk | Gtk4 | Chromium | WebKit | Java | AccessKit;
    /// libadwaita wraps everything in groups that have no name.
    WrapsInGroups: Gtk4;
    /// It keeps text in its paragraph or cell. The others give each run of text a node.
    KeepsTextInContainers: Gtk3 | OtherAtk | Gecko | WebKit | Java;
    /// An editor's plain text is in its own value, and in children too.
    RepeatsEditorText: Chromium;
    /// It pads each character beyond the first plane to two, to keep its offsets in UTF-16.
    PadsWideCharacters: Gecko;
    /// The text of a number field is one change behind, and a date's parts have none.
    LagsInNumberFields: Chromium;
    /// A progress bar that only shows that something is going on has a value all the same.
    HasBusyProgress: Qt;
    /// It calls an entry that hides its text a plain one, which is only known by its dots.
    MasksQuietly: Gtk4;
    /// WebKit passes each key through a text view of no size, which so collects passwords too.
    MayCollectKeys: Gtk4;
    /// Slint does not publish a field's text.
    OmitsFieldText: AccessKit;
    /// It calls the current tab of each bar focused, and the current item of each list, and a button that passes its
    /// focus on.
    OverstatesFocus: Qt;
    /// It gives the focus to a part of the field that it does not publish.
    FocusesUnpublishedPart: Gtk4;

    // Input.
    /// An app's own Select All takes ctrl+a from its dialogs.
    TakesSelectAll: Gtk3 | OtherAtk | Gtk4;
    /// It may take the first release in a menu for the end of the click that opened it.
    DropsFirstMenuClick: Gtk3 | OtherAtk;
    /// It leaves a submenu to a timer even after a click.
    DelaysSubmenus: Java;
    /// Qt Quick 6.4 moves a list by the square of the notches.
    FlingsLists: Qt;
    /// It moves at most a page for each event of the wheel.
    ScrollsAPageAtMost: Gecko;
    /// It passes keys, the pointer and input-method text on to its page in separate queues, so that one may overtake
    /// the other.
    QueuesInputApart: WebKit;
    /// With text-input v2, Qt Widgets overflows its stack as soon as a cell opens its editor.
    CrashesOnTextInput: Qt, Version(6, 4)..Version(6, 5);
}

impl Toolkit {
    /// From what an app says of itself: its toolkit's name and version, and its own name. A version that cannot be
    /// read is taken to be the newest.
    pub fn of(name: &str, version: &str, app: Option<&str>) -> Self {
        let family = match name {
            "Qt" => Family::Qt,
            "gtk" if app.is_some_and(|app| app != "soffice") => Family::Gtk3,
            "GTK" => Family::Gtk4,
            "Chromium" => Family::Chromium,
            "Gecko" => Family::Gecko,
            "J2SE-access-bridge" => Family::Java,
            "WebKitGTK" => Family::WebKit,
            _ => Family::OtherAtk,
        };
        let mut numbers = version.split('.').map(|number| number.parse().unwrap_or(u32::MAX));
        Self(family, Version(numbers.next().unwrap_or(u32::MAX), numbers.next().unwrap_or(0)))
    }

    /// Goes by the files that a process has mapped, for the quirks that matter before an app has said anything.
    pub fn files_have(files: &str, quirk: Quirk) -> bool {
        let libraries = [
            ("libQt6Widgets.so.6.4.", "Qt", "6.4"),
            ("libQt6Gui", "Qt", ""),
            ("/libxul.so", "Gecko", ""),
            ("/libwebkit", "WebKitGTK", ""),
        ];
        libraries
            .into_iter()
            .any(|(library, name, version)| files.contains(library) && Self::of(name, version, None).has(quirk))
    }

    /// AccessKit leaves its name to the toolkit above it, but is alone in giving each window a folder of objects.
    pub(crate) fn of_window(self, path: &str) -> Self {
        let folder = path.strip_prefix("/org/a11y/atspi/accessible/").and_then(|rest| rest.split_once('/'));
        if self.0 == Family::OtherAtk && folder.is_some() { Self(Family::AccessKit, self.1) } else { self }
    }

    /// The text that a control holds, given what it publishes.
    pub fn tidy_text(self, text: String) -> String {
        if self.has(Quirk::PadsWideCharacters) { text.replace('\u{feff}', "") } else { text }
    }

    /// The name that a person would give a control that publishes this one.
    pub fn tidy_name(self, name: &str) -> &str {
        let name = name.trim();
        if !self.has(Quirk::JoinsLabels) {
            return name;
        }
        let is_class =
            |prefix| name.strip_prefix(prefix).is_some_and(|rest: &str| rest.starts_with(char::is_uppercase));
        if self.has(Quirk::MakesUpNames) && !name.contains(' ') && ["Gtk", "Adw"].into_iter().any(is_class) {
            return "";
        }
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

    #[test]
    fn a_workaround_goes_by_version() {
        let has = |version, quirk| Toolkit::of("GTK", version, None).has(quirk);
        assert!(has("4.8.3", Quirk::KeepsUndrawnBoxes) && !has("4.8.3", Quirk::LosesPadding));
        assert!(!has("4.24.1", Quirk::KeepsUndrawnBoxes) && has("4.24.1", Quirk::LosesPadding));
        let crashes = |files| Toolkit::files_have(files, Quirk::CrashesOnTextInput);
        assert!(crashes("libQt6Gui.so.6.4.2 libQt6Widgets.so.6.4.2") && !crashes("libQt6Gui.so.6.11.2"));
    }

    #[test]
    fn only_what_is_known_to_survive_it_is_asked_for_all_properties() {
        let is_asked = |toolkit, app| Toolkit::of(toolkit, "3.24", Some(app)).has(Quirk::AnswersGetAll);
        assert!(is_asked("gtk", "mousepad"));
        assert!(!is_asked("gtk", "soffice") && !is_asked("Qt", "kate") && !is_asked("J2SE-access-bridge", "jEdit"));
    }

    #[test]
    fn gtk_4s_made_up_names_are_undone() {
        let tidy = |name| Toolkit::of("GTK", "4.8", None).tidy_name(name);
        assert_eq!([tidy("GtkMenuButton"), tidy("7 7"), tidy("× ×"), tidy("Adware")], ["", "7", "×", "Adware"]);
        assert_eq!(tidy("_Open Open"), "Open");
        assert_eq!(Toolkit::of("GTK", "4.24", None).tidy_name("GtkLabel"), "GtkLabel");
        assert_eq!(Toolkit::of("Qt", "6.4", None).tidy_name("no no"), "no no");
    }
}
