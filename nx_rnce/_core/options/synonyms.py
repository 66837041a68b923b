"""What other libraries call our options. These names are not accepted: they only make the error say which to use."""

from collections.abc import Collection

from nx_rnce._core.runtime.messages import suggestion

# Those of the node2vec package, karateclub, PyTorch Geometric, implicit, gensim and scikit-learn.
_SYNONYMS = {
    "dim": "dimensions dimension embedding_dim embedding_size hidden_channels vector_size size factors n_components",
    "num_walks": "walk_number walks_per_node number_of_walks n_walks",
    "window": "window_size context_size",
    "negatives": "negative negative_samples num_negative_samples",
    "learning_rate": "lr alpha",
    "hierarchical": "hs",
    "weight": "weight_key edge_weight",
    "features": "x",
    "metapaths": "metapath",
    "workers": "n_jobs num_threads num_workers threads",
    "seed": "random_state random_seed",
    "progress": "show_progress verbose quiet",
}
_OURS = {theirs: ours for ours, names in _SYNONYMS.items() for theirs in names.split()}


def option_suggestion(given: str, valid: Collection[str]) -> str:
    """The valid options, and the one that `given` stands for elsewhere, or else is spelt like."""
    ours = _OURS.get(given.lower())
    if ours is None:
        return suggestion(given, valid)
    # What it means is known, so an option that merely looks alike would mislead.
    return suggestion(ours if ours in valid else "", valid)
