"""A map as one HTML file, which holds its data, its styles and its script."""

import base64
import gzip
import html
import json
import os
import re
from importlib.resources import files
from string import Template
from typing import Any

from nx_rnce._core.runtime.files import replacing

EXTENSIONS = ".html", ".htm"
# The highest levels take many times as long, for a few per cent.
_COMPRESSION = 4
_NOTEBOOK_HEIGHT = 640
# The modules in web/, each after those that it imports from.
_MODULES = (
    "content",
    "dom",
    "state",
    "theme",
    "camera",
    "csv",
    "tags",
    "drawing",
    "picture",
    "gestures",
    "search",
    "panel",
    "legend",
    "main",
)


def _web_file(name: str) -> str:
    return files(__package__).joinpath("web", name).read_text("utf-8")


def _script() -> str:
    """All modules as one, since a page that is a single file cannot import."""
    joined = "\n".join(_web_file(f"{name}.js") for name in _MODULES)
    return re.sub(r"^import [^;]+;\n", "", joined, flags=re.MULTILINE)


class Page:
    """The map that :func:`explore` makes. It shows itself in a notebook, and needs no server and no network.

    Attributes
    ----------
    html : str
        The whole page.

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> nx_rnce.plot.explore(nx_rnce.embed(nx.karate_club_graph())).html[:15]
    '<!DOCTYPE html>'
    """

    def __init__(self, content: dict[str, Any]) -> None:
        self._nodes = len(content["names"])
        # In base 64, no text of the user's can be taken for markup.
        text = json.dumps(content, separators=(",", ":"), allow_nan=False)
        packed = base64.b64encode(gzip.compress(text.encode(), _COMPRESSION, mtime=0)).decode()
        template = Template(_web_file("page.html"))
        self.html = template.substitute(styles=_web_file("page.css"), content=packed, script=_script())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to a file, such as "map.html".

        Examples
        --------
        >>> import networkx as nx, nx_rnce, tempfile
        >>> page = nx_rnce.plot.explore(nx_rnce.embed(nx.karate_club_graph()))
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     page.save(f"{folder}/map.html")
        """
        if not os.fspath(path).lower().endswith(EXTENSIONS):
            raise ValueError(f"The map is a web page, so {path} must end in .html. For a picture, use plot.embedding.")
        with replacing(path) as temporary:
            temporary.write_bytes(self.html.encode())

    def __repr__(self) -> str:
        return f"<Page: a map of {self._nodes:,} nodes>"

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and script apart from the notebook's.
        style = f"width: 100%; height: {_NOTEBOOK_HEIGHT}px; border: 1px solid #ddd"
        sandbox = "allow-scripts allow-downloads"
        return f'<iframe title="Map" sandbox="{sandbox}" style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'
