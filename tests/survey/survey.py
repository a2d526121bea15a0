"""`make survey`: visits the apps of apps.txt, and prints a row for each. Arguments pick apps by package or family.

Each fault is printed on standard error, and the first few of each kind leave a picture in target/survey.
"""

import os
import shlex
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from session import Session
from visit import FAULTS, Findings, Visit

PICTURES = Path("target/survey")
# The part of the apps' visible controls that has to be within reach.
GOAL = 0.98


def visit(line: list[str]) -> Findings:
    avoided = {word[1:] for word in line if word.startswith("!")}
    session, start = Session([word for word in line[2:] if not word.startswith("!")]), time.monotonic()
    try:
        findings = Visit(session, PICTURES / line[0], avoided).run()
    finally:
        session.end()
    print(f"{line[0]}: took {time.monotonic() - start:.0f} s", file=sys.stderr)
    print("".join(f"{line[0]}: {kind}: {what}\n" for kind, what in findings.faults), end="", file=sys.stderr)
    return findings


def reach(findings: Findings) -> float:
    return 1 - (findings.count("unlisted") + findings.count("refused")) / max(findings.controls, 1)


def print_row(name: str, family: str, findings: Findings) -> None:
    counts = [findings.opened, findings.controls, f"{reach(findings):.1%}", *map(findings.count, FAULTS)]
    print("|", " | ".join(map(str, [name, family, *counts])), "|", flush=True)


def main() -> int:
    lines = [shlex.split(line, comments=True) for line in Path(__file__).with_name("apps.txt").read_text().splitlines()]
    lines = [line for line in lines if line and (not sys.argv[1:] or set(line[:2]) & set(sys.argv[1:]))]
    PICTURES.mkdir(parents=True, exist_ok=True)
    columns, total = ["app", "family", "opened", "controls", "reached", *FAULTS], Findings()
    print("|", " | ".join(columns), "|\n|" + " --- |" * len(columns))
    with ThreadPoolExecutor((os.cpu_count() or 1) + 1) as pool:
        for line, findings in zip(lines, pool.map(visit, lines), strict=True):
            print_row(line[0], line[1], findings)
            total = Findings(
                total.controls + findings.controls, total.opened + findings.opened, total.faults + findings.faults
            )
    print_row("all", "", total)
    return int(not lines or total.count("crash") + total.count("false done") > 0 or reach(total) < GOAL)


sys.exit(main())
