"""Write the saved learners that every later release must still read.

`python -m tests.api.make_fixtures` fills the folder of the current format. Once a format is released, its
files stay as they are.
"""

import json
from pathlib import Path

from drmax.api.saved import VERSION
from tests.api.compositions import Composition, finish, play

FOLDER = Path(__file__).parent / "fixtures"
KEPT = {
    "default-bandit": Composition("auto", "bandit", "monotone-origin"),
    "default-gradient": Composition("auto", "gradient", "non-monotone", "dynamic"),
    "paper-bandit": Composition("paper", "bandit", "monotone-origin"),
}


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
    for lock in folder.glob(".*.lock"):
        lock.unlink()


if __name__ == "__main__":
    main()
