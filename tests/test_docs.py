"""The manual's Python examples run, and its links lead somewhere."""

import re
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.S | re.M)


# The service's examples need a running server, so its own tests run them.
@pytest.mark.parametrize(
    "page", [p for p in PAGES if examples(p) and p.name != "service.md"], ids=lambda p: p.name
)
def test_examples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    names = {"__name__": "__main__"}
    for example in examples(page):
        exec(compile(example, page.name, "exec"), names)
    assert len(names) > 2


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
