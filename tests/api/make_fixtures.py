"""Write the saved learners that every later release must still read.

`python -m tests.api.make_fixtures` fills the folder of the current format. Once a format is released, its
files stay as they are.
"""

import json
from pathlib import Path

from drmax.api.saved import VERSION
from tests.api.compositions import COMPOSITIONS, Composition, finish, play

FOLDER = Path(__file__).parent / "fixtures"
KEPT = {
    "default-bandit": Composition("auto", "bandit", "monotone-origin"),
    "default-gradient": Composition("auto", "gradient", "non-monotone", "dynamic"),
    "paper-bandit": Composition("paper", "bandit", "monotone-origin"),
}


def portrait(composition):
    """What a file relies on and does not hold: the recipe's parts, and how they play."""
    learner = composition.learner()
    play(learner, 12)
    return [repr(learner.composition), learner.ask().action.round(6).tolist()]


def main():
    folder = FOLDER / f"format-{VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    for name, composition in KEPT.items():
        learner = composition.learner()
        play(learner, 7)
        learner.drop(learner.ask().id)
        waiting = learner.ask()
        learner.save(folder / f"{name}.state")
        expected = {"open": waiting.action.tolist(), "next": finish(learner, 3).tolist()}
        (folder / f"{name}.json").write_text(json.dumps(expected) + "\n")
    lines = (f"{json.dumps(str(each))}: {json.dumps(portrait(each))}" for each in COMPOSITIONS)
    (folder / "recipes.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    for lock in folder.glob(".*.lock"):
        lock.unlink()


if __name__ == "__main__":
    main()
