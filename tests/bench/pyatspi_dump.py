"""The peer of `ui`: prints each node's role, name, states, box and value, read with pyatspi.

`pyatspi_dump.py full` reads every node. `pyatspi_dump.py visible` skips what is not showing, which
is its fastest. The seconds that the walk alone took go to standard error.
"""

import json
import sys
import time
from typing import Any

import pyatspi

PRUNE = sys.argv[1] == "visible"
TEXT_ROLES = ("text", "entry")


def dump(node: Any, shown: Any, depth: int, lines: list[str]) -> None:
    states = node.getState()
    if PRUNE and not states.contains(shown):
        return
    role = node.getRoleName()
    entry = {"role": role, "name": node.name, "states": [pyatspi.stateToString(state) for state in states.getStates()]}
    try:
        entry["box"] = list(node.queryComponent().getExtents(pyatspi.WINDOW_COORDS))
        if role in TEXT_ROLES:
            text = node.queryText()
            # GTK 4 does not take -1 for the end.
            entry["value"] = text.getText(0, -1) or text.getText(0, text.characterCount)
    except NotImplementedError:
        pass
    lines.append(" " * depth + json.dumps(entry))
    for child in node:
        if child is not None:
            dump(child, shown, depth + 1, lines)


def main() -> None:
    start, lines = time.perf_counter(), list[str]()
    for app in pyatspi.Registry.getDesktop(0):
        # GTK 4 never says that a widget is showing.
        shown = pyatspi.STATE_VISIBLE if app.toolkitName == "GTK" else pyatspi.STATE_SHOWING
        for window in app:
            dump(window, shown, 0, lines)
    print("\n".join(lines))
    print(time.perf_counter() - start, file=sys.stderr)


main()
