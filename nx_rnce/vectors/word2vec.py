"""Export in word2vec's format, whose keys are words."""

import contextlib
import os
import re
from collections.abc import Callable, Hashable, Iterable
from typing import Any

from gensim.models import KeyedVectors

from nx_rnce._core.runtime.files import replacing


def as_word(node: Hashable) -> str:
    """A node as text without white space."""
    text = str(node).replace(", ", ",") if isinstance(node, tuple) else str(node)
    return re.sub(r"\s", "_", text) or "_"


def as_texts(nodes: Iterable[Hashable], spell: Callable[[Hashable], str] = str) -> list[str]:
    """One distinct text for each node."""
    owners: dict[str, Hashable] = {}
    for node in nodes:
        if (text := spell(node)) in owners:
            raise ValueError(
                f"Nodes {owners[text]!r} and {node!r} would both be written as {text!r}. "
                "Rename one, or keep the keys as they are with nx_rnce.save(kv, 'vectors.npz')."
            )
        owners[text] = node
    return list(owners)


def write_word2vec(
    kv: KeyedVectors,
    fname: Any,
    fvocab: Any = None,
    binary: bool = False,
    total_vec: int | None = None,
    write_header: bool = True,
    prefix: str = "",
    append: bool = False,
    sort_attr: str = "count",
) -> None:
    """Have gensim write a stand-in keyed by words: given nodes 0..n-1, it writes every row twice."""
    words = KeyedVectors(kv.vectors.shape[1])
    words.index_to_key = as_texts(kv.index_to_key, as_word)
    words.key_to_index = {word: row for row, word in enumerate(words.index_to_key)}
    words.vectors, words.expandos = kv.vectors, kv.expandos
    if fvocab is None and sort_attr not in kv.expandos:
        words.expandos = {sort_attr: range(len(kv), 0, -1)}  # keeps the order, and gensim from logging a warning
    whole = isinstance(fname, str | os.PathLike) and not append
    with replacing(fname) if whole else contextlib.nullcontext(fname) as path:
        words.save_word2vec_format(path, fvocab, binary, total_vec, write_header, prefix, append, sort_attr)
