"""A GTK 3 app that joins the accessibility bus a second after its window has shown."""

import ctypes
import os

import gi

os.environ["NO_AT_BRIDGE"] = "1"
gi.require_version("Gtk", "3.0")
from gi.repository import GLib, Gtk  # noqa: E402


def join():
    del os.environ["NO_AT_BRIDGE"]
    ctypes.CDLL("libatk-bridge-2.0.so.0").atk_bridge_adaptor_init(None, None)


window = Gtk.Window(title="Latecomer", child=Gtk.Button(label="Here"))
window.show_all()
GLib.timeout_add(1000, join)
Gtk.main()
