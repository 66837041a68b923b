import os
import subprocess
import sys
from unittest.mock import Mock

import networkx as nx
import numpy as np
import pytest

import nx_rnce
from nx_rnce.cli.main import main
from tests.helpers import groups


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    nx.to_pandas_edgelist(groups()).to_csv("edges.csv", index=False)
    (tmp_path / "labels.txt").write_text("node label\n" + "".join(f"{node} g{node // 20}\n" for node in range(80)))
    return lambda line: (main(line.split()), *capsys.readouterr())


def test_from_a_file_to_answers(run, tmp_path):
    status, out, err = run(
        "embed edges.csv -o v.npz --method line2 --dist w3 --dim 16 --samples 2e5 --seed 0 --progress"
    )
    assert (status, out) == (0, "")
    for said in "a header", f"80 nodes, {groups().size()} edges, undirected, unweighted", "100%":
        assert said in err
    expected = nx_rnce.line2(nx_rnce.read_graph("edges.csv"), dim=16, samples=200_000, seed=0)
    np.testing.assert_array_equal(nx_rnce.load("v.npz").vectors, expected.vectors)
    assert [int(line.split("\t")[0]) for line in run("similar v.npz 25 -k 3")[1].splitlines()] == list(
        dict(expected.most_similar(25, topn=3))
    )
    assert float(run("evaluate v.npz --labels labels.txt --train 0.5")[1].split()[-4]) > 0.9
    assert "precision 0." in run("evaluate v.npz --graph edges.csv")[1]
    assert "degrees only" in run("evaluate --graph edges.csv --dim 16 --repeats 1")[1]
    assert run("plot v.npz -o v.png --labels labels.txt --graph edges.csv --names")[0] == 0
    assert (tmp_path / "v.png").read_bytes().startswith(b"\x89PNG")


def test_labels_that_could_be_misread(run, tmp_path):
    run("embed edges.csv -o v.npz --method prone --dim 4")
    (tmp_path / "wide.csv").write_text("node,name,club\n0,Ann,a\n1,Bob,b\n")
    assert "3 columns. Keep two" in run("evaluate v.npz --labels wide.csv")[2]
    (tmp_path / "gaps.csv").write_text("".join(f"{node},{['a', 'b', 'NA'][node % 3]},\n" for node in range(80)))
    assert "Nodes labelled 'NA' count as unlabelled" in run("evaluate v.npz --labels gaps.csv --train 0.5")[2]


def test_bipartite_nodes_are_named_by_side(run):
    assert run("embed edges.csv -o v.npz --bipartite --dim 16 --checkpoint snapshots")[0] == 0
    assert run("similar v.npz source:0")[1].startswith(("source:", "target:"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("embed missing.csv -o v.npz", "no file missing.csv"),
        ("embed missing.csv -o nowhere/v.npz", "no folder"),
        ("embed edges.csv -o v.xlsx", "names no format"),
        ("embed edges.csv -o edges.csv", "would overwrite"),
        ("embed edges.csv -o v.npz --weight score", "--weight 'score' names no column"),
        ("embed edges.csv -o v.npz --dim -3", "1 or more, not -3.\n"),
        ("embed edges.csv -o v.npz --p 2", "no option 'p'"),
        ("evaluate --graph edges.csv --method hope --negatives 2", "Leave out --negatives"),
        ("similar edges.csv 1", "no vectors"),
        ("evaluate", "--labels"),
    ],
)
def test_a_failure_is_one_line(run, line, message):
    status, _, err = run(line)
    assert status == 1
    (complaint,) = (line for line in err.splitlines(keepends=True) if not line.startswith(("Read ", "Columns: ")))
    assert message in complaint


def test_a_node_without_a_vector_is_one_line(run, tmp_path):
    run("embed edges.csv -o v.npz --method prone --dim 4")
    (tmp_path / "other.csv").write_text("source,target\n1,999\n")
    status, _, err = run("evaluate v.npz --graph other.csv")
    assert (status, err.splitlines()[-1][:38]) == (1, "nx-rnce: error: Node 999 has no vector")


@pytest.mark.parametrize("fault", [TypeError, KeyError, IndexError])
def test_a_fault_of_ours_keeps_its_traceback(run, monkeypatch, fault):
    monkeypatch.setattr(nx_rnce, "load", Mock(side_effect=fault))
    with pytest.raises(fault):
        run("similar v.npz 1")


@pytest.mark.parametrize("line", ["--debug similar v.npz 1", "similar v.npz 1 --debug"])
def test_debug_shows_every_traceback(run, line):
    with pytest.raises(FileNotFoundError):
        run(line)


def test_the_home_folder(run, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert "would overwrite" in run("embed edges.csv --output=~/edges.csv")[2]


def test_a_missing_extra_is_named(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    assert "nx-rnce[plot]" in run("plot v.npz -o v.png")[2]


def test_help_imports_nothing_heavy(python):
    code = """
import contextlib, sys
from nx_rnce.cli.main import main
with contextlib.suppress(SystemExit):
    main(["embed", "--help"])
print({"numpy", "networkx"} & set(sys.modules))
"""
    output = python(code)
    assert "--checkpoint" in output
    assert output.endswith("set()")


@pytest.mark.parametrize(
    "line",
    [
        "links edges.csv --node-file nodes.csv -o nodes.csv",
        "links edges.csv -o link.csv",
        "embed edges.csv --init nodes.csv -o nodes.csv",
        "plot v.npz --labels nodes.csv -o nodes.csv",
    ],
)
def test_no_input_is_overwritten(run, tmp_path, line):
    (tmp_path / "nodes.csv").write_text("id,age\n0,1\n")
    (tmp_path / "link.csv").hardlink_to(tmp_path / "edges.csv")
    assert "would overwrite" in run(line)[2]
    assert (tmp_path / "nodes.csv").read_text() == "id,age\n0,1\n"


def test_a_question_names_flags_that_work(run, tmp_path):
    rows = "".join(f"{n % 40}::{n * 7 % 23}::{1 + n % 5}::{970000000 + n}\n" for n in range(400))
    (tmp_path / "ratings.dat").write_text(rows)
    command = "embed ratings.dat -o v.npz --method line1 --dim 4"
    status, _, err = run(command)
    assert status == 1 and all(flag in err for flag in ("--rating", "--time", "--bipartite"))
    assert run(f"{command} --rating 2 --time 3 --bipartite")[0] == 0
    assert len(nx_rnce.load("v.npz")) == 63


@pytest.mark.slow
def test_any_name_is_printed_as_text_and_a_closed_pipe_is_no_failure(run, tmp_path):
    run("embed edges.csv -o v.npz --method prone --dim 4")
    kv = nx_rnce.load("v.npz")
    kv["北京\x1b[2J"] = kv[0]
    nx_rnce.save(kv, "v.npz")
    command = [sys.executable, "-m", "nx_rnce", "similar", "v.npz", "0"]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "北京\\x1b[2J" in done.stdout.decode()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
