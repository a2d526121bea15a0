"""A page in a bare WebKitGTK view, as Tauri shows one: `webkit.py 3 URL` or `webkit.py 4 URL`."""

import importlib
import sys

import gi

FOUR = sys.argv[1] == "4"
NAME, VERSION = ("WebKit", "6.0") if FOUR else ("WebKit2", "4.1")
gi.require_versions({"Gtk": f"{sys.argv[1]}.0", NAME: VERSION})
Gtk, GLib, WebKit = (importlib.import_module(f"gi.repository.{name}") for name in ("Gtk", "GLib", NAME))
GLib.set_prgname("probe")
loop, view = GLib.MainLoop(), WebKit.WebView(visible=True)
# The bar keeps the page away from the window's corner.
window = Gtk.Window(title="Probe", child=view)
window.set_titlebar(Gtk.HeaderBar(visible=True))
window.connect("close-request" if FOUR else "destroy", lambda _: loop.quit())
view.load_uri(sys.argv[2])
window.present()
view.grab_focus()
loop.run()
