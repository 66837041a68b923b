# The public names. lazy_loader reads this file, and so do editors and type checkers.
from . import evaluate as evaluate
from . import plot as plot
from .analysis.neighbours import communities as communities
from .analysis.neighbours import knn_graph as knn_graph
from .analysis.walks import random_walks as random_walks
from .changes.align import align as align
from .changes.update import update as update
from .evaluate.comparison import compare as compare
from .graph.csr import CSRGraph as CSRGraph
from .inputs.convert import to_csr as to_csr
from .inputs.files.graphs import read_graph as read_graph
from .links.by_vectors import edge_vectors as edge_vectors
from .links.by_vectors import predict_links as predict_links
from .links.predictor import LinkPredictor as LinkPredictor
from .methods.arope import arope as arope
from .methods.auto import auto as auto
from .methods.catalogue import embed as embed
from .methods.deepwalk import deepwalk as deepwalk
from .methods.hope import hope as hope
from .methods.kernel import kernel as kernel
from .methods.line import line as line
from .methods.line import line1 as line1
from .methods.line import line2 as line2
from .methods.metapath2vec import metapath2vec as metapath2vec
from .methods.netmf import netmf as netmf
from .methods.node2vec import node2vec as node2vec
from .methods.prone import prone as prone
from .methods.sequences import embed_sequences as embed_sequences
from .methods.strap import strap as strap
from .methods.struc2vec import struc2vec as struc2vec
from .methods.verse import verse as verse
from .plugins.sklearn_transformer import NodeEmbedder as NodeEmbedder
from .storage.files import load as load
from .storage.files import save as save
from .vectors.node_vectors import NodeVectors as NodeVectors

__version__: str
