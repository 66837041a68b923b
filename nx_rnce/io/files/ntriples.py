"""N-Triples: a subject, a predicate and an object on each line."""

import re
from collections.abc import Hashable

from nx_rnce.io.files.formats import unreadable
from nx_rnce.io.files.listing import NO_ATTRIBUTES, Listing
from nx_rnce.io.files.text import File

_RESOURCE = r"(?:<([^>]*)>|(_:\S*[^\s.]))"  # an IRI, or a blank node
_TRIPLE = re.compile(rf'\s*{_RESOURCE}\s*<([^>]*)>\s*(?:{_RESOURCE}|".*"\S*)\s*\.\s*(?:#.*)?')
_ESCAPE = re.compile(r"\\u([0-9A-Fa-f]{4})|\\U([0-9A-Fa-f]{8})")


def parse_ntriples(file: File) -> Listing:
    """Nodes and relations go by their IRIs. A literal is a value and no node, so its row is left out."""
    triples = []
    literals = 0
    for number, line in enumerate(file.take_text().split("\n"), 1):
        found = _TRIPLE.fullmatch(line)
        if found is None:
            if line.strip() and not line.lstrip().startswith("#"):
                fault = f"line {number} is not a subject, a predicate, an object and '.'."
                raise unreadable(file.path, "N-Triples", fault)
            continue
        subject_iri, blank_subject, predicate, object_iri, blank_object = found.groups()
        if object_iri is None and blank_object is None:
            literals += 1
            continue
        triple: tuple[str, ...] = blank_subject or subject_iri, predicate, blank_object or object_iri
        if "\\" in line:
            try:
                triple = tuple(map(_without_escapes, triple))
            except (ValueError, OverflowError):
                raise unreadable(file.path, "N-Triples", f"line {number} has an escape that is no character.") from None
        triples.append(triple)

    triples = list(dict.fromkeys(triples))  # an RDF graph is a set
    attributes_of = {predicate: {"predicate": predicate} for predicate in {triple[1] for triple in triples}}
    ends: list[Hashable] = [end for subject, _, target in triples for end in (subject, target)]
    return Listing(
        has_types=True,
        left_out={"with a literal for an object": literals} if literals else {},
        nodes=dict.fromkeys(ends, NO_ATTRIBUTES),
        ends=ends,
        directed=[True] * len(triples),
        attributes=[attributes_of[predicate] for _, predicate, _ in triples],
    )


def _without_escapes(iri: str) -> str:
    iri = _ESCAPE.sub(lambda found: chr(int(found[1] or found[2], 16)), iri)
    # Java writes a character beyond U+FFFF as two escapes.
    return iri.encode("utf-16", "surrogatepass").decode("utf-16")
