"""Run an experiment: whatever is not on record yet."""

import json
import os
from collections.abc import Callable, Mapping
from itertools import product
from pathlib import Path
from typing import Any

import joblib

from drmax.arrays import as_count
from drmax.errors import InputError
from drmax.experiments.design import read_design
from drmax.experiments.results import Outcome, Results
from drmax.experiments.runs import Record, Task
from drmax.experiments.workers import on_cluster, on_cores
from drmax.files.output import write_file
from drmax.files.text import FileError


def run_experiment(
    experiment: str | os.PathLike[str] | Mapping[str, Any],
    out: str | os.PathLike[str] | None = None,
    *,
    data: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    cluster: Any = None,
    progress: Callable[[int, int], object] | None = None,
) -> Results:
    """Play every learner on every problem, horizon and seed. For one seed, all learners meet the same stream.

    Args:
        experiment: A TOML file, or its content as a mapping, in which a factory may be the function itself.
        out: A folder for the tables and for each run's record. Runs on record there are not repeated, unless
            their problem, its data, the learner's code or drmax has changed. Failed runs are tried again.
        data: The folder of the problems' data; by default that of the experiment file.
        jobs: The number of local processes; by default one a core.
        cluster: A Dask client or a scheduler's address, to run there instead.
        progress: Called with the number of tasks done and of all tasks.
    """
    if jobs is not None and cluster is not None:
        raise InputError("give either jobs or a cluster, but not both")
    jobs = joblib.cpu_count() if jobs is None else as_count(jobs, "jobs", most=1024)
    design = read_design(experiment, None if data is None else Path(data))
    streams = list(product(design.arenas, design.horizons, range(design.seeds)))
    runs = [
        (Task(arena, contender, horizon, seed), Task(arena, None, horizon, seed))
        for (arena, horizon, seed), contender in product(streams, design.contenders)
    ]
    tasks = {task.key: task for pair in runs for task in pair}
    archive = None if out is None else _Archive(Path(out) / "runs")
    records = {key: record for key in tasks if archive and (record := archive.read(key))}
    reused = sum(task.key in records for task, _ in runs)

    # The longest go first, so that no core waits for the last one.
    left = sorted((task for key, task in tasks.items() if key not in records), key=lambda task: -task.horizon)
    workers = min(jobs, max(2, len(left)))  # one job would run in this process, which a crash takes along
    for position, record in on_cores(left, workers) if cluster is None else on_cluster(left, cluster):
        records[left[position].key] = record
        if archive and "error" not in record:
            archive.write(left[position].key, record)
        if progress:
            progress(len(records), len(tasks))

    results = Results(
        [Outcome.of(task, records[shared.key], records[task.key]) for task, shared in runs], reused
    )
    if out is not None:
        results.write(out)
    return results


class _Archive:
    """One JSON file a task, so that a stop at any moment loses only the tasks under way."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise FileError(folder.parent, f"cannot be used as a folder ({error.strerror})") from None

    def read(self, key: str) -> Record | None:
        try:
            record: Record = json.loads((self.folder / f"{key}.json").read_bytes())
        except (FileNotFoundError, ValueError):  # a damaged record is made anew
            return None
        return record

    def write(self, key: str, record: Record) -> None:
        write_file(self.folder / f"{key}.json", json.dumps(record))
