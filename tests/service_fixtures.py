"""Servers that test modules share. Each test must leave its server with no memory in use."""

import atexit
from contextlib import ExitStack
from functools import cache

import pytest

from tests.service_process import serving, wait_until

TOKEN = "a-token-for-the-tests"
MAX_UPLOAD = 2 << 20
STRICT_OPTIONS = (
    *("--max-upload", MAX_UPLOAD, "--max-memory", "4MB", "--max-tables", 4),
    *("--max-queued-jobs", 2, "--stall-seconds", 1, "--allow-host", "trees.example"),
)

_running = ExitStack()
atexit.register(_running.close)


@cache
def _started(*options, token=None):
    return _running.enter_context(serving(*options, token=token))


def _lent(server):
    yield server
    server.clear()
    wait_until(lambda: server.health()["resident_bytes"] == 0, 10)
    wait_until(lambda: not list(server.scratch.glob("gputree-*")), 10)


@pytest.fixture(name="server")
def usual_server():
    yield from _lent(_started())


@pytest.fixture(name="strict")
def strict_server(monkeypatch):
    """One with small limits and a token."""
    monkeypatch.setenv("GPUTREE_TOKEN", TOKEN)
    yield from _lent(_started(*STRICT_OPTIONS, token=TOKEN))
