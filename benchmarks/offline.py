"""`maximize`, construction and certificate included, beside other solvers on the same instances.

python -m benchmarks.offline [main | families | small | polytopes] [--each-peer]
"""

import sys
import time
from functools import partial

import numpy as np

import drmax
from benchmarks import instances as make
from benchmarks import peers
from benchmarks.harness import best_time, print_table, verdict

CLOSE = 1e-3  # a run qualifies within this share of the best value
PATIENCE = 8.0  # seconds that a peer gets
REST = 0.3  # seconds before each entrant, while the last one's BLAS threads stop spinning

SPARSE = partial(make.quadratic, entries_a_row=10)
LOOSE_ROWS = partial(make.polytope, share=0.3)
SUITES = {
    "main": [
        (name, dim, family, make.budget, 5)
        for name, family in (("budget allocation", make.budget_allocation), ("coverage", make.coverage))
        for dim in (1000, 10_000)
    ],
    "families": [
        ("response curves", 1000, make.response_curves, make.budget, 5),
        ("response curves, groups", 10_000, make.response_curves, make.groups, 5),
        (
            "budget allocation, heavy tails, groups",
            3000,
            partial(make.budget_allocation, heavy=True),
            make.groups,
            5,
        ),
        (
            "coverage, heavy tails, loose",
            3000,
            partial(make.coverage, heavy=True),
            partial(make.budget, share=0.3),
            5,
        ),
        ("facility location", 2000, make.facility_location, make.budget, 5),
        ("dense quadratic", 1000, make.quadratic, make.budget, 5),
        ("sparse quadratic, box", 10_000, SPARSE, make.box, 5),
        ("revenue", 5000, make.revenue, partial(make.budget, share=0.2), 5),
        ("D-optimal design", 2000, make.design, make.budget, 5),
        ("DPP", 1000, make.dpp, make.budget, 5),
    ],
    "small": [
        (family.__name__.replace("_", " "), dim, family, make.budget, 1)
        for family in (
            *(make.response_curves, make.budget_allocation, make.coverage, make.facility_location),
            *(make.quadratic, make.revenue, make.design, make.dpp),
        )
        for dim in (10, 30, 100)
    ]
    # These have too many sets to try.
    + [
        (f"{name}, 9 to choose", 30, family, partial(make.budget, share=0.3), 1)
        for name, family in (("coverage", make.coverage), ("facility location", make.facility_location))
    ],
    "polytopes": [
        ("budget allocation", 1000, make.budget_allocation, make.polytope, 2),
        ("coverage", 1000, make.coverage, make.polytope, 2),
        ("response curves", 1000, make.response_curves, make.polytope, 2),
        *(("dense quadratic", dim, make.quadratic, make.polytope, 2) for dim in (200, 1000)),
        *(("sparse quadratic, loose", dim, SPARSE, LOOSE_ROWS, 2) for dim in (200, 1000)),
    ],
}


def peer_runs(family, limits, only_slsqp, reference):
    """(name, seconds, value) of each run that ends at a feasible point in time. Loose runs are starred."""
    start = peers.projector(limits)(np.full(len(limits.upper), 0.5))
    runs, patience = [], PATIENCE

    def with_gradients(solve, loose):
        return solve(peers.Loss(family.evaluate, patience), limits, start, loose)

    # One iteration of SLSQP takes minutes at d = 10,000.
    names = (
        ["SLSQP"] if only_slsqp else [n for n in peers.GRADIENT_PEERS if n != "SLSQP" or len(start) <= 1000]
    )
    entrants = [
        (name + "*" * loose, partial(with_gradients, peers.GRADIENT_PEERS[name], loose))
        for name in names
        for loose in ((False,) if only_slsqp else (True, False))
    ]
    if family.expression and not only_slsqp:
        entrants.append(("cvxpy", lambda: peers.cvxpy_conic(family.expression, limits, patience)))
    for name, solve in entrants:
        time.sleep(REST)
        began = time.perf_counter()
        try:
            x = solve()
            seconds = time.perf_counter() - began
            if seconds < patience / 3:
                seconds = min(seconds, best_time(solve, seconds=0.3)[0])
        except peers.TooSlow:
            continue
        if (limits.A @ x <= limits.b * (1 + 1e-6)).all():
            runs.append((name, seconds, family.evaluate(x.clip(0, limits.upper))[0]))
            if runs[-1][2] >= (1 - CLOSE) * reference:
                patience = min(patience, max(1.0, 5 * seconds))
    return runs


def compare(label, dim, make_family, make_limits, target, each_peer):
    rng = np.random.default_rng(dim)
    family, limits = make_family(dim, rng), make_limits(dim, rng)
    time.sleep(REST)
    seconds, ours = best_time(lambda: drmax.maximize(family.objective(), limits.domain()), repeats=9)
    assert np.isclose(family.evaluate(ours.x)[0], ours.value)
    runs = peer_runs(family, limits, target == 1, ours.value)
    best = max([ours.value, *(value for _, _, value in runs)])
    if each_peer:
        print_table(
            [label, "ms", "share of best"], [(n, f"{s * 1e3:.1f}", f"{v / best:.5f}") for n, s, v in runs]
        )
    # Where we alone come that close, the peers are held to the best of their own values.
    bar = (1 - CLOSE) * max(value for _, _, value in runs)
    bar = max(bar, (1 - CLOSE) * best) if any(value >= (1 - CLOSE) * best for _, _, value in runs) else bar
    name, peer_seconds, peer_value = min((run for run in runs if run[2] >= bar), key=lambda run: run[1])
    usual = min((s for n, s, v in runs if v >= bar and not n.endswith("*")), default=None)
    met = peer_seconds >= target * seconds and ours.value >= (1 - CLOSE) * best
    return (
        *(
            label,
            f"{dim:,}",
            f"{seconds * 1e3:.2f}",
            f"{ours.value / best:.4f}",
            f"{ours.certified_ratio or 0:.3f}",
        ),
        *(name, f"{peer_seconds * 1e3:.2f}", f"{peer_value / best:.4f}"),
        *(
            f"{peer_seconds / seconds:.1f}×",
            f"{target}× {verdict(met)}",
            f"{usual / seconds:.1f}×" if usual else "",
        ),
    )


if __name__ == "__main__":
    header = [
        "instance",
        "d",
        "ms",
        "value",
        "certified",
        "fastest peer",
        "its ms",
        "its value",
        "ratio",
        "target",
        "at usual tolerances",
    ]
    for suite in [word for word in sys.argv[1:] if word in SUITES] or SUITES:
        print_table(header, [compare(*case, "--each-peer" in sys.argv) for case in SUITES[suite]])
