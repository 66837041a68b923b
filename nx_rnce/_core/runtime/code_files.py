"""The files of compiled code. Each is named after all that it was compiled for, and begins with its own checksum.

numba numbers its files and lists them in an index. Processes that share a folder can then give one number to code for
different CPUs, and a damaged index ends every later run.
"""

import contextlib
import hashlib
from pathlib import Path

from nx_rnce._core.runtime.files import replacing

_CHECKSUM_BYTES = hashlib.sha256().digest_size


class CodeFiles:
    """Those of one function. What cannot be read or written is compiled anew."""

    def __init__(self, folder: str, name: str) -> None:
        self._folder, self._name = Path(folder), name

    def read(self, key: str) -> bytes | None:
        try:
            content = self._path(key).read_bytes()
        except OSError:
            return None
        checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        return code if checksum == _checksum(key, code) else None

    def write(self, key: str, code: bytes) -> None:
        with contextlib.suppress(OSError, ValueError), replacing(self._path(key)) as temporary:
            temporary.write_bytes(_checksum(key, code) + code)

    def _path(self, key: str) -> Path:
        return self._folder / f"{self._name}.{hashlib.sha256(key.encode()).hexdigest()[:12]}.nbc"


def _checksum(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).digest()
