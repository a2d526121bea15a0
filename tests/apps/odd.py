"""Small GTK 3 apps with something odd about them: `odd.py KIND`."""

import os
import sys
import time

import gi

gi.require_version("Gtk", "3.0")
from gi.repository import Gtk  # noqa: E402

window, kind = Gtk.Window(title="Odd"), sys.argv[1]
box = Gtk.Box()
window.add(box)
if kind == "unnamed":
    box.add(Gtk.Button())
elif kind == "escapes":
    window.set_title("a\x1b]0;title\x07")
    box.add(Gtk.Button(label='two\nlines \x1b[31m"red"\u202e'))
    print("\x1b[2Jcleared", flush=True)
elif kind == "stubborn":
    window.connect("delete-event", lambda *_: True)
elif kind == "slow":
    button = Gtk.Button(label="Work")
    button.connect("clicked", lambda _: (time.sleep(2), button.set_label("Finished")))
    box.add(button)
elif kind == "default":
    entry, button = Gtk.Entry(activates_default=True), Gtk.Button(label="OK", can_default=True)
    button.connect("clicked", lambda _: button.set_label("Finished"))
    box.add(entry)
    box.add(button)
    button.grab_default()
elif kind == "splash":
    splash = Gtk.Window(title="Splash")
    splash.connect("focus-in-event", lambda *_: (splash.destroy(), Gtk.main_quit()))
    splash.show()
    Gtk.main()
    window.get_display().sync()
    time.sleep(1)
elif kind == "starting":
    window.set_resizable(False)
elif kind == "long":
    view = Gtk.TextView()
    view.get_buffer().set_text(("x" * 99 + "\n") * 11_000 + "the end")
    view.get_accessible().set_name("Long")
    box.pack_start(Gtk.ScrolledWindow(child=view), True, True, 0)
elif kind == "deaf-menu":
    # As GTK does with a release that it takes for the end of the click that opened the menu.
    bar, file, menu, item = Gtk.MenuBar(), Gtk.MenuItem(label="File"), Gtk.Menu(), Gtk.MenuItem(label="Scale")
    lost = iter([True])
    menu.connect("button-release-event", lambda *_: bool(menu.get_selected_item()) and next(lost, False))
    item.connect("activate", lambda _: window.set_title(window.get_title() + " scaled"))
    menu.add(item)
    file.set_submenu(menu)
    bar.add(file)
    bar.set_valign(Gtk.Align.START)
    box.add(bar)
elif kind == "deep":
    for level in range(90):
        frame, inner = Gtk.Frame(), Gtk.Box()
        frame.get_accessible().set_name(f"Level {level}")
        frame.add(inner)
        box.add(frame)
        box = inner
    box.add(Gtk.Button(label="Bottom"))
elif kind == "limited":
    box.add(Gtk.Entry(max_length=3))
    box.get_children()[0].get_accessible().set_name("Short")
elif kind == "crashing":
    window.connect("key-press-event", lambda *_: os.abort())
elif kind == "labelled":
    box.add(Gtk.Label(label="Width"))
    box.add(Gtk.SpinButton.new_with_range(0, 100, 1))
    box.add(Gtk.Entry(text="x" * 3000 + " the end"))
window.connect("destroy", Gtk.main_quit)
window.show_all()
Gtk.main()
