"""One app in a session of its own, driven through the command line."""

import io
import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw

Json = dict[str, Any]
PAGE = """<title>Order</title><h1>Order form</h1><label>Customer <input></label>
<label>Size <select><option>Small<option>Large</select></label><label><input type=checkbox>Express</label>
<button>Submit order</button><a href="#terms">Terms of sale</a>"""


def write_documents(folder: Path) -> None:
    (folder / "notes.txt").write_text("first line\nsecond line\n")
    (folder / "table.csv").write_text("part,count\nbolt,12\nwasher,30\n")
    (folder / "page.html").write_text(PAGE)
    (folder / "shape.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"><circle r="50"/></svg>')
    picture = Image.new("RGB", (300, 200), "white")
    ImageDraw.Draw(picture).ellipse((50, 50, 250, 150), "teal")
    picture.save(folder / "picture.png")
    picture.save(folder / "paper.pdf")


def flatten(nodes: list[Json], outer: tuple[str, ...] = ()) -> Iterator[Json]:
    """Every node of an outline, each with the roles of its ancestors."""
    for node in nodes:
        yield node | {"outer": outer}
        yield from flatten(node["children"], (*outer, node["role"]))


class Session:
    def __init__(self, words: list[str]) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="agentcomp-survey-"))
        for name in ("run", "home", "documents"):
            (self.folder / name).mkdir(mode=0o700)
        write_documents(self.folder / "documents")
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder / "home"),
            "XDG_RUNTIME_DIR": str(self.folder / "run"),
        }
        self.words = words
        self.walker: subprocess.Popen[str] | None = None

    def start(self) -> Json:
        flags = ["-s", "default", "--net", "none", "--timeout", "90"]
        self.call("spawn", *flags, *(["--x11"] if "--x11" in self.words else []))
        self.call("cp", str(Path(__file__).with_name("walk.py")), ":/tmp/")
        for document in (self.folder / "documents").iterdir():
            self.call("cp", str(document), f":{document.name}")
        command = ["agentcomp", "exec", "--", "/usr/bin/python3", "/tmp/walk.py"]
        pipe, nothing = subprocess.PIPE, subprocess.DEVNULL
        self.walker = subprocess.Popen(
            command, env=self.environment, stdin=pipe, stdout=pipe, stderr=nothing, text=True
        )
        return self.call("spawn", *flags, *self.words)

    def run(self, *words: str) -> bytes:
        return subprocess.run(["agentcomp", *words], env=self.environment, capture_output=True, check=False).stdout

    def call(self, *words: str) -> Json:
        reply: Json = json.loads(self.run("--json", *words))
        return reply

    def outline(self) -> list[Json]:
        return list(flatten(self.call("ui", "--max-nodes", "9999").get("windows", [])))

    def walk(self) -> list[Json]:
        assert self.walker and self.walker.stdin and self.walker.stdout
        print(file=self.walker.stdin, flush=True)
        controls: list[Json] = json.loads(self.walker.stdout.readline())
        return controls

    def picture(self) -> Image.Image:
        return Image.open(io.BytesIO(self.run("screenshot", "-"))).convert("RGB")

    def end(self) -> None:
        self.call("stop", "--force")
        if self.walker:
            self.walker.communicate()
        shutil.rmtree(self.folder, ignore_errors=True)
