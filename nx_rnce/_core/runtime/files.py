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

_TEMPORARY_PREFIX = ".nx_rnce-"
# A writer locks its temporary file within this time of creating it.
_SECONDS_TO_LOCK = 5.0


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
    """Yield a temporary path with the same extension, which replaces `path` if no error is raised."""
    target = writable(path)
    _remove_leftovers(target)
    temporary = target.with_name(f"{_TEMPORARY_PREFIX}{secrets.token_hex(4)}.{target.name}")
    try:
        # The old file may be private, so the new one is private until it gets the old permissions.
        temporary.touch(0o600 if target.exists() else 0o666)
        with _locked(temporary) as file:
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
def _locked(path: Path) -> Iterator[BinaryIO]:
    """Open a file with a lock that is released if the process dies. Raises BlockingIOError if it is locked already."""
    with path.open("rb+") as file:
        if sys.platform != "win32":  # where an open file cannot be removed anyway
            import fcntl

            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise
            except OSError:
                pass  # this file system has no locks
        yield file


def _remove_leftovers(target: Path) -> None:
    """Delete the temporary files of writers that were killed. A live writer's file is locked, or is new and empty."""
    for path in target.parent.glob(f"{_TEMPORARY_PREFIX}{'[0-9a-f]' * 8}.{glob.escape(target.name)}"):
        with contextlib.suppress(OSError):
            with _locked(path):
                status = path.stat()
                grace_seconds = 0.0 if status.st_size else _SECONDS_TO_LOCK
                is_stale = time.time() - status.st_mtime > grace_seconds
            if is_stale:
                path.unlink()


def _copy_permissions(old: Path, new: Path) -> None:
    """Give `new` the owner, group and permissions of `old` as far as possible, and never wider access."""
    before = old.stat()
    if hasattr(os, "chown"):
        with contextlib.suppress(OSError):  # only a member of the group may do this
            os.chown(new, -1, before.st_gid)
        with contextlib.suppress(OSError):  # only root may do this
            os.chown(new, before.st_uid, -1)
    with contextlib.suppress(OSError):  # some file systems have no permissions
        shutil.copystat(old, new)  # the mode and the access control list, but also the times
        os.utime(new)
        if new.stat().st_gid != before.st_gid:
            new.chmod(before.st_mode & 0o707)  # another group gets no access
