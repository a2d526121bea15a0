"""What the probes share. A probe is the same small app in each toolkit, and reports what it receives."""

import json
import os
import time

TITLE = os.environ.get("PROBE_TITLE", "Probe")
ROWS = [f"Row {n}" for n in range(int(os.environ.get("PROBE_ROWS", "60")))]
COLOURS = ["Red", "Green", "Blue"] + [f"Shade {n}" for n in range(60)]
FRUIT = ["Apple", "Banana", "Cherry"] + [f"Fruit {n}" for n in range(int(os.environ.get("PROBE_FRUIT", "300")))]
# The swatch has the next of these after each click on Press.
SWATCHES = ["#ff0000", "#00ff00", "#0000ff"]
LATE_MS = 300
# Notes reports when it holds this many characters.
LENGTH = int(os.environ.get("PROBE_LENGTH", "-1"))

STALL_AT = int(os.environ.get("PROBE_STALL_AT", "20000"))
_log = os.open(os.environ.get("PROBE_LOG", "/dev/stdout"), os.O_WRONLY | os.O_APPEND)


def log(kind, value=None):
    with open(_log, "w", closefd=False) as out:
        print(json.dumps([kind, value]), file=out)


class Staller:
    """Once armed, blocks the main loop in the middle of a long text."""

    armed = False

    def arm(self):
        self.armed = True

    def typed(self, length):
        if length == LENGTH:
            log("length")
        if self.armed and length > STALL_AT:
            self.armed = False
            log("stalled")
            time.sleep(1.5)
