"""Listening for requests."""

import socket
import sys
from ipaddress import ip_address
from pathlib import Path
from typing import Any

import uvicorn

from gputree.backends import Placement, cuda_problem
from gputree.service.app import create_app, offers_gpu
from gputree.service.connection import TOKEN_PATTERN, TOKEN_VARIABLE
from gputree.service.estimators import ESTIMATORS, estimator_class
from gputree.service.settings import Limits, Settings

SHORTEST_TOKEN = 16
_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
# A search gives up the interpreter's lock at each stage. Python's default would let a running fit
# keep it for 5 ms each time.
_SWITCH_SECONDS = 0.0002


def run_server(
    host: str,
    port: int,
    *,
    token: str | None,
    allowed_hosts: tuple[str, ...],
    certificate: Path | None,
    private_key: Path | None,
    limits: Limits,
    placement: Placement,
) -> None:
    """Serve until a signal says to stop. Port 0 is any free one."""
    if placement.backend == "cuda" and (problem := cuda_problem()):
        raise ValueError(f"--backend cuda cannot run: {problem}")
    family, address = _resolved(host, port)
    hosts = hosts_to_answer(address[0], allowed_hosts, token)
    settings = Settings(limits=limits, placement=placement, hosts=hosts, token=token)
    estimator_class(ESTIMATORS[0])  # a first import takes a second, and would hold up requests
    config = uvicorn.Config(
        create_app(settings),
        ssl_certfile=certificate,
        ssl_keyfile=private_key,
        ws="none",
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=120,
        timeout_graceful_shutdown=5,
    )
    config.load()
    sys.setswitchinterval(_SWITCH_SECONDS)
    with _listening(family, address) as listener:
        shown = f"[{address[0]}]" if family == socket.AF_INET6 else address[0]
        url = f"http{'s' * bool(certificate)}://{shown}:{listener.getsockname()[1]}"
        hardware = "GPU" if offers_gpu(settings) else "CPU"
        print(f"Serving at {url} on the {hardware}. The API is described at /docs.", flush=True)
        uvicorn.Server(config).run([listener])


def hosts_to_answer(
    address: str, allowed: tuple[str, ...], token: str | None
) -> frozenset[str] | None:
    """The names a request may use, or None for any. Refuses to be reachable without a token."""
    local = ip_address(address).is_loopback
    if token is None and (allowed or not local):
        raise ValueError(
            f"{'--allow-host' if local else f'Listening on {address}'} opens the server to other "
            f"machines, so it needs a token. Set {TOKEN_VARIABLE}, or give --token-file."
        )
    if token is not None and (len(token) < SHORTEST_TOKEN or not TOKEN_PATTERN.fullmatch(token)):
        raise ValueError(
            f"The token needs at least {SHORTEST_TOKEN} printable ASCII characters and no spaces. "
            "'openssl rand -hex 32' makes one."
        )
    if not local and not allowed:
        return None
    return frozenset(name.lower() for name in (*_LOOPBACK_NAMES, address, *allowed))


def _resolved(host: str, port: int) -> tuple[socket.AddressFamily, Any]:
    if not 0 <= port < 1 << 16:
        raise ValueError(f"--port must be from 0 to 65535, not {port}.")
    try:
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
    except socket.gaierror as error:
        raise ValueError(f"--host {host!r} is not an address: {error.strerror}.") from None
    return family, address


def _listening(family: socket.AddressFamily, address: Any) -> socket.socket:
    try:
        bound = socket.create_server(address, family=family)
    except OSError as error:
        raise ValueError(f"Cannot listen on port {address[1]}: {error.strerror}.") from None
    # asyncio turns off Nagle's algorithm, and its 40 ms waits, only if the socket says it is TCP.
    return socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP, bound.detach())
