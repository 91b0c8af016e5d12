import json
import math
import pickle
from collections import namedtuple
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import drmax
from drmax import InputError, OnlineLearner, domains, objectives, online
from drmax.api import saved
from drmax.api.plain import from_json, to_json
from drmax.baselines import ONLINE_METHODS
from tests.api.compositions import COMPOSITIONS, FEEDBACKS, Composition, finish, observe, play
from tests.api.make_fixtures import FOLDER, portrait

BANDIT = Composition("auto", "bandit", "monotone-origin")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state.json"


def assert_resumes(learner, path, **own):
    play(learner, 7)
    learner.ask()
    learner.save(path)
    resumed = drmax.load(path, **own)
    assert (repr(resumed), resumed.guarantee) == (repr(learner), learner.guarantee)
    assert resumed.domain.names == learner.domain.names
    np.testing.assert_array_equal(finish(resumed, 25), finish(learner, 25))


@pytest.mark.parametrize(
    "file", sorted(FOLDER.glob("*/*.state")), ids=lambda file: f"{file.parent.name}-{file.stem}"
)
def test_files_of_every_released_format_go_on_where_they_stopped(file):
    expected = json.loads(file.with_suffix(".json").read_text())
    learner = drmax.load(file)
    [waiting] = learner.open_rounds
    assert waiting.id == learner.rounds == 9
    np.testing.assert_allclose(waiting.action, expected["open"], atol=1e-9)
    with pytest.raises(InputError, match="was dropped"):
        learner.tell(8, observe(learner, waiting))
    np.testing.assert_allclose(finish(learner, 3), expected["next"], atol=1e-4)


@pytest.mark.parametrize("composition", COMPOSITIONS, ids=str)
def test_a_recipe_changes_only_with_the_format(composition):
    """A file names its recipe, so a changed one would resume it wrongly: raise VERSION, and keep the old one."""
    recipes = json.loads((FOLDER / f"format-{saved.VERSION}" / "recipes.json").read_text())
    (parts, action), (expected_parts, expected_action) = portrait(composition), recipes[str(composition)]
    assert parts == expected_parts
    np.testing.assert_allclose(action, expected_action, atol=1e-3)


def test_the_current_format_has_fixtures():
    assert list(FOLDER.glob(f"format-{saved.VERSION}/*.state"))


def test_the_fingerprint_is_part_of_the_format():
    learner = BANDIT.learner()
    learner.tell(learner.ask().id, 2.5)
    word = (0x4004000000000000 + 0x9E3779B97F4A7C15) % 2**64
    word ^= word >> 29
    assert int(learner.state()["closed"][0, 2]) % 2**64 == (word + (word % 2**32) * (word >> 32)) % 2**64


@pytest.mark.parametrize("method", ONLINE_METHODS)
def test_baselines_resume(method, path):
    learners = []
    for feedback in FEEDBACKS:
        for monotone in (True, False):
            with suppress(InputError):
                learners.append(
                    drmax.learner(BANDIT.domain(), feedback, monotone=monotone, method=method, horizon=200)
                )
    assert learners
    for learner in learners:
        assert_resumes(learner, path)


@pytest.mark.parametrize("feedback", ["gradient", "bandit"])
@pytest.mark.parametrize(
    "make",
    [
        lambda: domains.Box(4, lower=[0, 1, 2, 0], upper=3, names=["007", "$float", "ü\n", "a,b"]),
        lambda: domains.Budget(4, total=3, costs=[1, 2, 3, 4], upper=None),
        lambda: domains.Groups(["n", "n", "s", "s"], {"n": 1, "s": 1.5}, total=2),
        lambda: domains.Polytope([[1, 2, 0, 1], [0, 1, 3, 1]], [1.5, 2], A_eq=[[1, 0, -1, 0]], b_eq=[0]),
    ],
    ids=["box", "budget", "groups", "polytope"],
)
def test_every_kind_of_set_resumes(make, feedback, path):
    assert_resumes(drmax.learner(make(), feedback, monotone=True), path)


def test_a_missing_guarantee_stays_missing(path):
    domain = BANDIT.domain()
    known = objectives.ResponseCurves("hill", np.ones(4), 1, shape=3).properties(domain.lower, domain.upper)
    assert_resumes(drmax.learner(domain, "bandit", properties=known), path)
    assert drmax.load(path).guarantee is None


def test_an_oracle_is_handed_to_load(path):
    def cube(upper=1):
        return domains.Oracle(4, project=lambda y: np.clip(y, 0, upper), upper=upper)

    assert_resumes(drmax.learner(cube(), monotone=True), path, domain=cube())
    with pytest.raises(InputError, match="pass the set itself"):
        drmax.load(path)
    with pytest.raises(InputError, match="another set"):
        drmax.load(path, domain=cube(upper=2))


class Leader:
    """A user's own plain learner: it plays the best vertex for the sum of all gradients."""

    feedback = "semi-bandit"
    state_fields = ("total",)

    def __init__(self, domain):
        self.region, self.total = domain.region, np.zeros(domain.region.dim)

    def ask(self):
        z = self.region.maximize_linear(self.total)
        return z, z[None], None

    def tell(self, ticket, answers):
        self.total += answers[0]


def test_own_parts_are_handed_to_load(path):
    domain = BANDIT.domain()

    def composition():
        return online.FOTZO(online.OMBQ(Leader(domain), online.L2()))

    assert_resumes(OnlineLearner(domain, composition()), path, domain=domain, composition=composition())
    with pytest.raises(InputError, match=r"your own FOTZO\(OMBQ\[L2\]\(Leader\)\)"):
        drmax.load(path)
    with pytest.raises(InputError, match="not OGA"):
        drmax.load(path, domain=domain, composition=online.OGA(domain))


def test_state_that_is_not_plain_is_refused_and_the_old_file_stays(path):
    own = Leader(domain := BANDIT.domain())
    learner = OnlineLearner(domain, own)
    learner.save(path)
    before = path.read_bytes()
    own.total = namedtuple("Pair", "a b")(1, 2)
    with pytest.raises(InputError, match="a Pair cannot be saved"):
        learner.save(path)
    assert path.read_bytes() == before


def test_a_repeated_tell_is_recognized_after_loading(path):
    learner = BANDIT.learner()
    learner.tell(learner.ask().id, 1.5)
    learner.save(path)
    drmax.load(path).tell(1, 1.5)
    with pytest.raises(InputError, match="already told"):
        drmax.load(path).tell(1, 1.25)


def test_saving_keeps_permissions_and_links(path, tmp_path):
    learner = BANDIT.learner()
    learner.save(path)
    path.chmod(0o600)
    link = tmp_path / "link.json"
    link.symlink_to(path)
    learner.ask()
    learner.save(link)
    assert (link.is_symlink(), path.stat().st_mode & 0o777, drmax.load(path).rounds) == (True, 0o600, 1)


def test_unusable_paths_are_named(tmp_path):
    for target, cause in [
        (tmp_path, "is a folder"),
        (tmp_path / "no" / "state", "no such folder"),
        (3, "path"),
    ]:
        with pytest.raises(InputError, match=cause):
            BANDIT.learner().save(target)
    with pytest.raises(InputError, match="cannot read"):
        drmax.load(tmp_path / "absent")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"", "truncated"),
        (b"[" * 100_000, "truncated"),
        (pickle.dumps({"format": 1}), "not a saved learner"),
        (b"[1, 2]", "not a saved learner"),
        (b'{"format": "drmax learner", "version": 2}', "has format 2"),
        (b'{"format": "drmax learner", "version": 1}', "checksum"),
    ],
    ids=lambda part: str(part)[:20],
)
def test_other_files_are_refused(text, cause, path):
    path.write_bytes(text)
    with pytest.raises(InputError, match=cause):
        drmax.load(path)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    path = tmp_path_factory.mktemp("whole") / "state.json"
    learner = BANDIT.learner()
    play(learner, 5)
    learner.ask()
    learner.save(path)
    return path, path.read_bytes().strip(), to_json(learner.state())


@settings(max_examples=300)
@given(st.floats(0, 1), st.integers(0, 10**5), st.binary(max_size=3))
def test_case_20_a_damaged_file_is_refused_or_the_damage_is_harmless(whole, place, removed, inserted):
    path, text, state = whole
    start = int(place * len(text))
    path.write_bytes(text[:start] + inserted + text[start + removed :])
    try:
        learner = drmax.load(path)
    except InputError as error:
        refusal = str(error)
    else:
        refusal = None
        assert to_json(learner.state()) == state
    assert refusal is None or str(path) in refusal


@pytest.mark.parametrize("key", ["domain", "recipe", "composition", "state"])
@pytest.mark.parametrize(
    "stranger", [None, 3, {}, {"$array": ["O", [1], "AAAAAAAAAAA="]}, {"method": "os.system"}]
)
def test_strange_content_with_a_matching_checksum_is_refused(whole, key, stranger):
    path, text, _ = whole
    envelope = json.loads(text)
    envelope["content"][key] = stranger
    path.write_text(json.dumps(envelope | {"sha256": saved._checksum(envelope["content"])}))
    with pytest.raises(InputError):
        drmax.load(path)


def test_plain_data_survives_strict_json():
    data = {
        "a": (1, [2.5, None, True]),
        "b": {3: -math.inf, (1, 2): 2**100},
        "c": {"$tuple": "text"},
        "d": -0.0,
    }
    assert repr(from_json(json.loads(json.dumps(to_json(data), allow_nan=False)))) == repr(data)
    for array in (
        np.arange(6).reshape(2, 3).T,
        np.zeros((0, 4)),
        np.array([True]),
        np.array([0.1, np.nan], ">f8"),
    ):
        back = from_json(to_json(array))
        np.testing.assert_array_equal(back, array)
        assert (back.dtype.kind, back.dtype.isnative, back.flags.carray) == (array.dtype.kind, True, True)
