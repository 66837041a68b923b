"""A column of ratings, and the middle of its scale, under which a rating is a dislike."""

from collections.abc import Hashable

import numpy as np

from nx_rnce._core.runtime.lazy import pd
from nx_rnce._core.runtime.messages import warn
from nx_rnce.graph.edge_table import neutral_rating
from nx_rnce.io.cells import values
from nx_rnce.io.doubts import MIN_EVIDENCE
from nx_rnce.io.rows import TableRows

# Beyond this share of dislikes, a column that was taken unasked must be confirmed.
_MAX_DISLIKE_SHARE = 0.6
# On a scale of up to so many grades, a top grade with no more than this share of the ratings is taken for a typo.
_MOST_GRADES, _TYPO_SHARE = 21, 0.005


def rating_values(rows: TableRows, position: int, known_mark: str | None = None) -> np.ndarray:
    """A column of ratings as floats, with NaN where a row has none."""
    column = rows.column(position)
    if column.dtype.kind not in "biuf":
        codes, texts = values.distinct_texts(column)
        if "+" in texts:  # beside a plus, a dash is a sign and no gap
            column = pd.Series(np.array(["-1" if text == "-" else text for text in texts], object)[codes])
    ratings = values.numbers(column, rows.name_row, "rating", rows.decimal_comma, known_mark)
    if (is_infinite := np.isinf(ratings)).any():
        raise ValueError(f"{rows.name_row(int(is_infinite.argmax()))} has an infinite rating. Correct it.")
    return ratings


def scale_middle(ratings: np.ndarray, name: Hashable, is_confirmed: bool) -> float:
    """The neutral rating. It asks about an odd scale, unless an option has confirmed that the column holds ratings."""
    grades, counts = np.unique(ratings, return_counts=True)
    highest = grades[-1]
    if len(grades) <= _MOST_GRADES:
        highest = grades[counts > _TYPO_SHARE * len(ratings)].max()
    neutral = neutral_rating(grades[0], highest)
    if ((neutral <= grades) & (grades < neutral_rating(grades[0], grades[-1]))).any():
        warn(
            f"Very few values of {name!r} are above {highest:g}, so its scale is taken to end there, and a rating "
            f"under {neutral:g} is a dislike. If they are typos, correct them."
        )

    if _lowest_could_mean_no_rating(grades, counts):
        problem = (
            f"{grades[0]:g} stands apart from the other values of {name!r}. "
            "If it means no rating, leave those cells empty."
        )
        if not is_confirmed:
            raise ValueError(f"{problem} If it is a dislike, pass rating={name!r}.")
        warn(f"{problem} It counts as a dislike.")

    is_positive_scale = grades[0] >= 0 and highest > 1
    has_too_many_dislikes = len(ratings) >= MIN_EVIDENCE and np.mean(ratings < neutral) > _MAX_DISLIKE_SHARE
    if is_positive_scale and has_too_many_dislikes and not is_confirmed:
        raise ValueError(
            f"Most of {name!r} lies under {neutral:g}, the middle of its scale from {grades[0]:g} to "
            f"{grades[-1]:g}. If so many are dislikes, pass rating={name!r}. If zero or another number "
            "stands for no rating, leave those cells empty."
        )
    return neutral


def _lowest_could_mean_no_rating(grades: np.ndarray, counts: np.ndarray) -> bool:
    """Below several positive grades, -1 could, and so could 0 if it is the most common."""
    if len(grades) <= 3 or grades[1] <= 0:
        return False
    return bool(grades[0] == -1 or (grades[0] == 0 and counts[0] > counts[1:].max()))
