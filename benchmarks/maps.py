"""The manual's maps: their files, how quickly Chromium shows them, and their pictures."""

import io
import shutil
import tempfile
import time
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import protocol
from PIL import Image
from playwright.sync_api import sync_playwright

import nx_rnce

IMAGES = protocol.FOLDER.parent / "docs" / "images"
WINDOW = {"width": 1280, "height": 720}


def novel(data):
    """Each of these gives a graph, the options of `explore`, and a name to search for."""
    return nx.les_miserables_graph(), {"title": "Les Misérables"}, "Javert"


def hetionet(data):
    folder = data / "typed" / "hetionet"
    edges = protocol.table(folder, "edges").set_axis(["source", "target", "relation"], axis=1)
    lines = pd.read_csv(folder / "names.txt.gz", sep="\t", header=None)[0].str.split(n=2, expand=True)
    names = pd.Series(lines[2].str.replace("_", " ").to_numpy(), lines[0].astype(int))
    G = nx_rnce.to_csr(edges, node_type=protocol.table(folder, "types").set_index(0)[1])
    return G, {"names": names, "title": "Hetionet"}, "Salbutamol"


def gowalla(data):
    return protocol.load(data, "gowalla")[0], {"title": "Gowalla"}, "100000"


def visit(browser, path, name):
    """Open a map, type a name, and go to it. Gives the seconds to open, of the slowest key and to go; and screens."""
    tab = browser.new_context(offline=True, viewport=WINDOW).new_page()

    def seconds(act, *arguments):
        started = time.perf_counter()
        act(*arguments)
        tab.wait_for_selector("body[data-ready]")
        tab.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")  # it is painted
        return time.perf_counter() - started

    opening, screens = seconds(tab.goto, path.as_uri()), [tab.screenshot()]
    tab.click("#search")
    times = opening, max(seconds(tab.keyboard.type, key) for key in name), seconds(tab.keyboard.press, "Enter")
    screens.append(tab.screenshot())
    tab.close()
    return times, screens


def keep(picture, name):
    Image.open(picture).convert("RGB").save(IMAGES / name, optimize=True)


def departments(data):
    G = nx_rnce.read_graph(data / "email-eu-core" / "edges.txt.gz", directed=True)
    department = protocol.table(data / "email-eu-core", "labels").set_index(0)[1].rename("department")
    picture = io.BytesIO()
    nx_rnce.plot.embedding(nx_rnce.embed(G, seed=0), color=department).figure.savefig(picture, dpi=110)
    keep(picture, "departments.png")


if __name__ == "__main__":
    maps = {each.__name__: each for each in (novel, hetionet, gowalla)}
    parser = protocol.parser(__doc__)
    parser.add_argument("--maps", nargs="+", choices=maps, default=list(maps))
    arguments = parser.parse_args()
    departments(arguments.data)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser, path = playwright.chromium.launch(executable_path=shutil.which("chromium")), Path(folder, "map.html")
        for name in arguments.maps:
            G, options, wanted = maps[name](arguments.data)
            kv, started = nx_rnce.embed(G, seed=0), time.perf_counter()
            nx_rnce.plot.explore(kv, G, **options).save(path)
            print(f"{name}: {path.stat().st_size / 1e6:.1f} MB, made in {time.perf_counter() - started:.1f} s")
            seconds, screens = zip(*(visit(browser, path, wanted) for _ in range(3)), strict=True)
            print("open {:.1f} s, slowest key {:.2f} s, go to the match {:.2f} s".format(*np.median(seconds, axis=0)))
            keep(io.BytesIO(screens[0][0]), f"map_{name}.png")
            if name == "hetionet":
                keep(io.BytesIO(screens[0][1]), "map_search.png")
