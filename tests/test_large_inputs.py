"""The compiled ways to read and build, which long inputs take, give what the plain ways give."""

import random
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from test_fuzzing import ROUNDS, damaged

from nx_rnce import to_csr
from nx_rnce.graph import build, sorting
from nx_rnce.inputs import numbering
from nx_rnce.inputs.files import delimited, scanning


def contents(graph):
    return (
        list(map(repr, graph.nodes)),
        graph.directed,
        *(each.tolist() for each in (graph.indptr, graph.indices, graph.weights)),
    )


def outcome(job):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            return contents(job()), [str(each.message) for each in caught]
        except ValueError as error:
            return str(error)


@pytest.fixture
def both(monkeypatch):
    """What a job gives as it is, and with every input taken for a long one in many pieces."""

    def run(job):
        plain = outcome(job)
        with monkeypatch.context() as patch:
            patch.setattr(build, "_FEWEST_FOR_THREADS", 1)
            patch.setattr(numbering, "_FEWEST_FOR_A_TABLE", 1)
            patch.setattr(delimited, "_FEWEST_BYTES_TO_SCAN", 1)
            patch.setattr(sorting, "_SLICE", 70)
            patch.setattr(sorting, "_BUCKET_BITS", 3)
            patch.setattr(scanning, "_PIECE", 40)
            return plain, outcome(job)

    return run


@pytest.mark.parametrize("count", [2, 37, 2**11, 2**13 + 1])
@pytest.mark.parametrize("weighted", [False, True])
def test_building(both, count, weighted):
    rng = np.random.default_rng(count)
    tails, heads = rng.choice(np.append(rng.integers(count, size=40), [0, count - 1]), (2, 500))
    weights = rng.integers(4, size=500) / 4 if weighted else np.ones(500)
    doubled = np.append(tails, heads), np.append(heads, tails), np.tile(weights, 2)
    for make in build.from_edges, build.from_rows:
        for edges, directed in ((tails, heads, weights), True), ((tails, heads, weights), False), (doubled, False):
            plain, quick = (each[0] for each in both(lambda: make(range(count), *edges, directed)))  # noqa: B023
            assert plain == quick


def test_a_sum_too_large_for_a_float_names_its_edge(both):
    for message in both(lambda: build.from_edges("ab", np.zeros(2), np.ones(2), np.full(2, 1e308), True)):
        assert "Edge ('a', 'b') has weight inf" in message


IDS = {
    "integers": [*range(-5, 40), 2**31, 10**18 - 1],
    "huge integers": [*range(20), 2**64],
    "padded": [*range(20), "007", "-0"],
    "names": [
        "é",
        "12345678",
        "123456789",
        *("a long name"[:size].replace(" ", "_") for size in range(1, 12)),
        *range(30),
    ],
}


@pytest.mark.parametrize("ids", IDS)
@pytest.mark.parametrize("layout", ["{},{}", "  {}  {} {} ", "{} ,{}", "{2};{1};x;{0}"])
@pytest.mark.parametrize("bipartite", [None, True])
def test_scanning(both, read, monkeypatch, ids, layout, bipartite):
    rng = random.Random(0)
    rows = [layout.format(*rng.choices(IDS[ids], k=2), rng.choice([1, 0.5, 0])) for _ in range(100)]
    text = "\n".join([layout.format("source", "target", "weight"), *rows[:50], "", "# half", *rows[50:]])
    general, calls = delimited.Delimited._read, []
    monkeypatch.setattr(delimited.Delimited, "_read", lambda *given: calls.append(given) or general(*given))
    plain, quick = both(lambda: read(text, bipartite=bipartite))
    assert plain == quick
    assert not isinstance(plain, str) and len(calls) == 1, "the scanner gave up"


@pytest.mark.parametrize(
    "text", ["u,v,weight\n" + "1,2,3\n20,1,\n" * 3, "ann bob 2\nbob cy 0.5\n" * 3, "1\t2\n2\t30\n" * 3]
)
def test_a_damaged_text_fares_alike(both, read, text):
    rng = random.Random(0)
    for _ in range(ROUNDS):
        content = damaged(text, rng)
        plain, quick = both(lambda: read(content))  # noqa: B023
        assert plain == quick, content


def test_long_names_with_one_hash_stay_apart():
    text = np.frombuffer(b"name number 1|name number 2|name number 1|name number", np.uint8)
    names, bounds = scanning._Names(), np.array([[0, 13], [14, 27], [28, 41], [42, 53]])
    assert names.number(text, bounds, np.full(4, 256, np.uint64)).tolist() == [0, 1, 0, 2]
    assert names.as_list() == ["name number 1", "name number 2", "name number"]


def test_categories_in_another_order_than_the_rows(both):
    kind = pd.CategoricalDtype([*"zcba"])
    table = pd.DataFrame({"u": pd.Categorical([*"abc"], dtype=kind), "v": pd.Categorical([*"caa"], dtype=kind)})
    plain, quick = both(lambda: to_csr(table))
    assert plain == quick


def test_more_rows_than_the_buckets_usually_hold(monkeypatch):
    monkeypatch.setattr(sorting, "_BUCKET_BITS", 1)
    tails, heads = np.random.default_rng(0).integers(2**19, size=(2, 1000))
    expected = sp.csr_array((np.ones(1000), (tails, heads)), shape=(2**19, 2**19))
    assert (sorting.sorted_rows(2**19, tails, heads, np.ones(1000), False) != expected).nnz == 0
