"""LINE on a cluster of processes on this machine."""

import os
import tempfile
from functools import partial
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import protocol
from distributed import Client, LocalCluster

import nx_rnce

NODES = 10**6
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1, "silence_logs": 40}


def speed(data):
    graph, made = nx_rnce.to_csr(protocol.load(data, "gowalla")[0]), {}
    with LocalCluster(n_workers=2, **LOOPBACK) as cluster, Client(cluster) as client:
        nx_rnce.embed(graph, seed=0, samples=10**5, client=client)
        traffic = partial(client.run, lambda dask_worker: dask_worker.transfer_outgoing_bytes_total)
        before = sum(traffic().values())
        runs = {
            "two threads": lambda: made.update(here=nx_rnce.embed(graph, seed=0, workers=2)),
            "two workers": lambda: made.update(there=nx_rnce.embed(graph, seed=0, client=client)),
        }
        protocol.race(runs, 1)
        print(f"{(sum(traffic().values()) - before) / made['there'].info['samples']:.0f} bytes between them a pair")
    print("the same bits:", np.array_equal(made["here"].vectors, made["there"].vectors))


def memory():
    edges = pd.DataFrame(protocol.generated(NODES, 3 * NODES).T, columns=["source", "target"])
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(n_workers=4, memory_limit="1.9GB", **LOOPBACK) as cluster,
        Client(cluster) as client,
    ):
        files = [Path(folder, f"{number}.parquet") for number in range(4)]
        for number, file in enumerate(files):
            edges[number :: len(files)].to_parquet(file, index=False)
        options = {"client": client, "dim": 256, "samples": 2e7, "output": Path(folder, "vectors")}
        processes = client.run(os.getpid)
        vectors, spent = protocol.timed(nx_rnce.line2, dd.read_parquet(files), **options)
        print(f"{len(vectors):,} vectors in {spent:.0f} s, from {NODES * 2 * 256 * 4 / 1e9:.1f} GB of tables")
        print(f"workers lost: {len(processes.items() - client.run(os.getpid).items())} of {len(processes)}")
        print(f"largest worker's peak: {max(map(protocol.peak_memory, client.run(os.getpid).values())):.2f} GB")


if __name__ == "__main__":
    protocol.run_parts(__doc__, {"speed": speed, "memory": lambda _: memory()})
