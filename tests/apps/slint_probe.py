"""The probe in Slint, which publishes through AccessKit. The app itself is probe.slint."""

import importlib
import sys
from pathlib import Path

import probe

# Slint's package needs Python 3.12, and Debian 12 has 3.11. The native module within it runs on both.
sys.path.insert(0, next(str(path) for folder in sys.path for path in Path(folder).glob("slint")))
slint = importlib.import_module("slint")

source = Path(__file__).with_name("probe.slint").read_text()
for key in ("ROWS", "COLOURS", "FRUIT"):
    source = source.replace(key, str(getattr(probe, key)).replace("'", '"'))
compiled = slint.Compiler().build_from_source(source.replace("LATE", f"{probe.LATE_MS}ms"), Path(__file__))
print(*compiled.diagnostics, sep="\n", file=sys.stderr)
app, staller = compiled.component("Probe").create(), probe.Staller()
app.set_property("heading", probe.TITLE)
for callback in ("log", "log-flag", "log-number"):
    app.set_callback(callback, probe.log)
app.set_callback("note", probe.log)
app.set_callback("arm", staller.arm)
app.set_callback("typed", lambda text: staller.typed(len(text)))
app.set_callback(
    "report", lambda *texts: probe.log("report", dict(zip(["Name", "Secret", "Notes"], texts, strict=True)))
)
app.show()
slint.run_event_loop()
