"""Ids of tables and jobs. They say which run of the server made them."""

import re
import secrets

from gputree.service.errors import GoneError

# A name starts with a letter and an id with a digit, so one cannot be taken for the other.
NAME_PATTERN = r"^[A-Za-z][A-Za-z0-9_.-]{0,63}$"
_ID = re.compile(r"0[0-9a-f]{8}-[0-9a-f]{16}")
_THIS_RUN = f"0{secrets.token_hex(4)}-"


def new_id() -> str:
    return _THIS_RUN + secrets.token_hex(8)


def gone(thing: str, key: str, causes: str, advice: str) -> GoneError:
    if not _ID.fullmatch(key):
        return GoneError(
            f"The server has no {thing} {key!r}. If it had one, that is gone: it was deleted, or "
            f"the server has restarted. {advice}"
        )
    cause = causes if key.startswith(_THIS_RUN) else "the server has restarted"
    return GoneError(f"The {thing} {key} is gone: {cause}. {advice}")
