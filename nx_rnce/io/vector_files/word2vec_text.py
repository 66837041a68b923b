"""word2vec's text format. gensim's reader passes over surplus and repeated rows, and stretches a row of one number."""

import codecs
from pathlib import Path

import numpy as np

_LONGEST_FIRST_LINE = 200  # bytes


def parse_word2vec(path: Path) -> tuple[list[str], np.ndarray]:
    """The words and their vectors, or a ValueError that says where the file contradicts itself."""
    with path.open("rb") as file:
        count, dim = _parse_sizes(file.readline(_LONGEST_FIRST_LINE))
        # A number takes two bytes at least, so a wrong first line cannot exhaust the memory.
        if 2 * count * dim > path.stat().st_size:
            raise ValueError(f"it is too short for the {count:,} rows of {dim:,} numbers that its first line promises")
        vectors = np.empty((count, dim), np.float32)
        row_of: dict[str, int] = {}
        line_count = 0
        for number, line in enumerate(file, 2):
            if line.isspace():
                continue
            line_count += 1
            word, vector = _parse_row(line, number, dim)
            if word in row_of:
                # gensim writes every row twice if the keys are 0..n-1, which loses nothing.
                if not np.array_equal(vector, vectors[row_of[word]]):
                    raise ValueError(f"line {number:,} gives {word!r} a second vector. Remove one")
            elif len(row_of) == count:
                raise ValueError(f"it has more than the {count:,} rows that its first line promises. Correct that line")
            else:
                vectors[len(row_of)] = vector
                row_of[word] = len(row_of)
    if count not in (len(row_of), line_count):
        raise ValueError(f"it has {len(row_of):,} of the {count:,} rows that its first line promises. Copy it again")
    return list(row_of), vectors[: len(row_of)]


def _parse_sizes(line: bytes) -> tuple[int, int]:
    fields = line.removeprefix(codecs.BOM_UTF8).split()
    if len(fields) != 2 or not all(map(bytes.isdigit, fields)) or int(fields[1]) == 0:
        raise ValueError("its first line must give the number of rows and of dimensions, such as '34 128'")
    return int(fields[0]), int(fields[1])


def _parse_row(line: bytes, number: int, dim: int) -> tuple[str, np.ndarray]:
    word, _, rest = line.partition(b" ")
    cells = rest.split()
    if len(cells) != dim:
        raise ValueError(f"line {number:,} should have a name without spaces and {dim:,} numbers, not {len(cells):,}")
    try:
        with np.errstate(over="ignore"):  # the caller refuses what is not finite
            return word.decode(), np.array(list(map(float, cells)), np.float32)
    except ValueError as error:
        raise ValueError(f"in line {number:,}, {error}") from None
