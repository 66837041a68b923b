"""The output that the manual shows, on public data."""

import events
import networkx as nx
import pandas as pd
import protocol

import nx_rnce


def show(table, **options):
    print(table.to_string(**{"index": False, "float_format": "{:.2f}".format} | options), end="\n\n")


def purchases(data):
    log = events.read(data, "online-retail")[0]
    titles = pd.read_csv(data / "timed" / "online-retail" / "items.csv.gz", index_col="node").title.str.strip()
    return pd.DataFrame({"user": log.source, "item": log.target.map(titles.str.capitalize())})


def similar(data):
    kv = nx_rnce.embed(purchases(data), seed=0)
    show(pd.DataFrame(kv.most_similar("Herb marker basil", node_type="item", topn=3)), header=False)


def links(data):
    show(nx_rnce.LinkPredictor(nx.les_miserables_graph(), seed=0).explain("Cosette", "Gavroche"))


def recommending(data):
    predictor = nx_rnce.LinkPredictor(purchases(data), seed=0)
    show(predictor.top_for(["Wooden heart christmas scandinavian", "Paper chain kit vintage christmas"], k=3))


def later(data):
    log = events.read(data, "collegemsg")[0]
    show(nx_rnce.LinkPredictor(log, directed=True, seed=0).report.filter(regex="ndcg|unseen$"), index=True)


def hetionet(data):
    folder = data / "typed" / "hetionet"
    names = pd.read_csv(folder / "names.txt.gz", sep="\t", header=None)[0].str.split(n=2).str[2].str.replace("_", " ")
    names[names.duplicated()] += " (again)"
    edges = protocol.table(folder, "edges").set_axis(["source", "target", "relation"], axis=1)
    edges = edges.assign(source=edges.source.map(names), target=edges.target.map(names))
    return edges, protocol.table(folder, "types").set_index(0)[1].rename(index=names)


def genes(data):
    edges, types = hetionet(data)
    for uncertainty in 1, 0:
        kv = nx_rnce.embed(edges, node_type=types, uncertainty=uncertainty, seed=0)
        for disease in "Alzheimer's disease", "asthma", "type 2 diabetes mellitus":
            print(f"{disease}:", *dict(kv.most_similar(disease, node_type="gene", topn=6)))
        degrees = pd.concat([edges.source, edges.target]).value_counts()
        diseases = degrees.index[types[degrees.index] == "disease"]
        nearest = [gene for disease in diseases for gene, _ in kv.most_similar(disease, node_type="gene", topn=5)]
        print(f"{uncertainty=}: {(degrees[nearest] == 1).mean():.0%} of the five nearest genes have one edge")


def treatments(data):
    edges, types = hetionet(data)
    predictor = nx_rnce.LinkPredictor(edges, node_type=types, relation="treats", seed=0)
    diseases = ["Alzheimer's disease", "hypertension"]
    for best in predictor.top(1, diseases, probability=True).itertuples():
        print(f"{best.source}: {best.target}, probability {best.probability:.2f}")
        why = predictor.explain(best.source, best.target)
        print(" ", why.evidence[why.via.astype(bool)].iloc[0])


if __name__ == "__main__":
    protocol.run_parts(
        __doc__, {part.__name__: part for part in (similar, genes, links, recommending, later, treatments)}
    )
