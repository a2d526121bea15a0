"""A plain pyatspi walk, which runs in the sandbox. For each line of input, it prints the controls that show."""

import json
import sys
from typing import Any

import pyatspi

MOST_CHILDREN = 400
SCREEN_HEIGHT = 800
# What is outside one of these is scrolled away, whatever its states say.
CLIPPING = {
    "scroll pane",
    "viewport",
    "document web",
    "frame",
    "window",
    "dialog",
    "table",
    "tree table",
    "tree",
    "list",
}
FLOATING = {"menu", "popup menu", "combo box", "window", "menu item"}
Box = tuple[int, int, int, int]


def overlap(box: Box, clip: Box | None) -> Box | None:
    """What a clip leaves of a box, unless that is only a sliver."""
    if clip is None:
        return box
    x, y = max(box[0], clip[0]), max(box[1], clip[1])
    width, height = min(box[0] + box[2], clip[0] + clip[2]) - x, min(box[1] + box[3], clip[1] + clip[3]) - y
    return (x, y, width, height) if width > 3 and height > 3 else None


def visit(node: Any, toolkit: str, clip: Box | None, outer: list[str], found: list[dict[str, Any]]) -> None:
    states, role = node.getState(), node.getRoleName()
    is_gtk4 = toolkit == "GTK"
    # GTK 4 only says "showing" of windows.
    if not states.contains(pyatspi.STATE_VISIBLE if is_gtk4 else pyatspi.STATE_SHOWING) and role != "viewport":
        return
    is_floating = role in FLOATING or states.contains(pyatspi.STATE_HAS_POPUP)
    try:
        box = tuple(node.queryComponent().getExtents(pyatspi.WINDOW_COORDS if is_gtk4 else pyatspi.DESKTOP_COORDS))
    except NotImplementedError:
        box = (0, 0, 0, 0)
    has_box = 0 < box[2] < 1 << 20 and 0 < box[3] < 1 << 20
    # Qt says that the list of a closed combo box is showing, and Firefox so of a menu bar that it has folded away.
    is_closed = toolkit == "Qt" and role == "list" and not has_box
    is_closed |= role == "tool bar" and outer == ["frame"] and not has_box
    # GTK 3 says so of the items that a long menu has beyond the screen.
    is_closed |= outer[-1:] == ["menu"] and box[1] + box[3] > SCREEN_HEIGHT
    if (has_box and not overlap(box, clip)) or (is_gtk4 and not has_box) or is_closed:
        return
    count = node.childCount
    # GTK's menu button is a button within a button, and only the inner one says that it has a popup.
    if role == "toggle button" and outer[-1] in ("button", "push button"):
        found[-1]["states"] += ["has popup"] if is_floating else []
    elif role == "text" and outer[-1] == "combo box":
        found[-1]["states"] += ["editable"]
    elif has_box:
        found.append(
            {
                "id": f"{node.app.bus_name}{node.path}",
                "role": role,
                "name": node.name or "",
                "size": box[2:],
                "states": [pyatspi.stateToString(state) for state in states.getStates()],
                "children": count,
                "outer": outer,
            }
        )
    if (is_floating and outer[-1:] != ["window"]) or role == "document web":
        clip = None
    # Qt has no role for what scrolls, and draws each widget within its parent.
    is_drop_down = role == "menu" and outer[-1] == "combo box"
    if has_box and (role in CLIPPING or is_drop_down or (toolkit == "Qt" and not is_floating)):
        clip = overlap(box, clip)
    for index in range(count if count <= MOST_CHILDREN else 0):
        try:
            child = node.getChildAtIndex(index)
            if child is not None and len(outer) < 80:
                visit(child, "" if role == "document web" else toolkit, clip, [*outer, role], found)
        except Exception:
            # It went away while it was read.
            continue


def walk() -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = []
    for app in pyatspi.Registry.getDesktop(0):
        try:
            for window in app:
                visit(window, app.toolkitName, None, [], found)
        except Exception:
            continue
    return found


for _ in sys.stdin:
    print(json.dumps(walk()), flush=True)
