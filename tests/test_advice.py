"""Where a file may be misread, a message says so, and following it gives the right graph."""

import ast
import gzip
import re
import warnings

import networkx as nx
import pytest
from helpers import both_ways, edge_weights

PATH = both_ways({("a", "b"): 1, ("b", "c"): 1})
HEAVY = both_ways({("a", "b"): 1, ("b", "c"): 5})
ONE_WAY = {("a", "b"): 1, ("b", "c"): 1}
OPTION = r"""\w+=(?:'[^']*'|\w+)"""
GML = 'graph [ node [ id 0 {0} "a" ] node [ id 1 {0} "b" ] node [ id 2 {0} "c" ] '
GML += "edge [ source 0 target 1 {1} 1 ] edge [ source 1 target 2 {1} 5 ] ]"


def ones(pairs):
    return both_ways(dict.fromkeys(pairs, 1))


def sides(pairs):
    return ones((("source", u), ("target", v)) for u, v in pairs)


def lines(rows, sep=" "):
    return "".join(sep.join(map(str, row)) + "\n" for row in rows)


def follow(read, content, name, **options):
    """Pass what each message first advises, until there is none. Returns the graph and the messages."""
    messages = []
    while len(messages) < 4:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("error", UserWarning)
                return read(content, name, **options), messages
        except (ValueError, UserWarning) as message:
            messages.append(str(message))
        if "header=True or header=False" in messages[-1]:  # a question, and no such file here has one
            options["header"] = False
            continue
        advice = re.search(rf"[Pp]ass ({OPTION}(?:, {OPTION})*)", messages[-1])
        assert advice, messages
        options |= {
            each.arg: ast.literal_eval(each.value) for each in ast.parse(f"f({advice[1]})", mode="eval").body.keywords
        }
    raise AssertionError(messages)


def as_matrix(G, sep):
    return lines(nx.to_numpy_array(G, dtype=int).tolist(), sep)


TRIPLES = [(head, head % 3, 100 + head) for head in range(30)]
SORTED_TRIPLES = [(head, head // 400, (head + 7) % 2000) for head in range(2000)]
LONG = nx.path_graph(520)

ADVISED = {
    "SNAP": ("# Directed graph: votes.txt\n# FromNodeId\tToNodeId\na\tb\nb\tc\n", ONE_WAY),
    "KONECT": ("% asym unweighted\na b\nb c\n", ONE_WAY),
    "Gephi": ("Source,Target,Type\na,b,Directed\nb,c,Directed\n", ONE_WAY),
    "Gephi, mixed": ("Source,Target,Type\na,b,Directed\nb,c,Undirected\n", ONE_WAY | {("c", "b"): 1}),
    "Cytoscape": ("source,target,directed\na,b,true\nb,c,true\n", ONE_WAY),
    "value in GML": (GML.format("label", "value"), HEAVY),
    "name and Weight in GML": (GML.format("name", "Weight"), HEAVY),
    "value in an edge list": ("a b {'value': 1}\nb c {'value': 5}\n", HEAVY),
    "value in D3": (
        '{"nodes": [{"name": "a"}, {"name": "b"}, {"name": "c"}],'
        '"links": [{"source": 0, "target": 1, "value": 1}, {"source": 1, "target": 2, "value": 5}]}',
        HEAVY,
    ),
    "small matrix": (as_matrix(nx.path_graph(3), ","), ones(nx.path_graph(3).edges)),
    "matrix of four": (as_matrix(nx.path_graph(4), " "), ones(nx.path_graph(4).edges)),
    "large matrix": (as_matrix(LONG, "\t"), ones(LONG.edges)),
    "matrix with a header": ("a,b,c\n0,1,0\n1,0,5\n0,5,0\n", HEAVY),
    "matrix with numbers above": ("0,1,2\n" + as_matrix(nx.path_graph(3), ","), ones(nx.path_graph(3).edges)),
    "two sets of one size": (",x,y\na,1,0\nb,1,1\n", sides(["ax", "bx", "by"])),
    "two sets": (",x,y\na,1,0\nb,1,1\nc,0,1\n", sides(["ax", "bx", "by", "cy"])),
    "two sets and a corner": ("gene,w,x,y,z\na,1,0,0,1\nb,0,1,1,0\n", sides(["aw", "az", "bx", "by"])),
    "two sets without names": ("1 0 0 0 1\n0 1 1 1 0\n", sides([(0, 0), (0, 4), (1, 1), (1, 2), (1, 3)])),
    "adjacency list": ("1 2 3 4\n2 3\n3\n4\n", ones([(1, 2), (1, 3), (1, 4), (2, 3)])),
    "adjacency list of names": ("a,b\nb,a,c\nc,b\n", PATH),
    "adjacency list with colons": ("a: b\nb: a, c\nc: b\n", PATH),
    "adjacency list of a ring": (
        "1 2 4\n2 1 3\n3 2 4\n4 1 3\n5 6 7\n6 5 7\n7 5 6\n",
        ones([(1, 2), (2, 3), (3, 4), (1, 4), (5, 6), (6, 7), (5, 7)]),
    ),
    "LGL": ("# a\nb 1\n# b\nc 5\n", HEAVY),
    "LGL without weights": ("# a\nb\n# b\nc\n", PATH),
    "numbered triples": (lines(TRIPLES, "\t"), ones((u, v) for u, _, v in TRIPLES)),
    "triples sorted by relation": (lines(SORTED_TRIPLES), ones((u, v) for u, _, v in SORTED_TRIPLES)),
    "named triples": ("a\tlikes\tb\nb\thates\tc\n", PATH),
    "relation last": ("a\tb\tlikes\nb\tc\thates\n", PATH),
    "relation in the middle": ("drug,relation,disease,weight\na,treats,b,1\nc,causes,b,5\n", HEAVY),
    "score in the middle": ("gene,score,disease\na,1,b\nc,5,b\n", HEAVY),
    "weights after a label": ("a b x 1\nb c y 5\n", HEAVY),
    "row numbers of R": ("from to\n1 7 8\n2 8 9\n", ones([(7, 8), (8, 9)])),
    "row numbers of R, and weights": ("from to weight\n1 a b 1\n2 b c 5\n", HEAVY),
    "matrix of R": ('"","V1","V2","V3"\n"1",0,1,0\n"2",1,0,1\n"3",0,1,0\n', ones([(1, 2), (2, 3)])),
    "directed in a sentence": ("# Votes, as a directed graph\na b\nb c\n", ONE_WAY),
    "MovieLens": (
        "userId,movieId\n1,1\n2,1\n",
        ones([(("userId", 1), ("movieId", 1)), (("userId", 2), ("movieId", 1))]),
    ),
    "ends in longer names": ("hash,nonce,from_address,to_address,value\nx,1,a,b,1\ny,2,b,c,5\n", HEAVY),
    "ends after a period": ("year,month,seller,buyer\n2013,1,a,b\n2013,1,b,c\n", PATH),
    "neighbours in one cell": ("a\tb\nb\ta,c\nc\tb\n", PATH),
    "neighbours as a list": ('node,neighbors\n1,"[2, 3]"\n2,[]\n3,[]\n', ones([(1, 2), (1, 3)])),
    "one neighbour after a colon": ("1: 2\n2: 3\n", ones([(1, 2), (2, 3)])),
    "adjacency list of Gephi": ("a;b;c\nb;c\nc;d;e\n", ones(map(tuple, ["ab", "ac", "bc", "cd", "ce"]))),
    "two neighbours each": ("a b c\nb c d\nc d e\nd e a\ne a b\n", ones(nx.complete_graph("abcde").edges)),
    "dashes between numbers": ("1 -- 2\n2 -- 3\n", ones([(1, 2), (2, 3)])),
    "times first": (lines((100 + 20 * u, u, v) for u, v in nx.path_graph(12).edges), ones(nx.path_graph(12).edges)),
    "source as provenance": ("drug,target,source\na,b,assay\nc,b,assay\n", PATH),
    "source beside target": ("factor,source,target,weight\na,assay,b,1\nc,assay,b,5\n", HEAVY),
    "source without target": ("source,drug,gene,weight\nassay,a,b,1\nassay,c,b,5\n", HEAVY),
    "row numbers without a header": ("0,a,b\n1,b,c\n", PATH),
    "matrix with names for rows": ("a,0,1,0\nb,1,0,5\nc,0,5,0\n", HEAVY),
    "matrix below its size": ("3\n" + as_matrix(nx.path_graph(3), " "), ones(nx.path_graph(3).edges)),
    "commas in ids": ("(0,1) (0,2)\n(0,2) (1,2)\n", ones([("(0,1)", "(0,2)"), ("(0,2)", "(1,2)")])),
    "source first": ("source,drug,target\nassay,a,b\nassay,c,b\n", PATH),
    "from and to as dates": ("person,firm,from,to\na,b,1990-01,1995-01\nc,b,1991-01,1999-01\n", PATH),
    "count inside a word": ("u,v,rating,account\na,b,1,7\nb,c,5,8\n", HEAVY),
    "semicolons in ids": ("p;q,r\nr,s;t\ns;t,p;q\n", ones([("p;q", "r"), ("r", "s;t"), ("s;t", "p;q")])),
    "a semicolon in each line": ("p;q,r\np;q,s\n", ones([("p;q", "r"), ("p;q", "s")])),
    "DIMACS": ("c a path\np edge 3 2\ne 1 2\ne 2 3\n", ones([(1, 2), (2, 3)])),
}


@pytest.mark.parametrize("kind", ADVISED)
def test_following_the_advice_gives_the_right_graph(read, kind):
    content, expected = ADVISED[kind]
    graph, messages = follow(read, content, "graph.txt")
    assert messages
    assert edge_weights(graph) == expected


def test_advice_that_depends_on_the_extension(read):
    assert edge_weights(follow(read, "a b\nb c\n", "edges.net")[0]) == PATH
    assert edge_weights(follow(read, "s\t\ta\tb\nt\tnote\ta\n", "sets.gmt")[0]) == sides(["sa", "sb", "ta"])
    rectangle = "%%MatrixMarket matrix coordinate pattern general\n1 2 2\n1 1\n1 2\n"
    assert edge_weights(follow(read, rectangle, "wide.mtx")[0]) == sides([(0, 0), (0, 1)])


@pytest.mark.parametrize(
    "content",
    [
        "# Directed graph (each pair both ways)\n1 2\n2 1\n",
        "% sym unweighted\n1 2\n2 3\n",
        "# This is not a directed graph\n1 2\n",
        "# directed: false\n1 2\n",
        "user,item\n1,7\n2,7\n",
        "user_id,friend_id\n1,2\n2,3\n",
        "source_page,target_page,post_id\na,b,71\n",
        "drug,gene,weight,from_date,to_date\na,b,1,x,y\n",
        "Source,Target,Type\na,b,Undirected\n",
        "source,target,type\na,b,friend\n",
        "source,interaction,target\na,pp,b\n",
        "id,label,year,source,source_type,target\n1,x,2000,a,y,b\n",
        "layer,source,target\nair,a,b\nair,b,c\n",
        "u,v,tags\na,b,{x}\nb,c,{}\n",
        "candidate,job,weight\na,b,1\n",
        "drug,sentiment,weight,paid\na,b,1,yes\n",
        "1 2 1\n2 3 1\n3 1 1\n",
        "1;2;0,5\n2;3;0,7\n",
        "Doe, Jane;Acme\nRoe, Rick;Acme\nDoe, Jane;Initech\n",
        lines((u, v, data["weight"]) for u, v, data in nx.karate_club_graph().edges(data=True)),
        lines((node, node // 100, node % 37 + 1) for node in range(5000)),
    ],
)
def test_an_ordinary_edge_list_brings_no_message(read, content):
    assert follow(read, content, "graph.txt")[1] == []


@pytest.mark.parametrize("first", ["4 3", "4 4 3"])
@pytest.mark.parametrize("rows", [3, 1000])
def test_a_line_of_counts_is_no_edge(read, first, rows):
    first = first.replace("4", "n").replace("3", str(rows)).replace("n", str(rows + 1))
    edges = lines((node + 1, node + 2, 1)[: len(first.split())] for node in range(rows))
    with pytest.warns(UserWarning, match="counts nodes and edges.*comment with #"):
        read(f"{first}\n{edges}")
    assert read(f"# {first}\n{edges}").number_of_edges() == rows


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.graph", "% a star\n4 3\n2 3 4\n1\n1\n1\n", "METIS.*awk"),
        ("g.txt", "4 4\n2 4\n1 3\n2 4\n1 3\n", "METIS.*awk"),
        ("g.graph", "3 2 1\n2 5\n1 5 3 2\n2 2\n", "METIS.*awk"),
        ("g.txt", "(1, 2)\n(2, 3)\n", "pairs in brackets"),
        ("g.txt", "New York Oslo {}\n", "Line 1 .* names with blanks.*tabs"),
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
    with pytest.raises((ValueError, UserWarning), match=message):
        read(content, name)
