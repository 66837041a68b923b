"""A JSON file for each table, with every run's figures and with what they were measured on."""

import json
import os
import platform
import subprocess
from importlib.metadata import version
from pathlib import Path

from benchmarks.tables import ROOT
from nx_rnce._core.runtime.files import replacing

FOLDER = ROOT / "benchmarks" / "results"
LIBRARY = "nx_rnce", "_nx_rnce"
PACKAGES = "numba", "numpy", "scipy", "scikit-learn", "gensim"


def git(*arguments):
    return subprocess.run(["git", *arguments], cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def commit():
    """The last commit that changed the library."""
    if not (ROOT / ".git").exists():
        raise SystemExit("Results name the library's commit, so measure in a git clone.")
    if git("status", "--porcelain", "--", *LIBRARY):
        raise SystemExit("The library has changes that are not committed. Commit them, so that results can name them.")
    return git("log", "-1", "--format=%h", "--abbrev=7", "--", *LIBRARY)


def processor():
    first_core = Path("/proc/cpuinfo").read_text().split("\n\n")[0]
    fields = {
        name.strip(): value.strip() for name, _, value in (line.partition(":") for line in first_core.split("\n"))
    }
    # A virtual machine's name for its processor can be as vague as "AMD EPYC".
    details = [f"{name} {fields[name]}" for name in ("cpu family", "model") if name in fields]
    details += ["AVX-512"] if "avx512f" in fields.get("flags", "") else []
    name = fields.get("model name", platform.machine())
    return f"{len(os.sched_getaffinity(0))} cores of {name} ({', '.join(details)})"


def provenance():
    versions = {"python": platform.python_version()} | {package: version(package) for package in PACKAGES}
    return {"commit": commit(), "processor": processor(), "versions": versions}


def read(name):
    path = FOLDER / f"{name}.json"
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else {"runs": []}


def write(name, record):
    """Write a line for each run, so that two results are easily compared."""
    head = "".join(f"{json.dumps(key)}: {json.dumps(value)},\n" for key, value in record.items() if key != "runs")
    runs = ",\n".join(json.dumps(run, ensure_ascii=False) for run in record["runs"])
    with replacing(FOLDER / f"{name}.json") as temporary:
        temporary.write_text(f'{{\n{head}"runs": [\n{runs}\n]}}\n', encoding="utf-8")


def runs_of(record):
    return {(run["case"], run["seed"]) for run in record["runs"]}


def is_complete(table):
    return runs_of(read(table.name)) >= set(table.runs())


def measure(table, data):
    """Make the table's missing runs. Yields a line about each, once it is saved."""
    record, here = read(table.name), provenance()
    if any(record.get(key) != here[key] for key in ("commit", "processor")):
        record = here | {"runs": []}
    if done := runs_of(record):
        path = FOLDER / f"{table.name}.json"
        yield f"{table.name}: {len(done)} of {len(table.runs())} runs are stored. To measure them anew, delete {path}."
    for case, seed in table.runs():
        if (case, seed) not in done:
            figures = table.measure(data, case, seed)
            if not isinstance(figures, str):
                figures = {title: round(float(value), 5) for title, value in figures.items()}
            record["runs"].append({"case": case, "seed": seed, "figures": figures})
            write(table.name, record)
            yield f"{table.name}, {case}, seed {seed}: {figures}"
