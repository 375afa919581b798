"""A file as people save it gives the clean file's table and result."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ashwood
from ashwood.api import ImportSettings
from ashwood.tables.frames import to_frame
from ashwood.tables.reader import HostTableReader
from ashwood.tables.text import delimited
from support import values

rng = np.random.default_rng(0)
REGRESSION = pd.DataFrame(
    {"Größe": rng.normal(1700, 900, 40).round(2), "dose": rng.integers(0, 3, 40), "share": rng.random(40).round(3)}
).assign(y=lambda t: (t["Größe"] / 500 - t.dose + rng.normal(0, 1, 40)).round(4))
REGRESSION.loc[5, "Größe"] = np.nan
CURVE = pd.DataFrame(
    {"x": np.arange(12) * 250.5, "y": rng.normal(0, 1, 12).round(4), "share": np.linspace(0.1, 1.2, 12).round(2)}
)


def text(table, **settings):
    return table.to_csv(**{"index": False, "lineterminator": "\n"} | settings)


def with_line(table, place, line, **settings):
    lines = text(table, **settings).splitlines()
    return "\n".join([*lines[:place], line, *lines[place:], ""])


def grouped(table, swap=""):
    cells = table.map(lambda value: "" if pd.isna(value) else f"{value:,}")
    return cells.map(lambda cell: cell.translate(str.maketrans(",.", swap))) if swap else cells


def workbook(table, **settings):
    with pd.ExcelWriter(book := io.BytesIO()) as writer:
        pd.DataFrame([["Read me first"]]).to_excel(writer, sheet_name="Cover", header=False, index=False)
        table.to_excel(writer, sheet_name="Data", **{"index": False} | settings)
    return book.getvalue()


FORMS = {
    "semicolon.csv": lambda t: text(t, sep=";"),
    "tab.tsv": lambda t: text(t, sep="\t"),
    "spaces.txt": lambda t: t.to_string(index=False, float_format=str),
    "decimal comma.csv": lambda t: text(t, sep=";", decimal=","),
    "quoted decimal comma.csv": lambda t: text(t, decimal=","),
    "thousands.csv": lambda t: text(grouped(t)),
    "german thousands.csv": lambda t: text(grouped(t, ".,"), sep=";"),
    "french thousands.csv": lambda t: text(grouped(t, "\u202f,"), sep=";"),
    "mark.csv": lambda t: text(t).encode("utf-8-sig"),
    "utf-16.txt": lambda t: text(t, sep="\t", lineterminator="\r\n").encode("utf-16"),
    "windows-1252.csv": lambda t: text(t).encode("cp1252"),
    "crlf.csv": lambda t: text(t, lineterminator="\r\n"),
    "cr.csv": lambda t: text(t, lineterminator="\r"),
    "no last newline.csv": lambda t: text(t).rstrip(),
    "title.csv": lambda t: "Results of the trial, second batch\n\n" + text(t),
    "padded title.csv": lambda t: "Results,,\nExported 2026-03-01,,\n,,\n" + text(t),
    "comments.csv": lambda t: "# instrument: 7\n# gain, 3, 4\n" + with_line(t, 4, "# restarted"),
    "sep.csv": lambda t: "sep=;\n" + text(t, sep=";"),
    "units.csv": lambda t: with_line(t, 1, ",".join(["mm", "mg", "%", "kg"][: t.shape[1]])),
    "no units.csv": lambda t: with_line(t, 1, ",".join("-" * t.shape[1])),
    "blank rows.csv": lambda t: with_line(t, 6, "\n,,") + "\n\n",
    "trailing separators.csv": lambda t: text(t).replace("\n", ",,\n"),
    "r row names.csv": lambda t: text(t.set_axis(range(1, len(t) + 1)), index=True, quoting=2, na_rep="NA"),
    "r table.txt": lambda t: text(
        t.set_axis(range(1, len(t) + 1)), index=True, index_label=False, sep=" ", na_rep="NA"
    ),
    "pandas index.csv": lambda t: text(t, index=True),
    "pandas index twice.csv": lambda t: text(pd.read_csv(io.StringIO(text(t, index=True)))),
    "padded names.csv": lambda t: text(t.rename(columns=" {} ".format)),
    "padded cells.csv": lambda t: text(t).replace(",", " , "),
    **{
        f"missing {index}.csv": lambda t, word=word: text(t, na_rep=word)
        for index, word in enumerate(["NA", "n/a", "NaN", "#N/A", ".", "NULL", "-", "?"])
    },
    "trailing minus.csv": lambda t: text(t.assign(y=t.y.map(lambda value: f"{abs(value)}{'-' * (value < 0)}"))),
    "full-width.csv": lambda t: text(t).replace("7", "\uff17"),
    "percent.csv": lambda t: text(t.assign(share=t.share.map(lambda value: f"{value:.1%}"))),
    "compressed.csv.gz": lambda t: gzip.compress(text(t).encode()),
    "book.xlsx": workbook,
    "offset book.xlsx": lambda t: workbook(t, startrow=3, startcol=2, index=True),
    "columns.parquet": lambda t: t.to_parquet(),
    "indexed.parquet": lambda t: t.set_axis(np.arange(len(t)) ** 2).to_parquet(),
}


def write(folder, name, content):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


@pytest.mark.parametrize("as_if_large", [False, True])
@pytest.mark.parametrize("name", FORMS)
def test_regression_table(name, as_if_large, tmp_path, cli, monkeypatch):
    if as_if_large:
        monkeypatch.setattr(delimited, "CHUNK_BYTES", 200)
    [run] = cli("fit", write(tmp_path, name, FORMS[name](REGRESSION)), "--response", " Y", "--json").runs
    assert [item["name"] for item in run["coefficients"]] == ["Größe", "dose", "share"]
    np.testing.assert_allclose(values(run), values(ashwood.fit(REGRESSION, "y")), rtol=1e-9)


@pytest.mark.parametrize("name", FORMS)
def test_curve_table(name, tmp_path, cli):
    path = write(tmp_path, name, FORMS[name](CURVE))
    [run] = cli("evidence", "--model-text", "Y ~ Normal(x/3000, share)", "--data", path, "--json").runs
    assert run["ln_z"] == pytest.approx(ashwood.evidence("y ~ Normal(x/3000, share)", CURVE).ln_z, rel=1e-12)


def test_no_header_and_repeated_names(tmp_path):
    bare = ashwood.read_table(write(tmp_path, "a.csv", text(CURVE, header=False)))
    assert bare.names == ("column 1", "column 2", "column 3") and bare.rows == 12
    twice = ashwood.read_table(write(tmp_path, "b.csv", text(CURVE, header=["a", "a", "A"])))
    assert twice.names == ("a", "a (2)", "A") and "Repeated" in twice.notes[0]


def test_a_sheet_can_be_chosen(tmp_path):
    with pd.ExcelWriter(tmp_path / "two.xlsx") as writer:
        CURVE.to_excel(writer, sheet_name="First", index=False)
        REGRESSION.to_excel(writer, sheet_name="Second", index=False)
    assert "Second also hold" in ashwood.read_table(tmp_path / "two.xlsx").notes[0]
    assert ashwood.read_table(tmp_path / "two.xlsx", sheet="second").rows == 40


@given(
    seed=st.integers(0, 10**6),
    shape=st.tuples(st.integers(3, 300), st.integers(2, 9)),
    separator=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    missing=st.sampled_from(["", "NA", "nan"]),
    title=st.sampled_from(["", "A title", "# a comment"]),
    quoting=st.sampled_from([0, 1, 2]),
    piece=st.sampled_from([2**22, 500]),
)
def test_random_tables_in_random_dialects(
    seed, shape, separator, decimal, encoding, ending, missing, title, quoting, piece
):
    rng, (rows, count) = np.random.default_rng(seed), shape
    kinds = [
        lambda: rng.standard_normal(rows) * 10.0 ** rng.integers(-8, 9),
        lambda: rng.integers(-3, 300, rows).astype(float),
        lambda: np.where(rng.random(rows) < 0.2 * (np.arange(rows) > 2), np.nan, rng.random(rows)),
        lambda: rng.choice(["red", "grün", "a, b", 'said "no"', "x;y"], rows),
    ]
    table = pd.DataFrame({f"Maß {j}": kinds[rng.integers(4) if j else 0]() for j in range(count)})
    content = text(table, sep=separator, decimal=decimal, lineterminator=ending, na_rep=missing, quoting=quoting)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "CHUNK_BYTES", piece)
        patch.setattr(delimited, "ROWS_IN_A_WIDE_CHUNK", 1)
        found = to_frame(
            HostTableReader().text(((title + ending) * bool(title) + content).encode(encoding), ImportSettings())
        )
    assert list(found) == list(table)
    for name in table:
        np.testing.assert_array_equal(np.asarray(found[name]), np.asarray(table[name]))


def test_whole_numbers_stay_compact(tmp_path):
    genotypes = pd.DataFrame(np.random.default_rng(0).integers(0, 3, (50, 400)).astype(float)).add_prefix("snp")
    genotypes.iloc[7, 9] = np.nan
    table = ashwood.read_table(write(tmp_path, "g.csv", text(genotypes, float_format="%g")))
    assert sum(block.nbytes for block in table.blocks) == 50 * 400
    np.testing.assert_array_equal(to_frame(table), genotypes)


@pytest.mark.parametrize(
    "name",
    [
        "crlf.csv",
        "decimal comma.csv",
        "quoted decimal comma.csv",
        "r row names.csv",
        "r table.txt",
        "comments.csv",
        "blank rows.csv",
        "trailing separators.csv",
        "missing 4.csv",
        "padded cells.csv",
        "no last newline.csv",
    ],
)
@pytest.mark.parametrize("text_at", [None, 0, 1, 399])
def test_wide_tables(name, text_at, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(np.where(rng.random((12, 400)) < 0.1, np.nan, rng.normal(size=(12, 400)).round(4))).add_prefix(
        "x"
    )
    if text_at is not None:
        table[f"x{text_at}"] = ["red", "dark blue"] * 6
    found = to_frame(ashwood.read_table(write(tmp_path, name, FORMS[name](table))))
    pd.testing.assert_frame_equal(found[table.columns].astype(table.dtypes), table)


def test_a_ragged_wide_table_is_refused(tmp_path):
    rows = [",".join(["1"] * count) for count in [400] * 30 + [399, 401] + [400] * 30]
    with pytest.raises(ashwood.InputError, match="Line 32 has 399"):
        ashwood.read_table(write(tmp_path, "w.csv", "\n".join([",".join(f"x{j}" for j in range(400)), *rows])))


SAMPLES = "".join(f"S{i},{i % 5}.5,{i * i % 7}\n" for i in range(1, 13))


@pytest.mark.parametrize(
    ("content", "rows", "note"),
    [
        (f"id,a,b\n{SAMPLES}Total,1,2\nAverage,3,4\n", 12, "Total, Average"),
        (f"id,a,b\n{SAMPLES}Mean,1,2\nSD,3,4\n", 12, "Mean, SD"),
        (f"id,a,b\n{SAMPLES}SD,3,4\n", 13, ""),
        (f"id,a,b\n{SAMPLES}\n,29,27\n", 12, "sums of the others"),
        (f"id,a,b\n#1,1,2\n{SAMPLES}#2,3,4\n", 14, ""),
        ("id,a,b\n" + SAMPLES.replace("S", "#"), 12, ""),
        ("id,a,b\n" + SAMPLES.replace("S", "") + "#13,1,2\n", 13, "starts with #"),
        (f"id,a,b\nS0,<LOD,<LOD\n{SAMPLES}", 13, ""),
        (f"country,2001,2002\n{SAMPLES}", 12, ""),
    ],
    ids=range(9),
)
def test_which_rows_are_data(content, rows, note, tmp_path):
    table = ashwood.read_table(write(tmp_path, "t.csv", content))
    assert (table.rows, table.names, bool(table.notes)) == (rows, tuple(content.split()[0].split(",")), bool(note))
    assert note in "".join(table.notes)


def test_plus_and_minus_are_categories(tmp_path):
    assert ashwood.read_table(write(tmp_path, "t.csv", "y,er\n1,+\n2,-\n3,\n4,-\n")).levels == {"er": ("+", "-")}


def test_a_title_with_as_many_words_as_there_are_columns(tmp_path):
    assert ashwood.read_table(write(tmp_path, "t.txt", 'A title\n"a 0"\t"a 1"\n1\t2\n3\t4\n5\t6\n')).names == (
        "a 0",
        "a 1",
    )
