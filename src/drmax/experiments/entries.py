"""The tables of an experiment file: its problems and its learners."""

from abc import abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field

from drmax.arrays import require_dense_fits
from drmax.domains.budget import Budget
from drmax.errors import InputError
from drmax.experiments import scenarios
from drmax.experiments.factories import Factory
from drmax.experiments.noise import Gaussian, Noise, Relative, Spherical, Uniform
from drmax.experiments.ratings import RatingReplay
from drmax.experiments.scenarios import Scenario
from drmax.experiments.streams import Fixed
from drmax.files.graphs import read_graph
from drmax.files.problem import load_problem
from drmax.files.settings import Section
from drmax.online.base import Feedback
from drmax.online.draws import generator
from drmax.theory.properties import Properties

Name = Annotated[str, Field(min_length=1, max_length=200)]
Positive = Annotated[float, Field(gt=0)]
Size = Annotated[int, Field(ge=1, le=10_000)]

_NOISE_MODELS: dict[str, Callable[[float], Noise]] = {
    "gaussian": Gaussian,
    "relative": Relative,
    "spherical": Spherical,
    "uniform": Uniform,
}


class Source(NamedTuple):
    """How to make a problem's scenario from a seed, and what that depends on besides the problem's keys."""

    scenario: Callable[[int], Scenario]
    inputs: tuple[Path, ...] = ()
    code: str | None = None


class Comparator(Section):
    """Arguments of `maximize` for the best plan in hindsight."""

    method: str = "auto"
    max_queries: Annotated[int, Field(ge=1)] | None = None


class ProblemEntry(Section):
    name: Name | None = None
    kind: str
    noise: float = Field(0.0, ge=0)
    noise_model: Literal["gaussian", "relative", "spherical", "uniform"] = "gaussian"
    delay: int = Field(0, ge=0)
    tracking: bool = False
    comparator: Comparator = Field(default_factory=Comparator)

    @abstractmethod
    def source(self, folder: Path, data: Path) -> Source:
        """Code is looked for in `folder`, and data in `data`."""

    def require_fits(self, horizon: int) -> None:
        """Refuse a horizon whose objectives would not fit in memory."""

    def blur(self) -> Noise | None:
        return _NOISE_MODELS[self.noise_model](self.noise) if self.noise else None


class RandomQuadratics(ProblemEntry):
    dim: Size
    rows: Size

    def require_fits(self, horizon: int) -> None:
        require_dense_fits(horizon * self.dim, self.dim, "a new quadratic for each round")

    def source(self, folder: Path, data: Path) -> Source:
        return Source(lambda seed: scenarios.random_quadratics(generator(seed, "set"), self.dim, self.rows))


class LinearReward(ProblemEntry):
    dim: Size = 2
    budget: Positive = 1.0

    def source(self, folder: Path, data: Path) -> Source:
        return Source(lambda seed: scenarios.linear(self.dim, self.budget))


class RandomCoverage(ProblemEntry):
    dim: Size = 10
    budget: Positive = 2.0
    targets: Annotated[int, Field(ge=1, le=1000)] = 50

    def source(self, folder: Path, data: Path) -> Source:
        return Source(
            lambda seed: scenarios.random_coverage(
                generator(seed, "set"), self.dim, self.budget, self.targets
            )
        )


class ShiftingCurves(ProblemEntry):
    dim: Size = 10
    budget: Positive = 2.0
    phases: Size | None = None
    tracking: bool = True

    def source(self, folder: Path, data: Path) -> Source:
        return Source(
            lambda seed: scenarios.shifting_curves(generator(seed, "set"), self.dim, self.budget, self.phases)
        )


class Trap(ProblemEntry):
    size: Annotated[int, Field(ge=2, le=1000)] = 10

    def source(self, folder: Path, data: Path) -> Source:
        return Source(lambda seed: scenarios.trap(self.size))


class Ratings(ProblemEntry):
    table: str
    items: Size = 200
    visits: Size = 5
    budget: Positive = 10.0

    def source(self, folder: Path, data: Path) -> Source:
        path, items, visits, budget = data / self.table, self.items, self.visits, self.budget

        def scenario(seed: int) -> Scenario:
            replay = RatingReplay(path, items, visits)
            known = Properties(monotone=True, dr_submodular=True, floor=0.0, multilinear=True)
            return Scenario(Budget(len(replay.names), budget, names=replay.names), replay, known)

        return Source(scenario, (path,))


class RandomRevenue(ProblemEntry):
    graph: str
    budget: Positive = 20.0
    q: float = Field(0.75, gt=0, lt=1)
    active: float = Field(0.5, gt=0, le=1)

    def source(self, folder: Path, data: Path) -> Source:
        path = data / self.graph

        def scenario(seed: int) -> Scenario:
            graph = read_graph(path, directed=False, weighted=False)
            return scenarios.random_revenue(generator(seed, "set"), graph, self.budget, self.q, self.active)

        return Source(scenario, (path,))


class FromProblemFile(ProblemEntry):
    path: str

    def source(self, folder: Path, data: Path) -> Source:
        path = folder / self.path

        def scenario(seed: int) -> Scenario:
            problem = load_problem(path)
            if problem.integer:
                raise InputError(
                    "learners choose fractional plans, so the problem may not ask for whole numbers"
                )
            return Scenario.of(problem.domain, Fixed(problem.known_objective), [problem.known_objective])

        return Source(scenario, load_problem(path).inputs)


class OwnProblem(ProblemEntry):
    factory: str | Callable[..., Any]
    options: dict[str, Any] = Field(default_factory=dict)

    def source(self, folder: Path, data: Path) -> Source:
        factory = Factory(self.factory, self.options, folder, ("seed",))

        def scenario(seed: int) -> Scenario:
            made = factory(seed=seed)
            if not isinstance(made, Scenario):
                raise InputError(f"the factory must return a drmax.experiments.Scenario, not {made!r:.80}")
            return made

        return Source(scenario, code=factory.fingerprint)


KINDS: dict[str, type[ProblemEntry]] = {
    "linear": LinearReward,
    "coverage": RandomCoverage,
    "quadratics": RandomQuadratics,
    "curves": ShiftingCurves,
    "trap": Trap,
    "ratings": Ratings,
    "revenue": RandomRevenue,
    "file": FromProblemFile,
    "own": OwnProblem,
}


class PlannedLearner(Section):
    """Arguments of `drmax.learner`, with one feedback or a list of them."""

    name: Name | None = None
    method: str = "auto"
    feedback: Annotated[list[Feedback], Field(min_length=1)] = Field(["gradient"])
    regret: Literal["static", "adaptive", "dynamic"] = "static"
    queries: Literal["set", "box"] = "set"
    theta: Annotated[float, Field(ge=0, le=1)] | None = None
    mu: float = Field(0.0, ge=0)
    gradient_bound: Positive | None = None
    value_bound: Positive | None = None


class OwnLearner(Section):
    name: Name
    factory: str | Callable[..., Any]
    options: dict[str, Any] = Field(default_factory=dict)
