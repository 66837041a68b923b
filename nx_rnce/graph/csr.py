"""The graph as every method reads it."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.runtime.messages import some
from nx_rnce.graph.edge_table import EdgeTable
from nx_rnce.graph.relations import Relations
from nx_rnce.graph.schema import Schema

if TYPE_CHECKING:
    import pandas

LARGEST_COUNT = 2**31 - 1
_ADVICE = "Let to_csr build it from a SciPy matrix, and do not edit its arrays."


class NodeTypes(NamedTuple):
    """Row `i` has the type `names[codes[i]]`."""

    codes: np.ndarray
    names: tuple[Hashable, ...]

    def updated(self, rows: np.ndarray, given: "NodeTypes") -> "NodeTypes":
        """A copy in which these rows have the `given` types, except where that has the code -1."""
        names = tuple(dict.fromkeys(self.names + given.names))
        codes, is_given = self.codes.copy(), given.codes >= 0
        codes[rows[is_given]] = np.array([names.index(name) for name in given.names], np.int32)[given.codes[is_given]]
        return NodeTypes(codes, names)


class FeatureBlock(NamedTuple):
    """Node features of one kind. Row `i` of `values` belongs to the graph's row `rows[i]`."""

    name: Hashable
    columns: Sequence[Hashable]
    rows: np.ndarray
    values: Any  # float32, or float64 if some are large. Dense, with NaN where a value is missing; or sparse


Reading = Schema  # the name under which earlier pickles hold it


@dataclass(frozen=True, eq=False, repr=False)
class CSRGraph:
    """A checked graph in compressed sparse rows. :func:`to_csr` makes one; treat it as read-only.

    One that you build or edit yourself is checked whenever it is used. Its rows need not be sorted, nor its
    weights scaled, and its arrays may be of any integer or float type.

    Attributes
    ----------
    nodes : sequence
        The node of each row.
    indptr, indices : ndarray of int32
        Row ``i`` has edges to the rows ``indices[indptr[i]:indptr[i + 1]]``, in rising order.
        An undirected edge stands in both of its rows, and a self-loop once.
    weights : ndarray of float32
        One for each of `indices`: positive, with mean 1.
    directed : bool
    node_types : NodeTypes or None
        The ``names`` of the types, and each row's position among them in ``codes``.
    relations : mapping or None
        The adjacency matrix of each edge type. `weights` holds their sum, in which no relation drowns another.
    features : tuple of FeatureBlock, or None
    log : EdgeTable or None
        The rows as they were given, if they have times or ratings. :meth:`to_dataframe` shows them.
    reading : Schema or None
        Which column got which of the ``roles``, which are ``unused``, and how many rows were ``left_out``.
        ``print(graph)`` shows that. Results keep it, to read later rows alike.
    weight_unit : float
        The given weight that became 1.

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> nx_rnce.to_csr(nx.path_graph("abc"))
    <CSRGraph: 3 nodes, 2 edges, undirected, unweighted>
    """

    nodes: Sequence[Hashable]
    indptr: np.ndarray
    indices: np.ndarray
    weights: np.ndarray
    directed: bool
    node_types: NodeTypes | None = None
    relations: Mapping[Hashable, sp.csr_array] | None = None
    features: tuple[FeatureBlock, ...] | None = None
    log: EdgeTable | None = None
    reading: Schema | None = None
    weight_unit: float = 1.0

    def __post_init__(self) -> None:
        if self.directed not in (True, False):
            raise ValueError(f"A CSRGraph's directed must be True or False, not {self.directed!r}.")
        arrays = {name: np.asarray(getattr(self, name)) for name in ("indptr", "indices", "weights")}
        _check_bounds(len(self), **arrays)
        for name, array in arrays.items():
            with np.errstate(over="ignore"):  # an infinite weight is refused where the graph is used
                narrow = np.ascontiguousarray(array, np.float32 if name == "weights" else np.int32)
            object.__setattr__(self, name, narrow)
        if self.relations and not isinstance(self.relations, Relations):
            object.__setattr__(self, "relations", Relations(self.relations))

    def __len__(self) -> int:
        return len(self.nodes)

    def __repr__(self) -> str:
        direction = "directed" if self.directed else "undirected"
        weights = "weighted" if self.weighted else "unweighted"
        return f"<CSRGraph: {len(self):,} nodes, {self.number_of_edges():,} edges, {direction}, {weights}>"

    def __str__(self) -> str:
        lines = [repr(self)]
        roles, unused, left_out, *_ = self.reading or Schema.empty()
        if roles:
            lines.append("Columns: " + ", ".join(f"{role}={column!r}" for role, column in roles.items()))
        if unused:
            lines.append(f"Not used: {some(unused)}")
        if self.node_types:
            lines.append(f"Node types: {some(self.node_types.names)}")
        if self.relations:
            lines.append(f"Relations: {some(list(self.relations))}")
        if left_out:
            lines.append("Rows left out: " + ", ".join(f"{count:,} {reason}" for reason, count in left_out.items()))
        if self.log is not None and self.log.time_error:
            lines.append(f"Times not read: {self.log.time_error}")
        return "\n".join(lines)

    @cached_property
    def weighted(self) -> bool:
        """Whether any two edges differ in weight."""
        return len(self.weights) > 0 and bool(self.weights.min() != self.weights.max())

    def number_of_edges(self) -> int:
        """Count the edges: an undirected one once, and parallel ones as one."""
        if self.directed:
            return len(self.indices)
        _check_bounds(len(self), self.indptr, self.indices, self.weights)
        return (len(self.indices) + int(np.count_nonzero(self.to_scipy().diagonal()))) // 2

    def to_scipy(self) -> sp.csr_array:
        """The adjacency matrix, sharing this graph's memory."""
        return sp.csr_array((self.weights, self.indices, self.indptr), shape=(len(self), len(self)))

    def edge_table(self) -> EdgeTable:
        """The log; or else a row for each edge of each relation, and one for an undirected edge."""
        if self.log is not None:
            return self.log
        relations = self.relations or Relations({None: self.to_scipy()}, [self.weight_unit])
        relations = relations if isinstance(relations, Relations) else Relations(relations)
        parts = list(relations.cells.values())
        sources = np.concatenate([cells.row for cells in parts]).astype(np.int32, copy=False)
        targets = np.concatenate([cells.col for cells in parts]).astype(np.int32, copy=False)
        weights = [cells.data * np.float64(unit) for cells, unit in zip(parts, relations.units, strict=True)]
        table = EdgeTable(sources, targets, np.concatenate(weights))
        if self.relations:
            codes = np.repeat(np.arange(len(parts), dtype=np.int32), [cells.nnz for cells in parts])
            table = table.replace(relations=codes, relation_names=tuple(self.relations))
        return table if self.directed else table.take(table.sources <= table.targets)

    def to_dataframe(self) -> "pandas.DataFrame":
        """The edges as a table: ``source``, ``target``, ``weight``, and any ``relation``, ``time`` and ``rating``.

        With times or ratings it has the rows that were given, dislikes included. Dates are in UTC.

        Examples
        --------
        >>> import nx_rnce, pandas
        >>> log = pandas.DataFrame({"From": ["a", "b"], "To": ["b", "c"], "Stars": [5, 1]})
        >>> nx_rnce.to_csr(log).to_dataframe()
          source target  weight  rating
        0      a      b     1.0     5.0
        1      b      c     1.0     1.0
        """
        import pandas  # only users of pandas should wait for its import

        table, nodes = self.edge_table(), np.fromiter(self.nodes, object, len(self))
        columns = {name.removesuffix("s"): column for name, column in table.columns().items()}
        columns |= {"source": nodes[table.sources], "target": nodes[table.targets]}
        if self.log is None:  # the weights have been scaled and back
            columns["weight"] = np.where(
                np.isclose(table.weights, table.weights.round(), 1e-6, 0), table.weights.round(), table.weights
            )
        if table.relations is not None:
            columns["relation"] = np.fromiter(table.relation_names, object)[table.relations]
        if table.times is not None and table.has_dates:
            columns["time"] = np.round(table.times * 1e6).astype("datetime64[us]")
        frame = pandas.DataFrame(columns, copy=True)
        return frame.infer_objects() if set(map(type, self.nodes)) == {int} else frame


def _check_bounds(nodes: int, indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray) -> None:
    """Refuse arrays that would lead compiled code, ours or SciPy's, outside its memory."""
    for name, array, kinds in ("indptr", indptr, "iu"), ("indices", indices, "iu"), ("weights", weights, "biuf"):
        if array.ndim != 1 or (array.size and array.dtype.kind not in kinds):
            wanted = "numbers" if name == "weights" else "integers"
            raise ValueError(
                f"A CSRGraph's {name} must be a flat array of {wanted}, not {array.dtype} of shape {array.shape}."
            )
    if max(nodes, len(indices)) > LARGEST_COUNT:
        raise ValueError(f"A CSRGraph holds at most {LARGEST_COUNT:,} nodes, and as many edges. Embed a subgraph.")
    if len(indptr) != nodes + 1 or len(weights) != len(indices):
        raise ValueError(
            f"A CSRGraph of {nodes:,} nodes and {len(indices):,} indices needs {nodes + 1:,} entries in indptr and "
            f"{len(indices):,} weights, not {len(indptr):,} and {len(weights):,}. {_ADVICE}"
        )
    if indptr[0] != 0 or indptr[-1] != len(indices) or (indptr[1:] < indptr[:-1]).any():
        raise ValueError(
            f"The CSRGraph's indptr must rise from 0 to {len(indices):,}, its number of indices. {_ADVICE}"
        )
    if len(indices) and not 0 <= indices.min() <= indices.max() < nodes:
        raise ValueError(
            f"The CSRGraph's indices must be rows from 0 to {nodes - 1:,}, "
            f"and they run from {indices.min():,} to {indices.max():,}. {_ADVICE}"
        )
