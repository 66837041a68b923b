"""A delimited file of nodes and their labels."""

from collections.abc import Hashable, Mapping
from pathlib import Path

import pandas as pd

from nx_rnce.inputs.files.delimited import Delimited
from nx_rnce.inputs.files.sniffing import COMMENTS, NO_VALUE
from nx_rnce.inputs.files.text import read_text
from nx_rnce.runtime.messages import warn


def read_labels(path: Path, by_text: Mapping[str, Hashable], encoding: str | None = None) -> pd.Series:
    """The second column, indexed by the nodes that the first names. A node may have several lines."""
    table = Delimited(path, read_text(path.expanduser(), encoding), None, None, COMMENTS, known=by_text)
    frame = table.read([0])
    if frame.iloc[:, 2:].notna().any(axis=None):
        raise ValueError(
            f"{path} has {frame.shape[1]} columns. Keep two, a node and a label, with a line for each label."
        )
    frame = frame.dropna(subset=1)
    measured = frame[1].dtype.kind == "f" and (frame[1] % 1).any()
    labels = frame[1].tolist() if measured else [str(label).strip() for label in frame[1]]
    if not measured and (doubtful := next(filter(NO_VALUE.fullmatch, labels), None)):
        warn(f"{doubtful!r} in {path} counts as a label. Leave the cell empty where a node has none.")
    index = pd.Index([by_text.get(str(name), name) for name in frame[0]], object, tupleize_cols=False)
    return pd.Series(labels, index, name=table.names[1] if table.has_header else None)
