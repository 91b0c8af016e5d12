"""Where the tasks of an experiment run. Each way yields (position, record) as tasks end, and outlives a worker."""

import os
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from threading import Thread
from typing import Any

import joblib

from drmax.experiments.runs import Record, Task, failure
from drmax.objectives.cluster import connected


def on_cores(tasks: Sequence[Task], jobs: int) -> Iterator[tuple[int, Record]]:
    """On local processes. A dying process takes its pool along, so the tasks under way are then retried singly."""
    left = dict(enumerate(tasks))
    while left:
        try:
            for position, record in _on_pool(dict(left), jobs):
                del left[position]
                yield position, record
        except BrokenExecutor:
            for position in list(left)[: 2 * jobs]:
                try:
                    yield from _on_pool({position: left.pop(position)}, jobs)
                except BrokenExecutor as error:
                    yield position, failure(error)


def _on_pool(tasks: dict[int, Task], jobs: int) -> Iterator[tuple[int, Record]]:
    watched = {"initializer": _end_with, "initargs": (os.getpid(),)} if os.name == "posix" else {}
    pool = joblib.Parallel(jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None, **watched)
    yield from pool(joblib.delayed(_numbered)(position, task) for position, task in tasks.items())


def _numbered(position: int, task: Task) -> tuple[int, Record]:
    return position, task.run()


def _end_with(parent: int) -> None:
    """The workers of a killed sweep would otherwise live on, and hold its terminal or pipes."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    Thread(target=watch, daemon=True).start()


def on_cluster(tasks: Sequence[Task], cluster: Any) -> Iterator[tuple[int, Record]]:
    """On a Dask cluster, which itself reruns the tasks of a lost worker."""
    client = connected(cluster)
    from distributed import as_completed

    positions = {future: position for position, future in enumerate(client.map(Task.run, tasks, pure=False))}
    try:
        for future in as_completed(positions, loop=client.loop):
            try:
                record = future.result()
            except Exception as error:
                record = failure(error)
            yield positions.pop(future), record
    finally:
        client.cancel(list(positions))
        if client is not cluster:
            client.close()
