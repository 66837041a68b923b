"""Measure every table of the manual, and write the tables into its pages.

Each finished run is saved in benchmarks/results, so after an interruption the same command goes on. A table starts
anew if the library's commit or the processor is not the one of its results, or if you delete its file there.
Keep the machine idle meanwhile.
"""

import argparse
import sys
import warnings
from pathlib import Path

from benchmarks import pages, results
from benchmarks.catalogue import TABLES

DATA_HINT = "benchmarks/DATA.md says what --data must hold."


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--data", type=Path, metavar="DIR", help="the public data: see benchmarks/DATA.md")
    action.add_argument("--pages", action="store_true", help="measure nothing, and write the pages from the results")
    parser.add_argument("--only", nargs="+", choices=TABLES, default=TABLES, metavar="TABLE", help=", ".join(TABLES))
    arguments = parser.parse_args()
    if arguments.data:
        if not arguments.data.is_dir():
            parser.error(f"{arguments.data} is not a folder. {DATA_HINT}")
        try:
            measure(arguments.only, arguments.data.resolve())
        except FileNotFoundError as error:
            sys.exit(f"{error}. {DATA_HINT}")
        except KeyboardInterrupt:
            sys.exit("Interrupted. The same command goes on.")
    if incomplete := [name for name, table in TABLES.items() if not results.is_complete(table)]:
        sys.exit(f"The pages stay as they are, since these tables lack runs: {' '.join(incomplete)}")
    pages.write()


def measure(names, data):
    warnings.simplefilter("ignore", UserWarning)  # public data has isolated nodes, rare labels and the like
    for name in names:
        for line in results.measure(TABLES[name], data):
            print(line, file=sys.stderr, flush=True)


if __name__ == "__main__":
    main()
