"""The report: one HTML file that holds its data, style and script, and loads nothing."""

import base64
import hashlib
import json
from html import escape
from importlib.resources import files
from os import PathLike
from string import Template
from typing import Any

from gputree.atomic import write_atomically
from gputree.models.fitted import FittedModel
from gputree.report.data import report_data

_SCRIPTS = ("dom.js", "tree.js", "tree_view.js", "cp_chart.js", "panels.js", "main.js")


def write_report(model: FittedModel, path: str | PathLike, X: Any = None, y: Any = None) -> None:
    """With `X` and `y`, the report also gives the error on those rows. It holds none of them."""
    write_atomically(path, report_html(model, X, y))


def report_html(model: FittedModel, X: Any = None, y: Any = None) -> str:
    data = report_data(model, X, y)
    script = '"use strict";\n' + "\n".join(map(_asset, _SCRIPTS))
    return Template(_asset("page.html")).substitute(
        title=escape(data["title"]),
        style=_asset("page.css"),
        # Without "<", no name or label can end the element that holds it.
        data=json.dumps(data, allow_nan=False, separators=(",", ":")).replace("<", "\\u003c"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")
