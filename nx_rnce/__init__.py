"""Fast graph embedding (node embeddings) for NetworkX and igraph.

>>> import networkx as nx, nx_rnce
>>> nx_rnce.embed(nx.les_miserables_graph(), method="line2", dist="w3")
<NodeVectors: 77 nodes, 128 dimensions, by line2>
"""

import lazy_loader as _lazy_loader

from _nx_rnce import __version__ as __version__
from nx_rnce.plugins import igraph_hook as _igraph_hook

# numba and gensim take seconds to import, so each name in __init__.pyi loads on first use.
__getattr__, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)

_igraph_hook.install()
