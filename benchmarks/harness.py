"""What the benchmarks share: the data folder, timing and tables."""

import time
from pathlib import Path

DATA = Path(__file__).parents[2] / "shared" / "data"


def best_time(call, repeats=5, seconds=3.0):
    """The least wall time of `call` and its outcome, after one warm-up. Slow calls are repeated less."""
    began = time.perf_counter()
    outcome = call()
    times = [time.perf_counter() - began]
    while len(times) <= repeats and (len(times) < 2 or sum(times[1:]) < seconds):
        began = time.perf_counter()
        outcome = call()
        times.append(time.perf_counter() - began)
    return min(times), outcome


def print_table(header, rows):
    """Print a Markdown table, ready for docs/benchmarks.md."""
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()


def verdict(met):
    return "met" if met else "MISSED"
