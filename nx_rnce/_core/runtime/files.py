"""Files that are written whole or not at all."""

import contextlib
import glob
import os
import secrets
import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

_TEMPORARY = ".nx_rnce-"
# Seconds between making a file and claiming it, at most.
_MOMENT = 5.0


def expanded(path: str | os.PathLike[str]) -> Path:
    """The path, with the home folder for `~`. Unlike `Path.expanduser`, this leaves a name like `~draft` alone."""
    return Path(os.path.expanduser(path))


def writable(path: str | os.PathLike[str]) -> Path:
    """The full path, or an error that says why no file can be written there."""
    target = expanded(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {target.parent}.")
    if target.is_dir():
        raise IsADirectoryError(f"Cannot write {path}: it is a folder. Name a file.")
    if not os.access(target.parent, os.W_OK):
        raise PermissionError(f"Cannot write {path}: the folder {target.parent} is read-only.")
    return target


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path with the same ending, which takes the place of `path` if no error is raised."""
    target = writable(path)
    _remove_leftovers(target)
    temporary = target.with_name(f"{_TEMPORARY}{secrets.token_hex(4)}.{target.name}")
    try:
        temporary.touch(
            0o600 if target.exists() else 0o666
        )  # the file may be private, so its successor is from the start
        with _claimed(temporary) as file:
            yield temporary
            os.fsync(file.fileno())
            if target.exists():
                _copy_permissions(target, temporary)
            if sys.platform == "win32":
                file.close()
            temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


@contextlib.contextmanager
def _claimed(path: Path) -> Iterator[BinaryIO]:
    """Hold a lock that ends with the process. Raises BlockingIOError if another has it."""
    with path.open("rb+") as file:
        if sys.platform != "win32":  # where an open file cannot be removed anyway
            import fcntl

            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError as error:
                if isinstance(error, BlockingIOError):  # the others mean a file system without locks
                    raise
        yield file


def _remove_leftovers(target: Path) -> None:
    """Those of writers that were killed. One that is still being written is claimed, or was made a moment ago."""
    for path in target.parent.glob(f"{_TEMPORARY}{'[0-9a-f]' * 8}.{glob.escape(target.name)}"):
        with contextlib.suppress(OSError):
            with _claimed(path):
                is_stale = time.time() - path.stat().st_mtime > (0.0 if path.stat().st_size else _MOMENT)
            if is_stale:
                path.unlink()


def _copy_permissions(old: Path, new: Path) -> None:
    """Let those read `new` who could read `old`, and nobody else."""
    before = old.stat()
    # Only root can give a file away, and only a member can give it to a group.
    for owner, group in ((-1, before.st_gid), (before.st_uid, -1)) if hasattr(os, "chown") else ():
        with contextlib.suppress(OSError):
            os.chown(new, owner, group)
    with contextlib.suppress(OSError):  # some file systems have no permissions
        shutil.copystat(old, new)  # the mode and the access control list, but also the times
        os.utime(new)
        if new.stat().st_gid != before.st_gid:
            new.chmod(before.st_mode & 0o707)
