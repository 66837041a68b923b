"""The benchmarks' bookkeeping. Nothing is measured here."""

import pytest

from benchmarks import __main__ as command
from benchmarks import pages, results
from benchmarks.catalogue import TABLES
from benchmarks.tables import table


@pytest.mark.parametrize("page", pages.PAGES, ids=lambda path: path.name)
def test_a_pages_tables_are_those_of_the_results(page):
    text = page.read_text(encoding="utf-8")
    assert text == pages.with_results(text), "Run `python -m benchmarks --pages`."


@pytest.mark.parametrize("name", TABLES)
def test_a_table_is_complete_and_shown(name):
    assert results.runs_of(results.read(name)) == set(TABLES[name].runs())
    shown = {match[2] for page in pages.PAGES for match in pages.BLOCK.finditer(page.read_text(encoding="utf-8"))}
    assert name in shown | {"pictures"}


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """What results are said to be measured on. They go to an empty folder."""
    here = {"commit": "1111111", "processor": "one"}
    monkeypatch.setattr(results, "FOLDER", tmp_path)
    monkeypatch.setattr(results, "provenance", lambda: dict(here))
    return here


@table({"a": "A", "b": "B"}, slow_cases=("b",))
def counting(calls, case, seed):
    calls.append((case, seed))
    return {"score": 10 + seed**2}


def test_an_interrupted_table_goes_on(machine):
    calls = []
    next(results.measure(counting, calls))
    list(results.measure(counting, calls))
    assert calls == [("a", 0), ("b", 0), ("a", 1), ("a", 2)]
    assert pages.table_text(counting).splitlines() == [
        "|  | A | B |",
        "| --- | --- | --- |",
        "| score | 11.7±2.1 | 10.0 |",
    ]


@pytest.mark.parametrize("changed", ["commit", "processor"])
def test_a_table_never_mixes_commits_or_processors(machine, changed):
    next(results.measure(counting, []))
    machine[changed], calls = "another", []
    list(results.measure(counting, calls))
    assert calls == counting.runs()
    assert results.read("counting")[changed] == "another"


def test_stored_runs_are_said_to_be_so(machine):
    list(results.measure(counting, []))
    (line,) = results.measure(counting, calls := [])
    assert not calls and "4 of 4 runs are stored" in line and "counting.json" in line


@pytest.mark.parametrize(
    ("arguments", "message"), [("--pages", "lack runs: .* roles"), ("--only roles --data .", "airports.*DATA.md")]
)
def test_missing_results_or_data_stop_the_command(machine, arguments, message, monkeypatch):
    monkeypatch.setattr("sys.argv", ["benchmarks", *arguments.split()])
    monkeypatch.setattr(pages, "PAGES", [])
    with pytest.raises(SystemExit, match=message):
        command.main()
