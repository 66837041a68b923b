"""A delimited file of nodes and their labels."""

from collections.abc import Hashable, Mapping
from pathlib import Path

import pandas as pd

from nx_rnce.reading.delimited import Delimited
from nx_rnce.reading.graphs import COMMENTS
from nx_rnce.reading.text import read_text


def read_labels(path: Path, by_text: Mapping[str, Hashable], encoding: str | None = None) -> pd.Series:
    """The second column, indexed by the nodes that the first names. A node may have several lines."""
    table = Delimited(path, read_text(path, encoding), None, None, COMMENTS, known=by_text)
    frame = table.read([0]).dropna(subset=1)
    index = pd.Index([by_text.get(str(name), name) for name in frame[0]], object, tupleize_cols=False)
    return pd.Series(
        [str(label).strip() for label in frame[1]], index, name=table.names[1] if table.has_header else None
    )
