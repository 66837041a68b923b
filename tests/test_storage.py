import csv
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from nx_rnce import load, save
from nx_rnce.storage import native
from nx_rnce.vectors.node_vectors import node_vectors

KEYS = st.recursive(
    st.integers() | st.text() | st.floats(allow_nan=False), lambda inner: st.lists(inner, max_size=3).map(tuple)
)
INFO = {"method": "line", "beta": (0.1, 0.2), "loss": [3.0, 2.5], "seed": None}


def vectors_for(keys):
    tables = np.random.default_rng(0).normal(size=(2, len(keys), 3)).astype(np.float32)
    return node_vectors(keys, *tables, INFO, keys[-1:])


@given(keys=st.lists(KEYS, min_size=1, max_size=8, unique=True))
def test_npz_keeps_everything(tmp_path_factory, keys):
    kv, path = vectors_for(keys), tmp_path_factory.mktemp("saved") / "kv.npz"
    save(kv, path)
    loaded = load(path)
    assert (repr(loaded.index_to_key), loaded.info, loaded.untrained) == (repr(keys), INFO, kv.untrained)
    np.testing.assert_array_equal([loaded.vectors, loaded.context], [kv.vectors, kv.context])


def test_format_1_opens():
    kv = load(Path(__file__).parent / "data" / "vectors-1.npz")
    assert (repr(kv.index_to_key), kv.untrained, kv.info) == (repr([1, "1", 2**70, 0.5, ("a", (1, 2))]), [0.5], INFO)
    np.testing.assert_array_equal([kv.vectors, kv.context], np.arange(20).reshape(2, 5, 2))


@pytest.mark.parametrize("suffix", ["csv", "parquet", "txt", "EMB"])
@pytest.mark.parametrize("keys", [[3, -1, 2**53 + 1], ["007", "NA", "=1+1", "'=", 'é;,"', "5"]], ids=["ints", "text"])
def test_formats_for_other_tools(tmp_path, suffix, keys):
    save(kv := vectors_for(keys), tmp_path / f"kv.{suffix}")
    loaded = load(tmp_path / f"kv.{suffix}")
    assert loaded.index_to_key == keys
    np.testing.assert_array_equal(loaded.vectors, kv.vectors)


def test_a_formula_stays_text(tmp_path):
    save(vectors_for(["=1+1", "@x", "-y", "+z", -5]), tmp_path / "kv.csv")
    assert [row[0] for row in csv.reader((tmp_path / "kv.csv").read_text().splitlines())] == [
        "node",
        "'=1+1",
        "'@x",
        "'-y",
        "'+z",
        "-5",
    ]


def test_a_failed_save_leaves_the_old_file(tmp_path):
    save(vectors_for([1]), tmp_path / "kv.npz")
    with pytest.raises(ValueError, match="frozenset"):
        save(vectors_for([frozenset()]), tmp_path / "kv.npz")
    assert [path.name for path in tmp_path.iterdir()] == ["kv.npz"]
    assert load(tmp_path / "kv.npz").index_to_key == [1]


@pytest.mark.parametrize("suffix", ["npz", "csv", "parquet", "txt"])
def test_a_truncated_file(tmp_path, suffix):
    save(vectors_for([1, 2, 3]), path := tmp_path / f"kv.{suffix}")
    path.write_bytes(path.read_bytes()[:-25])
    with pytest.raises(ValueError, match=f"kv.{suffix}"):
        load(path)


def test_foreign_and_newer_files(tmp_path, monkeypatch):
    sp.save_npz(tmp_path / "matrix.npz", sp.eye_array(3))
    (tmp_path / "edges.csv").write_text("source,target\n1,2\n")
    with monkeypatch.context() as patch:
        patch.setattr(native, "FORMAT", 99)
        save(vectors_for([1]), tmp_path / "newer.npz")
    for name, message in ("matrix.npz", "read_graph"), ("edges.csv", "no vectors"), ("newer.npz", "Upgrade"):
        with pytest.raises(ValueError, match=message):
            load(tmp_path / name)
    with pytest.raises(ValueError, match=r"Use \.npz"):
        save(vectors_for([1]), tmp_path / "kv.xlsx")
