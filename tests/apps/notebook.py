"""Tabs, whose hidden pages must stay out of the outline: `notebook.py 3` or `notebook.py 4`."""

import importlib
import sys

import gi

gi.require_version("Gtk", f"{sys.argv[1]}.0")
Gtk, GLib = (importlib.import_module(f"gi.repository.{name}") for name in ("Gtk", "GLib"))
window, notebook = Gtk.Window(title="Tabs"), Gtk.Notebook()
for name in ("One", "Two"):
    notebook.append_page(Gtk.Button(label=f"In {name}", visible=True), Gtk.Label(label=name))
(window.set_child if sys.argv[1] == "4" else window.add)(notebook)
notebook.show()
window.present()
GLib.MainLoop().run()
