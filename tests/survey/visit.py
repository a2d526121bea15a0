"""One visit to an app that nothing here knows: every menu, drop-down and tab is opened by name, and some dialogs."""

import re
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from PIL import Image, ImageChops
from session import Json, Session
from witnesses import is_misplaced, lacks_name, pair, read_words

DIALOGS = re.compile(r"(About (?!KDE|Qt)|About$|Preferences|Settings$|Open(\.\.\.|…)$)")
MOST_DIALOGS = 2
DEEPEST = 5
# An alert within a window that is no taller than this is a bar or a toast, and blocks nothing.
TALLEST_NOTICE = 100
FAULTS = ["crash", "false done", "unlisted", "refused", "unnamed", "misplaced"]


@dataclass
class View:
    """What the app shows at one moment, to each of those who look."""

    picture: Image.Image
    outline: list[Json]
    walked: list[Json]

    def ids(self) -> set[tuple[str, str]]:
        return {(seen["id"], seen["name"]) for seen in self.walked}

    def refs(self) -> set[str]:
        return {node["ref"] for node in self.outline}


@dataclass
class Findings:
    controls: int = 0
    opened: int = 0
    faults: list[tuple[str, str]] = field(default_factory=list)

    def count(self, kind: str) -> int:
        return sum(fault[0] == kind for fault in self.faults)


class Ended(Exception):
    """The app has no window any more, or hangs."""


def label(node: Json) -> str:
    return f"{node['role']} {node['name']!r}"


def find(outline: list[Json], node: Json) -> Json | None:
    """A node of an earlier outline. Some apps make a menu's items anew each time."""
    same = (other for other in outline if other["ref"] == node["ref"])
    alike = (other for other in outline if all(other[key] == node[key] for key in ("role", "name", "box")))
    return next(same, None) or next(alike, None)


def spread(nodes: list[Json]) -> list[Json]:
    """All of them, except that a long list of rows or cells is represented by a few."""
    rows = [node for node in nodes if node["role"] in ("cell", "listitem", "treeitem")]
    return [node for node in nodes if node not in rows] + rows[:: len(rows) // 8 + 1]


def in_front(walked: list[Json]) -> list[Json]:
    """Of what an app shows at first, that which is in its active window, or in a dialog within that."""
    fronts = [index for index, seen in enumerate(walked) if not seen["outer"] and "active" in seen["states"]]
    for index, seen in enumerate(walked):
        fills = bool(fronts) and seen["size"] == walked[fronts[0]]["size"]
        if seen["outer"] and seen["role"] in ("dialog", "alert") and (fills or "modal" in seen["states"]):
            fronts.append(index)
    if not fronts:
        return walked
    depth = len(walked[fronts[-1]]["outer"])
    return list(takewhile(lambda seen: len(seen["outer"]) > depth, walked[fronts[-1] + 1 :]))


def opens_something(seen: Json, node: Json) -> bool:
    if "disabled" in node["states"]:
        return False
    if node["role"] == "tab":
        return "selected" not in node["states"]
    has_submenu = seen["role"] == "menu" or (seen["role"] == "menu item" and "popup menu" in seen["outer"][-1:])
    # Qt does not say that a button has a menu, but its name may.
    is_opener = "has popup" in seen["states"] and node["role"] in ("button", "menuitem")
    is_opener |= node["role"] == "button" and node["name"].endswith(" Menu")
    in_bar = node["role"] == "menuitem" and node["outer"][-1] == "menubar"
    # A click on one that takes text only gives it the focus.
    is_drop_down = node["role"] == "combobox" and "editable" not in seen["states"]
    return bool(is_drop_down or in_bar or is_opener or (has_submenu and seen["children"]))


class Visit:
    def __init__(self, session: Session, pictures: Path, avoided: set[str]) -> None:
        self.session, self.pictures, self.findings = session, pictures, Findings()
        self.avoided = avoided
        self.judged: set[tuple[str, str]] = set()
        self.dialogs: set[str] = set()

    def fault(self, kind: str, what: str, view: View | None) -> None:
        self.findings.faults.append((kind, what))
        if view and self.findings.count(kind) <= 3:
            view.picture.save(f"{self.pictures}-{kind.replace(' ', '-')}-{self.findings.count(kind)}.png")

    def look(self) -> View:
        outline = self.session.outline()
        if not self.session.call("windows").get("windows"):
            raise Ended
        return View(self.session.picture(), outline, self.session.walk())

    def rest(self) -> View:
        self.session.call("wait", "--idle", "--timeout", "1.5")
        return self.look()

    def run(self) -> Findings:
        try:
            if error := self.session.start().get("error"):
                self.fault("crash", error["message"], None)
                return self.findings
            view = self.first_view()
            self.explore(view, None, [])
            # An app may open with a dialog, behind which the rest waits.
            for _ in range(3):
                if not (dialog := next((node for node in view.outline if node["role"] == "dialog"), None)):
                    break
                self.session.call("key", "Return")
                if "error" in self.session.call("wait", f"@{dialog['ref']}", "--gone", "--timeout", "3"):
                    self.session.call(*(["key", "Escape"] if dialog["outer"] else ["close"]))
                self.explore(view := self.first_view(), None, [])
        except Ended:
            self.fault("crash", self.session.run("logs").decode()[-600:], None)
        return self.findings

    def first_view(self) -> View:
        """Waits for an app that is starting, until it has controls and they stay."""
        refs: set[str] = set()
        for _ in range(60):
            self.session.call("wait", "--change", "--timeout", "1.5")
            self.session.call("wait", "--idle", "--timeout", "3")
            refs, old = {node["ref"] for node in self.session.outline()}, refs
            if refs == old and len(refs) > 4:
                break
        return self.look()

    def judge(self, view: View, before: View | None) -> list[tuple[Json, Json]]:
        """Checks the controls that have not been checked yet, and returns those that the outline has."""
        shown = view.ids() - before.ids() if before else {(seen["id"], seen["name"]) for seen in in_front(view.walked)}
        walked = [seen for seen in view.walked if (seen["id"], seen["name"]) in shown - self.judged]
        pairs = pair(walked, view.outline, before.refs() if before else set())
        self.judged |= {(seen["id"], seen["name"]) for seen, _ in pairs}
        # What was there before, and has only changed its name, is not in what has opened.
        pairs = [(seen, node) for seen, node in pairs if not (before and node and node["ref"] in before.refs())]
        self.findings.controls += len(pairs)
        part = ImageChops.difference(view.picture, before.picture).getbbox() if before else view.picture.getbbox()
        words = read_words(view.picture, part) if part and pairs else []
        for seen, node in pairs:
            if not node:
                self.fault("unlisted", f"{label(seen)} {seen['size']} in {seen['outer'][-3:]}", view)
            elif lacks_name(node, words):
                self.fault("unnamed", f"{label(node)} at {node['box']}", view)
            elif is_misplaced(node, view.outline, words):
                self.fault("misplaced", f"{label(node)} at {node['box']}", view)
        return [(seen, node) for seen, node in pairs if node]

    def hover(self, node: Json) -> Json | None:
        """Aims as a click does, and returns the refusal."""
        return self.session.call("move", f"@{node['ref']}", "--settle", "0", "--timeout", "0").get("error")

    def explore(self, view: View, before: View | None, trail: list[Json]) -> None:
        """Judges what has appeared, and opens what that offers. The trail is what was opened to get here."""
        pairs = self.judge(view, before)
        openers = [node for seen, node in pairs if opens_something(seen, node)]
        # To hover on the item of a submenu would open it.
        for node in spread([node for _, node in pairs if node not in openers]):
            if refusal := self.hover(node):
                self.fault("refused", f"{label(node)}: {refusal['message']}", view)
        # A tab takes away the controls of the last one.
        for node in sorted(openers, key=lambda node: node["role"] == "tab") if len(trail) < DEEPEST else []:
            self.open(node, view, trail)
        leads = [node for _, node in pairs if node["role"] == "menuitem" and node not in openers]
        leads = [node for node in leads if DIALOGS.match(node["name"]) and "disabled" not in node["states"]]
        if leads and len(self.dialogs) < MOST_DIALOGS and leads[0]["name"] not in self.dialogs:
            self.dialogs.add(leads[0]["name"])
            self.open(leads[0], view, trail, is_dialog=True)

    def return_to(self, node: Json, trail: list[Json]) -> list[Json]:
        """To leave a submenu may close its menu too, so this opens that again. It returns the outline."""
        outline = self.session.outline()
        for _ in trail if node["role"] == "menuitem" else []:
            shown = (now for now in (find(outline, old) for old in reversed(trail)) if now)
            if find(outline, node) or not (opener := next(shown, None)):
                break
            self.session.call("click", f"@{opener['ref']}")
            outline = self.session.outline()
        return outline

    def open(self, node: Json, outer: View, trail: list[Json], is_dialog: bool = False) -> None:
        outline = self.return_to(node, trail)
        before, now = View(self.session.picture(), outline, outer.walked), find(outline, node)
        if not now or now["name"] in self.avoided or (node["role"] == "tab" and "selected" in now["states"]):
            return
        reply = self.session.call("click", "--name", "--role", node["role"], "--", now["name"] or "?")
        if not now["name"] or reply.get("error", {}).get("kind") == "ambiguous":
            reply = self.session.call("click", f"@{now['ref']}")
        if error := reply.get("error"):
            self.fault("refused", f"{label(node)}: {error['message']}", before)
            return
        view = self.look()
        for _ in range(8 if is_dialog else 2):
            if self.has_opened(node, before, view):
                break
            self.session.call("wait", "--change", "--timeout", "1")
            view = self.rest()
        else:
            if self.session.call("key", "Escape").get("error", {}).get("kind") == "timeout":
                raise Ended
            self.fault("false done", f"{label(node)} was clicked, and opened nothing", view)
            return
        view = self.rest() if is_dialog or node["role"] == "tab" else view
        self.findings.opened += 1
        self.check_blocked(node, before, view)
        self.explore(view, before, [*trail, node])
        # A drop-down's items may have been in the outline all along, so that tells nothing of whether it is open.
        if node["role"] == "combobox":
            self.session.call("key", "Escape", "--settle", "0.2")
        elif node["role"] != "tab":
            self.go_back(before, view)

    @staticmethod
    def has_opened(node: Json, before: View, view: View) -> bool:
        """The picture has to change, and the walk has to find something new, unless no app lists the popup."""
        chosen = [seen["name"] for seen in view.walked if {"selected", "pressed"} & set(seen["states"])]
        if node["role"] == "tab" and node["name"] in chosen:
            return True
        part = ImageChops.difference(view.picture, before.picture).getbbox()
        width, height = node["box"][2:]
        is_beyond = part is not None and (part[3] - part[1] > height + 24 or part[2] - part[0] > width + 60)
        return part is not None and (bool(view.ids() - before.ids()) or is_beyond)

    def check_blocked(self, opener: Json, before: View, view: View) -> None:
        """What an open menu or a modal dialog has put out of reach must be refused."""
        new = [seen for seen in view.walked if (seen["id"], seen["name"]) not in before.ids() | self.judged]

        def is_listed(seen: Json) -> bool:
            return any(node["name"] == seen["name"] and node["ref"] not in before.refs() for node in view.outline)

        items = [seen for seen in new if "menu item" in seen["role"] and "menu bar" not in seen["outer"][-1:]]
        is_menu = opener["role"] != "tab" and any(
            "document web" not in seen["outer"] and is_listed(seen) for seen in items
        )
        # A page's dialog blocks only that page.
        dialogs = [seen for seen in new if seen["role"] in ("dialog", "alert", "file chooser")]
        is_modal = any(
            "modal" in seen["states"]
            # GTK 3's file dialog holds a second file chooser, which is only a widget.
            or (seen["outer"] and seen["role"] != "file chooser" and seen["size"][1] > TALLEST_NOTICE)
            for seen in dialogs
            if "document web" not in seen["outer"]
        )
        old = [node for node in view.outline if node["ref"] in before.refs() and node["role"] in ("button", "textbox")]
        old = [node for node in old if not {"menu", "menubar"} & set(node["outer"]) and node["ref"] != opener["ref"]]
        for node in old[:1] + old[-1:] if (is_menu or is_modal) and opener["role"] != "tab" else []:
            if not self.hover(node):
                self.fault("false done", f"{label(node)} was accepted behind what {label(opener)} opened", view)

    def go_back(self, before: View, opened: View) -> None:
        new = opened.refs() - before.refs()
        for words in (["key", "Escape"], ["key", "Escape"], ["key", "Escape"], ["close"]):
            outline = self.session.outline()
            left = new & {node["ref"] for node in outline}
            has_popup = any("popup" in note for note in self.session.call("ui").get("stats", {}).get("warnings", []))
            is_window = bool(outline) and outline[0]["ref"] in new
            if (len(left) * 2 <= len(new) and not has_popup and not is_window) or (
                words == ["close"] and not is_window
            ):
                return
            self.session.call(*words, "--settle", "0.2")
