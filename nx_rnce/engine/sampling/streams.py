"""Counter-based random numbers.

A stream is a 64-bit key, and its i-th word is SplitMix64's output function of `key + i * golden`.
No state passes from one draw to the next, so any thread or process can make any batch.
"""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from nx_rnce._core.runtime.jit import inline

# 2⁶⁴ divided by the golden ratio.
GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Stream:
    """A tree of independent streams: `stream.child("noise", 7)` is always the same one."""

    key: np.uint64

    @classmethod
    def from_seed(cls, seed: int | np.random.Generator | np.random.RandomState | None) -> "Stream":
        """Start from a user's seed. A generator is advanced by one draw."""
        return cls(np.random.default_rng(seed).integers(2**64, dtype=np.uint64))

    def child(self, *path: int | str) -> "Stream":
        """Derive the stream that `path` names."""
        name = "/".join(map(str, (self.key, *path))).encode()
        return Stream(np.uint64(int.from_bytes(hashlib.blake2b(name, digest_size=8).digest())))

    def generator(self) -> np.random.Generator:
        """A NumPy generator, for work outside compiled code."""
        return np.random.default_rng(int(self.key))


@inline
def word(key: np.uint64, counter: int) -> np.uint64:
    """The random 64-bit word number `counter` of the stream `key`."""
    z = key + np.uint64(counter + 1) * GOLDEN
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@intrinsic
def below(_: Any, bits: Any, bound: Any) -> Any:
    """Map a random word to `range(bound)`, as the upper half of their 128-bit product."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(builder.zext(args[0], wide), builder.zext(args[1], wide))
        return builder.trunc(builder.lshr(product, wide(64)), ir.IntType(64))

    return types.int64(types.uint64, types.int64), emit


@inline
def uniform(bits: np.uint64) -> float:
    """Map a random word to [0, 1)."""
    return np.int64(bits >> np.uint64(11)) * 2.0**-53
