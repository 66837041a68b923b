"""Every option, declared once: its type, its check, and the text that the docstrings and the command show."""

import dataclasses
from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypedDict

from nx_rnce._core.options import checks
from nx_rnce._core.options.checks import Check, anything, flag, flag_or_bit, number, one_of, positive, whole

DISTANCES = (None, "w1", "w2", "w3", "gaussian", "laplacian")
TASKS = ("classification", "links", "recommend", "triples", "reconstruction")
# For a method that has a distance term only with some objectives. None cannot say so: it means plain NCE.
DEFAULT_DIST = "default"
DEFAULT_WEIGHT = "weight"
LARGEST_GROUP = 32

_walk_bias = number("from 1e-12 to 1e12", lambda value: 1e-12 <= value <= 1e12)


class Declaration(NamedTuple):
    check: Check
    meaning: str
    shown_type: str | None = None  # in docstrings; by default the annotation's name
    is_flag: bool = True  # of the command
    choices: Collection[str | None] = ()


def option(check: Check, meaning: str, shown_type: str | None = None, *, is_flag: bool = True) -> Any:
    """Declare a field. Defaults belong to the methods' signatures, so here an option is None until it is set."""
    return dataclasses.field(default=None, metadata={"declaration": Declaration(check, meaning, shown_type, is_flag)})


def choice(values: Collection[str | None], meaning: str) -> Any:
    """Declare a field that takes one of a few names."""
    declaration = Declaration(one_of(values), meaning, "{" + ", ".join(map(repr, values)) + "}", choices=values)
    return dataclasses.field(default=None, metadata={"declaration": declaration})


class TableOptions(TypedDict, total=False):
    """The keywords that every function takes for an edge table, as type checkers see them."""

    source: Hashable
    target: Hashable
    directed: bool | None
    bipartite: bool | None
    dropna: bool | None


# These roles are taken unasked by a column of a customary name, and False turns them off.
OPTIONAL_ROLES = "edge_type", "time", "rating"


@dataclass(frozen=True, kw_only=True)
class GraphOptions:
    """How a graph object or an edge table is to be read."""

    weight: Hashable = option(
        anything, "The edge attribute or column that holds the weights. None ignores them.", "str or None"
    )
    features: Any = option(
        anything,
        "What is known of the nodes: names of their attributes, a DataFrame indexed by node, or a dense or sparse "
        "matrix in the graph's order. False ignores those that the graph carries.",
        "str, list of str, DataFrame or matrix",
    )
    node_type: Any = option(
        anything,
        "Each node's type: the name of an attribute or of a column of `features`, a mapping or Series by node, an "
        "array in the graph's order, or an edge table's two columns of types.",
        "str, dict, Series or array",
    )
    edge_type: Hashable = option(
        anything,
        "The column or edge attribute of the relations. By default one called relation, predicate or edge_type.",
        "str or False",
    )
    time: Hashable = option(
        anything,
        "The column or edge attribute of the times. By default one called time, timestamp, date or datetime.",
        "str or False",
    )
    rating: Hashable = option(
        anything,
        "The column or edge attribute of the ratings. By default one called rating, stars or sign. A negative rating, "
        "or one below the middle of its scale, is a dislike and no edge.",
        "str or False",
    )
    source: Hashable = option(anything, "An edge table's column of first ends, by name or position from 0.", "str")
    target: Hashable = option(anything, "Its column of second ends.", "str")
    directed: bool | None = option(flag_or_bit, "Whether an edge table's edges lead one way.")
    bipartite: bool | None = option(flag_or_bit, "Whether an edge table's two columns are separate sets of nodes.")
    dropna: bool | None = option(
        flag, "Leave out the rows of an edge table that lack an id. By default they are an error."
    )
    schema: Any = None  # the Schema of the first rows, when later ones are read

    @classmethod
    def declarations(cls) -> dict[str, Declaration]:
        return {field.name: field.metadata["declaration"] for field in dataclasses.fields(cls) if field.metadata}

    @classmethod
    def checked(cls, **given: Any) -> Self:
        """Options from a user's values. None is not checked: it means that the option is not given."""
        declared = cls.declarations()
        return cls(**{name: declared[name].check(name, value) for name, value in given.items() if value is not None})

    @classmethod
    def of(cls, other: "GraphOptions") -> Self:
        """Those of the other options that this class has."""
        names = {field.name for field in dataclasses.fields(cls)}
        return cls(**{name: value for name, value in vars(other).items() if name in names})

    def for_tables(self) -> dict[str, Any]:
        """The given options that say how a table or edge attributes are read, except `weight`."""
        names = *TableOptions.__annotations__, *OPTIONAL_ROLES
        return {name: value for name in names if (value := vars(self)[name]) is not None}

    def only_for_tables(self) -> dict[str, Any]:
        """Those of them that mean nothing for a graph's edge attributes."""
        return {name: value for name, value in self.for_tables().items() if name not in OPTIONAL_ROLES}

    def with_defaults(self, *defaults: "GraphOptions") -> Self:
        """A copy in which each option that is None takes the first value that one of `defaults` has."""
        layers = [vars(options) for options in (*reversed(defaults), self)]
        return type(self)(**{name: value for layer in layers for name, value in layer.items() if value is not None})


_FILE_FORMATS = (
    *("edgelist", "csv", "tsv", "matrix", "adjlist", "sif", "lgl"),
    *("parquet", "mtx", "mat", "npz", "gml", "graphml", "gexf", "pajek", "json", "ntriples"),
)


@dataclass(frozen=True, kw_only=True)
class FileOptions(GraphOptions):
    """How a file is to be read."""

    format: str = option(
        one_of(_FILE_FORMATS),
        "The file's format, where its first lines and its extension do not tell: edgelist (also called csv or tsv), "
        "matrix, adjlist, sif, lgl, parquet, mtx, mat, npz, gml, graphml, gexf, pajek, json or ntriples.",
    )
    sep: str = option(anything, "The separator: any text, 'tab', or 'space' for any run of blanks.")
    header: bool = option(flag, "Whether the first row names the columns.")
    comments: str = option(anything, "The characters that begin a comment line; # and % by default.")
    encoding: str = option(anything, "The encoding of the text; UTF-8 by default.")
    variable: str = option(anything, "Which matrix of a .mat file to read, if several could be meant.")
    node_name: str = option(anything, "The node attribute that names the nodes of such formats as GraphML, or 'id'.")


FILE_SETTINGS = tuple(name for name in FileOptions.declarations() if name not in GraphOptions.declarations())


class Call(NamedTuple):
    """The call that some options came from."""

    method: str
    takes: tuple[str, ...]  # the options of its signature
    chosen: frozenset[str]  # those that the caller set to something other than the default


@dataclass(frozen=True, kw_only=True)
class Options(GraphOptions):
    """The options of one embedding. One that the method does not take stays None."""

    call: Call = None  # type: ignore[assignment]
    small_steps: int | None = None  # how many stand for one usual step: see engine/small_steps.py

    task: str = choice(TASKS, "What the vectors are for.")
    dim: int = option(whole(), "The embedding's dimension: the length of each vector.")
    uncertainty: float = option(
        number("from 0 to 100", lambda value: 0 <= value <= 100),
        "How far a node with few edges is set apart from all others. 1 by default, and 0 turns that off.",
    )

    # The objective
    dist: str | None = choice(DISTANCES, "The distance term, which pulls a positive pair together. None is plain NCE.")
    beta: float = option(
        checks.one_or_two_weights, "The distance term's weight. Its default follows the method, distance and graph."
    )
    gamma: float = option(positive, "The width of the gaussian and laplacian distances; 1 by default.")
    penalty: float = option(
        checks.not_negative,
        "For task='triples', the weight of the vectors' squared lengths. By default hidden triples set it.",
    )
    kernel: str = choice(("gaussian", "schoenberg"), "The kernel function of the kernel loss.")
    sigma: float = option(positive, "The width of the Gaussian kernel exp(-r²/σ²); 1 by default.")
    alpha: float = option(positive, "The exponent of Schoenberg's kernel (1 + r²)^-α; 2 by default.")
    hierarchical: bool = option(flag, "Whether DeepWalk uses hierarchical softmax instead of negative sampling.")
    negatives: int = option(whole(1, 1000), "Negative samples for each positive pair.")
    rns: bool = option(flag, "Robust negative sampling: no neighbour is a negative, and a penalty keeps vectors short.")
    decay: float = option(positive, "What each further step of a path counts in HOPE's Katz index.")

    # The positive pairs
    samples: int = option(whole(), "How many positive pairs to train on. The default grows with the graph.")
    similarity: str = choice(("ppr", "adjacency", "simrank"), "The similarity between nodes that VERSE learns.")
    damping: float = option(
        number("above 0 and at most 0.999", lambda value: 0 < value <= 0.999),
        "The chance that a random walk goes on after each step.",
    )
    metapaths: Any = option(
        checks.metapaths,
        "Sequences of node types for the walks to follow, such as [('author', 'paper', 'author')].",
        "list of tuples",
        is_flag=False,
    )
    num_walks: int = option(whole(), "Random walks from each node.")
    walk_length: int = option(whole(2, 10_000), "Nodes in a walk.")
    window: int = option(whole(1, 200), "The skip-gram window: how many steps apart the nodes of a pair may stand.")
    p: float = option(_walk_bias, "node2vec's return parameter, which divides the weight of the step back.")
    q: float = option(_walk_bias, "node2vec's in-out parameter, which divides the weight of a step outward.")
    weighted_bias: bool = option(
        flag, "Use node2vec+, meant for dense weighted graphs: a light edge leads outward too."
    )
    epochs: int = option(whole(), "Passes over the sequences. By default, more for less data.", is_flag=False)

    # Training
    learning_rate: float = option(positive, "The starting learning rate, which falls linearly.")
    group_size: int = option(
        whole(1, LARGEST_GROUP), "How many pairs share their negatives, up to 32. 1 is the paper's Algorithm 1."
    )
    init: Any = option(
        checks.start,
        "The initialization: random as in the papers, spectral, or earlier vectors (for the command, their file).",
        "{'random', 'spectral'}, NodeVectors, dict or array",
    )
    workers: int = option(whole(1, 4096), "Threads. By default the usable cores, and fewer on a small graph.")
    seed: Any = option(
        checks.seed, "Makes the result reproducible, with any number of workers.", "int or numpy.random.Generator"
    )
    schedule: str = choice(
        ("hogwild", "blocks"), "Hogwild is a little faster, and blocks are reproducible. A seed selects blocks."
    )
    parts: int = option(whole(1, 256), "Into how many parts blocks split the nodes. It bounds the busy workers.")
    checkpoint: str = option(checks.folder, "A folder for snapshots. Repeat the call to resume from them.", "path")
    client: Any = option(checks.client, "Train on this Dask cluster.", "dask.distributed.Client", is_flag=False)
    output: str = option(
        checks.folder,
        "For a Dask DataFrame of edges: a new folder for the vectors as Parquet. The call returns a DataFrame.",
        "path",
        is_flag=False,
    )
    progress: bool = option(
        checks.progress, "Show a progress bar. By default, after two seconds in a terminal or notebook."
    )
