//! AT-SPI's roles, in ARIA's words and in the groups that we treat alike.

use atspi::Role::{self, *};

/// The role of something that only arranges others.
pub const GENERIC: &str = "generic";

/// AT-SPI's number for a switch.
pub const SWITCH: u32 = 130;

pub fn aria(role: Role) -> &'static str {
    match role {
        Frame | Window | InternalFrame => "window",
        Dialog | FileChooser | ColorChooser | FontChooser => "dialog",
        Alert | Notification | InfoBar => "alert",
        Button | ToggleButton | PushButtonMenu => "button",
        CheckBox => "checkbox",
        RadioButton => "radio",
        Entry | Text | PasswordText | Editbar | DateEditor | Autocomplete | Terminal => "textbox",
        ComboBox => "combobox",
        SpinButton => "spinbutton",
        Slider | Dial | Rating => "slider",
        ProgressBar => "progressbar",
        LevelBar => "meter",
        ScrollBar => "scrollbar",
        Link => "link",
        MenuBar => "menubar",
        Menu | PopupMenu => "menu",
        MenuItem | TearoffMenuItem => "menuitem",
        CheckMenuItem => "menuitemcheckbox",
        RadioMenuItem => "menuitemradio",
        PageTabList => "tablist",
        PageTab => "tab",
        List | DescriptionList => "list",
        ListBox => "listbox",
        ListItem => "listitem",
        Tree => "tree",
        TreeTable => "treegrid",
        TreeItem => "treeitem",
        Table | Calendar => "table",
        TableRow => "row",
        TableCell => "cell",
        ColumnHeader | TableColumnHeader => "columnheader",
        RowHeader | TableRowHeader => "rowheader",
        ToolBar => "toolbar",
        StatusBar => "status",
        ToolTip => "tooltip",
        Separator => "separator",
        Label | Static | AcceleratorLabel | Caption => "text",
        Paragraph => "paragraph",
        Heading => "heading",
        BlockQuote => "blockquote",
        DescriptionTerm => "term",
        DescriptionValue | Definition => "definition",
        Image | Icon | Animation | Canvas | DrawingArea | CHART | ImageMap | Video => "img",
        DocumentWeb | DocumentFrame | DocumentText | DocumentSpreadsheet | DocumentPresentation | DocumentEmail => {
            "document"
        }
        Article => "article",
        Form => "form",
        Landmark => "region",
        Log => "log",
        Timer => "timer",
        Math => "math",
        Grouping => "group",
        _ => GENERIC,
    }
}

/// Every role that a target can be narrowed to, in order.
pub fn all() -> std::collections::BTreeSet<&'static str> {
    (0..256u32).filter_map(|number| Role::try_from(number).ok()).map(aria).chain(["option", "switch"]).collect()
}

/// Whether it is there to be clicked or typed into.
pub fn is_interactive(aria: &str) -> bool {
    is_item(aria)
        || matches!(aria, "button" | "checkbox" | "switch" | "radio" | "link" | "tab" | "columnheader" | "rowheader")
        || matches!(aria, "textbox" | "combobox" | "spinbutton" | "slider")
}

/// Whether it is one of the choices in a list, table or menu.
pub fn is_item(aria: &str) -> bool {
    matches!(aria, "listitem" | "treeitem" | "cell") || aria.starts_with("menuitem")
}

/// Whether a label beside it may be all the name that it has.
pub fn is_field(role: Role) -> bool {
    matches!(aria(role), "textbox" | "combobox" | "spinbutton" | "slider" | "list" | "listbox" | "table")
}

/// Whether it has a number for a value.
pub fn is_range(role: Role) -> bool {
    matches!(role, Slider | Dial | ProgressBar | LevelBar)
}

/// Whether it has text for a value. A password's is never asked for.
pub fn holds_text(role: Role) -> bool {
    role != PasswordText && matches!(aria(role), "textbox" | "combobox" | "spinbutton")
}

/// Whether it may have text of its own, apart from its name.
pub fn is_prose(role: Role) -> bool {
    matches!(role, Paragraph | Section | Heading | BlockQuote | Static | Caption | TableCell | ListItem | Alert)
        || matches!(role, DocumentWeb | Article | Landmark | Form | DescriptionTerm | DescriptionValue | Notification)
}

/// Whether it has lines of its own in a page's editor.
pub fn is_block(role: Role) -> bool {
    matches!(role, Paragraph | Section | Heading | BlockQuote | List | ListItem | Article)
}

/// Whether it shows a part of something larger.
pub fn is_viewport(role: Role) -> bool {
    matches!(role, ScrollPane | Viewport | DocumentWeb | ListBox | Tree | TreeTable)
}

/// Whether it may have more children than can be listed.
pub fn is_grid(role: Role) -> bool {
    matches!(role, Table | TreeTable | Tree | List)
}
