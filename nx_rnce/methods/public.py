"""What turns a recipe into a public function: checked options, shared documentation and dispatch."""

import functools
import inspect
import re
import textwrap
import typing
from typing import Any, cast

from nx_rnce.graph.dispatch import Function, dispatchable
from nx_rnce.graph.layout import LaidOut, TableLayout
from nx_rnce.methods.options import CHECKS
from nx_rnce.runtime.messages import suggestion

# The numpydoc entries that many methods share. A docstring's line `{shared}` becomes those
# of its function's parameters that it does not describe itself.
_SHARED = {
    "G": """graph
    A NetworkX or igraph graph, a square SciPy sparse or NumPy matrix, a CSRGraph, or a pandas edge
    table, for which `source`, `target`, `directed` and `bipartite` are options too: see :func:`to_csr`.""",
    "dim": """int
    Columns of the result.""",
    "dist": """{"w1", "w2", "w3", "gaussian", "laplacian", None}
    The distance that pulls a positive pair together; None is plain NCE.""",
    "beta": """float, optional
    The distance term's weight. The default depends on the method, the distance and the graph.""",
    "gamma": """float, optional
    The width of the "gaussian" and "laplacian" distances; 1 by default.""",
    "samples": """int, optional
    Positive pairs trained, per table. The default grows with the graph.""",
    "negatives": """int
    Noise nodes for each positive pair.""",
    "learning_rate": """float, optional
    The starting rate, which falls linearly.""",
    "group_size": """int, optional
    How many pairs share their negatives, up to 32. 1 is the paper's Algorithm 1, and slower.""",
    "init": """{"random", "spectral"} or vectors, optional
    The start: random as in the papers, spectral, or an earlier result, dict or array.""",
    "weight": """str or None
    The edge attribute that holds weights; None ignores them.""",
    "workers": """int, optional
    Threads. By default the cores that this process may use, and fewer on a small graph.""",
    "seed": """int or numpy.random.Generator, optional
    One seed gives the same vectors on the same kind of machine, with any number of workers.""",
    "schedule": """{"hogwild", "blocks"}, optional
    Lock-free threads are a little faster; blocks repeat exactly. By default, blocks if there is a seed.""",
    "parts": """int, optional
    Into how many parts the block schedule splits the nodes. It bounds how many workers can be busy.""",
    "checkpoint": """path, optional
    A folder for snapshots. If it holds some of the same call, the run resumes from them.""",
    "client": """dask.distributed.Client, optional
    Train the blocks on this cluster.""",
    "output": """path, optional
    Where `G` is a Dask DataFrame of edges: a new folder for the vectors as Parquet. The call then returns
    a Dask DataFrame of that folder.""",
    "num_walks": """int, optional
    Walks from each node.""",
    "walk_length": """int
    Nodes in a walk.""",
    "window": """int
    How many steps apart two nodes of a walk may stand and still be a pair.""",
    "p": """float
    The weight of the step back is divided by this.""",
    "q": """float
    The weight of a step that leads away from the previous node is divided by this.""",
    "weighted_bias": """bool
    Use node2vec+, for which a light edge leads away too. It is meant for dense weighted graphs.""",
    "rns": """bool
    Use robust negative sampling: no neighbour is a negative, and a penalty keeps vectors short.""",
    "sigma": """float, optional
    The width of the Gaussian kernel ``exp(-r²/σ²)``; 1 by default.""",
    "alpha": """float, optional
    The exponent of Schoenberg's kernel ``(1 + r²)^-α``; 2 by default.""",
    "progress": """bool, optional
    Show a progress bar. By default one appears in a terminal or notebook after two seconds.""",
}


def checked(function: Function) -> Function:
    """Check the keyword options of every call to `function`, and complete its docstring."""
    parameters = inspect.signature(function).parameters
    options = {name: each for name, each in parameters.items() if each.kind is each.KEYWORD_ONLY}
    optional = {name for name, each in options.items() if type(None) in typing.get_args(each.annotation)}

    @functools.wraps(function)
    def call(*args: Any, **given: Any) -> Any:
        if "G" in parameters and (layout := TableLayout.taken_from(given)).given():
            named = dict(zip(parameters, args, strict=False)) | given
            args, given = args[len(parameters) :], named | {"G": LaidOut(named["G"], layout)}
        for name, value in given.items():
            if name not in parameters:
                raise TypeError(f"{function.__name__} has no option {name!r}. {suggestion(name, options)}")
            if name in options and not (value is None and (name in optional or options[name].default is None)):
                given[name] = value if _is_default(value, options[name].default) else CHECKS[name](name, value)
        return function(*args, **given)

    # NetworkX reads the defaults here, not in the signature.
    call.__kwdefaults__ = function.__kwdefaults__  # type: ignore[attr-defined]
    call.__doc__ = _complete(inspect.cleandoc(function.__doc__ or ""), list(parameters))
    return cast(Function, call)


def public(function: Function) -> Function:
    """Make a recipe a checked function that NetworkX can dispatch."""
    return dispatchable(checked(function))


def _is_default(value: object, default: object) -> bool:
    return type(value) is type(default) and value == default


def _complete(doc: str, parameters: list[str]) -> str:
    own = {name for line in re.findall(r"^([\w, ]+) : ", doc, re.MULTILINE) for name in line.split(", ")}
    entries = (f"{name} : {_SHARED[name]}" for name in parameters if name not in own and name in _SHARED)
    return "\n" + textwrap.indent(doc.replace("{shared}", "\n".join(entries)), "    ") + "\n"
