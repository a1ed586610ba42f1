"""gputree export"""

import sys
from pathlib import Path
from typing import Any, Literal, get_args

from gputree.atomic import write_atomically
from gputree.cli import options as defaults
from gputree.cli.options import Out, PruningOptions
from gputree.cli.paths import check_paths

Format = Literal["sql", "onnx", "json", "dot", "html", "svg", "png", "pdf"]
_BINARY = ("onnx", "png", "pdf")
_PICTURE_DPI = 150


def export(
    model: Path,
    /,
    *,
    format: Format | None = None,
    out: Out = None,
    dialect: str | None = None,
    target: str | None = None,
    pruning: PruningOptions = defaults.PRUNING,
) -> None:
    """Write a saved model as SQL, ONNX, JSON, DOT, a report or a picture.

    Parameters
    ----------
    model
        A file from gputree fit --out.
    format
        By default, the ending of --out.
    out
        Write to this file instead of standard output.
    dialect
        The kind of SQL: sqlite, duckdb, postgres, or another that sqlglot knows.
    target
        Which of several targets the SQL predicts.
    """
    check_paths([model], out=out)
    kind = format or (out and out.suffix[1:].lower()) or (dialect and "sql")
    if kind not in get_args(Format):
        raise ValueError(f"Say what to write with --format: {', '.join(get_args(Format))}.")
    if kind == "sql" and not dialect:
        raise ValueError("SQL needs --dialect, such as sqlite, duckdb or postgres.")
    if kind != "sql" and (dialect or target):
        raise ValueError("--dialect and --target go only with --format sql.")
    if kind in _BINARY and not out and sys.stdout.isatty():
        raise ValueError(f"--format {kind} is not text, so it needs --out.")

    from gputree.cli.saved import open_model

    content = _exported(open_model(model, pruning), str(kind), dialect or "", target)
    if out:
        write_atomically(out, content)
    else:
        sys.stdout.buffer.write(content)


def _exported(model: Any, kind: str, dialect: str, target: str | None) -> bytes:
    from gputree.export import to_dot, to_json, to_onnx, to_sql

    if kind == "sql":
        return f"{to_sql(model, dialect, target)}\n".encode()
    if kind == "json":
        return f"{to_json(model)}\n".encode()
    if kind == "dot":
        return to_dot(model).encode()
    if kind == "onnx":
        return to_onnx(model).SerializeToString()
    if kind == "html":
        from gputree.report import report_html

        return report_html(model).encode()
    from gputree.plots.tree import tree_image

    return tree_image(model, kind, _PICTURE_DPI)
