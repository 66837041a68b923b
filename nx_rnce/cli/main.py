"""The command's arguments, and how it fails. It imports little, so that --help is instant."""

import argparse
import importlib
import io
import os
import re
import shlex
import sys
import typing
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from _nx_rnce import METHODS, __version__
from nx_rnce._core.options.declarations import OPTIONAL_ROLES, Declaration, FileOptions, Options
from nx_rnce._core.runtime.errors import Choice, MissingNodeError, UnclearTableError
from nx_rnce._core.runtime.files import expanded
from nx_rnce._core.runtime.messages import printable

READING = FileOptions.declarations()
EMBEDDING = {name: each for name, each in Options.declarations().items() if each.is_flag and name not in READING}
# On a command line these take names, where Python also takes tables.
_ABOUT_NODES = {
    "node_file": "A table of nodes with a header: their ids, and columns of features or types. Give one for each side.",
    "features": "Its columns, or the graph file's node attributes, with commas between. By default all its columns.",
    "node_type": "Its column, or the node attribute, that holds each node's type.",
}
_MODULES = {"links": "predictions", "classify": "classify", "plot": "pictures"}
# What the user or the machine can cause. Anything else is a fault of ours, and keeps its traceback.
_EXPECTED = ValueError, MissingNodeError, OSError, MemoryError, FloatingPointError, ImportError


def _number(text: str) -> int | float:
    """A whole number stays exact, and 3e8 will do for one."""
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number") from None


def _or_none(text: str) -> str | None:
    return None if text.lower() == "none" else text


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see --help)\n")


def _add_flags(group: Any, declarations: dict[str, Declaration]) -> None:
    kinds = typing.get_type_hints(FileOptions) | typing.get_type_hints(Options)
    for name, declared in declarations.items():
        parsing: dict[str, Any] = {"type": _or_none if name in ("weight", "dist") else str}
        if name in OPTIONAL_ROLES:
            parsing = {"type": lambda text: _or_none(text) or False}
            group.add_argument(
                f"--no-{name.replace('_', '-')}",
                dest=name,
                action="store_false",
                default=argparse.SUPPRESS,
                help=argparse.SUPPRESS,
            )
        elif kinds[name] in (bool, bool | None):
            parsing = {"action": argparse.BooleanOptionalAction}
        elif kinds[name] in (int, float) or name == "seed":
            parsing = {"type": _number, "metavar": "N"}
        elif declared.choices:
            parsing["metavar"] = "|".join(str(each).lower() for each in declared.choices)
        meaning = declared.meaning.replace("%", "%%")
        group.add_argument("--" + name.replace("_", "-"), default=argparse.SUPPRESS, help=meaning, **parsing)


def _parser() -> argparse.ArgumentParser:
    # An abbreviation that works today would stop working when a flag is added.
    parser = _Parser(prog="nx-rnce", description="Node embeddings for graph files.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, meaning: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=meaning, description=meaning, allow_abbrev=False)

    embed = command("embed", "give every node of a graph file a vector")
    embed.add_argument("graph", type=expanded, help="a graph file in any format that --format lists")
    embed.add_argument(
        "-o", "--output", type=expanded, required=True, help=".npz keeps everything; or .csv, .parquet, .txt"
    )

    similar = command("similar", "list the nodes nearest to a node, or to the mean of several")
    similar.add_argument("vectors", type=expanded)
    similar.add_argument("nodes", nargs="+", metavar="node", help="of a bipartite graph as SIDE:ID, such as user:5")
    similar.add_argument("-k", type=int, default=10, help="how many (10)")
    similar.add_argument("--node-type", dest="of_type", metavar="TYPE", help="list only the nodes of this type")

    links = command("links", "predict each node's new links, or recommend items to users")
    links.add_argument("graph", type=expanded, help="a file of edges, of users and items, of events or of triples")
    links.add_argument("-k", type=int, default=10, help="how many for each node (10)")
    links.add_argument("-o", "--output", type=expanded, help=".csv; by default the standard output")
    links.add_argument("--best", action="store_true", help="list the whole graph's best K pairs instead")
    links.add_argument("--relation", help="the relation to predict; by default any")
    links.add_argument("--horizon", help="with times: how far ahead, such as 7D; or next, for each source's next event")
    links.add_argument("--repeats", action="store_true", help="with times: pairs that have occurred may come again")
    links.add_argument("--probability", action="store_true", help="add each link's probability")
    links.add_argument("--reasons", action="store_true", help="add the strongest evidence for each link")
    fitting = {name: EMBEDDING[name] for name in ("seed", "workers", "progress")}
    _add_flags(links.add_argument_group("fitting"), fitting)

    classify = command("classify", "predict the labels of the nodes that have none")
    classify.add_argument("graph", type=expanded, help="a graph file in any format that --format lists")
    classify.add_argument(
        "--labels", type=expanded, required=True, help="a file of nodes and labels, or of a group's known members"
    )
    classify.add_argument("-o", "--output", type=expanded, help=".csv; by default the standard output")
    classify.add_argument("--probabilities", action="store_true", help="add a column for each label's probability")
    classify.add_argument("--doubtful", type=int, metavar="K", help="list the K least likely known labels instead")
    _add_flags(classify.add_argument_group("fitting"), fitting)

    evaluate = command("evaluate", "score vectors by labels or by a graph, or a method by link prediction")
    evaluate.add_argument("vectors", type=expanded, nargs="?")
    evaluate.add_argument("--labels", type=expanded, help="a file of nodes and labels: scores classification")
    evaluate.add_argument("--train", type=float, nargs="+", default=[0.1, 0.5], help="shares to learn from (0.1 0.5)")
    evaluate.add_argument("--graph", type=expanded, help="scores reconstruction; without vectors, link prediction")
    evaluate.add_argument("--repeats", type=int, help="random splits (10 of labels, 3 of edges)")
    evaluate.add_argument("--normalize", action="store_true", help="score unit vectors")

    plot = command("plot", "draw vectors as a map to explore, or as a picture")
    plot.add_argument("vectors", type=expanded)
    plot.add_argument("-o", "--output", type=expanded, required=True, help=".html to explore; or .png, .svg, .pdf")
    plot.add_argument("--labels", type=expanded, help="a file of nodes and labels to colour by")
    plot.add_argument("--graph", type=expanded, help="draw its edges")
    plot.add_argument("--color", metavar="COLUMN", help="colour by a column of --node-file, by community or by type")
    plot.add_argument("--names", action="store_true", help="name the nodes of a picture; a map to explore has a switch")
    plot.add_argument("--names-from", metavar="COLUMN", help="call the nodes by a column of --node-file")
    plot.add_argument("--title")
    plot.add_argument("--projection", choices=["tsne", "pca"], default="tsne")

    for anywhere in parser, *commands.choices.values():
        anywhere.add_argument(
            "--debug", action="store_true", default=argparse.SUPPRESS, help="show a failure's traceback"
        )
    for each in embed, links, classify, evaluate, plot:
        group = each.add_argument_group("reading the graph")
        _add_flags(group, {name: own for name, own in READING.items() if name not in _ABOUT_NODES})
        for name, meaning in _ABOUT_NODES.items():
            parsing: dict[str, Any] = {"action": "append", "type": expanded} if name == "node_file" else {}
            group.add_argument("--" + name.replace("_", "-"), default=argparse.SUPPRESS, help=meaning, **parsing)
    for each, title in (embed, "embedding"), (evaluate, "embedding, for link prediction"):
        group = each.add_argument_group(title)
        group.add_argument("--method", choices=METHODS, default=argparse.SUPPRESS, help="auto by default")
        _add_flags(group, EMBEDDING)
        group.add_argument(
            "--metapaths", nargs="+", default=argparse.SUPPRESS, help="each like author,paper,author; for metapath2vec"
        )
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    _write_any_text()
    given = vars(_parser().parse_args(arguments))
    files = {name: given.get(name) for name in ("graph", "vectors", "labels", "init")}
    inputs = [Path(own) for own in (*files.values(), *given.get("node_file", ())) if own]
    debug = given.pop("debug", False)
    groups = {
        group: {name: given.pop(name) for name in options if name in given}
        for group, options in (("reading", [*READING, "node_file"]), ("embedding", ["method", "metapaths", *EMBEDDING]))
    }
    try:
        _refuse_overwriting(given.get("output"), inputs)
        name = given.pop("command")
        module = importlib.import_module(f"nx_rnce.cli.{_MODULES.get(name, 'commands')}")

        with warnings.catch_warnings():
            warnings.simplefilter("default", UserWarning)
            warnings.showwarning = lambda message, *_, **__: module.say(f"Warning: {in_flags(str(message))}")
            getattr(module, name)(**given, **{group: own for group, own in groups.items() if own})
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has enough, as `head` does. Python would complain once more at its exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        if debug:
            raise
        print("nx-rnce: stopped", file=sys.stderr)
        return 130
    except _EXPECTED as error:
        if debug:
            raise
        if isinstance(error, UnclearTableError):
            lines = error.message(lambda choice: _as_command(arguments, choice)).split("\n")
        else:
            lines = [" ".join(in_flags(str(error.args[0] if isinstance(error, KeyError) else error)).splitlines())]
        print("nx-rnce: error:", "\n".join(map(printable, lines)), file=sys.stderr)
        return 1
    return 0


def _write_any_text() -> None:
    """A pipe gets UTF-8, as our files do. A terminal gets what it can show, and the rest spelt out."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")


def _refuse_overwriting(output: Path | None, inputs: list[Path]) -> None:
    for path in inputs if output else ():
        if (
            output
            and path.exists()
            and ((output.exists() and output.samefile(path)) or path.resolve() in output.resolve().parents)
        ):
            raise ValueError(f"The output would overwrite the input {path}. Name another file.")


def _as_command(arguments: Sequence[str], choice: Choice) -> str:
    """The command that was typed, with a reading's flags."""
    flags = []
    for name, value in choice.options.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            flags.append(f"--{'' if value else 'no-'}{flag}")
        else:
            text = "none" if value is None else str(value)
            flags += [f"--{flag}={text}"] if text.startswith("-") else [f"--{flag}", text]
    return shlex.join(["nx-rnce", *arguments, *flags])


def in_flags(message: str) -> str:
    """Respell the options that a message names, such as header=False, as flags."""

    def flag(found: re.Match[str]) -> str:
        name, value = found[1].replace("_", "-"), found[2] or ""
        return {"True": f"--{name}", "False": f"--no-{name}", "None": f"--{name} none"}.get(
            value, f"--{name} {value}".strip()
        )

    return re.sub(
        rf"\b({'|'.join([*READING, 'method', 'horizon', 'repeats', *EMBEDDING])})=('[^']*'|[\w-]+(?:\.\d+)?)?",
        flag,
        message,
    )
