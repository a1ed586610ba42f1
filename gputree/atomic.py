"""Writing a file so that readers see the old one or the whole new one, never a part."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic_path(path: str | os.PathLike) -> Iterator[Path]:
    """A scratch file to write, which replaces `path` if the block ends without an error.

    A link is followed, and a replaced file keeps its permissions. A pipe or a device cannot be
    replaced, so it is written directly.
    """
    given = Path(path)
    if given.is_dir():
        raise IsADirectoryError(f"Cannot write {given}: it is a folder.")
    if given.exists() and not given.is_file():
        yield given
        return
    target = given.resolve()
    scratch = target.with_name(f".gputree-{secrets.token_hex(8)}.tmp")
    try:
        scratch.touch(exist_ok=False)
    except OSError as error:
        cause = error.strerror if target.parent.is_dir() else "its folder does not exist"
        raise type(error)(f"Cannot write {given}: {cause}.") from None
    try:
        yield scratch
        with scratch.open("r+b") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def write_atomically(path: str | os.PathLike, content: str | bytes) -> None:
    """Text is written as UTF-8, with its line ends unchanged."""
    with atomic_path(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)
