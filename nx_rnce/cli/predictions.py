"""The command `links`, and how a table of predictions is written."""

import contextlib
import csv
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
from nx_rnce.cli.reading import FirstReading
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.index import NodeIndex
from nx_rnce.graph.measures import has_times
from nx_rnce.graph.typed import is_bipartite, schema_of
from nx_rnce.vectors.tables import as_cell

_REPORTED_ROWS = 40


def links(
    graph: Path | None,
    k: int,
    output: Path | None,
    best: bool,
    unusual: bool,
    relation: str | None,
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
    if save and writable(save).suffix.lower() != ".npz":
        raise ValueError(f"A predictor is saved as .npz, so {save} should end in that.")
    request = {"repeats": repeats, "probability": probability, "reasons": reasons}
    if unusual:
        given = {name: value for name, value in (request | {"best": best}).items() if value}
        refuse_unused_flags(given, "with --unusual")
    if model:
        refuse_unused_flags({**embedding, **({"horizon": horizon} if horizon else {})}, "with --model", but="workers")
        predictor = _loaded(model, graph, reading, embedding.get("workers"))
    elif graph:
        predictor = _fitted(read_graph(graph, reading), relation, horizon, repeats, embedding)
    else:
        raise ValueError("Name a graph to fit on, or a saved predictor by --model.")

    read = predictor._state.snapshot.graph
    asked = _relation_named(relation, read)
    if unusual:
        found = predictor.unusual(k, asked)
    else:
        _say_report(predictor.report, asked)
        found = (predictor.best if best else predictor.top)(k, relation=asked, **request)
    if save:
        nx_rnce.save(predictor, save)
        say(f"Saved the predictor to {save}.")
    # Where each column has one side, it gets the side's name and the bare ids.
    if is_bipartite(read) and isinstance(read.nodes[0], tuple) and found.source.str[0].nunique() == 1:
        sides = {end: found[end].iloc[0][0] for end in ("source", "target")}
        found = found.assign(source=found.source.str[1], target=found.target.str[1]).rename(columns=sides)
    write_table(found, output, "links")


def _fitted(graph: CSRGraph, relation: str | None, horizon: str | None, repeats: bool, options: Flags) -> Any:
    if repeats and not has_times(graph):
        raise ValueError("--repeats needs times. Name their column by --time.")
    length = float(horizon) if horizon and horizon.replace(".", "", 1).isdecimal() else horizon
    return nx_rnce.LinkPredictor(graph, horizon=length, relation=_relation_named(relation, graph), **options)


def _loaded(model: Path, new_rows: Path | None, reading: Flags, workers: int | None) -> Any:
    predictor: Any = nx_rnce.load(model)
    if not isinstance(predictor, nx_rnce.LinkPredictor):
        raise ValueError(f"{model} holds vectors, and no link predictor. Save one by nx-rnce links --save.")
    if workers is not None:
        predictor._state.workspace.workers = whole()("--workers", workers)
    if new_rows is None:
        refuse_unused_flags(reading, "without a file of new rows")
        return predictor
    later: Path | CSRGraph = new_rows
    if reading:  # `update` takes no options of files, and no node files
        first = predictor._state.snapshot.graph
        later = read_graph(new_rows, reading, FirstReading(schema_of(first), NodeIndex.of(first).has_typed_keys))
    updated = nx_rnce.update(predictor, later, keep=True)
    say(f"Added the rows of {new_rows} to {predictor!r}, which is now {updated!r}.")
    return updated


def _relation_named(text: str | None, graph: CSRGraph) -> Hashable:
    """A relation may be a number."""
    relations = {str(name): name for name in graph.relations or ()}
    if text is not None and text not in relations:
        advice = suggestion(text, relations) if relations else "Name the column of relations by --edge-type."
        raise ValueError(f"The graph has no relation {text!r}. {advice}")
    return None if text is None else relations[text]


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
        if name in ("score", "probability")
        else list(map(cell, column.tolist()))
        for name, column in table.items()
    ]
    with replacing(output) if output else contextlib.nullcontext(sys.stdout) as destination:
        written = pd.DataFrame(dict(enumerate(columns)), dtype=object).set_axis(list(map(cell, table.columns)), axis=1)
        written.to_csv(destination, index=False, quoting=csv.QUOTE_NONNUMERIC)
    if output:
        say(f"Wrote {len(table):,} {what} to {output}.")
