"""Features reach the right nodes, and as the right kind of value, whatever table they come in."""

import datetime as dt
from decimal import Decimal

import networkx as nx
import numpy as np
import pandas as pd
import polars
import pyarrow as pa
import pytest

import nx_rnce
from nx_rnce.inputs.times import now_and_earlier
from nx_rnce.options.declarations import GraphOptions

PATH = nx.path_graph(4)
DAYS = [dt.date(2020, 1, day) for day in (1, 2, 4, 8)]
SHOP = pd.DataFrame({"user": [0, 1, 1], "item": [1, 1, 2]})


def by_node(graph):
    (block,) = graph.features
    return {graph.nodes[row]: values.tolist() for row, values in zip(block.rows, block.values, strict=True)}


@pytest.mark.parametrize("table", [pd.DataFrame, polars.DataFrame, pa.table])
@pytest.mark.parametrize("name", ["id", "Node", "node_id"])
def test_a_column_of_ids_beats_row_numbers(table, name):
    features = table({name: [3, 2, 1, 0], "age": [30, 20, 10, 0]})
    assert by_node(nx_rnce.to_csr(PATH, features=features)) == {node: [10 * node] for node in PATH}


def test_ids_that_fit_worse_than_the_index_bring_a_warning():
    with pytest.warns(UserWarning, match="matched by their index"):
        graph = nx_rnce.to_csr(PATH, features=pd.DataFrame({"id": [1, 2, 3, 4]}))
    assert by_node(graph)[0] == [1]


def test_bare_ids_of_one_side():
    prices = pd.DataFrame({"item": [2, 1], "price": [20, 10]})
    for features in prices, prices.set_index("item"), polars.DataFrame(prices.to_dict("list")):
        graph = nx_rnce.to_csr(SHOP, bipartite=True, features=features)
        assert by_node(graph) == {("item", 1): [10], ("item", 2): [20]}
    with pytest.raises(ValueError, match="those of 'user' or of 'item'"):
        nx_rnce.to_csr(SHOP, bipartite=True, features=prices.rename(columns={"item": "id"}))
    graph = nx_rnce.to_csr(SHOP.astype({"item": str}), bipartite=True, features={"1": 10, "2": 20})
    assert by_node(graph)["item", "2"] == [20]


@pytest.mark.parametrize(
    "features",
    [
        pd.DataFrame({"day": DAYS}),
        pd.DataFrame({"day": list(map(str, DAYS))}),
        pd.DataFrame({"day": pd.to_datetime(DAYS)}).convert_dtypes(dtype_backend="pyarrow"),
        pd.DataFrame({"day": pd.to_datetime(DAYS).tz_localize("Asia/Tokyo")}),
        pd.DataFrame({"day": [day - DAYS[0] for day in DAYS]}),
        pa.table({"day": DAYS}),
        polars.DataFrame({"day": DAYS}),
        polars.DataFrame({"seconds": [Decimal(86_400 * day.day) for day in DAYS]}),
        polars.DataFrame({"vector": [[86_400.0 * day.day] for day in DAYS]}, {"vector": polars.Array(float, 1)}),
    ],
)
def test_dates_decimals_and_vectors_are_numbers(features):
    values = np.ravel(list(by_node(nx_rnce.to_csr(PATH, features=features)).values()))
    np.testing.assert_allclose(np.diff(values) / 86_400, [1, 2, 4], atol=0.01)


def test_records_are_refused():
    with pytest.raises(ValueError, match="'place' holds records"):
        nx_rnce.to_csr(PATH, features=polars.DataFrame({"place": [{"x": 1, "y": 2}] * 4}))


@pytest.mark.parametrize("table", [pd.DataFrame, polars.DataFrame, pa.table])
def test_a_split_in_time_leaves_each_node_its_features(table):
    edges = table({"t": [9, 1, 2, 3], "a": ["z", "x", "w", "y"], "b": ["y", "w", "y", "x"]})
    nodes = nx_rnce.to_csr(edges, source="a", target="b", weight=None).nodes
    known = {"features": np.array([[ord(node)] for node in nodes]), "node_type": np.array(nodes)}
    _, earlier = now_and_earlier(edges, GraphOptions.checked(weight="weight", **known), "t", 0.25)
    assert by_node(earlier) == {node: [ord(node)] for node in "wxy"}
    assert [earlier.node_types.names[code] for code in earlier.node_types.codes] == list(earlier.nodes)


@pytest.mark.parametrize("times", [pd.Categorical(["01/02/2020", "02/01/2020", "03/01/2020"]), [1, "2", 3]])
def test_times_without_a_clear_order_are_refused(times):
    with pytest.raises(ValueError, match="order is unclear"):
        nx_rnce.evaluate.ranking(SHOP.assign(day=times), bipartite=True, time="day")
