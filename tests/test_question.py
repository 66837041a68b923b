"""Where the roles are unclear, an error offers calls. Each one works, and gives the graph that it promises."""

import gzip
import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from helpers import edge_weights

import nx_rnce


def lines(rows, sep=" "):
    return "".join(sep.join(map(str, row)) + "\n" for row in rows)


def as_matrix(G, sep):
    return lines(nx.to_numpy_array(G, dtype=int).tolist(), sep)


RANDOM = np.random.default_rng(0)
BOUGHT = RANDOM.integers([150, 60], size=(900, 2)).tolist()
RATED = [(user, item, 1 + (user + item) % 5, 970_000_000 + 60 * at) for at, (user, item) in enumerate(BOUGHT)]
SHOP = {(("source", user), ("target", item)) for user, item in BOUGHT}
LIKED = {(("source", user), ("target", item)) for user, item, stars, _ in RATED if stars >= 3}
RING = [(node, (node + 7) % 60) for node in range(60)]
PATH, NUMBERED = ["ab", "bc"], [(0, 1), (1, 2)]
# The text, a reading that must be offered, and the pairs of the first.
UNCLEAR = {
    "users and items": (lines(BOUGHT), "users and items", SHOP),
    "ratings": (lines(row[:3] for row in RATED), "users and items", LIKED),
    "timed ratings": (lines(RATED, "::"), "users and items", LIKED),
    "two kinds of id": (
        "author_id,paper_id\n" + lines(BOUGHT, ","),
        "users and items",
        {(("author_id", user), ("paper_id", item)) for user, item in BOUGHT},
    ),
    "signs": ("a,b,1,1300000000\nb,c,4,1300000009\nc,a,-10,1300000010\n", "a timed log", PATH),
    "votes": ("source,target,vote\na,b,1\nb,c,1\nc,a,-1\n", "plain edges", PATH),
    "times last": ("a b 1300000000\nb c 1300000009\n", "a timed log", PATH),
    "times first": (lines((1_500_000_000 + 20 * u, u, v) for u, v in RING), "a timed log", RING),
    "dates first": ("2024-01-01,a,b\n2024-01-02,b,c\n", "a timed log", PATH),
    "row numbers": (lines((1000 + u, u, v) for u, v in RING), "plain edges", RING),
    "named triples": ("a\tlikes\tb\nb\thates\tc\n", "triples", PATH),
    "numbered triples": (lines((u, u % 3, v) for u, v in RING), "triples", RING),
    "relations last": ("60\n" + lines((u, v, u % 4) for u, v in RING), "triples", RING),
    "source as provenance": ("drug,target,source\na,b,assay\nc,b,assay\n", "triples", PATH),
    "from and to as dates": ("person,firm,from,to\na,b,1990-01,1995-01\nc,b,1991-01,1999-01\n", "a timed log", PATH),
    "ends in longer names": ("hash,from_address,to_address,value\nx,a,b,1\ny,b,c,5\n", "triples", PATH),
    "ends after a period": ("year,month,seller,payer\n2013,1,a,b\n2013,1,b,c\n", "a timed log", PATH),
    "score in the middle": ("gene,score,disease\na,1,b\nc,5,b\n", "plain edges", PATH),
    "small matrix": (as_matrix(nx.path_graph(3), ","), "an adjacency matrix", NUMBERED),
    "large matrix": (as_matrix(nx.path_graph(520), "\t"), "an adjacency matrix", nx.path_graph(520).edges),
    "matrix with a header": ("a,b,c\n0,1,0\n1,0,5\n0,5,0\n", "an adjacency matrix", PATH),
    "matrix with names for rows": ("a,0,1,0\nb,1,0,5\nc,0,5,0\n", "an adjacency matrix", PATH),
    "matrix of R": ('"","V1","V2","V3"\n"1",0,1,0\n"2",1,0,1\n"3",0,1,0\n', "an adjacency matrix", [(1, 2), (2, 3)]),
    "matrix of two sets": (
        ",x,y\na,1,0\nb,1,1\n",
        "a matrix of users",
        [(("source", u), ("target", v)) for u, v in ("ax", "bx", "by")],
    ),
    "two neighbours each": ("a b c\nb c d\nc d e\nd e a\ne a b\n", "a node and all", nx.complete_graph("abcde").edges),
    "neighbours in one cell": ("a\tb\nb\ta,c\nc\tb\n", "a node and all", PATH),
}


def follow(error, **names):
    """Each reading's description, and the graph that its call gives."""
    offered = re.findall(r"^  (.*):\n    (nx_rnce\..*)$", str(error.value), re.MULTILINE)
    return [(description, eval(call, {"nx_rnce": nx_rnce, **names})) for description, call in offered]


def unordered(pairs):
    return set(map(frozenset, pairs))


@pytest.mark.parametrize("kind", UNCLEAR)
def test_every_offered_call_gives_what_it_promises(read, kind):
    content, likeliest, pairs = UNCLEAR[kind]
    with pytest.raises(ValueError, match="It is unclear") as error:
        read(content, "it's a graph.txt")
    readings = follow(error)
    assert any(description.startswith(likeliest) for description, _ in readings)
    assert unordered(edge_weights(readings[0][1])) == unordered(pairs)
    for description, graph in readings:
        assert ("users" in description) == isinstance(graph.nodes[0], tuple)
        if description.startswith("triples"):
            assert graph.relations and graph.directed
        if description.startswith("a timed log"):
            assert "time" in graph.to_dataframe()
        if graph.reading and graph.reading.roles:
            assert description.partition(", without column ")[2] == ", ".join(map(repr, graph.reading.unused))


def test_a_table_in_memory_gets_the_same_question():
    table = pd.DataFrame(RATED)
    with pytest.raises(ValueError, match=r"The table begins:\n +0 +1 +2 +3\n") as error:
        nx_rnce.embed(table)
    assert unordered(edge_weights(follow(error, table=table)[0][1])) == unordered(LIKED)


@pytest.mark.parametrize(
    "content",
    [
        "# Directed graph (each pair both ways)\n1 2\n2 1\n",
        "# This is not a directed graph\n1 2\n",
        "# directed: false\n1 2\n",
        "user_id,friend_id\n" + lines(nx.gnm_random_graph(200, 2000, seed=0, directed=True).edges, ","),
        "source_page,target_page,post_id\na,b,71\n",
        "drug,gene,weight,from_date,to_date\na,b,1,x,y\n",
        "source,target,type\na,b,friend\n",
        "id,label,year,source,source_type,target\n1,x,2000,a,y,b\n",
        "layer,source,target\nair,a,b\nair,b,c\n",
        "order_id,customer_id,product_id\n1,2,3\n",
        "u,v,tags\na,b,{x}\nb,c,{}\n",
        "drug,sentiment,weight,paid\na,b,1,yes\n",
        "1 2 1\n2 3 1\n3 1 1\n",
        "1;2;0,5\n2;3;0,7\n",
        "Doe, Jane;Acme\nRoe, Rick;Acme\nDoe, Jane;Initech\n",
        lines(nx.karate_club_graph().edges(data="weight")),
        lines(nx.barabasi_albert_graph(500, 3, seed=0).edges),
        lines((node, node // 100, node % 37 + 1) for node in range(5000)),
        lines(RANDOM.integers(300, size=(2000, 2))),
    ],
    ids=lambda content: content[:30],
)
def test_an_ordinary_edge_list_brings_no_question(read, content):
    graph = read(content, "graph.txt")
    assert not graph.directed and not isinstance(graph.nodes[0], tuple)


@pytest.mark.parametrize("first", ["1001 1000", "1001 1001 1000"])
def test_a_line_of_counts_is_no_edge(read, first):
    edges = lines((node + 1, node + 2, 1)[: len(first.split())] for node in range(1000))
    with pytest.raises(ValueError, match=r"count the nodes and edges.*comment with #"):
        read(f"{first}\n{edges}")
    assert read(f"# {first}\n{edges}").number_of_edges() == 1000


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.txt", "a,b\nb,a,c\nc,b\n", "format='adjlist'"),
        ("g.txt", "a;b;c\nb;c\nc;d;e\n", "format='adjlist'"),
        ("g.txt", "p;q,r\np;q,s\n", "sep=',' or sep=';'"),
        ("g.graph", "% a star\n4 3\n2 3 4\n1\n1\n1\n", "METIS.*awk"),
        ("g.txt", "c a path\np edge 3 2\ne 1 2\ne 2 3\n", "DIMACS.*comments='cpn'"),
        ("g.txt", "(1, 2)\n(2, 3)\n", "pairs in brackets"),
        ("g.txt", "New York Oslo {}\n", "line 1 .* names with blanks.*tabs"),
        ("g.dat", "DL n=3\nformat = edgelist1\ndata:\n1 2\n", "UCINET DL.*Read_DL"),
        ("g.txt", "/* made by hand */\ndigraph G {\n a -> b\n}", "DOT.*read_dot"),
        ("g.txt", "nodedef>name VARCHAR\na\n", "GDF.*GEXF"),
        ("g.adjlist", "#x\n# GMT now\n# \na 1\nb {}\nb 0\n", "multiline.*read_multiline_adjlist"),
        ("g.xlsx", "PK\x03\x04", "workbook.*CSV"),
        ("g.csv", gzip.compress(b"1,2\n", mtime=0), "compressed.*gz"),
        ("g.csv", "<!DOCTYPE html>\n<html>", "web page"),
        ("g.json", '[{"source": 1, "target": 2}]', "pandas.read_json"),
    ],
)
def test_another_format_is_named_with_the_way_out(read, name, content, message):
    with pytest.raises(ValueError, match=message):
        read(content, name)
