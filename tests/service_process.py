"""A real server process on loopback, and plain HTTP to it."""

import json
import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Timer
from typing import Any

import psutil

ROOT = Path(__file__).parent.parent
PATIENCE = 120  # seconds; a first request may have to compile


@dataclass
class Server:
    url: str
    process: subprocess.Popen
    scratch: Path  # its temporary folder
    token: str | None

    @property
    def port(self) -> int:
        return int(self.url.rpartition(":")[2])

    @property
    def rss(self) -> int:
        return psutil.Process(self.process.pid).memory_info().rss

    def send(
        self, method: str, path: str, body: Any = None, headers: Any = None
    ) -> tuple[int, Any]:
        """The status and the answer. A dict is sent as JSON, and JSON comes back parsed."""
        if isinstance(body, dict):
            body = json.dumps(body)
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)) as http:
            http.request(method, path, body, self._credentials | (headers or {}))
            response = http.getresponse()
            data = response.read()
        if response.getheader("Content-Type") == "application/json" and data:
            data = json.loads(data, parse_constant=_not_json)
        return response.status, data

    def ask(self, method: str, path: str, body: Any = None) -> Any:
        status, answer = self.send(method, path, body)
        assert status < 300, answer
        return answer

    def health(self) -> dict:
        return self.ask("GET", "/health")

    def start_upload(self, path: str, length: int) -> socket.socket:
        """A socket that has promised a body of this length, and sent none of it."""
        headers = self._credentials | {"Host": "localhost", "Content-Length": str(length)}
        lines = [f"POST {path} HTTP/1.1", *(f"{k}: {v}" for k, v in headers.items()), "", ""]
        connection = socket.create_connection(("127.0.0.1", self.port), PATIENCE)
        connection.sendall("\r\n".join(lines).encode())
        return connection

    def clear(self) -> None:
        for kind in ("jobs", "tables"):
            for item in self.ask("GET", f"/{kind}"):
                self.send("DELETE", f"/{kind}/{item['id']}")

    @property
    def _credentials(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"} if self.token else {}


@contextmanager
def serving(*options: Any, port: int = 0, token: str | None = None) -> Iterator[Server]:
    with TemporaryDirectory() as scratch:
        process = subprocess.Popen(
            [sys.executable, "-m", "gputree", "serve", "--port", str(port), *map(str, options)],
            cwd=ROOT,
            env=os.environ | {"GPUTREE_TOKEN": token or "", "TMPDIR": scratch},
            stdout=subprocess.PIPE,
            text=True,
        )
        with process:
            try:
                yield Server(_announced_url(process), process, Path(scratch), token)
            finally:
                process.kill()


def wait_until(holds: Callable[[], Any], seconds: float = PATIENCE) -> None:
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.02)


def _announced_url(process: Any) -> str:
    watchdog = Timer(PATIENCE, process.kill)
    watchdog.start()
    found = re.search(r"https?://\S+", process.stdout.readline())
    watchdog.cancel()
    assert found, "the server did not start"
    return found[0]


def _not_json(word: str) -> None:
    raise AssertionError(f"{word} is not JSON")
