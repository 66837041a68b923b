"""Weisfeiler-Lehman colour refinement. A node's colour is a hash of its earlier colour and those of its neighbours."""

from typing import Any

import numpy as np

from nx_rnce.engine.sampling.streams import GOLDEN


def combined(first: np.ndarray, second: Any) -> np.ndarray:
    """A 64-bit hash of two hashes, by the output function of SplitMix64."""
    mixed = first * GOLDEN + second + np.uint64(1)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


def refined(colours: np.ndarray, tails: np.ndarray, heads: np.ndarray, edge_colours: np.ndarray) -> np.ndarray:
    """One step, in which each tail sees its head."""
    # A sum does not depend on the order of the neighbours.
    neighbourhoods = np.zeros(len(colours), np.uint64)
    np.add.at(neighbourhoods, tails, combined(colours[heads], edge_colours))
    return combined(colours, neighbourhoods)
