"""The `gputree` command.

Modules that define a command import NumPy and the rest inside it, so that --help is quick.
"""

import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from cyclopts import App, CycloptsError, Parameter

from gputree import __version__
from gputree.cli import demo, export, fit, predict, serve, show, splits
from gputree.cli.terminal import complain, note

_COMMANDS: list[Callable[..., Any]] = [
    demo.demo,
    fit.fit,
    predict.predict,
    show.show,
    splits.splits,
    export.export,
    serve.serve,
]

# What bad input, a missing file or a missing GPU raises.
_USER_ERRORS = (ValueError, TypeError, OSError, MemoryError, ImportError, RuntimeError)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. The exit status is 1 after an error, and 2 for a misused option."""
    if arguments is None and sys.argv[1:2] != ["serve"]:
        # Searching libraries for garbage, as they load and at exit, takes a fifth of a short run.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(str(message))
            run(arguments)
            sys.stdout.flush()
    except CycloptsError as error:
        complain(f"{error} See --help.")
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader has seen enough. Python would report the pipe again while it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except _USER_ERRORS as error:
        if os.environ.get("GPUTREE_TRACEBACK"):
            raise
        complain(_message(error))
        return 1
    return 0


def run(arguments: Sequence[str] | None) -> None:
    app = App(
        name="gputree",
        help="Exact regression trees, the same on a GPU and on a laptop.",
        version=__version__,
        default_parameter=Parameter(negative=(), show_default=False),
        help_format="plaintext",
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for position, command in enumerate(_COMMANDS):
        app.command(command, sort_key=position)
    app(arguments, exit_on_error=False, print_error=False)


def _message(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"Cannot open {os.fsdecode(error.filename)}: {error.strerror}."
    if isinstance(error, MemoryError):
        return f"Out of memory. {error}"
    return str(error)
