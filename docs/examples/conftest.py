"""Fixtures for tests that run under `agentcomp run -- pytest`."""

import json
import subprocess
from collections.abc import Callable, Iterator
from typing import Any

import pytest


def call(*arguments: str) -> Any:
    """Runs one agentcomp command, and returns its JSON. Its error fails the test."""
    done = subprocess.run(["agentcomp", "--json", *arguments], stdout=subprocess.PIPE, check=False)
    reply = json.loads(done.stdout)
    if done.returncode != 0:
        pytest.fail(reply["error"]["message"], pytrace=False)
    return reply


@pytest.fixture
def calculator() -> Iterator[Callable[..., Any]]:
    """A fresh app for each test, and the function that drives it."""
    call("spawn", "--no-sandbox", "--app", "kcalc")
    yield call
    call("close", "KCalc")
