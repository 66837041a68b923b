"""What each command does. Results go to standard output, and the rest to standard error."""

import inspect
import sys
import time
from collections.abc import Hashable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any

import nx_rnce
from nx_rnce._core.options.checks import whole
from nx_rnce._core.runtime.messages import printable
from nx_rnce.cli.reading import FirstReading, read_with_nodes
from nx_rnce.graph.csr import CSRGraph, NodeTypes
from nx_rnce.graph.index import node_text
from nx_rnce.io.files.node_tables import keys_by_text, read_labels
from nx_rnce.saving import check_destination
from nx_rnce.vectors.node_vectors import index_of, types_of

Flags = Mapping[str, Any]
NO_FLAGS: Flags = MappingProxyType({})


def say(message: str) -> None:
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr)


def read_graph(path: Path, reading: Flags, first: FirstReading | None = None) -> CSRGraph:
    """Read a file, and say how."""
    graph, how = read_with_nodes(path, reading, first)
    direction = "directed" if graph.directed else "undirected"
    weights = "weighted" if graph.weighted else "unweighted"
    say(f"Read {path} ({how}): {len(graph):,} nodes, {graph.number_of_edges():,} edges, {direction}, {weights}.")
    for line in str(graph).split("\n")[1:]:
        say(f"{line}.")
    return graph


def _as_options(embedding: Flags, graph: CSRGraph) -> dict[str, Any]:
    """The flags, with a start loaded from its file, and metapaths in the graph's own types."""
    options = dict(embedding)
    if Path(options.get("init", "")).suffix:
        options["init"] = load_vectors(options["init"])
    if "metapaths" in options:
        options["metapaths"] = [
            tuple(_type_named(name, graph.node_types) for name in path.split(",")) for path in options["metapaths"]
        ]
    return options


def _type_named(text: str, types: NodeTypes | None) -> Hashable:
    """A type may be a number."""
    names = types.names if types else ()
    return next((name for name in names if str(name) == text.strip()), text.strip())


def refuse_unused_flags(options: Flags, reason: str, but: str = "") -> None:
    if unused := sorted(options.keys() - {but}):
        raise ValueError(f"--{unused[0].replace('_', '-')} has no effect {reason}. Leave it out.")


def _check_flags(embedding: Flags) -> None:
    """Refuse a flag that the method lacks, before a large graph is read."""
    from nx_rnce.methods.catalogue import method_named  # `similar` should not wait for the methods' import

    method = embedding.get("method", "auto")
    takes = inspect.signature(method_named(method)).parameters
    if unknown := embedding.keys() - {"method", *takes}:
        name = min(unknown)
        raise ValueError(f"{method} has no option {name!r}. Leave out --{name.replace('_', '-')}, or change --method.")


def embed(graph: Path, output: Path, reading: Flags = NO_FLAGS, embedding: Flags = NO_FLAGS) -> None:
    check_destination(output)
    _check_flags(embedding)
    read, started = read_graph(graph, reading), time.perf_counter()
    kv = nx_rnce.embed(read, **_as_options(embedding, read))
    nx_rnce.save(kv, output)
    seconds = time.perf_counter() - started
    say(f"Wrote {len(kv):,} vectors of {kv.vector_size} dimensions to {output} ({kv.info['method']}, {seconds:.1f} s).")


def load_vectors(path: Path | str) -> Any:
    """Vectors, also those of a saved link predictor."""
    loaded = nx_rnce.load(path)
    if not hasattr(loaded, "vectors"):
        raise ValueError(f"{path} holds a {type(loaded).__name__}, and no vectors. Make those by nx-rnce embed.")
    return loaded if isinstance(loaded, nx_rnce.NodeVectors) else loaded.vectors


def similar(vectors: Path, nodes: list[str], k: int, of_type: str | None) -> None:
    kv = load_vectors(vectors)
    index = index_of(kv)
    key_of = keys_by_text(index)
    rows = index.required_rows([key_of.get(text, text) for text in nodes], str(vectors))
    keys = [kv.index_to_key[row] for row in rows.tolist()]
    for key in keys:
        if key in kv.untrained:
            raise ValueError(f"Node {node_text(key)!r} had no edge to another, so nothing is similar to it.")
    wanted = None if of_type is None else _type_named(of_type, types_of(kv))
    for node, similarity in kv.most_similar(keys, topn=whole()("-k", k), node_type=wanted):
        print(f"{printable(node_text(node))}\t{similarity:.4f}")


def evaluate(
    vectors: Path | None,
    labels: Path | None,
    train: list[float],
    graph: Path | None,
    repeats: int | None,
    normalize: bool,
    reading: Flags = NO_FLAGS,
    embedding: Flags = NO_FLAGS,
) -> None:
    protocol: dict[str, Any] = {"normalize": normalize} | ({} if repeats is None else {"repeats": repeats})
    if vectors is None and graph and not labels:
        _check_flags(embedding)
        read = read_graph(graph, reading)
        scores = nx_rnce.evaluate.link_prediction(read, **protocol, **_as_options(embedding, read))
        print(scores.round(4).to_string())
        return
    if vectors is None or not (labels or graph):
        raise ValueError("Give vectors with --labels or --graph, or --graph alone for link prediction.")
    refuse_unused_flags(embedding, "on vectors that are already made", but="seed")
    refuse_unused_flags(NO_FLAGS if graph else reading, "without --graph", but="encoding")
    kv = load_vectors(vectors)
    if labels:
        truth = read_labels(labels, index_of(kv), reading.get("encoding"))
        print(nx_rnce.evaluate.classification(kv, truth, train=train, **protocol, **embedding).round(4).to_string())
    if graph:
        precision = nx_rnce.evaluate.reconstruction(
            kv, read_graph(graph, reading, FirstReading.of_vectors(kv)), normalize=normalize
        )
        print(f"reconstruction precision {precision:.4f}")
