"""From a public function's signature to checked `Options`, and from the declarations to its docstring."""

import functools
import inspect
import os
import re
import textwrap
import typing
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar, cast

import numpy as np

from nx_rnce._core.options.declarations import Call, FileOptions, Options, TableOptions
from nx_rnce._core.options.synonyms import option_suggestion

Function = TypeVar("Function", bound=Callable[..., Any])
Seed = int | np.random.Generator
Folder = str | os.PathLike[str]

_ENTRIES = {
    "G": "G : graph\n    A NetworkX or igraph graph, an adjacency matrix, an edge table or a CSRGraph.",
    "table": "**table\n    A table's `source`, `target`, `directed`, `bipartite` and `dropna`: see :func:`to_csr`.",
}


def runs(recipe: Callable[[Any, Options], Any]) -> Callable[[Function], Function]:
    """Make a function that is only a signature and a docstring call `recipe(first argument, checked options)`."""

    def decorate(function: Function) -> Function:
        signature, declared = inspect.signature(function), Options.declarations()
        first, *named = (parameter for parameter in signature.parameters.values() if parameter.name != "table")
        stated = {parameter.name: parameter.default for parameter in named}
        table = TableOptions.__annotations__ if "table" in signature.parameters else ()
        defaults: dict[str, Any] = stated | dict.fromkeys(table)
        takes_none = {parameter.name for parameter in named if type(None) in typing.get_args(parameter.annotation)}
        takes_none |= {name for name, default in defaults.items() if default is None}

        @functools.wraps(function)
        def call(*args: Any, **given: Any) -> Any:
            if unknown := given.keys() - {first.name, *defaults}:
                raise _unknown_option(function, min(unknown), defaults)
            data = signature.bind(*args, **given).arguments[first.name]
            chosen: dict[str, Any] = {
                name: None if value is None and name in takes_none else declared[name].check(name, value)
                for name, value in given.items()
                if name != first.name and not (type(value) is type(defaults[name]) and value == defaults[name])
            }
            origin = Call(function.__name__.removeprefix("embed_"), tuple(defaults), frozenset(chosen))
            return recipe(data, Options(call=origin, **defaults | chosen))

        call.__kwdefaults__ = stated  # type: ignore[attr-defined]  # NetworkX reads them here
        return documented(cast(Function, call))

    return decorate


def refuse_unknown(function: Callable[..., Any], table: Mapping[str, Any]) -> None:
    """For a function that takes `**table` and has no recipe."""
    if unknown := table.keys() - TableOptions.__annotations__:
        parameters = inspect.signature(function).parameters.values()
        optional = [parameter.name for parameter in parameters if parameter.default is not parameter.empty]
        raise _unknown_option(function, min(unknown), [*optional, *TableOptions.__annotations__])


def _unknown_option(function: Callable[..., Any], name: str, valid: Collection[str]) -> TypeError:
    return TypeError(f"{function.__name__} has no option {name!r}. {option_suggestion(name, valid)}")


def documented(function: Function) -> Function:
    """Replace the docstring's line `{options}` by an entry for each option that it does not describe itself."""
    doc = inspect.cleandoc(function.__doc__ or "")
    parameters = inspect.signature(function).parameters
    described = {name for line in re.findall(r"^([\w, ]+) : ", doc, re.MULTILINE) for name in line.split(", ")}
    entries = [_entry(parameter) for name, parameter in parameters.items() if name not in described]
    function.__doc__ = "\n" + textwrap.indent(doc.replace("{options}", "\n".join(entries)), "    ") + "\n"
    return function


def _entry(parameter: inspect.Parameter) -> str:
    if parameter.name in _ENTRIES:
        return _ENTRIES[parameter.name]
    declared = (Options.declarations() | FileOptions.declarations())[parameter.name]
    kind = declared.shown_type or (*typing.get_args(parameter.annotation), parameter.annotation)[0].__name__
    if parameter.default is None:
        kind += ", optional"
    return f"{parameter.name} : {kind}\n    {declared.meaning}"
