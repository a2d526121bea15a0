"""What judges an outline without agentcomp's help: a pyatspi walk, and Tesseract's reading of the picture."""

import io
import os
import re
import subprocess
from dataclasses import dataclass

from PIL import Image
from session import Json

# AT-SPI's roles for what is there to be used, each with the roles that an outline may give it.
ROLES = {
    **dict.fromkeys(["button", "push button", "toggle button", "push button menu"], ("button", "combobox", "switch")),
    **dict.fromkeys(["text", "entry", "password text"], ("textbox", "combobox", "spinbutton")),
    **dict.fromkeys(["menu item", "check menu item", "radio menu item"], ("menuitem",)),
    "check box": ("checkbox", "switch"),
    "switch": ("switch",),
    "radio button": ("radio",),
    "combo box": ("combobox",),
    "spin button": ("spinbutton",),
    "slider": ("slider",),
    "page tab": ("tab",),
    "link": ("link",),
    "list item": ("listitem",),
    "tree item": ("treeitem",),
    "table cell": ("cell",),
}
ENLARGED = 2


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.split("\t")[0]).lower()


def is_control(seen: Json) -> bool:
    """Whether it is one to a user. A field's inner parts are the field, and a sheet's cells are its text."""
    is_part = seen["role"] in ("text", "entry", "toggle button", "button", "push button") and any(
        role in ("combo box", "spin button", "text", "entry", "password text") for role in seen["outer"][-3:]
    )
    is_part |= "scroll bar" in seen["outer"] or (seen["role"] == "switch" and "switch" in seen["outer"])
    # A combo row of libadwaita shows its choice as a list of one.
    is_part |= seen["outer"][-4:] == ["combo box", "panel", "panel", "list"]
    is_submenu = seen["role"] == "menu" and bool(seen["name"]) and seen["outer"][-1:] in (["menu bar"], ["menu"])
    return (seen["role"] in ROLES or is_submenu) and not is_part and "document spreadsheet" not in seen["outer"]


def pair(walked: list[Json], outline: list[Json], old: set[str]) -> list[tuple[Json, Json | None]]:
    """Each control of the walk, with the node of the outline that has its role, and its size or its name.

    Nodes whose refs are not `old` are tried first.
    """
    free, nodes = sorted((node for node in outline if node["box"]), key=lambda node: node["ref"] in old), {}

    def has_size(seen: Json, node: Json) -> bool:
        return all(abs(own - other) <= 2 for own, other in zip(seen["size"], node["box"][2:], strict=True))

    def has_name(seen: Json, node: Json) -> bool:
        return plain(seen["name"]) == plain(node["name"])

    controls = list({seen["id"]: seen for seen in walked if is_control(seen)}.values())
    for tests in ([has_size, has_name], [has_name], [has_size]):
        for seen in (seen for seen in controls if seen["id"] not in nodes):
            roles = ROLES.get(seen["role"], ("menuitem",))
            alike = (node for node in free if node["role"].startswith(roles) and all(t(seen, node) for t in tests))
            if node := next(alike, None):
                nodes[seen["id"]] = node
                free.remove(node)
    return [(seen, nodes.get(seen["id"])) for seen in controls]


@dataclass
class Word:
    text: str
    x: int
    y: int

    def is_in(self, node: Json) -> bool:
        x, y, width, height = node["box"]
        return bool(x <= self.x < x + width and y <= self.y < y + height)


def read_words(picture: Image.Image, part: tuple[int, int, int, int]) -> list[Word]:
    """The words of four letters or more that Tesseract is sure of, with their centres."""
    crop, data = picture.crop(part).convert("L"), io.BytesIO()
    crop.resize((crop.width * ENLARGED, crop.height * ENLARGED), Image.Resampling.BICUBIC).save(data, "PPM")
    command, variables = ["tesseract", "-", "-", "--psm", "11", "tsv"], os.environ | {"OMP_THREAD_LIMIT": "1"}
    table = subprocess.run(command, input=data.getvalue(), env=variables, capture_output=True, check=True).stdout
    words = []
    for *_, left, top, width, height, sureness, text in (row.split("\t") for row in table.decode().splitlines()[1:]):
        if float(sureness) > 90 and len(plain(text)) >= 4:
            x, y = int(left) + int(width) // 2, int(top) + int(height) // 2
            words.append(Word(plain(text), part[0] + x // ENLARGED, part[1] + y // ENLARGED))
    return words


def lacks_name(node: Json, words: list[Word]) -> bool:
    """Whether it shows text that the outline does not have."""
    is_blank = not (node["name"] or node["value"] or node["children"])
    return is_blank and node["role"] not in ("textbox", "slider") and any(word.is_in(node) for word in words)


def is_misplaced(node: Json, outline: list[Json], words: list[Word]) -> bool:
    """Whether a word of its name is drawn near its box, and neither in that nor in another with the word."""
    x, y, width, height = node["box"]
    near = {"box": [x - 40, y - 40, width + 80, height + 80]}
    for text in map(plain, node["name"].split()):
        drawn = [word for word in words if word.text == text and word.is_in(near)]
        owners = [other for other in outline if other["box"] and text in plain(f"{other['name']} {other['value']}")]
        owners = [other for other in owners if other["box"][3] < 200 or other["ref"] == node["ref"]]
        if len(drawn) == 1 and not any(drawn[0].is_in(owner) for owner in owners):
            # The name of these is drawn beside them.
            return width > 30 and node["role"] not in ("textbox", "combobox", "spinbutton", "slider", "switch")
    return False
