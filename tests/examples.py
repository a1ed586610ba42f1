"""Running the examples of a page of the manual in order, as its reader would.

An example is a `python`, `sh` or `console` block, or a `gputree` command with a file in the text.
A `text` block right under an example is an excerpt of what it prints.
"""

import os
import re
import shlex
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import pytest

from gputree.cli import main
from tests.service_process import PATIENCE, serving

# Commands that install, run the benchmarks or need a GPU.
EXEMPT = re.compile(r"pip install|python -m bench|--backend cuda")

_EXAMPLE = re.compile(
    r"^```(?P<language>python|sh|console|text(?=\ngputree ))\n(?P<code>.*?)^```\n"
    r"(?:\n```text\n(?P<output>.*?)^```)?"
    r"|`(?P<inline>gputree \w+ \w+\.\w+ [^`]*)`",
    re.S | re.M,
)
_SERVER, _SCHEDULER = "http://localhost:8000", "tcp://scheduler:8786"
_ID = re.compile(r"0[0-9a-f]{8}-[0-9a-f]{16}")
_END_OF_ANSWER = "\x1e"


class Example(NamedTuple):
    language: str
    code: str
    output: str


def examples(page: Path) -> list[Example]:
    """Without exempt commands, and so without blocks that have no others."""
    found = []
    for match in _EXAMPLE.finditer(page.read_text()):
        language, code = match["language"], match["code"] or match["inline"]
        if language not in ("python", "console"):
            lines = code.replace("\\\n", "").splitlines()
            language, code = "sh", "\n".join(line for line in lines if not EXEMPT.search(line))
        if code.strip():
            found.append(Example(language, code, match["output"] or ""))
    return found


class Reader(ExitStack):
    """Works in the current folder. The page's addresses become those of servers of its own."""

    def __init__(self, page: Path) -> None:
        super().__init__()
        self._page, self._names, self._url = page, {"__name__": "__main__"}, None

    def run(self, example: Example) -> None:
        code = example.code
        if _SERVER in code:
            assert self._url, "the page uses a server that it has not started"
            code = code.replace(_SERVER, self._url)
        if example.language == "python":
            exec(compile(code, self._page.name, "exec"), self._names)
        elif example.language == "sh":
            for line in filter(str.strip, code.splitlines()):
                self._command(line)
        elif code.startswith("$ gputree serve --port 8000\n"):
            self._url = self.enter_context(serving()).url
        else:
            _check_session(code)

    def _command(self, line: str) -> None:
        if _SCHEDULER in line:
            from distributed import LocalCluster

            cluster = LocalCluster(
                2, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
            )
            line = line.replace(_SCHEDULER, self.enter_context(cluster).scheduler_address)
        program, *arguments = shlex.split(line.replace("/shared/", ""), comments=True)
        if program == "cd":
            os.chdir(*arguments)
        elif program == "gputree":
            assert main(arguments) == 0, line
        else:
            _need(program)
            subprocess.run([program, *arguments], check=True, timeout=PATIENCE)


def check_excerpt(excerpt: str, printed: str) -> None:
    remaining = iter(printed.splitlines())
    for line in filter(None, excerpt.splitlines()):
        assert line in remaining, f"{line!r} is not in its place in:\n{printed}"


def _check_session(session: str) -> None:
    """One shell runs every `$ ` command. Answers may be wrapped, and `...` is any text."""
    _need("bash", "curl")
    steps = re.findall(r"^\$ (.*(?:\n {4}.*)*)((?:\n(?!\$ ).*)*)", session, re.M)
    script = "".join(f"{command}\nprintf {_END_OF_ANSWER}\n" for command, _ in steps)
    printed = subprocess.check_output(
        ["bash", "-e", "-o", "pipefail", "-c", script],
        env=os.environ | {"no_proxy": "*"},
        text=True,
        timeout=PATIENCE,
    )
    for (command, shown), answer in zip(steps, printed.split(_END_OF_ANSWER)[:-1], strict=True):
        pattern = ".*".join(map(re.escape, _comparable(shown).split("...")))
        assert re.fullmatch(pattern, _comparable(answer)), f"{command}\n{answer}"


def _comparable(answer: str) -> str:
    return re.sub(r"\s", "", _ID.sub("id", answer))


def _need(*programs: str) -> None:
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not on PATH")
