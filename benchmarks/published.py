"""Public instances with known answers, at most 2 s each. Run `python -m benchmarks.published`."""

import csv
import itertools
import time

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import shortest_path

import drmax
from benchmarks.harness import DATA, print_table, verdict
from drmax.domains import Budget
from drmax.objectives import Coverage, FacilityLocation
from drmax.objectives.graphs import as_graph

SECONDS = 2.0
TIME_LIMIT = 1.8  # leaves time to build the objective and to report

LEAST_DISTANCES = {"pmed1": 5819, "pmed5": 1355, "pmed10": 1255, "pmed21": 9138}
LEAST_COSTS = {"scp41": 429, "scp51": 253, "scpe1": 5}
SAN_FRANCISCO_DISTANCE = 2848268129.7145
SAN_FRANCISCO_COVERED = 875247


def read_p_median(path):
    """Shortest-path distances, and the number of sites to open."""
    (size, _, count), *edges = np.loadtxt(path, dtype=int)
    graph = as_graph(np.array(edges), nodes=range(1, size + 1), repeated="last")
    return shortest_path(graph.adjacency), int(count)


def read_set_cover(path):
    """Which columns cover each row, and the columns' costs."""
    numbers = map(int, path.read_text().split())
    rows, columns = next(numbers), next(numbers)
    costs = list(itertools.islice(numbers, columns))
    covers = sparse.lil_array((rows, columns))
    for row in range(rows):
        covers[row, [column - 1 for column in itertools.islice(numbers, next(numbers))]] = 1
    return covers.tocsr(), costs


def read_san_francisco(path):
    """Metres from each tract to each site, and the tracts' demand."""
    with path.open(newline="") as file:
        records = list(csv.DictReader(file))
    tract, site = (
        np.unique([r[key] for r in records], return_inverse=True)[1] for key in ("DestinationName", "name")
    )
    distances, demand = np.empty((tract.max() + 1, site.max() + 1)), np.empty(tract.max() + 1)
    distances[tract, site] = [float(record["distance"]) for record in records]
    demand[tract] = [float(record["demand"]) for record in records]
    return distances, demand


def solve(build, domain):
    """The result and its seconds, counting construction. A first run leaves compilation out."""
    drmax.maximize(build(), domain, integer=True)
    began = time.perf_counter()
    result = drmax.maximize(build(), domain, integer=True, time_limit=TIME_LIMIT)
    return result, time.perf_counter() - began


def distance_row(instance, distances, demand, count, least):
    result, seconds = solve(
        lambda: FacilityLocation.from_distances(distances, demand), Budget(distances.shape[1], count)
    )
    total, bound = demand @ distances[:, result.x == 1].min(axis=1), -result.upper_bound
    met = total <= 1.005 * least and 0.98 * least <= bound <= least * (1 + 1e-12)
    value_text, bound_text = (f"{amount:,.0f} ({amount / least - 1:+.2%})" for amount in (total, bound))
    return "p-median", instance, value_text, bound_text, seconds, "within 0.5%; bound within 2%", met


def rows():
    for name, least in LEAST_DISTANCES.items():
        distances, count = read_p_median(DATA / "p-median" / f"{name}.txt")
        yield distance_row(name, distances, np.ones(len(distances)), count, least)

    distances, demand = read_san_francisco(DATA / "san-francisco" / "distances.csv")
    yield distance_row("San Francisco", distances, demand, 4, SAN_FRANCISCO_DISTANCE)
    result, seconds = solve(lambda: Coverage(distances <= 5000, demand), Budget(distances.shape[1], 4))
    met = result.value >= 0.999 * SAN_FRANCISCO_COVERED and result.certified_ratio >= 0.95
    texts = f"{result.value:,.0f} of {SAN_FRANCISCO_COVERED:,}", f"certified {result.certified_ratio:.3f}"
    yield "coverage", "San Francisco", *texts, seconds, "within 0.1%; certified ≥ 0.95", met

    for name, cost in LEAST_COSTS.items():
        covers, costs = read_set_cover(DATA / "set-cover" / f"{name}.txt")
        result, seconds = solve(lambda covers=covers: Coverage(covers), Budget(len(costs), cost, costs))
        covered, size = np.count_nonzero(covers @ result.x), covers.shape[0]
        met = covered >= 0.99 * size and result.upper_bound >= size and result.x @ costs <= cost
        texts = f"{covered} of {size} rows", f"{result.upper_bound:.2f}"
        yield "set cover", name, *texts, seconds, "≥ 99% of the rows; a true bound", met


def main():
    from benchmarks import published_models

    print_table(
        ["family", "instance", "value", "bound", "seconds", "target", "verdict"],
        (
            (*texts, f"{seconds:.2f}", target, verdict(met and seconds <= SECONDS))
            for *texts, seconds, target, met in itertools.chain(rows(), published_models.rows())
        ),
    )


if __name__ == "__main__":
    main()
