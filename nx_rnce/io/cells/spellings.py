"""Warnings of ids whose spelling splits one node in two, or merges several. The ids themselves stay as written."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Hashable, Sequence

from nx_rnce._core.runtime.lazy import pa, pc, pd
from nx_rnce._core.runtime.messages import warn

# What Excel or R leaves of a long number, and Excel's errors.
_SPOILT_ID = r"^(\d[.,]\d+E\+\d\d|[1-9](\.\d{0,5}[1-9])?e\+\d\d|#(N/A|REF!|NAME\?|VALUE!))$"
# ASCII texts, one a line, need a closer look only if one has a blank at its edge or ends in ".0".
_SIGNS_OF_ODD_ASCII = " \n", "\n ", "\t", "\r", ".0\n"


def warn_of_spoilt_ids(ids: pd.Index) -> None:
    """Warn if another program has rewritten a file's ids, as in 4.61169E+18."""
    if len(ids) == 0 or ids.inferred_type != "string":
        return
    texts = pa.array(ids, pa.large_string())
    if len(spoilt := texts.filter(pc.match_substring_regex(texts, _SPOILT_ID))):
        warn(f"A spreadsheet or R may have put the id {spoilt[0].as_py()!r} in place of others. Save the ids as text.")


def warn_of_lookalike_ids(ids: Sequence[Hashable]) -> None:
    """Warn of two ids that differ only in case, Unicode form, padding or type: tea and Tea, or 2, "2" and "2.0"."""
    types = set(map(type, ids))
    if not any(issubclass(kind, str) for kind in types):
        return
    texts: Sequence[str] = ids if len(types) == 1 else list(map(str, ids))  # type: ignore[assignment]
    if len(types) == 1 and not _could_have_lookalikes(texts):
        return
    first_with_form: dict[str, Hashable] = {}
    for node, text in zip(ids, texts, strict=True):
        first = first_with_form.setdefault(_normal_form(text), node)
        if first is not node:
            warn(f"The ids {first!a} and {node!a} look the same, but are two nodes. If they are one, write them alike.")
            return


def _could_have_lookalikes(texts: Sequence[str]) -> bool:
    """A quick look at all the distinct texts at once, which spares most graphs the loop over their nodes."""
    joined = "\n".join(["", *texts, ""])
    if not joined.isascii() or any(sign in joined for sign in _SIGNS_OF_ODD_ASCII):
        return True
    if joined == joined.lower() or joined == joined.upper():
        return False
    return len(pc.unique(pc.ascii_lower(pa.array(texts, pa.large_string())))) < len(texts)


def _normal_form(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)
    text = text.strip().casefold()
    return text[:-2] if text.endswith(".0") and re.fullmatch(r"-?\d+", text[:-2]) else text
