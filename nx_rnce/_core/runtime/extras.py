"""Optional dependencies."""

import importlib
import sys
from types import ModuleType


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import `module`, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"{purpose} needs {module.split('.')[0]}, which comes with the extra {extra!r}: "
            f"pip install 'nx-rnce[{extra}]'"
        ) from error


def is_instance(value: object, module: str, name: str) -> bool:
    """`isinstance` without the import: if the module is not loaded, nothing is of its classes."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))
