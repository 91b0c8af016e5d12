"""A whole `drmax solve` beside importing SciPy, and the readers beside pandas."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks.harness import best_time, print_table, verdict
from drmax.cli.start import EXAMPLES
from drmax.files.graphs import read_graph
from drmax.files.matrices import Layout, table_entries
from drmax.files.tables import read_table

ROWS = 1_000_000
READING_SECONDS = 2.0


def python(*arguments, cache):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    return subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, text=True, check=True
    )


def start_up(folder):
    cache = folder / "cache"
    solve = ("-m", "drmax", "solve", str(EXAMPLES / "response-curves" / "problem.toml"))
    baseline, _ = best_time(lambda: python("-c", "import scipy.optimize", cache=cache))
    began = time.perf_counter()
    announced = "Compiling" in python(*solve, cache=cache).stderr
    first = time.perf_counter() - began
    second, run = best_time(lambda: python(*solve, cache=cache))
    helping, _ = best_time(lambda: python("-m", "drmax", "--help", cache=cache))
    print_table(
        ["command", "seconds", "times the import", "target", "verdict"],
        [
            ["`import scipy.optimize`", f"{baseline:.2f}", "1", "", ""],
            ["`drmax --help`", f"{helping:.2f}", f"{helping / baseline:.1f}", "", ""],
            [
                "`drmax solve`, second run",
                f"{second:.2f}",
                f"{second / baseline:.1f}",
                "at most 4, compiling nothing",
                verdict(second <= 4 * baseline and not run.stderr),
            ],
            [
                "`drmax solve`, first run",
                f"{first:.2f}",
                f"{first / baseline:.1f}",
                "at most 15 more, and says so",
                verdict(first <= second + 15 * baseline and announced),
            ],
        ],
    )


def our_matrix(path):
    table = read_table(path, ["source", "target"])
    return table_entries(table, Layout("target", "source", "probability", least=0, most=1)).matrix()


def pandas_matrix(frame):
    (rows, _), (columns, _) = pd.factorize(frame["target"]), pd.factorize(frame["source"])
    return sparse.csr_array((frame["probability"], (rows, columns)))


def pandas_graph(path):
    """The same job: ids stay text, and the edges become a symmetric matrix without loops or repeats."""
    frame = pd.read_csv(path, sep="\t", comment="#", header=None, dtype=str, na_filter=False)
    codes, nodes = pd.factorize(pd.concat([frame[0], frame[1]]))
    tails, heads = (ends := codes.reshape(2, -1))[:, ends[0] != ends[1]]
    arcs = sparse.csr_array((np.ones(len(tails)), (tails, heads)), shape=(len(nodes), len(nodes)))
    return (arcs + arcs.T).sign()


def reading(folder):
    rng = np.random.default_rng(0)
    pairs = rng.choice(2_000 * 100_000, ROWS, replace=False)
    frame = (
        pd.DataFrame({"source": pairs % 2_000, "target": pairs // 2_000}).astype(str).radd(["site ", "user "])
    )
    frame["probability"] = rng.uniform(0.01, 1, ROWS).round(6)
    plain, quoted, european, parquet, edges = (
        folder / name for name in ("plain.csv", "quoted.csv", "european.csv", "pairs.parquet", "edges.txt")
    )
    frame.to_csv(plain, index=False)
    frame.to_csv(quoted, index=False, quoting=2)
    frame.to_csv(european, index=False, sep=";", decimal=",")
    frame.to_parquet(parquet)
    pd.DataFrame((100_000 * rng.random((ROWS, 2)) ** 2).astype(int)).to_csv(
        edges, sep="\t", header=False, index=False
    )
    jobs = {
        "CSV": (lambda: our_matrix(plain), lambda: pandas_matrix(pd.read_csv(plain))),
        "CSV, quoted": (lambda: our_matrix(quoted), lambda: pandas_matrix(pd.read_csv(quoted))),
        "CSV, decimal commas": (
            lambda: our_matrix(european),
            lambda: pandas_matrix(pd.read_csv(european, sep=";", decimal=",")),
        ),
        "Parquet": (lambda: our_matrix(parquet), lambda: pandas_matrix(pd.read_parquet(parquet))),
        "edge list": (lambda: read_graph(edges).adjacency, lambda: pandas_graph(edges)),
    }
    rows = []
    for name, calls in jobs.items():
        (ours, matrix), (theirs, expected) = (best_time(call, repeats=1) for call in calls)
        assert matrix.nnz == expected.nnz
        assert np.isclose(matrix.sum(), expected.sum())
        met = verdict(ours <= READING_SECONDS)
        rows.append(
            [name, f"{ours:.2f}", f"{theirs:.2f}", f"{ours / theirs:.1f}", f"{READING_SECONDS:g} s", met]
        )
    print_table(
        ["a million rows to a named matrix", "drmax, s", "pandas, s", "ratio", "target", "verdict"], rows
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        start_up(Path(scratch))
        reading(Path(scratch))
