"""What a server allows. docs/service.md lists these limits."""

from dataclasses import dataclass, field

from gputree.arguments import check_whole
from gputree.backends import Placement
from gputree.service.errors import ServerError

MAX_JSON_BODY = 16 << 20
MAX_FILE_COLUMNS = 100_000
MAX_CONDITIONS = 1000
FINISHED_JOBS_KEPT = 64
SEARCHES_AT_ONCE = 8
FILES_AT_ONCE = 2
# The bodies of all requests in progress may add up to this many of the largest upload.
UPLOADS_IN_FLIGHT = 4


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Sizes are in bytes and times in seconds."""

    max_upload: int
    max_memory: int
    max_tables: int
    max_queued_jobs: int
    idle_seconds: int
    stall_seconds: int

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            check_whole("--" + name.replace("_", "-"), value, 1)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """hosts: the names that a request may call the server by; None is any."""

    limits: Limits
    placement: Placement
    hosts: frozenset[str] | None
    token: str | None = field(repr=False)


def check_upload_size(what: str, n_bytes: int, limit: int) -> None:
    if n_bytes > limit:
        raise ServerError(
            f"{what} takes at least {n_bytes:,} bytes, but the server's limit is {limit:,} "
            "(--max-upload).",
            413,
        )
