"""The manual's examples run and print what it shows, and its links lead somewhere."""

import re
import tomllib
from pathlib import Path

import pytest

from tests.examples import Reader, check_excerpt, examples

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# The headers of the files that pages take the reader to have.
READERS_FILES = {"data.csv": "a,b,y", "new.csv": "a,b,c", "homes.csv": "area,age,price"}


@pytest.mark.parametrize("page", [p for p in PAGES if examples(p)], ids=lambda p: p.name)
def test_examples_run_in_order(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    rows = "".join(f"{k},{k % 7},{2 * k}\n" for k in range(60))
    for name, header in READERS_FILES.items():
        Path(name).write_text(f"{header}\n{rows}")
    with Reader(page) as reader:
        for example in examples(page):
            reader.run(example)
            check_excerpt(example.output, capsys.readouterr().out)


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_no_block_escapes_the_examples(page):
    fences = re.findall(r"^ *```.*", page.read_text(), re.M)
    assert set(fences[::2]) <= {"```python", "```sh", "```console", "```text"}


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\(((?!http)[^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_every_package_is_installed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = {
        ".".join(("gputree", *file.parent.relative_to(ROOT).parts)).replace(
            "gputree.gputree", "gputree"
        )
        for folder in ("gputree", "kernels", "cpu_fallback")
        for file in (ROOT / folder).rglob("*.py")
    }
    assert set(listed) == found
