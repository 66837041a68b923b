"""What the requests of `LinkPredictor` and `predict_links` share."""

from typing import Any

import pandas as pd

from nx_rnce.graph.index import NodeIndex
from nx_rnce.validation.ranking_metrics import Scored


def one_end(sources: Any, targets: Any) -> tuple[Any, str]:
    """The nodes that ask, and the name of their argument."""
    if sources is not None and targets is not None:
        raise ValueError("Pass sources or targets, whichever you want a list for. candidates limits the other end.")
    return (sources, "sources") if targets is None else (targets, "targets")


def link_table(index: NodeIndex, found: Scored, bare_ids: bool) -> pd.DataFrame:
    sources, targets = index.ids_at(found.sources, bare_ids), index.ids_at(found.targets, bare_ids)
    return pd.DataFrame({"source": sources, "target": targets, "score": found.scores}, copy=False)
