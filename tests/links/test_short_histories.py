"""Sources with a few edges, in a graph where every node has many."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import nx_rnce
from nx_rnce.links import examples
from tests.helpers import slow_except

TEAM = 12
HISTORIES = [[first + 1, first + 2, first + 3] for first in range(0, 10 * TEAM, TEAM)]


def messages(count=3400):
    """Four in five stay within a team, which makes the teams nearly complete."""
    random = np.random.default_rng(5)
    sources = random.integers(10 * TEAM, size=count)
    teammates = sources // TEAM * TEAM + random.integers(TEAM, size=count)
    targets = np.where(random.random(count) < 0.8, teammates, random.integers(10 * TEAM, size=count))
    return pd.DataFrame({"source": sources, "target": targets}).query("source != target")


LOG = messages()
CASES = {
    "directed": (LOG, {"directed": True}),
    "undirected": (LOG.drop_duplicates(), {}),
    "next event": (LOG.assign(time=np.arange(len(LOG))), {"directed": True, "horizon": "next"}),
    "one relation": (LOG.assign(relation=np.resize(["knows", "likes"], len(LOG))), {"relation": "knows"}),
}


@pytest.mark.parametrize("case", slow_except(CASES, "undirected"))
def test_a_visitor_is_offered_the_team_of_its_history(case):
    table, options = CASES[case]
    links = nx_rnce.LinkPredictor(table, seed=0, **options)
    for length in 1, 3:
        offers = np.array([links.top_for(history[:length], k=3).target for history in HISTORIES])
        assert (offers // TEAM == np.arange(10)[:, None]).mean() > 0.9


def test_a_new_node_is_offered_the_team_of_its_neighbours():
    links = nx_rnce.LinkPredictor(LOG.drop_duplicates(), seed=0)
    rows = [(1000 + team, node) for team, history in enumerate(HISTORIES) for node in history]
    offers = nx_rnce.update(links, rows, keep=True).top(3, sources=range(1000, 1010))
    assert (offers.target // TEAM == offers.source - 1000).mean() > 0.9


def test_a_graph_with_enough_short_histories_makes_no_visitors(monkeypatch):
    monkeypatch.setattr(examples, "as_visitors", lambda *_: pytest.fail("It made visitors."))
    assert len(nx_rnce.LinkPredictor(nx.les_miserables_graph(), seed=0).report)
