"""A plain pyatspi walk, which runs in the sandbox. For each line of input, it prints the controls that show."""

import json
import sys
from typing import Any

import pyatspi

MOST_CHILDREN = 400
# What is outside one of these is scrolled away, whatever its states say.
CLIPPING = {"scroll pane", "viewport", "document web", "frame", "dialog", "table", "tree table", "tree", "list"}
FLOATING = {"menu", "popup menu", "combo box", "window", "menu item"}
Box = tuple[int, int, int, int]


def overlap(box: Box, clip: Box | None) -> Box | None:
    """What a clip leaves of a box, unless that is only a sliver."""
    if clip is None:
        return box
    x, y = max(box[0], clip[0]), max(box[1], clip[1])
    width, height = min(box[0] + box[2], clip[0] + clip[2]) - x, min(box[1] + box[3], clip[1] + clip[3]) - y
    return (x, y, width, height) if width > 3 and height > 3 else None


def visit(node: Any, is_gtk4: bool, clip: Box | None, outer: list[str], found: list[dict[str, Any]]) -> None:
    states, role = node.getState(), node.getRoleName()
    # GTK 4 only says "showing" of windows.
    if not states.contains(pyatspi.STATE_VISIBLE if is_gtk4 else pyatspi.STATE_SHOWING) and role != "viewport":
        return
    is_floating = role in FLOATING or states.contains(pyatspi.STATE_HAS_POPUP)
    try:
        box = tuple(node.queryComponent().getExtents(pyatspi.WINDOW_COORDS if is_gtk4 else pyatspi.DESKTOP_COORDS))
    except NotImplementedError:
        box = (0, 0, 0, 0)
    has_box = 0 < box[2] < 1 << 20 and 0 < box[3] < 1 << 20
    if (has_box and not overlap(box, clip)) or (is_gtk4 and not has_box):
        return
    count = node.childCount
    if has_box:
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
    if is_floating or role == "document web":
        clip = None
    if has_box and role in CLIPPING:
        clip = overlap(box, clip)
    for index in range(count if count <= MOST_CHILDREN else 0):
        try:
            child = node.getChildAtIndex(index)
            if child is not None and len(outer) < 80:
                visit(child, is_gtk4 and role != "document web", clip, [*outer, role], found)
        except Exception:
            # It went away while it was read.
            continue


def walk() -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = []
    for app in pyatspi.Registry.getDesktop(0):
        try:
            for window in app:
                visit(window, app.toolkitName == "GTK", None, [], found)
        except Exception:
            continue
    return found


for _ in sys.stdin:
    print(json.dumps(walk()), flush=True)
