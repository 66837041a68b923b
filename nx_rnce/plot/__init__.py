"""Pictures. The map to explore needs nothing more. The others need matplotlib, from the extra `plot`."""

from nx_rnce.plot.curves import training
from nx_rnce.plot.explorer import explore
from nx_rnce.plot.page import Page
from nx_rnce.plot.scatter import embedding

__all__ = ["Page", "embedding", "explore", "training"]
