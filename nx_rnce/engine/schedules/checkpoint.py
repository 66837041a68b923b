"""A folder from which a run can resume. docs/formats.md describes it."""

import hashlib
import json
import os
import re
import secrets
import shutil
import time
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any, NamedTuple, NoReturn, Protocol

import numpy as np

from nx_rnce._core.runtime.files import expanded, replacing
from nx_rnce.engine.schedules.monitor import Curves
from nx_rnce.engine.schedules.plan import STAGES

FORMAT = 3
_INDEX = "checkpoint.json"
_SNAPSHOT = re.compile(r"snapshot-\d+-\d+-[0-9a-f]{8}")
_TABLES = "nodes", "contexts"
_ESSENTIAL = "method", "task", "dim", "dist"
# Snapshots take at most about a twentieth of a run.
_SHORTEST_PAUSE, _PAUSE_PER_WRITING = 1.0, 20


class Snapshot(NamedTuple):
    step: int
    curves: Curves
    folder: Path
    done: float | None  # of a run of an earlier release, whose steps were others

    def step_among(self, steps: int) -> int:
        return self.step if self.done is None else int(self.done * steps)


class _Writable(Protocol):
    def write(self, folder: Path) -> None: ...


class Checkpoint:
    """What a run is, and the latest snapshot of each model that it trains."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = expanded(folder).resolve()
        if self.folder.exists() and not self.folder.is_dir():
            raise NotADirectoryError(f"checkpoint must be a folder, and {folder} is a file.")
        self.folder.mkdir(parents=True, exist_ok=True)
        self.index: dict[str, Any] = {}
        if (path := self.folder / _INDEX).exists():
            try:
                self.index = json.loads(path.read_bytes())
                is_newer = self.index["nx_rnce_checkpoint"] > FORMAT
            except (ValueError, KeyError, TypeError):
                raise ValueError(f"{path} is not an nx_rnce checkpoint. Choose another folder.") from None
            if is_newer:
                raise ValueError(f"The checkpoint in {folder} is from a newer nx_rnce. Upgrade to resume it.")
            if not _is_intact(self.index):
                _refuse(path, self.folder)

    def claim(self, graph: str, settings: dict[str, Any], chosen: Container[str], key: int) -> None:
        """Record what the run is, or refuse if the folder holds another.

        Defaults change between releases. So of an earlier format, only the options `chosen` by the caller must agree.
        """
        settings = json.loads(json.dumps(settings))
        if not self.index:
            self.index = {"nx_rnce_checkpoint": FORMAT, "graph": graph, "settings": settings, "key": key, "fits": {}}
            self.commit()
        before, is_earlier = self.index["settings"], self.index["nx_rnce_checkpoint"] < FORMAT
        changes = [
            f"{name}={before.get(name)!r}, not {settings.get(name)!r}"
            for name in sorted(settings)
            if before.get(name) != settings[name] and (name in chosen or name in _ESSENTIAL or not is_earlier)
        ]
        if self.index["graph"] != graph or changes or self.index["key"] != key:
            other = "another graph" if self.index["graph"] != graph else "; ".join(changes) or "another seed"
            raise ValueError(
                f"The checkpoint in {self.folder} belongs to a run with {other}. "
                "Repeat that call to resume it, or choose another folder."
            )
        if is_earlier:
            self._migrate(settings)

    def _migrate(self, settings: dict[str, Any]) -> None:
        """Make an earlier release's tables a warm start: today's recipe trains the share of its run that is left."""
        before = self.index["settings"]
        # The first release's default kept its last column constant, and stored the others.
        lacks_column = before.get("task") == "classification" and "revision" not in before and before["dim"] >= 16
        for number, fit in self.index["fits"].items():
            old = Snapshots(self, int(number)).folder()
            fit["done"] = min(max(len(fit["curves"].get("loss", ())) - 1, 0) / STAGES, 1)
            if lacks_column:
                fit["folder"] = new_snapshot_folder(self.folder, number, fit["step"]).name
                for side in range(len(_TABLES)):
                    for first, values in _stretches(old, side):
                        write_rows(self.folder / fit["folder"], side, first, np.pad(values, ((0, 0), (0, 1))))
            fit["files"] = _table_digests(self.folder / fit["folder"])
        self.index["settings"] = settings
        self.commit()

    def commit(self) -> None:
        """Write the index, and only then drop the snapshots that it no longer names."""
        self.index["nx_rnce_checkpoint"] = FORMAT
        self.index["digest"] = _index_digest(self.index)
        with replacing(self.folder / _INDEX) as path:
            path.write_text(json.dumps(self.index, indent=1), encoding="utf-8")
        current = {fit["folder"] for fit in self.index["fits"].values()}
        for path in self.folder.iterdir():
            if _SNAPSHOT.fullmatch(path.name) and path.name not in current:
                shutil.rmtree(path)


def _index_digest(index: dict[str, Any]) -> str:
    rest = {name: value for name, value in index.items() if name != "digest"}
    return hashlib.sha256(json.dumps(rest, sort_keys=True).encode()).hexdigest()


def _is_intact(index: dict[str, Any]) -> bool:
    if "digest" in index or index["nx_rnce_checkpoint"] != 1:
        return index.get("digest") == _index_digest(index)
    # Format 1 has no digest, so only its form can be checked.
    try:
        return _has_fields(index, graph=str, settings=dict, key=int, fits=dict) and all(
            _has_fields(fit, step=int, curves=dict) and fit["step"] >= 0 and _SNAPSHOT.fullmatch(fit["folder"])
            for fit in index["fits"].values()
        )
    except (KeyError, TypeError):
        return False


def _has_fields(record: dict[str, Any], **kinds: type) -> bool:
    return all(isinstance(record[name], kind) for name, kind in kinds.items())


def _table_digests(folder: Path) -> dict[str, str]:
    digests = {}
    for path in sorted(path for table in _TABLES for path in folder.glob(f"{table}-*.npy")):
        with path.open("rb") as file:
            digests[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
    return digests


def _refuse(path: Path, checkpoint: Path) -> NoReturn:
    raise ValueError(
        f"The checkpoint is damaged: {path} is not as it was written. "
        f"Restore it from a copy, or delete {checkpoint} to start afresh."
    ) from None


class Snapshots:
    """The snapshots of a run's model number `fit`."""

    def __init__(self, checkpoint: Checkpoint, fit: int, pause: float = _SHORTEST_PAUSE) -> None:
        self._checkpoint = checkpoint
        self._fit = str(fit)
        self._pause = pause
        self._next = time.monotonic() + pause
        fit_before = checkpoint.index["fits"].get(self._fit, {})
        if "files" in fit_before and fit_before["files"] != _table_digests(self.folder()):
            _refuse(self.folder(), checkpoint.folder)

    def latest(self) -> Snapshot | None:
        fit = self._checkpoint.index["fits"].get(self._fit)
        return fit and Snapshot(fit["step"], fit["curves"], self.folder(), fit.get("done"))

    def folder(self) -> Path:
        """Where the latest snapshot is, once there is one."""
        return self._checkpoint.folder / self._checkpoint.index["fits"][self._fit]["folder"]

    def due(self) -> bool:
        return time.monotonic() >= self._next

    def take(self, step: int, curves: Curves, tables: _Writable) -> None:
        started = time.monotonic()
        folder = new_snapshot_folder(self._checkpoint.folder, self._fit, step)
        tables.write(folder)
        record = {"step": step, "curves": curves, "folder": folder.name, "files": _table_digests(folder)}
        self._checkpoint.index["fits"][self._fit] = record
        self._checkpoint.commit()
        self._next = time.monotonic() + max(self._pause, _PAUSE_PER_WRITING * (time.monotonic() - started))


def new_snapshot_folder(within: Path, fit: str, step: int) -> Path:
    """With a name of its own, since a cluster may still be writing a snapshot of a run that was killed."""
    folder = within / f"snapshot-{fit}-{step}-{secrets.token_hex(4)}"
    folder.mkdir()
    return folder


def write_rows(folder: Path, side: int, first: int, values: np.ndarray) -> None:
    """Write the rows of a table from `first` on."""
    with replacing(folder / f"{_TABLES[side]}-{first}.npy") as path:
        np.save(path, values)


def read_rows(folder: Path, side: int, first: int, out: np.ndarray) -> np.ndarray:
    """Fill `out` with the rows of a table from `first` on, however they were cut into files."""
    found = 0
    for start, values in _stretches(folder, side):
        if values.dtype != out.dtype or values.shape[1:] != out.shape[1:]:
            _refuse(folder, folder.parent)
        low, high = max(start, first), min(start + len(values), first + len(out))
        if low < high:
            out[low - first : high - first] = values[low - start : high - start]
            found += high - low
    if found != len(out):
        _refuse(folder, folder.parent)
    return out


def _stretches(folder: Path, side: int) -> Iterator[tuple[int, np.ndarray]]:
    for path in folder.glob(f"{_TABLES[side]}-*.npy"):
        try:
            yield int(path.stem.split("-")[1]), np.load(path, mmap_mode="r")
        except (ValueError, EOFError):
            _refuse(path, folder.parent)
