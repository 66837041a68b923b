"""The command `classify`."""

import re
import warnings
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import pandas as pd

import nx_rnce
from nx_rnce._core.options.checks import whole
from nx_rnce.cli.commands import NO_FLAGS, Flags, read_graph, say
from nx_rnce.cli.predictions import check_output, write_table
from nx_rnce.cli.reading import spell
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.io.cells.ids import PLAIN_INTEGER
from nx_rnce.io.files.node_tables import read_labels
from nx_rnce.io.files.sniffing import COMMENTS
from nx_rnce.io.files.text import read_text

_SEPARATORS = re.compile(r"[,;|\s]")


def classify(
    graph: Path,
    labels: Path,
    output: Path | None,
    probabilities: bool,
    doubtful: int | None,
    reading: Flags = NO_FLAGS,
    embedding: Flags = NO_FLAGS,
) -> None:
    if doubtful is not None:
        whole()("--doubtful", doubtful)
    check_output(output)
    read = read_graph(graph, reading)
    model = nx_rnce.NodeClassifier(read, _read_known(labels, read, reading.get("encoding")), **embedding)
    if len(model.report):
        say(f"On known labels that it did not learn from:\n{model.report.round(3).to_string()}")
    found = model.predict() if doubtful is None else model.doubtful(doubtful)
    if found.empty:
        say("Every node has a label already. --doubtful 20 lists the least likely ones.")
    if probabilities:
        each = model.predict_proba(found.node).reset_index(drop=True).map(lambda own: float(f"{own:.5g}"))
        found = pd.concat([found, each.rename(columns=lambda label: f"p({label})")], axis=1)
    found["node"] = [spell(node) if isinstance(node, tuple) else node for node in found.node.tolist()]
    write_table(found, output, "labels")


def _read_known(path: Path, graph: CSRGraph, encoding: str | None) -> pd.Series | set[Hashable]:
    """Nodes and labels; or from a file of one column, the members."""
    by_text, text = {spell(node): node for node in graph.nodes}, read_text(path, encoding)
    lines = [line.strip() for line in text.splitlines()]
    cells = [line.strip('"') for line in lines if line in by_text or (line and line[0] not in COMMENTS)]
    if 2 * sum(cell in by_text or not _SEPARATORS.search(cell) for cell in cells) > len(cells):
        has_header = cells[0] not in by_text and not cells[0].isdecimal() and len(cells) > 1
        return {by_text.get(cell, cell) for cell in cells[has_header:]}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* counts as a label")  # for the classifier it does not
        labels = read_labels(path, by_text, encoding)
    # The first column's name may tell whose bare ids it holds.
    labels.index.name = _SEPARATORS.split(cells[0])[0].strip('"')
    return labels.map(_as_typed)


def _as_typed(label: Any) -> Any:
    """A whole number as one, and tags like `Action|Comedy` as a list."""
    if not isinstance(label, str):
        return label
    if "|" in label:
        return [_as_typed(tag.strip()) for tag in label.split("|")]
    return int(digits) if PLAIN_INTEGER.fullmatch(digits := label.removesuffix(".0")) else label
