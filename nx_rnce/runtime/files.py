"""Files that are written whole or not at all."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path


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
    temporary = target.with_name(f".{secrets.token_hex(4)}.{target.name}")
    try:
        if target.exists():
            temporary.touch(0o600)  # the file may be private, so its successor is from the start
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            _copy_permissions(target, temporary)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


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
