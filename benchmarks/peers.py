"""Time, peak memory and score beside other tools, each installed in an environment of its own (Linux only)."""

import json
import subprocess
import sys
import venv
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import protocol
import scipy.sparse as sp

PACKAGES = {
    "nx_rnce": [],
    "nx_rnce_node2vec": [],
    "nx_rnce_prone": [],
    "gensim": ["gensim"],
    "fastnode2vec": ["fastnode2vec"],
    "pecanpy": ["pecanpy", "numpy<2"],
    "grape": ["grape"],
    "nodevectors": ["nodevectors", "setuptools<80"],
    "pycleora": ["pycleora"],
}
TITLES = {
    "nx_rnce": "nx_rnce (default)",
    "nx_rnce_node2vec": "nx_rnce node2vec",
    "nx_rnce_prone": "nx_rnce prone",
    "pecanpy": "PecanPy",
    "grape": "GRAPE, 1 epoch",
    "nodevectors": "nodevectors ProNE",
}
GRAPHS = "blogcatalog", "pubmed", "wikipedia-pos", "email-eu-core"


def interpreter(tool, environments):
    if not PACKAGES[tool]:
        return sys.executable
    python = environments / tool / "bin" / "python"
    if not python.exists():
        venv.create(environments / tool, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "scipy", *PACKAGES[tool]], check=True)
    return python


def result(tool, graph, arguments):
    path = arguments.work / f"{graph} {tool}.json"
    if not path.exists():
        A, labels = protocol.load(arguments.data, graph, weighted=True)
        matrix, vectors = arguments.work / "graph.npz", arguments.work / "vectors.npy"
        sp.save_npz(matrix, sp.csr_matrix(A))
        code = f"import runpy; runpy.run_path({str(Path(__file__).with_name('peer_calls.py'))!r})['main']"
        printed, _, peak = protocol.in_new_process(
            f"{code}{tool, str(matrix), str(vectors)!r}", interpreter(tool, arguments.environments)
        )
        scores = {
            f"micro {share:.0%}": protocol.f1_with_intercept(np.load(vectors), labels, share)[0]
            for share in arguments.shares
        }
        path.write_text(json.dumps({"seconds": float(printed.split()[-1]), "peak GB": peak, **scores}))
    return json.loads(path.read_text())


def draw(results, path):
    _, ax = plt.subplots(figsize=(8, 4), layout="constrained")
    for (tool, own), marker in zip(results.items(), "*osD^vXP<", strict=False):
        style = {"color": "tab:blue"} if tool.startswith("nx_rnce") else {"color": "0.25", "fillstyle": "none"}
        size = 15 if marker == "*" else 8
        ax.plot(own["seconds"], own["micro 10%"], marker, markersize=size, label=TITLES.get(tool, tool), **style)
    ax.figure.legend(loc="outside right center", frameon=False)
    ax.set(
        xscale="log",
        xlabel="seconds",
        ylabel="micro-F1 (%), 10% of the labels known",
        title="BlogCatalog, 128 dimensions",
    )
    ax.xaxis.set_major_formatter("{x:g}")
    ax.margins(0.08)
    ax.spines[["top", "right"]].set_visible(False)
    plt.savefig(path, dpi=110)


if __name__ == "__main__":
    parser = protocol.parser(__doc__)
    parser.add_argument("--work", type=Path, default=Path("build/peers"), help="keeps what is done, and gets peers.png")
    parser.add_argument("--environments", type=Path, default=Path("build/environments"))
    parser.add_argument("--graphs", nargs="+", default=GRAPHS)
    parser.add_argument("--shares", nargs="+", type=float, default=[0.1], help="of the labels that are known")
    parser.add_argument("--tools", nargs="+", choices=PACKAGES, default=list(PACKAGES))
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    for graph in arguments.graphs:
        results = {}
        for tool in arguments.tools:
            results[tool] = result(tool, graph, arguments)
            print(graph, tool, *(f"{name} {value:.2f}" for name, value in results[tool].items()), sep=", ")
        if graph == "blogcatalog":
            draw(results, arguments.work / "peers.png")
