"""The probe in GTK: `gtk.py 3`, `gtk.py 4`, or `gtk.py 4 adwaita` with libadwaita's window, dialog and rows."""

import importlib
import os
import sys

import gi
from probe import COLOURS, FRUIT, LATE_MS, ROWS, SWATCHES, TITLE, Staller, log

FOUR = sys.argv[1] == "4"
gi.require_version("Gtk", f"{sys.argv[1]}.0")
Gtk, Gdk, Gio, GLib = (importlib.import_module(f"gi.repository.{name}") for name in ("Gtk", "Gdk", "Gio", "GLib"))
ADWAITA = "adwaita" in sys.argv
if ADWAITA:
    gi.require_version("Adw", "1")
    Adw = importlib.import_module("gi.repository.Adw")
    Adw.init()
BUTTONS = {1: "left", 2: "middle", 3: "right", 8: "back", 9: "forward"}
MODIFIERS = {4: "ctrl", 1: "shift", 8: "alt"}
ACROSS, DOWN = Gtk.Orientation.HORIZONTAL, Gtk.Orientation.VERTICAL
controllers = []


def held(state, last):
    return "+".join([name for flag, name in MODIFIERS.items() if state & flag] + [last])


def put(parent, child):
    if not FOUR:
        parent.add(child)
        child.show_all()
    elif isinstance(parent, Gtk.Box):
        parent.append(child)
    else:
        parent.set_child(child)
    return parent


def box(orientation, *widgets):
    holder = Gtk.Box(orientation=orientation, spacing=2)
    for widget in widgets:
        widget.set_hexpand(True)
        put(holder, widget)
    return holder


def button(name, action=None):
    widget = Gtk.Button(label=name)
    widget.connect("clicked", lambda _: (log("click", name), action and action()))
    return widget


def named(widget, name):
    if FOUR:
        widget.update_property([Gtk.AccessibleProperty.LABEL], [name])
    else:
        widget.get_accessible().set_name(name)
    return widget


def scrolled(child):
    return put(Gtk.ScrolledWindow(vexpand=True), child)


def area(name):
    label = Gtk.Label(label=name, height_request=50, name=name)
    return box(ACROSS, label) if FOUR else put(Gtk.EventBox(can_focus=True), label)


def control(widget, kind, signals, *arguments):
    controller = kind.new(*arguments) if FOUR else kind.new(widget, *arguments)
    if FOUR:
        widget.add_controller(controller)
    controllers.append(controller)
    for signal, handler in signals.items():
        controller.connect(signal, handler)
    return controller


def clicks(widget, signals):
    control(widget, Gtk.GestureClick if FOUR else Gtk.GestureMultiPress, signals).set_button(0)


def pad_pressed(gesture, count, *_):
    pad.grab_focus()
    state = gesture.get_current_event_state() if FOUR else Gtk.get_current_event_state()[1]
    log(*(["double"] if count == 2 else ["press", held(state, BUTTONS[gesture.get_current_button()])]))


def pad_scrolled(_, dx, dy):
    log("scroll", "up" if dy < 0 else "down" if dy > 0 else "left" if dx < 0 else "right")


def press():
    SWATCHES.append(SWATCHES.pop(0))
    style.load_from_data(f"* {{ background: {SWATCHES[-1]}; }}".encode())


def dialog(title, modal):
    if ADWAITA and modal:
        # Since 1.5, it is drawn within the window.
        is_inside = hasattr(Adw, "AlertDialog")
        alert = Adw.AlertDialog(heading=title) if is_inside else Adw.MessageDialog(heading=title, transient_for=window)
        alert.add_response("Accept", "Accept")
        alert.connect("response", lambda _, response: log("click", response))
        return alert.present(window) if is_inside else alert.present()
    question = Gtk.Dialog(title=title, transient_for=window, modal=modal)
    put(question.get_content_area(), button("Accept", question.destroy))
    question.present()


def replace():
    slot.remove(slot.get_first_child() if FOUR else slot.get_children()[0])
    put(slot, button("Heir"))


def cover():
    lid = button("Lid")
    overlay.add_overlay(lid)
    lid.show()


def report():
    log("report", {"Name": name.get_text(), "Secret": secret.get_text(), "Notes": notes.get_buffer().props.text})


def menu_bar():
    actions, bar, file_menu, recent = Gio.SimpleActionGroup(), Gio.Menu(), Gio.Menu(), Gio.Menu()
    for menu, label in ((file_menu, "New"), (recent, "Alpha"), (recent, "Beta")):
        action = Gio.SimpleAction(name=label)
        action.connect("activate", lambda action, _: log("menu", action.props.name))
        actions.add_action(action)
        menu.append(label, f"probe.{label}")
    file_menu.append_submenu("Recent", recent)
    bar.append_submenu("_File", file_menu)
    window.insert_action_group("probe", actions)
    return (Gtk.PopoverMenuBar if FOUR else Gtk.MenuBar).new_from_model(bar)


def fruit_list():
    if FOUR:
        rows = Gtk.ListBox()
        for label in FRUIT:
            rows.append(Adw.ActionRow(title=label) if ADWAITA else Gtk.Label(label=label))
        rows.connect("row-selected", lambda _, row: log("fruit", FRUIT[row.get_index()]))
        return rows
    store = Gtk.ListStore(str)
    for label in FRUIT:
        store.append([label])
    view = Gtk.TreeView(model=store, headers_visible=False)
    view.append_column(Gtk.TreeViewColumn("Kind", Gtk.CellRendererText(), text=0))
    view.get_selection().connect(
        "changed", lambda s: s.get_selected()[1] and log("fruit", store[s.get_selected()[1]][0])
    )
    return view


def drag_and_drop():
    if FOUR:
        control(source, Gtk.DragSource, {"prepare": lambda *_: Gdk.ContentProvider.new_for_value("parcel")})
        control(
            target, Gtk.DropTarget, {"drop": lambda _, text, *at: log("drop", text) or True}, str, Gdk.DragAction.COPY
        )
        return
    source.drag_source_set(Gdk.ModifierType.BUTTON1_MASK, [], Gdk.DragAction.COPY)
    source.drag_source_add_text_targets()
    source.connect("drag-data-get", lambda _, __, data, *rest: data.set_text("parcel", -1))
    target.drag_dest_set(Gtk.DestDefaults.ALL, [], Gdk.DragAction.COPY)
    target.drag_dest_add_text_targets()
    target.connect("drag-data-received", lambda _, __, x, y, data, *rest: log("drop", data.get_text()))


GLib.set_prgname("probe")
loop = GLib.MainLoop()
window = (Adw if ADWAITA else Gtk).Window(title=TITLE)
window.connect("close-request" if FOUR else "destroy", lambda _: loop.quit())
pad, source, target, late = map(area, ["Pad", "Source", "Target", "Late"])
status, swatch, style = Gtk.Label(label="Waiting"), Gtk.Label(label="Swatch"), Gtk.CssProvider()
swatch.get_style_context().add_provider(style, Gtk.STYLE_PROVIDER_PRIORITY_USER)
press()
drag_and_drop()
clicks(late, {"pressed": lambda *_: GLib.timeout_add(LATE_MS, status.set_text, "Arrived")})
clicks(pad, {"pressed": pad_pressed, "released": lambda g, *_: log("release", BUTTONS[g.get_current_button()])})
control(pad, Gtk.EventControllerScroll, {"scroll": pad_scrolled}, Gtk.EventControllerScrollFlags.BOTH_AXES)
keys = {
    "key-pressed": lambda _, key, code, state: chr(Gdk.keyval_to_unicode(key)) in "kK" and log("key", held(state, "k")),
    "key-released": lambda _, key, *rest: chr(Gdk.keyval_to_unicode(key)) in "kK" and log("keyup"),
}
control(pad, Gtk.EventControllerKey, keys)
if FOUR:
    pad.set_focusable(True)
    control(pad, Gtk.EventControllerMotion, {"enter": lambda *_: log("hover")})
else:
    pad.add_events(Gdk.EventMask.SCROLL_MASK | Gdk.EventMask.SMOOTH_SCROLL_MASK)
    pad.connect("enter-notify-event", lambda *_: log("hover"))

disabled, popover = button("Disabled"), Gtk.Popover()
disabled.set_sensitive(False)
reporter = button("Report", report)
reporter.set_tooltip_text(os.environ.get("PROBE_TOOLTIP"))
opener = button("Popover", popover.popup)
put(popover, button("Inside", popover.popdown))
popover.set_parent(opener) if FOUR else popover.set_relative_to(opener)
slot, overlay = box(ACROSS, button("Doomed")), put(Gtk.Overlay(), button("Beneath"))
spinner = Gtk.ProgressBar()
agree = Gtk.CheckButton(label="Agree")
agree.connect("toggled", lambda _: log("check", agree.get_active()))
name, secret = named(Gtk.Entry(width_chars=8), "Name"), named(Gtk.Entry(width_chars=8, visibility=False), "Secret")
notes, staller = named(Gtk.TextView(wrap_mode=Gtk.WrapMode.CHAR), "Notes"), Staller()
notes.get_buffer().connect("changed", lambda buffer: staller.typed(buffer.get_char_count()))
colour = named(Gtk.DropDown.new_from_strings(COLOURS) if FOUR else Gtk.ComboBoxText(), "Colour")
colour_label = Gtk.Label(label="Colour")
if FOUR:
    # Newer versions name a drop-down after its choice, unless a label is tied to it.
    colour_label.set_mnemonic_widget(colour)
    colour.connect("notify::selected", lambda *_: log("colour", COLOURS[colour.get_selected()]))
else:
    for label in COLOURS:
        colour.append_text(label)
    colour.set_active(0)
    colour.connect("changed", lambda _: log("colour", colour.get_active_text()))
volume = named(Gtk.Scale.new_with_range(ACROSS, 0, 100, 1), "Volume")
volume.set_draw_value(False)
volume.set_value(20)
volume.connect("value-changed", lambda _: log("volume", round(volume.get_value())))

lines = [
    [button("Press", press), disabled, button("Twin"), button("Twin"), reporter, opener],
    [button("Dialog", lambda: dialog("Question", True)), button("Tool", lambda: dialog("Toolbox", False))],
    [button("Replace", replace), slot, button("Cover", cover), overlay, button("Stall", staller.arm)],
    [button("Spin", lambda: GLib.timeout_add(16, lambda: spinner.pulse() or True)), late, status, spinner],
    [agree, name, secret, colour_label, colour, volume],
    [pad, source, target, swatch],
    [scrolled(notes), scrolled(named(fruit_list(), "Fruit")), scrolled(box(DOWN, *map(button, ROWS)))],
]
if os.environ.get("PROBE_BLINK") == "true":
    Gtk.Settings.get_default().set_property("gtk-cursor-blink", True)
content = box(DOWN, menu_bar(), *(box(ACROSS, *line) for line in lines))
if ADWAITA:
    # Its class gives it padding, which newer versions of GTK leave out of the boxes within.
    content.add_css_class("toolbar")
    window.set_content(box(DOWN, Adw.HeaderBar(), content))
else:
    put(window, content)
window.present()
loop.run()
