"""A file that cannot be read right is refused with its cause."""

import gzip

import numpy as np
import pandas as pd
import pytest

import ashwood
from ashwood.tables.names import as_ranges, select_columns
from ashwood.tables.text import delimited
from ashwood.views import exports
from ashwood.views.sheets import Heading, Sheet
from support import frame, sparse_problem, values

ROWS = "".join(f"{i},{i * i % 7},{i % 3}.5\n" for i in range(20))
FAULTS = {
    "empty.csv": (b"", "empty"),
    "header.csv": (b"y,a,b\n", "no rows"),
    "short row.csv": (f"y,a,b\n{ROWS}1,2\n{ROWS}".encode(), "Line 22 has 2"),
    "long row.csv": (f"y,a,b\n{ROWS}1,2,3,4\n{ROWS}".encode(), "Line 22 has 4"),
    "picture.csv": (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + np.random.default_rng(0).bytes(3000), "text"),
    "one row.csv": (b"y,a,b\n1,2,3\n", "only one row"),
    "infinite.csv": (f"y,a,b\n{ROWS}1,inf,3\n".encode(), "infinite value in row 21"),
    "stray text.csv": (f"y,a,b\n{ROWS}1,<0.5,3\n".encode(), "except in row 21"),
    "ambiguous.csv": (b"y;a\n1;1,375\n2;2,250\n4;3,125\n3;4,000\n", "ambiguous"),
    "open quote.csv": (f'y,a,b\n{ROWS}1,"2,3\n{ROWS}'.encode(), "Line 22"),
    "cut short.csv.gz": (gzip.compress(f"y,a,b\n{ROWS}".encode())[:-12], "cut short"),
    "damaged.xlsx": (b"PK\x03\x04 not a workbook", "damaged"),
    "damaged.parquet": (b"PAR1", "Parquet"),
    "alone.bed": (b"\x6c\x1b\x01", "missing"),
}


@pytest.mark.parametrize("as_if_large", [False, True])
@pytest.mark.parametrize("name", FAULTS)
def test_one_clear_message(name, as_if_large, tmp_path, cli, monkeypatch):
    if as_if_large:
        monkeypatch.setattr(delimited, "CHUNK_BYTES", 5)
    (tmp_path / name).write_bytes(FAULTS[name][0])
    cli("fit", tmp_path / name, "--response", "y").refused(FAULTS[name][1])


def test_the_user_can_settle_what_is_in_doubt(tmp_path, cli):
    for name in ("ambiguous.csv", "stray text.csv"):
        (tmp_path / name).write_bytes(FAULTS[name][0])
    firsts = [
        ashwood.read_table(tmp_path / "ambiguous.csv", decimal=mark).numbers("a")[0] for mark in ("comma", "point")
    ]
    assert firsts == [1.375, 1375]
    [run] = cli("fit", tmp_path / "stray text.csv", "--response", "y", "--number", "a", "--json").runs
    assert run["n"] == 21 and "row 21 was taken as missing" in run["warnings"][0]


def test_a_compression_bomb_is_refused(tmp_path, cli):
    (tmp_path / "bomb.csv.gz").write_bytes(gzip.compress(b"0,0\n" * 2**22) * 64)
    cli("fit", tmp_path / "bomb.csv.gz", "--response", "y").refused("limit")


def test_join_by_id(tmp_path, cli):
    table = frame(*sparse_problem(40, 4)[:2]).assign(ID=[f"p{i}" for i in range(40)])
    table.drop(columns="y").head(38).to_csv(tmp_path / "x.csv", index=False)
    table[["ID", "y"]].tail(39).sample(frac=1, random_state=0).to_csv(
        tmp_path / "y.csv", index=False, sep=";", decimal=","
    )
    [run] = cli("fit", tmp_path / "x.csv", "--join", tmp_path / "y.csv", "--response", "y", "--json").runs
    np.testing.assert_allclose(values(run), values(ashwood.fit(table[1:38], "y")))
    assert "p0" in run["warnings"][0] and "p38" in run["warnings"][1]
    pd.concat([table[["ID", "y"]]] * 2).to_csv(tmp_path / "y.csv", index=False)
    cli("fit", tmp_path / "x.csv", "--join", tmp_path / "y.csv", "--response", "y").refused("repeats the ID")


def test_names_ranges_and_patterns():
    table = ashwood.api.Table.from_columns(
        dict.fromkeys(["Age", "a", "A", "chr1:5", "chr1:9", "b1", "b2", "b3", "b4"], (1, 2))
    )
    assert select_columns(table, " age ,b*,chr1:5:chr1:9") == ("Age", "b1", "b2", "b3", "b4", "chr1:5", "chr1:9")
    assert as_ranges(table, ["Age", "b1", "b2", "b3", "b4"]) == "Age, b1:b4"
    assert select_columns(table, "A") == ("A",)


def test_names_stay_text_in_exports():
    names, means = ["=1+1", "<b>x</b>", r"\input{a}_%|"], np.array([-1.5, np.nan, 2])
    sheet = Sheet("t", "t", {Heading("Name"): names, Heading("Mean"): means}, warnings=("@care",))
    assert exports.to_csv(sheet).splitlines()[1] == "'=1+1,-1.5,'@care"
    assert "&lt;b&gt;x&lt;/b&gt;" in exports.to_html(sheet)
    assert r"\<b\>x\</b\>" in exports.to_markdown(sheet)
    assert r"\textbackslash{}input\{a\}\_\%\textbar{}" in exports.to_latex(sheet)
