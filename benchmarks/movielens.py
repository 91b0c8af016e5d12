"""Which films to show: the MovieLens ratings (GroupLens; Harper and Konstan), replayed in time order.

Run with `python -m benchmarks.movielens`.
"""

import numpy as np

import drmax
from benchmarks.harness import DATA, print_table
from drmax import domains, experiments, online

FILMS, ON_SHOW = 200, 10


def main():
    stream = experiments.RatingReplay(DATA / "movielens" / "ratings.csv", items=FILMS)
    shelf = domains.Budget(FILMS, total=ON_SHOW, names=stream.names)
    rounds = stream.length

    def planned(feedback, **options):
        return drmax.learner(shelf, feedback, monotone=True, **options)

    learners = {
        "default, gradients": planned("gradient"),
        "default, gradients, dynamic": planned("gradient", regret="dynamic"),
        "default, semi-bandit": planned("semi-bandit"),
        "default, bandit": planned("bandit"),
        "paper, gradients": planned("gradient", method="paper", horizon=rounds),
        "plain OGA": drmax.OnlineLearner(shelf, online.OGA(shelf)),
    }
    traces = {name: drmax.simulate(learner, stream, rounds) for name, learner in learners.items()}
    hindsight = traces["plain OGA"]
    best = hindsight.best_fixed
    totals = {name: trace.total_reward for name, trace in traces.items()}
    totals["every film equally often"] = hindsight.total_objective().value(np.full(FILMS, ON_SHOW / FILMS))
    totals["the best fixed choice in hindsight"] = best.value

    print(f"{rounds:,} rounds of 5 visits; {ON_SHOW} of the {FILMS} most rated films are on show\n")
    print_table(
        ["", "stars a visit", "share of the best fixed choice", "share of its certified bound"],
        [
            [name, f"{total / rounds:.3f}", f"{total / best.value:.3f}", f"{total / best.upper_bound:.3f}"]
            for name, total in totals.items()
        ],
    )


if __name__ == "__main__":
    main()
