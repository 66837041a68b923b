"""LINE on a cluster of processes on this machine."""

import os
import tempfile
from pathlib import Path

import dask.dataframe as dd
import pandas as pd
import protocol
from distributed import Client, LocalCluster

import nx_rnce

NODES = 10**6
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1, "silence_logs": 40}


def speed():
    # The smallest budget at which a sweep has its usual length.
    graph, samples = nx_rnce.to_csr(protocol.generated_matrix(NODES, 10 * NODES)), 8 * 10**8
    options = {"init": "random", "samples": samples}
    with LocalCluster(n_workers=2, **LOOPBACK) as cluster, Client(cluster) as client:
        there = protocol.timed(nx_rnce.line2, graph, client=client, seed=0, **options)[1]
        traffic = sum(client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total).values())
    print(
        f"two workers: {samples / there / 1e6:.1f} M pairs a second, {traffic / samples:.1f} bytes between them a pair"
    )
    here = protocol.timed(nx_rnce.line2, graph, workers=2, **options | {"samples": samples // 4})[1]
    print(f"two threads, hogwild: {samples / 4 / here / 1e6:.1f} M pairs a second")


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
    protocol.run_parts(__doc__, {"speed": lambda _: speed(), "memory": lambda _: memory()})
