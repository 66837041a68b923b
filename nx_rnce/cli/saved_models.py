"""The flags --save and --model, which all predicting commands have."""

from pathlib import Path
from typing import Any

import nx_rnce
from nx_rnce._core.options.checks import whole
from nx_rnce._core.runtime.files import writable
from nx_rnce._core.runtime.messages import counted
from nx_rnce.cli.commands import Flags, read_graph, refuse_unused_flags, say
from nx_rnce.cli.reading import FirstReading, later_node_data
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.index import NodeIndex
from nx_rnce.graph.measures import has_times
from nx_rnce.graph.typed import schema_of


def check_model_path(save: Path | None) -> None:
    if save and writable(save).suffix.lower() != ".npz":
        raise ValueError(f"A predictor is saved as .npz, so {save} should end in that.")


def save_model(predictor: Any, save: Path | None) -> None:
    if save:
        nx_rnce.save(predictor, save)
        say(f"Saved the predictor to {save}.")


def loaded_model(cls: type, model: Path, new_rows: Path | None, reading: Flags, workers: int | None) -> Any:
    """A saved predictor of this class, with any new rows added."""
    predictor: Any = nx_rnce.load(model) if model.suffix.lower() == ".npz" else None
    if not isinstance(predictor, cls):
        raise ValueError(f"{model} holds no {cls.__name__}. Save one by this command's --save.")
    loaded: Any = predictor
    if workers is not None:
        loaded._use_workers(whole()("--workers", workers))
    if new_rows is None:
        refuse_unused_flags(reading, "without a file of new rows")
        return loaded
    first = loaded._graph
    reading, about_nodes = later_node_data(reading, first)
    later: Path | CSRGraph = new_rows
    if reading:  # `update` takes no options of files
        later = read_graph(new_rows, reading, FirstReading(schema_of(first), NodeIndex.of(first).has_typed_keys))
    updated = nx_rnce.update(loaded, later, keep=True, **about_nodes)
    rows, nodes = len(updated._graph.edge_table()) - len(first.edge_table()), len(updated._graph) - len(first)
    say(f"{new_rows} added {counted(rows, 'event' if has_times(first) else 'edge')} and {counted(nodes, 'node')}.")
    return updated
