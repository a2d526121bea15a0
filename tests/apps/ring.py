"""`ring.py KIND`: a window whose accessibility tree is `looping`, `endless` or `hanging`."""

import os
import sys

os.environ["NO_AT_BRIDGE"] = "1"

import gi  # noqa: E402

gi.require_version("Gtk", "3.0")
from gi.repository import Gio, GLib, Gtk  # noqa: E402

kind, bus = sys.argv[1], Gio.bus_get_sync(Gio.BusType.SESSION)
ROOT, WINDOW = "/org/a11y/atspi/accessible/root", "/window"
APPLICATION, FRAME, GROUPING = 75, 23, 99
SHOWING_AND_VISIBLE = 1 << 25 | 1 << 30


def children(path):
    if path == ROOT:
        return [WINDOW]
    return ["/ring", WINDOW] if kind == "looping" else [f"{path}/a", f"{path}/b"]


def answer(path, member, arguments):
    properties = {
        "Name": GLib.Variant("s", "Odd" if path in [ROOT, WINDOW] else "Ring"),
        "ChildCount": GLib.Variant("i", len(children(path))),
    }
    if member == "Get" and arguments[1] in properties:
        return GLib.Variant("(v)", [properties[arguments[1]]])
    return {
        "GetAll": GLib.Variant("(a{sv})", [properties]),
        "GetChildren": GLib.Variant("(a(so))", [[(bus.get_unique_name(), child) for child in children(path)]]),
        "GetRole": GLib.Variant("(u)", [{ROOT: APPLICATION, WINDOW: FRAME}.get(path, GROUPING)]),
        "GetState": GLib.Variant("(au)", [[SHOWING_AND_VISIBLE, 0]]),
        "GetExtents": GLib.Variant("((iiii))", [(0, 0, 200, 200)]),
    }.get(member)


def serve(_, message, is_incoming):
    if not is_incoming or message.get_message_type() != Gio.DBusMessageType.METHOD_CALL:
        return message
    body = answer(message.get_path(), message.get_member(), message.get_body())
    if body is None:
        return message
    if kind != "hanging" or message.get_path() == ROOT:
        reply = Gio.DBusMessage.new_method_reply(message)
        reply.set_body(body)
        bus.send_message(reply, Gio.DBusSendMessageFlags.NONE)
    return None


bus.add_filter(serve)
plug = GLib.Variant("((so))", [(bus.get_unique_name(), ROOT)])
bus.call_sync("org.a11y.atspi.Registry", ROOT, "org.a11y.atspi.Socket", "Embed", plug, None, 0, -1)
Gtk.Window(title="Odd").show_all()
Gtk.main()
