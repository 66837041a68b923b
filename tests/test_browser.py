"""The map in a real browser, with the network off."""

import shutil

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import nx_rnce
from nx_rnce.vectors.node_vectors import node_vectors

sync_api = pytest.importorskip("playwright.sync_api", reason="playwright comes with the extra 'test'")
expect = sync_api.expect
CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="no Chromium or Chrome is on the PATH")

MARKUP, CITY, ENTITY = "</script><b>", "北京", "<i>R&amp;D</i> $x$ %{y}"
PATIENCE = 60_000  # milliseconds: other jobs may share the cores


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE)
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def tab(browser):
    """Afterwards it must have had no error, and have asked for nothing but its own file."""
    context, faults = browser.new_context(offline=True), []
    context.set_default_timeout(PATIENCE)
    tab = context.new_page()
    tab.on("pageerror", faults.append)
    tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
    tab.on("request", lambda request: request.url.startswith(("file:", "blob:", "data:")) or faults.append(request.url))
    yield tab
    context.close()
    assert faults == []


def show(tab, page, folder):
    page.save(folder / "map.html")
    tab.goto((folder / "map.html").as_uri())
    tab.wait_for_selector("body[data-ready]")


def search_for(tab, text):
    """Replace the text in the search box by real key presses, which `fill` does not send."""
    tab.click("#search")
    tab.keyboard.press("ControlOrMeta+a")
    tab.keyboard.type(text)
    expect(tab.locator("#search")).to_have_value(text)


def point_at(tab, node):
    """Move the mouse onto the node with this row."""
    x, y = tab.evaluate(
        """node => {
            const map = document.getElementById("map"), area = map.querySelector(".nsewdrag").getBoundingClientRect();
            const trace = map.data.find((each) => each.customdata?.includes(node)), at = trace.customdata.indexOf(node);
            const share = (axis, [low, high]) => (trace[axis][at] - low) / (high - low);
            return [area.left + area.width * share("x", map.layout.xaxis.range),
                    area.bottom - area.height * share("y", map.layout.yaxis.range)];
        }""",
        node,
    )
    tab.mouse.move(x, y)


def test_search_hover_click_and_colours(tab, tmp_path):
    G = nx.relabel_nodes(nx.karate_club_graph(), {0: MARKUP, 33: CITY, 5: "Zoë"})
    kv = nx_rnce.embed(G, dim=16, seed=0)
    teams = pd.DataFrame({MARKUP: [ENTITY, CITY] * 17}, index=list(G))
    show(tab, nx_rnce.plot.explore(kv, G, color="club", hover=teams, title=MARKUP), tmp_path)
    legend, heading = tab.locator(".legendtext"), tab.locator("#node h2")
    expect(legend).to_have_text(["Mr. Hi", "Officer"])
    assert tab.title() == tab.inner_text("h1") == MARKUP
    assert {MARKUP, CITY} <= set(tab.locator(".annotation-text").all_text_contents())

    point_at(tab, 0)
    expect(tab.locator("#tooltip h2")).to_have_text(MARKUP)
    expect(tab.locator("#tooltip")).to_contain_text(f"{MARKUP}{ENTITY}")
    tab.mouse.down()
    tab.mouse.up()
    expect(heading).to_have_text(MARKUP)
    expect(tab.locator("#nearest span")).to_have_text([str(node) for node, _ in kv.most_similar(MARKUP)])
    assert set(tab.locator("#edges span").all_text_contents()) == set(map(str, G[MARKUP]))
    tab.locator("#edges button", has_text="Zoë").click()
    expect(heading).to_have_text("Zoë")

    for typed, found in ("北", CITY), ("</SCRIPT", MARKUP), ("zoe", "Zoë"), ("3", "3"):
        search_for(tab, typed)
        tab.press("#search", "Enter")
        expect(heading).to_have_text(found)
    search_for(tab, "nobody")
    expect(tab.locator("#matches")).to_contain_text("No node")

    def fills():
        return tab.locator(".scatterlayer .point").evaluate_all("points => points.map((point) => point.style.fill)")

    assert len(set(fills())) == 2
    tab.select_option("#colour", label=MARKUP)
    expect(legend).to_have_text([ENTITY, CITY])
    expect(tab.locator(".legendtitletext")).to_have_text(MARKUP)
    tab.select_option("#colour", label="community")
    expect(legend).to_have_count(len(nx_rnce.communities(kv, seed=0)))
    assert len(set(fills())) == legend.count() > 2
    assert tab.locator("b, i").count() == 0


def test_a_large_map_zooms_to_a_match(tab, tmp_path):
    kv = node_vectors(range(3500), np.random.default_rng(0).normal(size=(3500, 2)).astype(np.float32))
    show(tab, nx_rnce.plot.explore(kv, color={node: 1.01**node for node in range(3000)}), tmp_path)
    expect(tab.locator(".colorbar")).to_be_visible()
    width = "(([low, high]) => high - low)(document.getElementById('map').layout.yaxis.range)"
    whole = tab.evaluate(width)
    search_for(tab, "1234")
    tab.press("#search", "Enter")
    expect(tab.locator(".annotation-text").first).to_have_text("1234")
    assert tab.evaluate(width) < whole
    point_at(tab, 1234)
    expect(tab.locator("#tooltip h2")).to_have_text("1234")


def test_in_a_notebook(tab):
    kv = node_vectors([MARKUP, CITY, '"'], np.eye(3, dtype=np.float32))
    tab.set_content(nx_rnce.plot.explore(kv)._repr_html_())
    frame = tab.frame_locator("iframe")
    frame.locator("#search").fill("京")
    expect(frame.locator("#matches button")).to_have_text([CITY])
