"""What ARCHITECTURE.md says is so."""

import ast
import inspect
import re
from pathlib import Path

import pytest

import nx_rnce
from _nx_rnce import METHODS, OWN_FUNCTIONS
from nx_rnce._core.options.declarations import FileOptions, GraphOptions, Options, TableOptions
from nx_rnce._core.runtime import jit
from nx_rnce.methods.catalogue import BY_NAME

ROOT = Path(__file__).parent.parent
# From the top down, as the first column of its table lists them.
ROWS = re.findall(r"^\| (`.*?) \|", (ROOT / "ARCHITECTURE.md").read_text(encoding="utf-8"), re.MULTILINE)
LAYERS = ["__main__", "__init__", *re.findall(r"`(\w+)`", " ".join(ROWS))]


def imported_layers(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), "imports are absolute"
            for module in [node.module] if isinstance(node, ast.ImportFrom) else [each.name for each in node.names]:
                if module.partition(".")[0] == "nx_rnce":
                    yield [*module.split("."), "__init__"][1]


def test_every_form_of_import_is_seen():
    source = "import nx_rnce\nimport nx_rnce.cli.main as m\nfrom nx_rnce import embed\nfrom nx_rnce.plot import axes"
    assert list(imported_layers(source)) == ["__init__", "cli", "__init__", "plot"]


def test_imports_point_down_the_layers():
    for path in (ROOT / "nx_rnce").rglob("*.py"):
        own = path.relative_to(ROOT / "nx_rnce").parts[0].removesuffix(".py")
        for layer in imported_layers(path.read_text(encoding="utf-8")):
            # The ways in call the public names, as a user's program does.
            public = layer == "__init__" and own in ("cli", "plugins")
            assert public or LAYERS.index(layer) >= LAYERS.index(own), f"{path} imports {layer}"


def options_of(function):
    parameters = inspect.signature(function).parameters.values()
    named = {each.name: each for each in parameters if each.kind is each.KEYWORD_ONLY and each.name != "backend"}
    return named | dict.fromkeys(
        TableOptions.__annotations__ if "table" in inspect.signature(function).parameters else ()
    )


def test_signatures_and_declarations_agree():
    taken = {name: options_of(getattr(nx_rnce, name)) for name in (*OWN_FUNCTIONS, "embed_sequences")}
    assert set().union(*taken.values()) == set(Options.declarations())
    assert set(options_of(nx_rnce.to_csr)) == set(GraphOptions.declarations())
    assert set(options_of(nx_rnce.read_graph)) == set(FileOptions.declarations())
    for name in METHODS:
        assert {"dim", "seed", "workers", "progress", "weight", "source", "target", "directed", "bipartite"} <= set(
            taken[name]
        )
    assert tuple(BY_NAME) == METHODS


@pytest.mark.parametrize("name", [*METHODS, "random_walks", "embed_sequences"])
def test_a_signatures_types_and_defaults_fit_the_declarations(name):
    for option, parameter in options_of(getattr(nx_rnce, name)).items():
        if parameter is None:
            continue
        declared = Options.__dataclass_fields__[option].type
        if declared in (int, float, bool):
            assert declared in (parameter.annotation, *getattr(parameter.annotation, "__args__", ())), option
        if parameter.default not in (None, "default"):
            Options.declarations()[option].check(option, parameter.default)


def test_the_compile_cache_follows_imports():
    sources = jit._sources("nx_rnce.engine.training.grouped")
    assert (ROOT / "nx_rnce/_core/linalg/functions.py").read_bytes() in sources
    assert (ROOT / "nx_rnce/_core/linalg/push.py").read_bytes() not in sources
