"""Names beside points, where they can be read."""

from typing import Any

import numpy as np

_MOST_NAMES, _FONT_SIZE = 300, 8
# The direction from the point, and the alignment that goes with it.
_SIDES = (
    *((0, 1, "center", "bottom"), (0, -1, "center", "top"), (1, 0, "left", "center"), (-1, 0, "right", "center")),
    *((1, 1, "left", "bottom"), (-1, 1, "right", "bottom"), (1, -1, "left", "top"), (-1, -1, "right", "top")),
)


def write_names(ax: Any, names: list[tuple[str, np.ndarray]], points: np.ndarray, size: float, **font: Any) -> None:
    """Each on the side where it covers fewest `points` of area `size`, and never over an earlier name or its point.

    Where there are so few points that all could be named, a name covers none.
    """
    from matplotlib.transforms import Bbox

    ax.figure.draw_without_rendering()  # settles the layout, so that texts can be measured
    gap, radius = np.sqrt(size) / 2 + 1.5, np.sqrt(size) / 2 * ax.figure.dpi / 72
    pixels, taken = ax.transData.transform(points), list[Any]()
    style = {"fontsize": _FONT_SIZE, "parse_math": False, "in_layout": False, **font}
    style["bbox"] = {"boxstyle": "round,pad=0.05", "facecolor": "white", "alpha": 0.75, "linewidth": 0}

    def put(text: Any, side: tuple[int, int, str, str]) -> Any:
        text.set(position=gap * np.array(side[:2]) / np.hypot(*side[:2]), ha=side[2], va=side[3])
        return text.get_window_extent()

    for name, point in names[:_MOST_NAMES]:
        centre = ax.transData.transform(point)
        dot = Bbox([centre, centre]).padded(radius / 2)
        if dot.count_overlaps(taken):
            continue
        text = ax.annotate(name, point, (0, 0), textcoords="offset points", **style)
        boxes = {side: put(text, side) for side in _SIDES}
        covered = {
            side: box.padded(0.7 * radius).count_contains(pixels)
            for side, box in boxes.items()
            if box.x0 >= 0 and box.x1 <= max(ax.bbox.x1, dot.x1) and not box.count_overlaps(taken)
        }
        if covered and (min(covered.values()) == 0 or len(points) > _MOST_NAMES):
            taken += [put(text, min(covered, key=covered.__getitem__)), dot]
        else:
            text.remove()
