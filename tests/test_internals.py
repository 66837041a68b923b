"""The private names of numba and NetworkX that we use. A test that fails here names the one that has changed."""

import importlib
import re
from pathlib import Path

import networkx as nx
import numba
import pytest

NAMES = [
    *(f"numba.core.cgutils:{name}" for name in ("do_boundscheck", "get_or_insert_function", "make_anonymous_struct")),
    "numba.core.cgutils:unpack_tuple",
    "numba.core.registry:cpu_target.target_context.codegen",
    "numba.core.registry:cpu_target.target_context.enable_boundscheck",
    *(f"numba.core.cpu:CPUTargetOptions.{name}" for name in ("_nrt", "forceinline", "no_cfunc_wrapper")),
    "numba.core.cpu:CPUTargetOptions.no_cpython_wrapper",
    *(f"numba.core.caching:FunctionCache.{name}" for name in ("_load_overload", "_save_overload", "cache_path")),
    "numba.core.dispatcher:Dispatcher.enable_caching",
    "numba.core.runtime:rtsys.initialize",
    "numba.core.serialize:dumps",
    "numba.core.event:register",
    "numba.core.sigutils:normalize_signature",
    "networkx:_dispatchable",
    "networkx:shortest_path.orig_func",
    "networkx.utils.backends:_registered_algorithms",
]


@pytest.mark.parametrize("name", NAMES)
def test_the_name_exists(name):
    module, _, path = name.partition(":")
    value = importlib.import_module(module)
    for part in path.split("."):
        assert hasattr(value, part), f"{name} is gone. Mend nx_rnce/_core/runtime/*_internals.py."
        value = getattr(value, part)


def test_magic_tuple_lists_the_processors_features():
    from nx_rnce._core.runtime.numba_internals import target_features

    assert re.fullmatch(r"([+-][\w.-]+,?)*", target_features())


def test_numba_type_attribute_is_read():
    class Tagged:
        _numba_type_ = numba.float32

    assert numba.typeof(Tagged()) == numba.float32


def test_networkx_cache_attribute_is_a_dict():
    assert nx.Graph().__networkx_cache__ == {}


def test_they_are_used_in_two_files_only():
    private = re.compile(
        r"numba\.core|_numba_type_|_nrt\b|\._dispatchable|orig_func|__networkx_|networkx\.utils|\._adj\b"
    )
    sources = (Path(__file__).parent.parent / "nx_rnce").rglob("*.py")
    found = {path.name for path in sources if private.search(path.read_text(encoding="utf-8"))}
    assert found == {"numba_internals.py", "networkx_internals.py"}


def test_the_memory_limit_of_an_enclosing_control_group_counts(tmp_path, monkeypatch):
    from nx_rnce._core.runtime import machine

    (tmp_path / "job/step").mkdir(parents=True)
    for name, text in ("cgroup", "0::/job/step\n"), ("job/step/memory.max", "max\n"), ("job/memory.max", "1000\n"):
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine, "_PROCESS_CGROUPS", tmp_path / "cgroup")
    monkeypatch.setattr(machine, "_CGROUP_ROOT", tmp_path)
    assert machine.usable_memory() == 1000
