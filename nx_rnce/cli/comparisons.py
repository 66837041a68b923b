"""The commands `match` and `changes`, which take two graphs."""

from pathlib import Path

import pandas as pd

import nx_rnce
from nx_rnce.cli.commands import NO_FLAGS, Flags, read_graph, refuse_unused_flags, say
from nx_rnce.cli.predictions import check_output, write_table
from nx_rnce.cli.reading import FirstReading
from nx_rnce.graph.index import NodeIndex, node_text
from nx_rnce.graph.typed import schema_of
from nx_rnce.io.files.node_tables import read_id_table

_SURE = 0.9
_SIGNIFICANT = 0.01


def match(
    first: Path,
    second: Path,
    known: Path | None,
    same_ids: bool,
    second_node_file: list[Path] | None,
    output: Path | None,
    reading: Flags = NO_FLAGS,
    embedding: Flags = NO_FLAGS,
) -> None:
    check_output(output)
    if ("node_file" in reading) != bool(second_node_file):
        raise ValueError("Give each graph its table of nodes: --node-file for the first, and --second-node-file.")
    of_second = {**reading, "node_file": second_node_file} if second_node_file else reading
    graphs = read_graph(first, reading), read_graph(second, of_second)
    indices = NodeIndex.of(graphs[0]), NodeIndex.of(graphs[1])
    given = same_ids if known is None else read_id_table(known, *indices, reading.get("encoding"))
    pairs = nx_rnce.match_nodes(*graphs, known=given, **embedding)
    say(f"{(pairs.probability > _SURE).sum():,} of {len(pairs):,} pairs have a probability above {_SURE}.")
    write_table(_as_typed(pairs, "first", "second"), output, "pairs")


def changes(
    before: Path, after: Path, output: Path | None, reading: Flags = NO_FLAGS, embedding: Flags = NO_FLAGS
) -> None:
    check_output(output)
    refuse_unused_flags({name: reading[name] for name in reading.keys() & {"features"}}, "on changes")
    first = read_graph(before, reading)
    second = read_graph(after, reading, FirstReading(schema_of(first), NodeIndex.of(first).has_typed_keys))
    nodes = nx_rnce.changed_nodes(first, second, **embedding)
    tested, moved = nodes.p_value.notna().sum(), (nodes.p_value < _SIGNIFICANT).sum()
    say(
        f"{moved:,} of {tested:,} nodes have a p-value under {_SIGNIFICANT}. "
        f"Chance would give about {_SIGNIFICANT * tested:,.0f}."
    )
    for name in "was_near", "now_near":
        nodes[name] = ["|".join(map(node_text, near)) for near in nodes[name]]
    write_table(_as_typed(nodes, "node"), output, "nodes")


def _as_typed(table: pd.DataFrame, *names: str) -> pd.DataFrame:
    """With the nodes in these columns as the command takes them: ("user", 5) is user:5."""
    spelt = {name: [node_text(node) if isinstance(node, tuple) else node for node in table[name]] for name in names}
    return table.assign(**spelt)
