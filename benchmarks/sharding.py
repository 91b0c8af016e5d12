"""What travels when a `Sharded` objective is evaluated, on a local Dask cluster of two workers.

Run with `python -m benchmarks.sharding`.
"""

import logging
from contextlib import contextmanager
from functools import partial

import numpy as np
from scipy import sparse

from benchmarks.harness import print_table, verdict
from drmax.objectives import Coverage, Sharded

SHARDS, SOURCES_A_TARGET, REPEATS = 2, 10, 10


def shard(targets, dim, seed):
    return Coverage(sparse.random_array((targets, dim), density=SOURCES_A_TARGET / dim, rng=seed))


def bytes_written():
    """What this process has written to its Dask connections since the first call."""
    from tornado.iostream import IOStream

    write = IOStream.write_to_fd
    if not hasattr(write, "total"):

        def counted(stream, data):
            written = write(stream, data)
            counted.total += written
            return written

        counted.total = 0
        IOStream.write_to_fd = counted
    return IOStream.write_to_fd.total


@contextmanager
def local_client():
    """A client of two worker processes, on loopback only."""
    from distributed import Client, LocalCluster

    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=logging.CRITICAL, **local) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def bytes_a_gradient(client, targets, dim):
    """The bytes that the client, the scheduler (in this process) and the workers send for one gradient."""
    f = Sharded([partial(shard, targets // SHARDS, dim, seed) for seed in range(SHARDS)], client)
    points = np.random.default_rng(0).random((REPEATS, dim))
    f.gradient(points[0])

    def total():
        return bytes_written() + sum(client.run(bytes_written).values())

    before = total()
    for x in points:
        f.gradient(x)
    return (total() - before) / REPEATS


def main():
    with local_client() as client:
        sizes = [(1000, 10_000), (1_000_000, 10_000), (1000, 100_000)]
        moved = [bytes_a_gradient(client, *size) for size in sizes]
    print_table(
        ["entries of data", "d", "bytes moved a gradient", "in vectors of length d, a shard"],
        [
            [
                f"{targets * SOURCES_A_TARGET:,}",
                f"{dim:,}",
                f"{count:,.0f}",
                f"{count / (8 * dim * SHARDS):.1f}",
            ]
            for (targets, dim), count in zip(sizes, moved, strict=True)
        ],
    )
    print(
        f"A thousand times the data moves at most 1.1 times the bytes: {verdict(moved[1] <= 1.1 * moved[0])}"
    )


if __name__ == "__main__":
    main()
