import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx  # noqa: PT013

import drmax.files
from drmax.errors import InputError
from drmax.files.problem import load_problem

EXAMPLES = Path(drmax.files.__file__).parent / "examples"
CURVES = '[objective]\nkind = "response-curves"\ntable = "a.csv"\n[constraints]\nbudget = 3\n'
CHANNELS = "name,curve,scale,half,group\ntv,log,3,1,old\nweb,log,2,1,new\n"
MARKET = "%%MatrixMarket matrix coordinate real general\n2 2 3\n1 1 0.2\n2 1 0.5\n2 2 0.1\n"


@pytest.fixture
def load(tmp_path):
    def run(problem, a="", b=""):
        for name, content in {"problem.toml": problem, "a.csv": a, "a.mtx": a, "b.csv": b}.items():
            (tmp_path / name).write_text(content)
        return load_problem(tmp_path / "problem.toml", needs_objective=False)

    return run


def objective(kind, keys='table = "a.csv"'):
    return f'[objective]\nkind = "{kind}"\n{keys}\n'


@pytest.mark.parametrize(
    ("keys", "a"),
    [
        (
            'table = "a.csv"',
            "source,target,probability,weight\n1,1,20%,10\n1,2,0.5,30\n2,2,0.1,30\n1,1,0.2,10",
        ),
        ('table = "a.csv"', "Reach\n\n,1,2,weight,remark\nyoung,0.2,,10,new\nold,0.5,0.1,30,"),
        (
            'table = "a.csv"\nweights = "b.csv"\nsource = "by"\nvalue = "p"',
            "by,target,p\n2,2,0.1\n1,1,0.2\n1,2,0.5",
        ),
        ('table = "a.mtx"\nweights = "b.csv"', MARKET),
    ],
)
def test_pairs_in_each_layout(load, keys, a):
    f = load(objective("coverage", keys), a, "target,weight\n2,30\n1,10").objective
    assert f.value({"1": 1, "2": 0.5}) == approx(10 * 0.2 + 30 * (1 - 0.5 * 0.95))


def test_a_distance_of_zero_is_not_a_missing_one(load):
    distances = "source,target,distance\nhere,home,0\nthere,home,3\nthere,shop,1"
    covering = load(objective("coverage", 'distances = "a.csv"\nradius = 1'), distances)
    assert covering.objective.value({"here": 1, "there": 0}) == 1
    serving = load(objective("facility-location", 'distances = "a.csv"\nreach = 10'), distances)
    assert serving.objective.value({"here": 1, "there": 0}) == -10


@pytest.mark.parametrize(
    "hessian",
    [
        ",x,y\ny,-1,-4\nx,-2,-1",
        "x,y\n-2,-1\n-1,-4",
        "y,x,name\n-1,-2,x\n-4,-1,y",
        ",name,x,y\n0,x,-2,-1\n1,y,-1,-4",
        "name,x,y\nx,-2,-1\ny,,-4",
        "row,column,value\ny,x,-1\nx,x,-2\ny,y,-4",
    ],
)
def test_square_matrices_in_each_layout(load, hessian):
    f = load(
        objective("quadratic", 'hessian = "a.csv"\ntable = "b.csv"'), hessian, "name,linear\nz,7\ny,5\nx,3"
    ).objective
    assert f.value({"x": 1, "y": 0.5, "z": 1}) == approx(-1 - 0.5 - 0.5 + 3 + 2.5 + 7)


def test_features_may_carry_limits(load):
    stated = load(
        objective("d-optimal-design") + "[constraints]\nbudget = 6", "name,u,cost,v\np,1,2,0\nq,0,1,3"
    )
    assert stated.objective.value({"p": 2, "q": 1}) == approx(np.log(18))
    assert stated.domain.upper.tolist() == [3, 6]


def test_one_objective_inside_another(load):
    problem = objective("mean-field", 'model = { kind = "cut", graph = "a.csv" }')
    assert load(problem, "1 2 3\n2 3 1").objective.value([0.5, 0.5, 0.5]) == approx(2 + 3 * np.log(2))


def test_limits_from_every_place(load):
    limits = 'table = "b.csv"\nmin = 0.25\nmax = { tv = 2 }\n[[constraints.linear]]\ngroup = "new"\nmax = 2'
    domain = load(CURVES + limits, CHANNELS, "name,cost,min\nweb,4,").domain
    assert domain.lower.tolist() == [0.25, 0.25]
    assert domain.maximize_linear([1, 0]) == approx([2, 0.25])
    assert domain.maximize_linear([0, 1])[1] == approx(0.5)


def test_linear_constraints_alone_may_bound_the_items(load):
    domain = load(
        '[constraints]\nnames = ["a", "b"]\n[[constraints.linear]]\nterms = { a = 1, b = 2 }\nequal = 8'
    ).domain
    assert domain.maximize_linear([0, 1]) == approx([0, 4])


@pytest.mark.parametrize(
    ("problem", "a", "message"),
    [
        (CURVES.replace("budget", "budjet"), CHANNELS, "unknown key 'budjet'; did you mean 'budget'"),
        (CURVES.replace("constraints", "constraint"), CHANNELS, "did you mean 'constraints'"),
        (CURVES.replace("table", "tabel"), CHANNELS, "did you mean 'table'"),
        (CURVES.replace("response-curves", "response_curves"), CHANNELS, "did you mean 'response-curves'"),
        (CURVES.replace("3", '"3"'), CHANNELS, "constraints.budget should be a valid number, but is '3'"),
        (CURVES.replace("3", "500,000"), CHANNELS, "not valid TOML.*line 5"),
        (CURVES.replace("3", "nan"), CHANNELS, "finite"),
        (CURVES + "max = [1, 2]", CHANNELS, "constraints.max should be a valid number"),
        (CURVES + "groups = { olt = 1 }", CHANNELS, "did you mean 'old'"),
        (
            CURVES + "[[constraints.linear]]\nterms = { tw = 1 }\nmax = 1",
            CHANNELS,
            "linear constraint 1: 'tw'",
        ),
        (CURVES + "[[constraints.linear]]\nterms = { tv = 1 }", CHANNELS, "needs 'equal', or else"),
        (CURVES.replace("budget = 3", ""), CHANNELS, "nothing limits 'tv'"),
        (CURVES, CHANNELS.replace("new", "Old"), "a.csv, row 3: the group 'Old' looks like 'old'"),
        (CURVES, CHANNELS.replace("group", "gruop"), "a.csv, row 1: .*did you mean 'group'"),
        (CURVES, "name,curve,scale,half,\ntv,log,3,000,2", "column 5 holds numbers, but has no title"),
        (CURVES, "name,curve,scale,half,cap\ntv,log,3,1,2", "unknown column 'cap'"),
        (CURVES, "name,curve,scale,half,min,max\ntv,log,3,1,2,1", "a.csv, row 2: the min of 'tv' is 2"),
        (CURVES, "name,curve,scale,half,max\ntv,log,3,1,-1", "a.csv, row 2: the max of 'tv' is -1"),
        (CURVES, "name,curve,scale,half,min\ntv,log,3,1,-1", "a.csv, row 2: .* no amount below 0"),
        (CURVES, "name,curve,scale,half,Max spend\ntv,log,3,1,2", "did you mean 'max'"),
        (objective("coverage"), "source,target,chance\na,x,0.5", "did you mean 'probability'"),
        (objective("coverage"), "source,target,demand,probability\na,x,5,1", "did you mean 'weight'"),
        (objective("coverage"), "target,a,b\nx,0.1,0.2\ny,0.1,7", "row 3: b is '7'"),
        (CURVES, CHANNELS.replace("web,log", "web,hil"), "a.csv, row 3: .*did you mean 'hill'"),
        (CURVES, CHANNELS.replace("2,1", "2,0"), "a.csv, row 3: half is 0"),
        (objective("coverage"), "source,target,probability\na,x,25", "row 2: .* at most 1"),
        (objective("coverage"), "source,target,probabilty\na,x,0.5", "did you mean 'probability'"),
        (objective("coverage"), "sorce,target,probability\n1,1,0.5", "is 'sorce' meant"),
        (
            objective("coverage"),
            "source,target,weight\na,x,1\nb,x,2",
            "row 3: .* another weight, 1, in row 2",
        ),
        (objective("coverage"), "0.5,0.25\n0.1,0.2", "must name the columns"),
        (objective("coverage"), "target,a,b,Total\nx,0.1,0.2,0.3", "looks like totals"),
        (objective("facility-location"), "target,demand,a\nx,50,0.2", "set weight = 'demand'"),
        (
            objective("facility-location", 'distances = "a.csv"'),
            "target,a,b\nx,1,",
            "lacks a distance to 'x'",
        ),
        (objective("facility-location", 'table = "a.csv"\nmetric = "cosine"'), "", "'metric' has no meaning"),
        (objective("dpp", ""), "", "exactly one of the keys"),
        ("[constraints]\nbudget = 1", "", "needs 'names'"),
    ],
)
def test_a_mistake_is_named(load, problem, a, message):
    with pytest.raises(InputError, match=message):
        load(problem, a)


def test_other_columns_are_skipped(load):
    table = "name,curve,scale,half,last year's spend,cap\ntv,log,3,1,4,9"
    stated = load('ignore = ["cap"]\n' + CURVES, table)
    assert stated.notes == ('a.csv: the column "last year\'s spend" is not used.',)


def test_cells_that_say_nothing(load):
    stated = load(CURVES, "name,curve,scale,half,shape,min,current\ntv,log,3,1,0,-,-\nweb,hill,2,1,1,1,2")
    assert (stated.domain.lower.tolist(), stated.current.tolist()) == ([0, 1], [0, 2])
    assert "no shape" in stated.notes[0]


SCRAPS = [
    b"",
    b'"',
    b",",
    b";",
    b"\n",
    b"\0",
    b"\xff",
    b"-",
    b"9" * 30,
    b"e999",
    b"nan",
    b" ",
    b"#",
    b"[",
    b".",
    b"\xc2\xb2",
]
DAMAGE = st.lists(
    st.tuples(st.floats(0, 1), st.sampled_from([0, 1, 3, 20, 10**6]), st.sampled_from(SCRAPS)),
    min_size=1,
    max_size=3,
)


def damage(path, edits):
    content = path.read_bytes()
    for place, length, scrap in edits:
        start = int(place * len(content))
        content = content[:start] + scrap + content[start + length :]
    path.write_bytes(content)


def require_sound_or_refused(folder):
    try:
        domain = load_problem(folder / "problem.toml", needs_objective=False).domain
    except InputError as error:
        message = str(error)
    else:
        message = str(folder) if np.isfinite([domain.lower, domain.upper]).all() else "a bound is not finite"
    assert message.startswith(str(folder))


@settings(max_examples=400)
@given(file=st.sampled_from(sorted(EXAMPLES.glob("*/*"))), edits=DAMAGE)
def test_damaged_text_loads_or_is_refused_with_its_place(tmp_path_factory, file, edits):
    folder = shutil.copytree(file.parent, tmp_path_factory.mktemp("damaged") / "problem")
    damage(folder / file.name, edits)
    require_sound_or_refused(folder)


@pytest.fixture(scope="module")
def other_formats():
    frame, book = pd.read_csv(io.StringIO("source,target,probability\n1,1,0.2\n1,2,0.5")), io.BytesIO()
    frame.to_excel(book, index=False)
    return {"a.xlsx": book.getvalue(), "a.parquet": frame.to_parquet(), "a.mtx": MARKET.encode()}


@settings(max_examples=150)
@given(name=st.sampled_from(["a.xlsx", "a.parquet", "a.mtx"]), edits=DAMAGE)
def test_other_damaged_formats_load_or_are_refused(tmp_path_factory, other_formats, name, edits):
    folder = tmp_path_factory.mktemp("damaged")
    (folder / "problem.toml").write_text(objective("coverage", f'table = "{name}"'))
    (folder / name).write_bytes(other_formats[name])
    damage(folder / name, edits)
    require_sound_or_refused(folder)
