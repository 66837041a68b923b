"""The command `classify`."""

from pathlib import Path

import pandas as pd

import nx_rnce
from nx_rnce._core.options.checks import whole
from nx_rnce.cli.commands import NO_FLAGS, Flags, read_graph, say
from nx_rnce.cli.predictions import check_output, write_table
from nx_rnce.graph.index import NodeIndex, node_text
from nx_rnce.io.files.node_tables import read_labels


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
    model = nx_rnce.NodeClassifier(read, read_labels(labels, NodeIndex.of(read), reading.get("encoding")), **embedding)
    if len(model.report):
        say(f"On known labels that it did not learn from:\n{model.report.round(3).to_string()}")
    found = model.predict() if doubtful is None else model.doubtful(doubtful)
    if found.empty:
        say("Every node has a label already. --doubtful 20 lists the least likely ones.")
    if probabilities:
        by_label = model.predict_proba(found.node).reset_index(drop=True).map(lambda value: float(f"{value:.5g}"))
        found = pd.concat([found, by_label.rename(columns=lambda label: f"p({label})")], axis=1)
    found["node"] = [node_text(node) if isinstance(node, tuple) else node for node in found.node.tolist()]
    write_table(found, output, "labels")
