"""Checks on the files that a command is to read and write."""

from collections.abc import Iterable
from pathlib import Path


def check_paths(inputs: Iterable[Path | None], **outputs: Path | None) -> None:
    """Refuse now what would fail after the work, or would write over an input."""
    sources = [path for path in inputs if path is not None]
    if [str(path) for path in sources].count("-") > 1:
        raise ValueError("Only one file can come from standard input.")
    sources = [path for path in sources if str(path) != "-"]
    for source in sources:
        source.stat()
    taken: dict[Path, str] = {}
    for option, path in outputs.items():
        if path is None:
            continue
        place = path.resolve()
        if str(path) == "-":
            raise ValueError(f"--{option} needs the name of a file, not '-'.")
        if path.is_dir() or not place.parent.is_dir():
            cause = "it is a folder" if path.is_dir() else "its folder does not exist"
            raise ValueError(f"Cannot write --{option} {path}: {cause}.")
        for source in sources:
            if source.resolve() in place.parents or (path.is_file() and path.samefile(source)):
                raise ValueError(f"--{option} {path} would change the input {source}.")
        if taken.setdefault(place, option) != option:
            raise ValueError(f"--{taken[place]} and --{option} both name {path}.")
