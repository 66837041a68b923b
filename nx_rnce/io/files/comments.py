"""The comment lines of delimited text."""

import re


def blank_comments(data: bytes, markers: str) -> tuple[bytes, list[str]]:
    """Empty the comment lines, so that the others keep their numbers. Also returns the comments."""
    last_marker = max((data.rfind(marker.encode()) for marker in markers), default=-1)
    if last_marker < 0:
        return data, []
    # Most files have comments only at the top, so the rest is left alone.
    end_of_top = data.find(b"\n", last_marker) + 1 or len(data)
    top = b"\n" + data[:end_of_top]
    pattern = b"\n *((?:%s)[^\n]*)" % b"|".join(re.escape(marker.encode()) for marker in markers)
    # A quoted cell may run over several lines, and none of them is a comment. The pattern then skips quoted cells.
    if b'"' in top and _has_open_quote_before_comment(top, pattern):
        pattern += b'|[\n,;\t](?:"[^"]*(?:"|\\Z))+'
    comments: list[str] = []

    def blank(found: re.Match[bytes]) -> bytes:
        if found[1] is None:  # a quoted cell
            return found[0]
        comments.append(found[1].decode())
        return b"\n"

    top = re.sub(pattern, blank, top)
    if comments:
        data = b"".join([memoryview(top)[1:], memoryview(data)[end_of_top:]])
    return data, comments


def _has_open_quote_before_comment(text: bytes, comment_pattern: bytes) -> bool:
    before_each_comment = re.split(comment_pattern, text)[:-1:2]
    return any(part.count(b'"') % 2 for part in before_each_comment)
