"""The command `links`, and how a table of predictions is written."""

import contextlib
import csv
import os
import sys
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import pandas as pd

import nx_rnce
from nx_rnce._core.options.checks import whole
from nx_rnce._core.runtime.files import replacing, writable
from nx_rnce._core.runtime.messages import printable, suggestion
from nx_rnce.cli.commands import NO_FLAGS, Flags, read_graph, refuse_unused_flags, say
from nx_rnce.cli.saved_models import check_model_path, loaded_model, save_model
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.measures import has_times
from nx_rnce.graph.typed import is_bipartite
from nx_rnce.vectors.tables import as_cell

_REPORTED_ROWS = 40


def links(
    graph: Path | None,
    k: int,
    output: Path | None,
    best: bool,
    unusual: bool,
    relation: list[str] | None,
    model: Path | None,
    save: Path | None,
    horizon: str | None,
    repeats: bool,
    probability: bool,
    reasons: bool,
    reading: Flags = NO_FLAGS,
    embedding: Flags = NO_FLAGS,
) -> None:
    k = whole()("-k", k)
    check_output(output)
    check_model_path(save)
    request = {"repeats": repeats, "probability": probability, "reasons": reasons}
    if unusual:
        given = {name: value for name, value in (request | {"best": best}).items() if value}
        refuse_unused_flags(given, "with --unusual")
    if model:
        refuse_unused_flags({**embedding, **({"horizon": horizon} if horizon else {})}, "with --model", but="workers")
        predictor = loaded_model(nx_rnce.LinkPredictor, model, graph, reading, embedding.get("workers"))
    elif graph:
        predictor = _fitted(read_graph(graph, reading), relation or [], horizon, repeats, embedding)
    else:
        raise ValueError("Name a graph to fit on, or a saved predictor by --model.")

    read = predictor._graph
    tables = []
    for asked in _relations_named(relation or [], read) or _fitted_relations(predictor):
        if unusual:
            tables.append(predictor.unusual(k, asked))
        else:
            _say_report(predictor.report, asked)
            tables.append((predictor.best if best else predictor.top)(k, relation=asked, **request))
    found = pd.concat(tables, ignore_index=True)
    save_model(predictor, save)
    # Where each column has one side, it gets the side's name and the bare ids.
    if is_bipartite(read) and isinstance(read.nodes[0], tuple) and found.source.str[0].nunique() == 1:
        sides = {end: found[end].iloc[0][0] for end in ("source", "target")}
        found = found.assign(source=found.source.str[1], target=found.target.str[1]).rename(columns=sides)
    write_table(found, output, "links")


def _fitted(graph: CSRGraph, relations: list[str], horizon: str | None, repeats: bool, options: Flags) -> Any:
    if repeats and not has_times(graph):
        raise ValueError("--repeats needs times. Name their column by --time.")
    length = float(horizon) if horizon and horizon.replace(".", "", 1).isdecimal() else horizon
    return nx_rnce.LinkPredictor(graph, horizon=length, relation=_relations_named(relations, graph) or None, **options)


def _relations_named(texts: list[str], graph: CSRGraph) -> list[Hashable]:
    """A relation may be a number."""
    relations = {str(name): name for name in graph.relations or ()}
    if unknown := [text for text in texts if text not in relations]:
        advice = suggestion(unknown[0], relations) if relations else "Fit with --edge-type, to name their column."
        raise ValueError(f"The graph has no relation {unknown[0]!r}. {advice}")
    return [relations[text] for text in dict.fromkeys(texts)]


def _fitted_relations(predictor: Any) -> list[Hashable]:
    """Those that a predictor is limited to, or else None for any."""
    state = predictor._state
    return [state.snapshot.relations[number] for number in state.models[0].relations or ()] or [None]


def _say_report(report: pd.DataFrame, relation: Hashable) -> None:
    if len(report) == 0:
        return
    if relation is not None and relation in report.index:
        report = report.loc[[relation]]
    elif len(report) > _REPORTED_ROWS and "any" in report.index:
        report = report.loc[["any"]]
    say(f"On hidden edges that it did not learn from:\n{report.round(3).to_string()}")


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
        if name in ("score", "probability", "change", "p_value")
        else list(map(cell, column.tolist()))
        for name, column in table.items()
    ]
    with replacing(output) if output else contextlib.nullcontext(sys.stdout) as destination:
        written = pd.DataFrame(dict(enumerate(columns)), dtype=object).set_axis(list(map(cell, table.columns)), axis=1)
        # The standard output turns "\n" into the system's own line end.
        line_end = os.linesep if output else "\n"
        written.to_csv(destination, index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator=line_end)
    if output:
        say(f"Wrote {len(table):,} {what} to {output}.")
