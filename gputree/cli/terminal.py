"""Notes, errors and progress. All go to standard error, which leaves standard output to results."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def note(text: str) -> None:
    print(f"Note: {text}", file=sys.stderr)


def complain(text: str) -> None:
    print(f"Error: {text}", file=sys.stderr)


@contextmanager
def working(activity: str) -> Iterator[Callable[[float], None]]:
    """A bar that pulses until it is told the share that is done. Only a terminal shows it."""
    if not sys.stderr.isatty():
        yield lambda share: None
        return
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    columns = (*Progress.get_default_columns()[:3], TimeElapsedColumn())
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(activity, total=None)
        yield lambda share: bar.update(task, total=1.0, completed=share)
