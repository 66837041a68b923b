"""Pictures. They need matplotlib or plotly, which come with the extra `plot`."""

from nx_rnce.plot.curves import training
from nx_rnce.plot.explorer import explore
from nx_rnce.plot.page import Page
from nx_rnce.plot.scatter import embedding

__all__ = ["Page", "embedding", "explore", "training"]
