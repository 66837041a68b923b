"""The command `links`, and how a table of predictions is written."""

import contextlib
import csv
import sys
from pathlib import Path
from typing import Any

import pandas as pd

import nx_rnce
from nx_rnce._core.options.checks import whole
from nx_rnce._core.runtime.files import replacing, writable
from nx_rnce._core.runtime.messages import printable, suggestion
from nx_rnce.cli.commands import NO_FLAGS, Flags, read_graph, say
from nx_rnce.graph.index import node_text
from nx_rnce.graph.measures import has_times
from nx_rnce.graph.typed import is_bipartite
from nx_rnce.vectors.tables import as_cell

_REASONS, _REPORTED_ROWS = 2, 40


def links(
    graph: Path,
    k: int,
    output: Path | None,
    best: bool,
    relation: str | None,
    horizon: str | None,
    repeats: bool,
    probability: bool,
    reasons: bool,
    reading: Flags = NO_FLAGS,
    embedding: Flags = NO_FLAGS,
) -> None:
    k = whole()("-k", k)
    check_output(output)
    read = read_graph(graph, reading)
    relations = {str(name): name for name in read.relations or ()}
    if relation is not None and relation not in relations:
        advice = suggestion(relation, relations) if relations else "Name the column of relations by --edge-type."
        raise ValueError(f"The graph has no relation {relation!r}. {advice}")
    if repeats and not has_times(read):
        raise ValueError("--repeats needs times. Name their column by --time.")
    length = float(horizon) if horizon and horizon.replace(".", "", 1).isdecimal() else horizon
    predictor = nx_rnce.LinkPredictor(read, horizon=length, **embedding)
    asked, report = relations.get(relation or ""), predictor.report
    if len(report):
        shown = ["any"] if len(report) > _REPORTED_ROWS else report.index
        shown = [asked] if asked in report.index else shown
        say(f"On hidden edges that it did not learn from:\n{report.loc[shown].round(3).to_string()}")
    found = (predictor.best if best else predictor.top)(k, relation=asked, repeats=repeats)
    if probability:
        found["probability"] = predictor.probability(found, asked)
    if reasons:
        pairs = zip(found.source.tolist(), found.target.tolist(), strict=True)
        found["reasons"] = [_in_words(predictor.explain(*pair, asked)) for pair in pairs]
    # Where each column has one side, it gets the side's name and the bare ids.
    if is_bipartite(read) and isinstance(read.nodes[0], tuple) and found.source.str[0].nunique() == 1:
        sides = {end: found[end].iloc[0][0] for end in ("source", "target")}
        found = found.assign(source=found.source.str[1], target=found.target.str[1]).rename(columns=sides)
    write_table(found, output, "links")


def _in_words(explanation: pd.DataFrame) -> str:
    strongest = explanation.iloc[:-1].query("contribution > 0").head(_REASONS)
    return "; ".join(
        f"{words} ({', '.join(map(node_text, via))})" if via else words
        for words, via in zip(strongest.evidence, strongest.via, strict=True)
    )


def check_output(output: Path | None) -> None:
    if output and writable(output).suffix.lower() != ".csv":
        raise ValueError(f"The result is written as CSV, so {output} should end in .csv.")


def write_table(table: pd.DataFrame, output: Path | None, what: str) -> None:
    """Users' text stays text, in a spreadsheet and in a terminal."""

    def cell(value: Any) -> Any:
        value = as_cell(value)
        return printable(value) if isinstance(value, str) and not output else value

    columns = [
        [float(f"{number:.5g}") for number in column.tolist()]
        if name in ("score", "probability")
        else list(map(cell, column.tolist()))
        for name, column in table.items()
    ]
    with replacing(output) if output else contextlib.nullcontext(sys.stdout) as destination:
        written = pd.DataFrame(dict(enumerate(columns)), dtype=object).set_axis(list(map(cell, table.columns)), axis=1)
        written.to_csv(destination, index=False, quoting=csv.QUOTE_NONNUMERIC)
    if output:
        say(f"Wrote {len(table):,} {what} to {output}.")
