//! Why a window or a page has no controls: not yet, or not without a flag, or never.

use std::time::Duration;

use agentcomp_protocol::{Error, ErrorKind, text::quoted};
use atspi::{Role, State};

use crate::snapshot::{Sight, Snapshot};

/// An app that has run for longer than this is not starting any more.
const START: Duration = Duration::from_secs(120);

/// The libraries of the toolkits that publish by themselves.
const PUBLISHING: [&str; 4] = ["libgtk-3.so", "libgtk-4.so", "libQt5Gui", "libQt6Gui"];

/// A file that a program has mapped, the file whose absence then silences it, and what would help.
const SWITCHES: [(&str, Option<&str>, &str); 3] = [
    ("resources.pak", None, "it is made with Chromium or Electron, so start it with --force-renderer-accessibility"),
    (
        "libjvm.so",
        Some("libatk-wrapper"),
        "it is a Java app, so install java-atk-wrapper (libatk-wrapper-java-jni on Debian), and start it with \
         --env 'JAVA_TOOL_OPTIONS=-Xbootclasspath/a:/usr/share/java/java-atk-wrapper.jar \
         -Djavax.accessibility.assistive_technologies=org.GNOME.Accessibility.AtkWrapper'",
    ),
    ("libvclplug_gen", Some("libvclplug_gtk"), "LibreOffice needs its GTK 3 plug-in, so install libreoffice-gtk3"),
];

enum Reason {
    NotYet,
    Needs(&'static str),
    /// Its toolkit publishes, and it is not on the bus.
    Absent,
    Never,
}

impl Snapshot {
    fn reason(&self, root: usize) -> Reason {
        let surface = self.surface(root);
        let Some(process) = surface.process else { return Reason::Never };
        let files = process.mapped_files();
        let is_silenced = |(file, cure, _): &(&str, Option<&str>, _)| {
            files.contains(file) && cure.is_none_or(|cure| !files.contains(cure))
        };
        // A splash screen is small, and its app is often too busy to join the bus.
        let area = self.stage.area(self[root].place.surface);
        let is_small = area.width < self.stage.output.width && area.height < self.stage.output.height;
        match SWITCHES.into_iter().find(is_silenced) {
            Some((.., cure)) => Reason::Needs(cure),
            None if !PUBLISHING.iter().any(|library| files.contains(library)) => Reason::Never,
            None if process.age() < START && (is_small || !self.is_listed(root)) => Reason::NotYet,
            None if !self.is_listed(root) => Reason::Absent,
            None => Reason::Never,
        }
    }

    fn is_listed(&self, root: usize) -> bool {
        self.surface(root).pid.is_some_and(|pid| self.listed.contains(&pid))
    }

    fn is_starting(&self, root: usize) -> bool {
        self.is_empty(root) && matches!(self.reason(root), Reason::NotYet)
    }

    /// Whether the topmost window's app has yet to join the bus. Toolkits may do that after their first frame.
    pub fn is_joining(&self) -> bool {
        self.roots.first().is_some_and(|&root| !self.is_listed(root) && self.is_starting(root))
    }

    /// What to say of a window that has nothing but frames in it.
    pub fn why_empty(&self, root: usize) -> String {
        let (title, points) = (quoted(&self[root].name), "use `screenshot` and click by X,Y");
        match self.reason(root) {
            Reason::NotYet => format!(
                "{title} has published no controls yet, and may be a splash screen; `wait` for a control, or else {points}"
            ),
            Reason::Needs(cure) => format!("{title} publishes no controls as it was started: {cure}; or {points}"),
            Reason::Absent => format!(
                "{title} is not on the accessibility bus; it may be hung, or have been started with NO_AT_BRIDGE or \
                 GTK_A11Y, so start it again, or {points}"
            ),
            Reason::Never => format!("{title} publishes no controls, and no flag will change that; {points}"),
        }
    }

    /// The error for a session in which no window has any.
    pub fn no_controls(&self) -> Error {
        let why = self.roots.first().map(|&root| format!(": {}", self.why_empty(root)));
        ErrorKind::EmptyTree.error(format!("there are no names here{}", why.unwrap_or_default()))
    }

    /// Whether a window shows a page that is loading, or that its browser has yet to publish.
    pub fn is_loading(&self, root: usize) -> bool {
        let all = self.descendants(root).map(|index| &self[index]);
        let pages = Vec::from_iter(all.filter(|page| page.role == Role::DocumentWeb && page.sight == Sight::Shown));
        // Chromium has a few more pages, which are always empty.
        pages.iter().any(|page| page.states.has(State::Busy))
            || (!pages.is_empty() && pages.iter().all(|page| page.bounds().is_none()))
    }

    /// Whether more controls are likely to come without any sign.
    pub fn expects_more(&self) -> bool {
        !self.silent.is_empty()
            || self.roots.first().is_some_and(|&root| self.is_loading(root) || self.is_starting(root))
    }
}
