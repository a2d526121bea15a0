"""libadwaita's rows, toasts, sheets and dialogs. It needs libadwaita 1.6."""

import gi
from probe import log

gi.require_versions({"Gtk": "4.0", "Adw": "1"})
from gi.repository import Adw, Gio, GLib, Gtk  # noqa: E402

Adw.init()
window, toasts, sheet, group = Adw.Window(title="Rows"), Adw.ToastOverlay(), Adw.BottomSheet(), Adw.PreferencesGroup()


def button(name, action=None):
    widget = Gtk.Button(label=name)
    widget.connect("clicked", lambda _: (log("click", name), action and action()))
    return widget


def row(widget, watched):
    widget.connect(f"notify::{watched}", lambda *_: log(widget.get_title(), widget.get_property(watched)))
    group.add(widget)


def toast():
    note = Adw.Toast(title="Deleted", button_label="Undo", timeout=0)
    note.connect("button-clicked", lambda _: log("click", "Undo"))
    toasts.add_toast(note)


def ask(parent):
    alert = Adw.AlertDialog(heading="Discard changes?")
    for response in ("Cancel", "Discard"):
        alert.add_response(response, response)
    alert.connect("response", lambda _, response: log("click", response))
    alert.present(parent)


def settings(*_):
    dialog = Adw.PreferencesDialog()
    for name in ("Look", "Network"):
        page, options = Adw.PreferencesPage(title=name, icon_name="open-menu-symbolic"), Adw.PreferencesGroup()
        options.add(button(f"Reset {name}", lambda: ask(dialog)))
        page.add(options)
        dialog.add(page)
    dialog.present(window)


row(Adw.SwitchRow(title="Sync"), "active")
row(Adw.SwitchRow(title="Locked", sensitive=False), "active")
row(Adw.SpinRow(title="Limit", adjustment=Gtk.Adjustment(upper=100, step_increment=1)), "value")
row(Adw.ComboRow(title="Priority", model=Gtk.StringList.new(["Low", "High"])), "selected")
menu, actions, action = Gio.Menu(), Gio.SimpleActionGroup(), Gio.SimpleAction(name="settings")
menu.append("_Preferences", "rows.settings")
action.connect("activate", settings)
actions.add_action(action)
window.insert_action_group("rows", actions)
bar, column = Adw.HeaderBar(), Gtk.Box(orientation=Gtk.Orientation.VERTICAL, css_classes=["padded"])
bar.pack_end(Gtk.MenuButton(icon_name="open-menu-symbolic", menu_model=menu, tooltip_text="Main Menu"))
for widget in (bar, group, button("Delete", toast), button("More", lambda: sheet.set_open(True))):
    column.append(widget)
column.append(Gtk.Label(label="Swatch", name="swatch", vexpand=True))
style = Gtk.CssProvider()
style.load_from_string(".padded { padding: 18px 24px; } #swatch { background: #ff0000; }")
Gtk.StyleContext.add_provider_for_display(window.get_display(), style, Gtk.STYLE_PROVIDER_PRIORITY_USER)
sheet.set_content(column)
sheet.set_sheet(button("Less", lambda: sheet.set_open(False)))
toasts.set_child(sheet)
window.set_content(toasts)
window.present()
log("animations", Gtk.Settings.get_default().get_property("gtk-enable-animations"))
GLib.MainLoop().run()
