"""Pictures. They need matplotlib, which comes with the extra `plot`."""

from nx_rnce.plot.curves import training
from nx_rnce.plot.scatter import embedding

__all__ = ["embedding", "training"]
