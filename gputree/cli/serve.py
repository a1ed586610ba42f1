"""gputree serve"""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from gputree.cli import options as defaults
from gputree.cli.options import MachineOptions, byte_count, given


def serve(
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    token_file: Path | None = None,
    allow_host: tuple[str, ...] = (),
    certificate: Path | None = None,
    private_key: Path | None = None,
    max_upload: Annotated[int | None, Parameter(converter=byte_count)] = None,
    max_memory: Annotated[int | None, Parameter(converter=byte_count)] = None,
    max_tables: int = 256,
    max_queued_jobs: int = 16,
    idle_seconds: int = 86_400,
    stall_seconds: int = 60,
    machine: MachineOptions = defaults.MACHINE,
) -> None:
    """Keep tables binned, and answer split searches and fits over HTTP.

    Parameters
    ----------
    host
        The address to listen on. Default 127.0.0.1; any but loopback needs a token.
    port
        Default 8000; 0 takes any free port.
    token_file
        A file with the token that clients must send. By default GPUTREE_TOKEN, if it is set.
    allow_host
        A name that clients may call the server by, such as that of a proxy. It needs a token.
    certificate
        Serve HTTPS with this PEM file.
    private_key
        The certificate's key, if it is in a file of its own.
    max_upload
        The largest upload after decompression, such as 2GB. By default an eighth of the RAM.
    max_memory
        The most that all tables and models may take. By default half of the RAM.
    max_tables
        The most tables held at once. Default 256.
    max_queued_jobs
        The most fits that wait for the running one. Default 16.
    idle_seconds
        Drop a table that has no name when it has not been used for this long. Default a day.
    stall_seconds
        Drop an upload that sends nothing for this long. Default 60.
    """
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise ImportError("gputree serve needs FastAPI and uvicorn. The extra 'serve' brings them.")
    if private_key and not certificate:
        raise ValueError("--private-key needs --certificate.")
    for path in filter(None, (certificate, private_key)):
        path.stat()

    import psutil

    from gputree.backends import Placement
    from gputree.service.connection import TOKEN_VARIABLE
    from gputree.service.server import run_server
    from gputree.service.settings import Limits

    ram = psutil.virtual_memory().total
    limits = Limits(
        max_upload=ram // 8 if max_upload is None else max_upload,
        max_memory=ram // 2 if max_memory is None else max_memory,
        max_tables=max_tables,
        max_queued_jobs=max_queued_jobs,
        idle_seconds=idle_seconds,
        stall_seconds=stall_seconds,
    )
    token = token_file.read_text() if token_file else os.environ.get(TOKEN_VARIABLE) or None
    run_server(
        host,
        port,
        token=token and token.strip(),
        allowed_hosts=allow_host,
        certificate=certificate,
        private_key=private_key,
        limits=limits,
        placement=Placement(**given(machine)),
    )
