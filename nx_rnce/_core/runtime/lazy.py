"""Libraries that are slow to import, and that a plain graph does not need."""

import importlib
from typing import TYPE_CHECKING, Any


class _LazyModule:
    """A proxy that imports its module on first use. importlib's LazyLoader is not thread-safe before Python 3.12."""

    def __init__(self, module: str) -> None:
        self.__name__ = module

    def __getattr__(self, name: str) -> Any:
        return getattr(importlib.import_module(self.__name__), name)


if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa
    import pyarrow.compute as pc
else:
    pd, pa, pc = map(_LazyModule, ("pandas", "pyarrow", "pyarrow.compute"))

__all__ = ["pa", "pc", "pd"]
