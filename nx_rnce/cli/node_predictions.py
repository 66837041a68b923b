"""The commands `classify` and `regress`."""

import warnings
from pathlib import Path
from typing import Any

import pandas as pd

import nx_rnce
from nx_rnce._core.options.checks import whole
from nx_rnce._core.runtime.files import expanded
from nx_rnce.cli.commands import NO_FLAGS, Flags, read_graph, refuse_unused_flags, say
from nx_rnce.cli.predictions import check_output, write_table
from nx_rnce.cli.reading import labels_named
from nx_rnce.cli.saved_models import check_model_path, loaded_model, save_model
from nx_rnce.graph.index import node_text
from nx_rnce.labels.known import LEFT_OUT_WARNING


def classify(
    graph: Path | None,
    labels: str | None,
    output: Path | None,
    probabilities: bool,
    doubtful: int | None,
    model: Path | None,
    save: Path | None,
    reading: Flags = NO_FLAGS,
    embedding: Flags = NO_FLAGS,
) -> None:
    _check_outputs(output, save, doubtful)
    classifier = _predictor(nx_rnce.NodeClassifier, graph, "labels", labels, model, reading, embedding)
    found = _answers(classifier, doubtful, "label")
    if probabilities:
        by_label = classifier.predict_proba(found.node).reset_index(drop=True).map(lambda value: float(f"{value:.5g}"))
        found = pd.concat([found, by_label.rename(columns=lambda label: f"p({label})")], axis=1)
    save_model(classifier, save)
    _write(found, output, "labels")


def regress(
    graph: Path | None,
    values: str | None,
    output: Path | None,
    doubtful: int | None,
    model: Path | None,
    save: Path | None,
    reading: Flags = NO_FLAGS,
    embedding: Flags = NO_FLAGS,
) -> None:
    _check_outputs(output, save, doubtful)
    regressor = _predictor(nx_rnce.NodeRegressor, graph, "values", values, model, reading, embedding)
    found = _answers(regressor, doubtful, "value")
    estimates = found.columns.drop(["node", "value"] if doubtful else "node")
    found[estimates] = found[estimates].map(lambda value: float(f"{value:.8g}"))
    save_model(regressor, save)
    _write(found, output, "values")


def _check_outputs(output: Path | None, save: Path | None, doubtful: int | None) -> None:
    if doubtful is not None:
        whole()("--doubtful", doubtful)
    check_output(output)
    check_model_path(save)


def _predictor(
    cls: Any, graph: Path | None, what: str, known: str | None, model: Path | None, reading: Flags, options: Flags
) -> Any:
    """Load one, or fit one. `known` is the text of the flag that is called `what`."""
    if model:
        refuse_unused_flags({**options, **({what: known} if known else {})}, "with --model", but="workers")
        return loaded_model(cls, model, graph, reading, options.get("workers"))
    if not (graph and known):
        raise ValueError(f"Name a graph and its --{what} to fit on, or a saved predictor by --model.")
    read = read_graph(graph, reading)
    labels = labels_named(known, f"--{what}", graph, reading, read)
    if not expanded(known).exists():  # it goes without saying that a column is not its own feature
        warnings.filterwarnings("ignore", f".*{LEFT_OUT_WARNING}")
    return cls(read, labels, **options)


def _answers(predictor: Any, doubtful: int | None, noun: str) -> pd.DataFrame:
    if len(predictor.report):
        say(f"On known {noun}s that it did not learn from:\n{predictor.report.round(3).to_string()}")
    found = predictor.predict() if doubtful is None else predictor.doubtful(doubtful)
    if found.empty:
        say(f"There is no {noun} to predict. --doubtful 20 lists the least likely of the known ones.")
    return found


def _write(found: pd.DataFrame, output: Path | None, what: str) -> None:
    found["node"] = [node_text(node) if isinstance(node, tuple) else node for node in found.node.tolist()]
    write_table(found, output, what)
