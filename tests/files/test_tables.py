import gzip
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drmax.errors import InputError
from drmax.files import grids, text
from drmax.files.tables import read_table

CLEAN = "name,scale,max\nCafé,1200.5,\n007,3400,25000\nNA,0.125,1.5\n"
EXPECTED = (("Café", "007", "NA"), [1200.5, 3400, 0.125], [-1, 25000, 1.5])


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def contents(path):
    table = read_table(path, ["name", "scale"])
    return table.names("name"), table.numbers("scale").tolist(), table.numbers("max", -1).tolist()


WAYS_OF_SAVING = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "grouped": "name;scale;max\nCafé;1.200,5 €;\n007;3.400 €;25.000\nNA;0,125 €;1,5",
    "quoted": '"name","scale","max"\n"Café","$1,200.50",""\n"007", "$3,400","25,000"\n"NA","$.125","15e-1"',
    "spaces in numbers": "name;scale;max\nCafé;1\u202f200,5;n/a\n007;3 400;25'000\nNA;0,125;1,5",
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "source line": CLEAN + "Source: our books\n",
    "separate accent": CLEAN.replace("é", "e\u0301"),
    "header case": CLEAN.replace("name,scale", " Name ,SCALE"),
    "caption": "Plan, 2026; draft\n\n" + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows and columns": "".join(f",{line},,\n,,,,,\n\n" for line in CLEAN.splitlines()),
    "short rows": CLEAN.replace("5,\n", "5\n"),
    "comment": CLEAN.replace("007", "# new, as of May, for now, at least\n007"),
    "header again": CLEAN.replace("007", "name,scale,max\n007"),
    "totals and footnote": CLEAN + "Total,4600.625,\n\nSource: our books\n",
    "unlabelled totals": CLEAN + ",4600.625,25001.5\n",
}


@pytest.mark.parametrize("way", WAYS_OF_SAVING)
def test_a_way_of_saving_gives_the_clean_result(saved, way):
    assert contents(saved(WAYS_OF_SAVING[way])) == EXPECTED


def test_other_formats_give_the_clean_result(saved, tmp_path):
    frame = pd.DataFrame(dict(zip(("name", "scale", "max"), EXPECTED, strict=True))).replace(-1, None)
    frame.set_index("name").to_parquet(tmp_path / "table.parquet")
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"about": ["our plan"]}).to_excel(book, sheet_name="Cover")
        frame.to_excel(book, sheet_name="Plan", startrow=3, startcol=2, index=False)
    saved(gzip.compress(CLEAN.encode()), "table.csv.gz")
    for name in ("table.parquet", "book.xlsx", "book.xlsx#Plan", "table.csv.gz"):
        assert contents(tmp_path / name) == EXPECTED
    with pytest.raises(InputError, match="did you mean 'Plan'"):
        contents(tmp_path / "book.xlsx#Plans")


def test_the_only_accent_comes_late_in_a_long_file(saved):
    path = saved("name,scale\n" + "".join(f"item {k},1\n" for k in range(30_000)) + "Café,1\n")
    assert contents(path)[0][-1] == "Café"


def workbook(path, *sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in [("name", "scale", "max"), *rows]:
            sheet.append(row)
    book.save(path / "book.xlsx")
    return path / "book.xlsx"


def test_numbers_in_a_workbook_are_never_in_doubt(tmp_path):
    assert contents(workbook(tmp_path, [(7, 1.234, "2,5")])) == (("7",), [1.234], [2.5])


def test_numbers_in_parquet_are_never_in_doubt(tmp_path):
    pd.DataFrame({"name": ["tv"], "scale": [1.234], "tags": [[1, 2]]}).to_parquet(tmp_path / "table.parquet")
    assert read_table(tmp_path / "table.parquet", decimal=",").numbers("scale") == [1.234]


@pytest.mark.parametrize(
    "content",
    [
        'name,scale,max\ntv,"3,125","25,000"\nweb,0,unlimited',
        "name\tscale\tmax\ntv\t $3,125 \t $25,000 \nweb\t $-   \tinf",
        "name;scale;max\ntv;3.125 €;25.000 €\nweb;-   €;No limit",
    ],
)
def test_whole_amounts_as_spreadsheets_format_them(saved, content):
    table = read_table(saved(content))
    assert table.numbers("scale").tolist() == [3125, 0]
    assert table.numbers("max", infinite=True).tolist() == [25000, float("inf")]


@pytest.mark.parametrize("cell", ["#REF!", "#N/A", "=B2*2"])
def test_a_broken_cell_does_not_lift_a_limit(tmp_path, cell):
    with pytest.raises(InputError, match=r"row 2: max is '[#=]"):
        contents(workbook(tmp_path, [("tv", 1, cell)]))


def test_merged_cells(tmp_path):
    def merged(cell):
        book = openpyxl.load_workbook(path := workbook(tmp_path, [("tv", 1, cell), ("web", 2)]))
        book.worksheets[1].merge_cells("C2:C3")
        book.save(path)
        return read_table(path).texts("max")

    assert merged("north") == ["north", "north"]
    with pytest.raises(InputError, match="row 2: 500 spans several rows"):
        merged(500)


def test_two_fitting_sheets_are_a_question(tmp_path):
    with pytest.raises(InputError, match="name one of the sheets"):
        contents(workbook(tmp_path, [("tv", 1)], [("tv", 2)]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('name,scale\ntv,"1,234"', "row 2: scale is '1,234', and nothing shows"),
        ("name;scale\ntv;1,000", "nothing shows"),
        ("name;scale\ntv;$1.250", "nothing shows"),
        ("name,scale,max\ntv,1,-", "row 2: max is '-', which may mean 0 or no value"),
        ("name,scale,max\ntv,1,#N/A", "row 2: max is '#N/A'"),
        ("name;scale\ntv;500\nweb;1.000", "row 3: scale is '1.000', and nothing shows"),
        ("name;scale\n1.5;1.000", "nothing shows"),
        ("name;scale\ntv;0.5\nweb;1,5", "row 3: scale is '1,5', but other numbers"),
        ("name,scale\ntv,1,000\nweb,5\nradio,7", "row 2: it has 3 cells"),
        ("name,scale\ntv,$5\nweb,€6", "row 3: .* mixes"),
        ("name,scale\n\ntv,5%", "row 3: .* percentage"),
        ("name,scale\ntv,50k", "not a number"),
        ("name,scale\ntv,1_0", "not a number"),
        ("name,scale\ntv,(5", "not a number"),
        ("name,scale\ntv,nan", "a number is needed"),
        ("name,scale\ntv,1e999", "finite"),
        ("name,scale\ntv,1\nweb,2\nTotal,7", "row 4: 'Total' looks like a row of totals"),
        ('name,scale\n"tv,1\nweb,2', "quotation mark"),
        ("name,scael\ntv,1", "row 1: there is no column 'scale'; is 'scael'"),
        ("name,scale,Scale\ntv,1,2", "2 columns called"),
        ("name,scale\n", "no rows"),
        ("", "no table"),
    ],
)
def test_doubt_is_explained(saved, content, message):
    with pytest.raises(InputError, match=f"table.csv.*{message}"):
        contents(saved(content))


@pytest.mark.parametrize(
    ("content", "rows", "note"),
    [
        ("name,scale\ntv,1\nweb,2\nTotal 2026,3", 2, "row 4 is left out"),
        ("name,scale\ntv,1\nSubtotal,1\nweb,2", 3, "row 3, 'Subtotal', is read as data"),
        ("name,curve,scale\nfuel,log,1\nTotal,log,1", 2, "is read as data"),
        ("name,scale\ntv,50.000", 1, "50.000 is read as 50."),
        ('name,scale\ntv,"1,500"', 1, "1,500 is read as 1500."),
        ("name,scale\n# 1 store,5\ntv,1", 1, "row 2 is left out as a comment"),
        ("name,scale\ntv,1\nweb,2\nGesamtsumme,3", 2, "row 4 is left out"),
        ("name,scale\nРадио,1".encode("cp1251"), 1, "if letters look wrong"),
    ],
)
def test_a_judgement_is_noted(saved, content, rows, note):
    table = read_table(saved(content), ["name"])
    assert len(table.numbers("scale")) == rows
    assert note in table.notes[0]


def test_the_user_settles_the_decimal_mark(saved):
    path = saved("name;scale\ntv;1.000")
    assert [read_table(path, decimal=mark).numbers("scale")[0] for mark in ".,"] == [1, 1000]


@given(
    cents=st.lists(st.integers(-(10**12), 10**12), min_size=1, max_size=5),
    decimals=st.integers(0, 4),
    marks=st.sampled_from([",.", ".,", " ,", "'.", "_.", "_,"]),
    currency=st.sampled_from(["{}", "{} €", "${}"]),
)
def test_a_formatted_number_is_read_rightly_or_refused(tmp_path_factory, cents, decimals, marks, currency):
    numbers = [cent / 10**decimals for cent in cents]
    cells = [
        f"{number:,.{decimals}f}".translate(str.maketrans(",.", marks)).replace("_", "") for number in numbers
    ]
    path = tmp_path_factory.mktemp("numbers") / "table.csv"
    path.write_text(
        "name;scale\n" + "".join(f"x;{currency.format(cell)}\n" for cell in cells), encoding="utf-8"
    )
    assert read_table(path, decimal=marks[1]).numbers("scale").tolist() == numbers
    try:
        unaided = read_table(path).numbers("scale").tolist()
    except InputError as error:
        unaided = numbers if "nothing shows" in str(error) else error
    assert unaided == numbers


def test_limits_are_enforced(saved, monkeypatch):
    monkeypatch.setattr(grids, "MAX_CELLS", 8)
    with pytest.raises(InputError, match="9 cells, and the limit is 8"):
        contents(saved(CLEAN))
    monkeypatch.setattr(text, "MAX_FILE_BYTES", 1000)
    for path in saved("a" * 1001), saved(gzip.compress(b"a" * 1001), "table.csv.gz"):
        with pytest.raises(InputError, match="larger than the limit"):
            contents(path)


def test_a_missing_file_suggests_its_neighbour(saved):
    with pytest.raises(InputError, match=r"did you mean 'table\.csv'"):
        contents(saved(CLEAN).with_name("tabel.csv"))
    with pytest.raises(InputError, match="cannot be read"):
        contents(Path(saved(CLEAN).parent))
