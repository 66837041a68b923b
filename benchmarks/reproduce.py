"""The papers' tables beside ours, as Markdown. Stop it at any time: it goes on where it was."""

import json
import sys
import tomllib
from pathlib import Path

import numpy as np
import protocol

import nx_rnce
from nx_rnce._core.linalg.dense import unit_rows
from nx_rnce._core.runtime.files import replacing

PAPERS = tomllib.loads(Path(__file__).with_name("papers.toml").read_text())
W3_BETAS = {"line2": 0.01, "line1": 0.02, "node2vec": 0.002, "verse": 0.01}
SPARSE_W3_BETAS = {"line2": 0.05, "line1": 0.05, "node2vec": 0.005, "verse": 0.05}
# For reconstruction, the paper picks each cell's beta between 0.01 and 0.1. Its usual one for node2vec is lower.
RECONSTRUCTION_BETAS = 0.01, 0.03, 0.1
QUICK_SHARE = 40


def settings(graph, nodes, method, variant, arguments):
    """The papers' own. The betas of the other distances are our defaults."""
    variant, _, beta = variant.partition(" ")
    cut = QUICK_SHARE if arguments.quick else 1
    if method == "kernel":
        return {"kernel": variant, "num_walks": 80 // cut}
    if method == "deepwalk":
        return {"init": "random", "num_walks": 40 // cut}
    if not variant:
        return {}
    options = {"init": "random", "dist": None if variant in ("plain", "rns") else variant}
    if beta:
        options["beta"] = float(beta)
    elif variant == "w3":
        options["beta"] = (SPARSE_W3_BETAS if graph in ("ppi", "youtube-cut") else W3_BETAS)[method]
    if method == "node2vec":
        return options | {"num_walks": 40 // cut}
    if method == "verse":
        return options | {"samples": 10**5 * nodes // cut}
    return options | {"samples": 3 * 10**8 // cut, "rns": variant == "rns"}


def vectors(graph, links, row, arguments):
    method, _, variant = row.partition(" ")
    if method == "line":  # what nx_rnce.line(dim=256) does, from runs that are there already
        return np.hstack(
            [unit_rows(vectors(graph, links, f"{half} {variant}", arguments)) for half in ("line1", "line2")]
        )
    path = arguments.work / f"{graph} {row}{' links' * links}.npy"
    if not path.exists():
        G = protocol.link_split(arguments.data, graph).train if links else protocol.load(arguments.data, graph)[0]
        options = settings(graph, len(G) if links else G.shape[0], method, variant, arguments)
        with replacing(path) as temporary:
            np.save(temporary, nx_rnce.embed(G, method, **options).vectors)
    return np.load(path)


def measure(graph, what, row, arguments):
    """One cell, and any that come with it."""
    if what == "precision" and row.endswith(" w3") and (graph == "ppi" or arguments.everything):
        betas = (W3_BETAS["node2vec"],) * row.startswith("node2vec") + RECONSTRUCTION_BETAS
        return {what: max(ours(graph, what, f"{row} {beta}", arguments) for beta in betas)}
    X, (A, labels) = vectors(graph, what == "auc", row, arguments), protocol.load(arguments.data, graph)
    if what == "auc":
        raw, unit, control = protocol.aucs(X, protocol.link_split(arguments.data, graph))
        return {"auc": max(raw, unit), "unit auc": unit, "control": control}
    if what == "precision":
        return {what: protocol.precision(X, A)}
    share = what.split()[1]
    repeats = 1 if arguments.quick else 3 if (graph, share) == ("blogcatalog", "50%") else 10
    return dict(
        zip([f"micro {share}", f"macro {share}"], protocol.f1(X, labels, int(share[:-1]) / 100, repeats), strict=True)
    )


def ours(graph, what, row, arguments):
    path = arguments.work / f"{graph} {row}.json"
    scores = json.loads(path.read_text()) if path.exists() else {}
    if what not in scores:
        print(graph, row, what, file=sys.stderr)
        scores |= measure(graph, what, row, arguments)
        with replacing(path) as temporary:
            temporary.write_text(json.dumps(scores))
    return scores[what]


def cell(paper, own, what):
    digits, margin = (3, 0.02) if what == "auc" else (1, 1)
    text = f"**{own:.{digits}f}** ↓" if own < paper - margin else f"{own:.{digits}f}"
    return f"{'–' if np.isnan(paper) else f'{paper:.{digits}f}'} / {text}"


def print_table(name, arguments):
    rows = dict(PAPERS[name])
    columns = rows.pop("columns")
    if not (arguments.everything or name == "Table 6"):
        wanted = ("kernel",) if name.startswith("Kernel") else (" plain", " w3")
        rows = {row: values for row, values in rows.items() if any(word in row for word in wanted)}
    one_graph = len({graph for graph, _ in columns}) == 1
    heads = [
        what if one_graph else graph if what in ("auc", "precision") else f"{graph} {what}" for graph, what in columns
    ]
    lines = [["paper / ours", *heads], ["---"] * (len(heads) + 1)]
    for row, values in rows.items():
        own = [ours(graph, what, row, arguments) for graph, what in columns]
        lines.append([row, *(cell(*each, what) for *each, (_, what) in zip(values, own, columns, strict=True))])
    if name == "Kernel links":
        for what, title in ("unit auc", "ours, gaussian, unit vectors"), ("control", "degrees only"):
            lines.append([title, *(f"{ours(graph, what, 'kernel gaussian', arguments):.3f}" for graph, _ in columns)])
    print(f"\n### {name}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)


if __name__ == "__main__":
    parser = protocol.parser(__doc__)
    parser.add_argument("--work", type=Path, default=Path("build/reproduction"), help="keeps what is done")
    parser.add_argument("--tables", nargs="+", choices=PAPERS, default=list(PAPERS))
    parser.add_argument("--quick", action="store_true", help="a fortieth of the training and one split, to try it out")
    parser.add_argument("--everything", action="store_true", help="every row of every table")
    arguments = parser.parse_args()
    arguments.work /= "quick" if arguments.quick else "usual"
    arguments.work.mkdir(parents=True, exist_ok=True)
    for table in arguments.tables:
        print_table(table, arguments)
