"""A file, compressed or not, as bytes or as text with plain line ends."""

import bz2
import codecs
import gzip
import lzma
import zipfile
import zlib
from pathlib import Path
from typing import Any

import smart_open

# smart_open 7.3 knows neither .xz nor upper case.
_OPENERS = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_COMPRESSIONS = *_OPENERS, ".zip"
_HEAD_BYTES = 1 << 14


def format_suffix(path: Path) -> str:
    """The extension under any compression, in lower case."""
    return (path.with_suffix("") if path.suffix.lower() in _COMPRESSIONS else path).suffix.lower()


def read_bytes(path: Path) -> bytes:
    """The file, unpacked if its extension says so."""
    opener: Any = _OPENERS.get(path.suffix.lower(), smart_open.open)
    with opener(str(path.absolute()), "rb") as file:  # absolute, so that no name passes for a URL
        try:
            return _only_member(path) if path.suffix.lower() == ".zip" else file.read()
        except (EOFError, OSError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
            raise ValueError(f"{path} is cut short, or is not what its extension says: {error}") from None


def _only_member(path: Path) -> bytes:
    """The content of the one file in a zip archive."""
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if len(names) != 1:
            raise ValueError(f"{path} holds {len(names)} files. Unpack it, and name the one to read.")
        return archive.read(names[0])


def read_text(path: Path, encoding: str | None) -> str:
    """The file's text. It is UTF-8 unless `encoding` says otherwise."""
    return _decoded(path, read_bytes(path), encoding)


def _decoded(path: Path, data: bytes, encoding: str | None) -> str:
    encoding = encoding or "utf-8"
    way_out = "Pass its encoding, such as encoding='cp1252' or 'utf-16', or save it as UTF-8."
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"Line {line} of {path} is not {encoding} text. {way_out}") from None
    except (LookupError, UnicodeError):
        raise ValueError(f"Unknown encoding {encoding!r}. Try 'utf-8', 'cp1252' or 'utf-16'.") from None
    if "\0" in text:
        raise ValueError(f"{path} is not {encoding} text: it holds zero bytes. {way_out}")
    text = text.removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


class File:
    """A file's content, read once because it may be a pipe, and handed out once because it may be large."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path = path
        self._encoding = encoding
        self._content = read_bytes(path)

    def head(self) -> str:
        """The first bytes, a character each, to tell the format by."""
        return self._content[:_HEAD_BYTES].removeprefix(codecs.BOM_UTF8).decode("latin-1")

    def take_bytes(self) -> bytes:
        """The content, which this object then forgets."""
        content = self._content
        del self._content
        return content

    def take_text(self) -> str:
        return _decoded(self.path, self.take_bytes(), self._encoding)

    def take_utf8(self) -> bytes:
        """`take_text` as UTF-8. Plain ASCII is spared the decoding and encoding."""
        if self._encoding is None and self._content.isascii() and b"\0" not in self._content:
            data = self.take_bytes()
            return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data
        return self.take_text().encode()
