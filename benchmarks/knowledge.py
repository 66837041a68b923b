"""Knowledge graphs. DIR/triples/NAME has train, valid and test.txt.gz, of numbered heads, relations and tails."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import protocol

import nx_rnce
from nx_rnce.links.queries import link_table
from nx_rnce.links.ranking import in_batches, plain_lists
from nx_rnce.validation.ranking_metrics import Scored

GRAPHS = "umls", "kinship", "codex-s", "wn18rr", "fb15k-237"
COLUMNS = ["head", "relation", "tail"]
LIST_LENGTH = 200


def read(data, name):
    folder = data / "triples" / name
    return [protocol.table(folder, part).set_axis(COLUMNS, axis=1) for part in ("train", "valid", "test")]


def filtered_mrr(top, train, valid, test):
    """Tails and heads. `top` lists new triples only. An answer that is not listed counts as 0."""
    entities = np.union1d(train["head"], train["tail"])
    total = 0.0
    true = pd.concat([valid, test]).drop_duplicates()
    for relation, wanted in test[test.relation.isin(train.relation)].groupby("relation"):
        for end, option in ("head", "sources"), ("tail", "targets"):
            asking = np.intersect1d(wanted[end], entities)
            if len(asking) == 0:
                continue
            listed = top(relation=relation, **{option: asking}).rename(columns={"source": "head", "target": "tail"})
            listed = listed.assign(relation=relation).merge(true, how="left", indicator=True)
            listed["rank"] = 1 + (listed["_merge"] == "left_only").groupby(listed[end]).cumsum()
            total += (1 / listed.merge(wanted)["rank"]).sum()
    return total / (2 * len(test))


def top_by_one_signal(links, method, relation, sources=None, targets=None):
    """As `links.top`, by one of the plain methods of its report."""
    engine, backward = links._engine, targets is not None
    view = engine.view(relation, backward)
    evidence = engine.scorer(view.relation).evidence

    def of_batch(batch):
        pairs = evidence.candidates(batch, view.pool(batch.type), evidence.list_sizes(batch, LIST_LENGTH), False)
        (by_method,) = plain_lists(evidence, batch, *pairs, evidence.as_asked(batch, *pairs), LIST_LENGTH, False)
        found = by_method.get(method, Scored.joined([]))
        return found._replace(sources=batch.rows[found.sources])

    with evidence.workspace.threads() as pool:
        rows = engine.nodes.rows(targets if backward else sources)
        found = Scored.joined(in_batches(view, rows, of_batch, pool, LIST_LENGTH))
    if backward:
        found = Scored(found.targets, found.sources, found.scores)
    return link_table(engine.nodes, found, bare_ids=False)


def completion(data, name):
    train, valid, test = read(data, name)
    links, seconds = protocol.timed(nx_rnce.LinkPredictor, train, seed=0)
    print(f"MRR {filtered_mrr(partial(links.top, LIST_LENGTH), train, valid, test):.3f}, fit {seconds:.0f} s")
    for method in "vectors alone", "rules alone":
        print(f"{method}: {filtered_mrr(partial(top_by_one_signal, links, method), train, valid, test):.3f}")


def relations(data):
    """The same edges in more and more relations."""
    heads, tails = protocol.generated(6000, 60_000)
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder) / "triples.csv")
        for count in 2, 20, 200:
            kinds = np.random.default_rng(0).integers(count, size=len(heads))
            pd.DataFrame(dict(zip(COLUMNS, (heads, kinds, tails), strict=True))).to_csv(path, index=False)
            code = f"import nx_rnce; nx_rnce.LinkPredictor(nx_rnce.read_graph({path!r}), seed=0)"
            _, seconds, peak = protocol.in_new_process(code)
            print(f"{count} relations: {seconds:.0f} s, peak {peak:.2f} GB")


if __name__ == "__main__":
    protocol.run_parts(__doc__, {name: partial(completion, name=name) for name in GRAPHS} | {"relations": relations})
