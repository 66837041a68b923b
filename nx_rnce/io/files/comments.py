"""The comment lines of delimited text."""

import re


def blank_comments(data: bytes, markers: str) -> tuple[bytes, list[str]]:
    """Empty the comment lines, so that the others keep their numbers. Also returns the comments."""
    last = max((data.rfind(marker.encode()) for marker in markers), default=-1)
    if last < 0:
        return data, []
    # Most files have comments only at the top, so the rest is left alone.
    end = data.find(b"\n", last) + 1 or len(data)
    top = b"\n" + data[:end]
    comment = b"\n *((?:%s)[^\n]*)" % b"|".join(re.escape(marker.encode()) for marker in markers)
    # A quoted cell may run over several lines, and none of them is a comment.
    if b'"' in top and any(part.count(b'"') % 2 for part in re.split(comment, top)[:-1:2]):
        comment += b'|[\n,;\t](?:"[^"]*(?:"|\\Z))+'
    notes: list[str] = []

    def blank(found: re.Match[bytes]) -> bytes:
        if found[1] is None:
            return found[0]
        notes.append(found[1].decode())
        return b"\n"

    top = re.sub(comment, blank, top)
    if notes:
        data = b"".join([memoryview(top)[1:], memoryview(data)[end:]])
    return data, notes
