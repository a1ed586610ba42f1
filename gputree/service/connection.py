"""The client's side of HTTP, on the standard library."""

import io
import json
import os
import re
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import Any
from urllib.parse import urlsplit
from weakref import finalize

from gputree.service.errors import ServerError, error_of
from gputree.service.packets import MEDIA_TYPE, Packet, read_packet

TOKEN_VARIABLE = "GPUTREE_TOKEN"
TOKEN_PATTERN = re.compile(r"[!-~]+")
CONNECT_SECONDS = 10
ANSWER_SECONDS = 600
# A larger body waits for the server's go-ahead, so that a refusal costs no upload.
_ASK_FIRST_BYTES = 1 << 20


class Connection:
    """Keeps its sockets alive between requests. Any number of threads may share it."""

    def __init__(self, url: str, token: str | None = None) -> None:
        parts = urlsplit(str(url))
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.username:
            raise ValueError("server must be a URL such as 'http://localhost:8000'.")
        self.url, self._prefix = url, parts.path.rstrip("/")
        self._kind = HTTPSConnection if parts.scheme == "https" else HTTPConnection
        self._address = (parts.hostname, parts.port or self._kind.default_port)
        self._headers = {"Accept": MEDIA_TYPE}
        if token := (token or os.environ.get(TOKEN_VARIABLE, "")).strip():
            if not TOKEN_PATTERN.fullmatch(token):
                raise ValueError("The token must be printable ASCII without spaces.")
            self._headers["Authorization"] = f"Bearer {token}"
        # No lock: the garbage collector may send a request in the middle of another.
        self._idle: deque[HTTPConnection] = deque()
        self._process = os.getpid()
        finalize(self, _close_all, self._idle)

    def call(
        self, method: str, path: str, value: Any = None, timeout: float = ANSWER_SECONDS
    ) -> Any:
        """The server's answer: a packet's value, or else bytes. A refusal is raised."""
        packet = None if value is None else Packet(value)
        headers = self._headers
        if packet:
            headers = headers | {"Content-Type": MEDIA_TYPE, "Content-Length": str(packet.size)}
        with self._explained():
            if packet and packet.size > _ASK_FIRST_BYTES:
                response, data = self._send_large(method, path, headers, packet, timeout)
            else:
                body = b"".join(packet) if packet else None
                response, data = self._send(method, path, headers, body, timeout)
        if response.status >= 300:
            raise self._refusal(response, data)
        if response.getheader("Content-Type") == MEDIA_TYPE:
            return read_packet(io.BytesIO(data), len(data))
        if response.status == 204 or response.getheader("Content-Disposition"):
            return data
        raise self._stranger(response)

    def _send(
        self, method: str, path: str, headers: dict[str, str], body: bytes | None, timeout: float
    ) -> tuple[HTTPResponse, bytes]:
        def exchange(http: HTTPConnection) -> tuple[HTTPResponse, bytes]:
            try:
                http.sock.settimeout(timeout)
                http.request(method, self._prefix + path, body, headers)
                response = http.getresponse()
                data = response.read()
            except BaseException:
                http.close()
                raise
            if not response.will_close:
                self._idle.append(http)
            return response, data

        if self._process != os.getpid():  # a forked child must not share its parent's sockets
            _close_all(self._idle)
            self._process = os.getpid()
        # There may be no idle socket, or the server may have closed it meanwhile.
        try:
            return exchange(self._idle.pop())
        except TimeoutError:
            raise
        except (IndexError, OSError):
            pass
        return exchange(self._opened())

    def _send_large(
        self, method: str, path: str, headers: dict[str, str], packet: Packet, timeout: float
    ) -> tuple[HTTPResponse, bytes]:
        with closing(self._opened()) as http:
            http.sock.settimeout(timeout)
            http.request(method, self._prefix + path, None, headers | {"Expect": "100-continue"})
            with HTTPResponse(http.sock) as response:
                if response.fp.peek().split()[1:2] == [b"100"]:
                    for piece in packet:
                        http.send(piece)
                response.begin()
                return response, response.read()

    def _opened(self) -> HTTPConnection:
        http = self._kind(*self._address, timeout=CONNECT_SECONDS)
        http.connect()
        return http

    def _refusal(self, response: HTTPResponse, data: bytes) -> Exception:
        with suppress(ValueError, LookupError, TypeError):
            return error_of(response.status, json.loads(data))
        return self._stranger(response)

    def _stranger(self, response: HTTPResponse) -> Exception:
        answer = f"{response.status} {response.reason}"
        return ServerError(f"{self.url} answered {answer}, not as gputree does.", response.status)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, HTTPException) as error:
            raise ConnectionError(
                f"The server at {self.url} does not answer ({error}). "
                "Check the address, and that 'gputree serve' is running there."
            ) from None


def _close_all(idle: deque[HTTPConnection]) -> None:
    with suppress(IndexError):
        while True:
            idle.pop().close()
