"""The examples and the manual's code run."""

import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest

from nx_rnce.cli.main import main

ROOT = Path(__file__).parent.parent
EXAMPLES = sorted((ROOT / "examples").glob("*.py"))
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["example"])


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_an_example_runs_and_writes_its_files(path, tmp_path):
    runpy.run_path(str(path))
    assert any(tmp_path.iterdir())


def blocks(page):
    """A page's code, less what it quotes word for word from an example, which runs there."""
    quoted = "".join(path.read_text(encoding="utf-8") for path in EXAMPLES)
    found = re.findall(r"```(python|sh)\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    return [
        (kind, code) for kind, code in found if code not in quoted and (kind == "python" or code.startswith("nx-rnce"))
    ]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda path: path.name)
def test_a_pages_code_runs(page):
    names = {"__name__": "__main__"}
    for kind, code in blocks(page):
        if kind == "python":
            exec(compile(code, str(page), "exec"), names)
        else:
            assert [main(shlex.split(line, comments=True)[1:]) for line in code.splitlines()] == [0] * code.count("\n")
