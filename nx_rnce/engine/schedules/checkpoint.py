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
from nx_rnce.engine.schedules.plan import CURVE_POINTS

FORMAT = 4
# Earlier formats cut a run into other steps.
_FIRST_FORMAT_WITH_THESE_STEPS = 3
_INDEX_FILE = "checkpoint.json"
_SNAPSHOT_NAME = re.compile(r"snapshot-\d+-\d+-[0-9a-f]{8}")
_TABLES = "nodes", "contexts"
# These settings must agree even with a checkpoint of an earlier format.
_ESSENTIAL_SETTINGS = "method", "task", "dim", "dist"
# The pause between snapshots is at least this, and so long that they take about a twentieth of a run at most.
_MIN_PAUSE_SECONDS = 1.0
_PAUSE_PER_SECOND_OF_WRITING = 20


class SavedFit(NamedTuple):
    """A model's saved state after `step` steps."""

    step: int
    curves: Curves
    folder: Path
    done: float | None  # the share of its run, if an earlier format counted the steps differently

    def step_among(self, steps: int) -> int:
        """The step at which a run of so many `steps` resumes."""
        return self.step if self.done is None else int(self.done * steps)


class _Writable(Protocol):
    def write(self, folder: Path) -> None: ...


class Checkpoint:
    """A folder with a run's settings, and the latest snapshot of each model that it trains. `index` lists them."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = expanded(folder).resolve()
        if self.folder.exists() and not self.folder.is_dir():
            raise NotADirectoryError(f"checkpoint must be a folder, and {folder} is a file.")
        self.folder.mkdir(parents=True, exist_ok=True)
        self.index: dict[str, Any] = {}
        if (path := self.folder / _INDEX_FILE).exists():
            try:
                self.index = json.loads(path.read_bytes())
                is_newer = self.index["nx_rnce_checkpoint"] > FORMAT
            except (ValueError, KeyError, TypeError):
                raise ValueError(f"{path} is not an nx_rnce checkpoint. Choose another folder.") from None
            if is_newer:
                raise ValueError(f"The checkpoint in {folder} is from a newer nx_rnce. Upgrade to resume it.")
            if not _is_intact(self.index):
                _raise_damaged(path, self.folder)

    def claim(self, graph: str, settings: dict[str, Any], chosen: Container[str], key: int) -> None:
        """Record the run's graph digest, settings and random key. Raise if the folder belongs to another run.

        Defaults change between releases. So of an earlier format, only the options `chosen` by the caller must agree.
        """
        settings = json.loads(json.dumps(settings))
        if not self.index:
            self.index = {"nx_rnce_checkpoint": FORMAT, "graph": graph, "settings": settings, "key": key, "fits": {}}
            self.commit()
        is_earlier_format = self.index["nx_rnce_checkpoint"] < FORMAT
        compared = [name for name in settings if not is_earlier_format or name in chosen or name in _ESSENTIAL_SETTINGS]
        if difference := self._difference(graph, {name: settings[name] for name in compared}, key):
            raise ValueError(
                f"The checkpoint in {self.folder} belongs to a run with {difference}. "
                "Repeat that call to resume it, or choose another folder."
            )
        if is_earlier_format:
            if self.index["nx_rnce_checkpoint"] < _FIRST_FORMAT_WITH_THESE_STEPS:
                self._make_warm_start()
            self.index["settings"] = settings
            self.commit()

    def _difference(self, graph: str, settings: dict[str, Any], key: int) -> str | None:
        """Say how the recorded run differs from this one, if it does."""
        if self.index["graph"] != graph:
            return "another graph"
        recorded = self.index["settings"]
        changed = [name for name in sorted(settings) if recorded.get(name) != settings[name]]
        if changed:
            return "; ".join(f"{name}={recorded.get(name)!r}, not {settings[name]!r}" for name in changed)
        return None if self.index["key"] == key else "another seed"

    def _make_warm_start(self) -> None:
        """Turn the tables of an earlier format into a warm start, from which the rest of the run is trained."""
        before = self.index["settings"]
        # The first release's default method had a constant last column, which it did not store.
        lacks_column = before.get("task") == "classification" and "revision" not in before and before["dim"] >= 16
        for number, fit in self.index["fits"].items():
            old = Snapshots(self, int(number)).folder()
            points = max(len(fit["curves"].get("loss", ())) - 1, 0)
            fit["done"] = min(points / CURVE_POINTS, 1)
            if lacks_column:
                fit["folder"] = _new_snapshot_folder(self.folder, number, fit["step"]).name
                for side in range(len(_TABLES)):
                    for first, values in _table_files(old, side):
                        write_rows(self.folder / fit["folder"], side, first, np.pad(values, ((0, 0), (0, 1))))
            fit["files"] = _table_digests(self.folder / fit["folder"])

    def commit(self) -> None:
        """Write the index, and only then drop the snapshots that it no longer names."""
        self.index["nx_rnce_checkpoint"] = FORMAT
        self.index["digest"] = _index_digest(self.index)
        with replacing(self.folder / _INDEX_FILE) as path:
            path.write_text(json.dumps(self.index, indent=1), encoding="utf-8")
        current = {fit["folder"] for fit in self.index["fits"].values()}
        for path in self.folder.iterdir():
            if _SNAPSHOT_NAME.fullmatch(path.name) and path.name not in current:
                shutil.rmtree(path)


def _index_digest(index: dict[str, Any]) -> str:
    rest = {name: value for name, value in index.items() if name != "digest"}
    return hashlib.sha256(json.dumps(rest, sort_keys=True).encode()).hexdigest()


def _is_intact(index: dict[str, Any]) -> bool:
    """Whether the index is as it was written."""
    if "digest" in index or index["nx_rnce_checkpoint"] != 1:
        return index.get("digest") == _index_digest(index)
    # Format 1 has no digest, so only its form can be checked.
    try:
        if not _has_fields(index, graph=str, settings=dict, key=int, fits=dict):
            return False
        return all(
            _has_fields(fit, step=int, curves=dict) and fit["step"] >= 0 and _SNAPSHOT_NAME.fullmatch(fit["folder"])
            for fit in index["fits"].values()
        )
    except (KeyError, TypeError):
        return False


def _has_fields(record: dict[str, Any], **kinds: type) -> bool:
    return all(isinstance(record[name], kind) for name, kind in kinds.items())


def _table_digests(folder: Path) -> dict[str, str]:
    """The SHA-256 of each table file in a snapshot's folder."""
    digests = {}
    for path in sorted(path for table in _TABLES for path in folder.glob(f"{table}-*.npy")):
        with path.open("rb") as file:
            digests[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
    return digests


def _raise_damaged(path: Path, checkpoint: Path) -> NoReturn:
    raise ValueError(
        f"The checkpoint is damaged: {path} is not as it was written. "
        f"Restore it from a copy, or delete {checkpoint} to start afresh."
    ) from None


class Snapshots:
    """Takes and finds the snapshots of a run's model number `fit`, at least `pause` seconds apart."""

    def __init__(self, checkpoint: Checkpoint, fit: int, pause: float = _MIN_PAUSE_SECONDS) -> None:
        self._checkpoint = checkpoint
        self._fit = str(fit)
        self._pause = pause
        self._next_due = time.monotonic() + pause
        recorded = checkpoint.index["fits"].get(self._fit, {})
        if "files" in recorded and recorded["files"] != _table_digests(self.folder()):
            _raise_damaged(self.folder(), checkpoint.folder)

    def latest(self) -> SavedFit | None:
        """The latest snapshot, if there is one."""
        fit = self._checkpoint.index["fits"].get(self._fit)
        if fit is None:
            return None
        return SavedFit(fit["step"], fit["curves"], self.folder(), fit.get("done"))

    def folder(self) -> Path:
        """Where the latest snapshot is, once there is one."""
        return self._checkpoint.folder / self._checkpoint.index["fits"][self._fit]["folder"]

    def due(self) -> bool:
        """Whether it is time for another snapshot."""
        return time.monotonic() >= self._next_due

    def take(self, step: int, curves: Curves, tables: _Writable) -> None:
        """Write a snapshot, and make it the latest."""
        started = time.monotonic()
        folder = _new_snapshot_folder(self._checkpoint.folder, self._fit, step)
        tables.write(folder)
        record = {"step": step, "curves": curves, "folder": folder.name, "files": _table_digests(folder)}
        self._checkpoint.index["fits"][self._fit] = record
        self._checkpoint.commit()
        finished = time.monotonic()
        self._next_due = finished + max(self._pause, _PAUSE_PER_SECOND_OF_WRITING * (finished - started))


def _new_snapshot_folder(within: Path, fit: str, step: int) -> Path:
    """Create a folder with a unique name, since a cluster may still be writing a snapshot of a run that was killed."""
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
    for start, values in _table_files(folder, side):
        if values.dtype not in (np.float16, np.float32) or values.shape[1:] != out.shape[1:]:
            _raise_damaged(folder, folder.parent)
        low, high = max(start, first), min(start + len(values), first + len(out))
        if low < high:
            out[low - first : high - first] = values[low - start : high - start]
            found += high - low
    if found != len(out):
        _raise_damaged(folder, folder.parent)
    return out


def _table_files(folder: Path, side: int) -> Iterator[tuple[int, np.ndarray]]:
    """Yield the first row and the memory-mapped values of each file of a table."""
    for path in folder.glob(f"{_TABLES[side]}-*.npy"):
        try:
            yield int(path.stem.split("-")[1]), np.load(path, mmap_mode="r")
        except (ValueError, EOFError):
            _raise_damaged(path, folder.parent)
