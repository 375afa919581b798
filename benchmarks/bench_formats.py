"""Each format beside its own library, and filters and computed columns beside pandas."""

import tempfile
import warnings
from compression import zstd
from dataclasses import replace
from functools import partial
from pathlib import Path

import astropy.table
import numpy as np
import pandas as pd
import pyreadstat
import rdata

import ashwood
from ashwood.api import TableStep
from ashwood.preparation.steps import with_steps
from measuring import SEED, heading, row, timed


def survey(rows, rng):
    """Sixteen measurements, a count, a rating, a category and a date."""
    table = pd.DataFrame(rng.normal(size=(rows, 16)).round(5)).add_prefix("x")
    return table.assign(
        age=rng.integers(18, 90, rows),
        rating=rng.integers(1, 6, rows),
        arm=rng.choice(["placebo", "low", "high"], rows),
        visit=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 2000, rows), "D"),
    )


def in_astropy(kind):
    def write(table, path):
        astropy.table.Table.from_pandas(table.drop(columns="visit")).write(path, format=kind)

    return write, lambda path: astropy.table.Table.read(path, format=kind).to_pandas()


def as_csv(table, path):
    table.to_csv(path, index=False)


def as_rds(table, path):
    rdata.write_rds(path, table.drop(columns="visit").astype({"arm": "category"}))


def as_qualtrics(table, path):
    header = pd.DataFrame([[f"Question {name}" for name in table], ['{"ImportId":"QID1"}'] * 20], columns=list(table))
    path.write_text(header.to_csv(index=False) + table.to_csv(index=False, header=False))


def as_vizier(table, path):
    header = "#RESOURCE=simulated\n\n" + "\n".join(map("\t".join, (table, ["mag"] * 20, ["-----"] * 20)))
    path.write_text(f"{header}\n{table.to_csv(index=False, header=False, sep='\t')}")


# For each: its rows, how to write it, and how its library reads it as a DataFrame.
FORMATS = {
    "sav": (200_000, pyreadstat.write_sav, pyreadstat.read_sav),
    "dta": (200_000, pyreadstat.write_dta, pyreadstat.read_dta),
    "xpt": (200_000, pyreadstat.write_xport, pyreadstat.read_xport),
    "rds": (200_000, as_rds, rdata.read_rds),
    "fits": (1_000_000, *in_astropy("fits")),
    "vot": (20_000, *in_astropy("votable")),
    "ecsv": (100_000, *in_astropy("ascii.ecsv")),
    "tbl": (20_000, *in_astropy("ascii.ipac")),
    "vizier.tsv": (200_000, as_vizier, partial(pd.read_csv, sep="\t", skiprows=[0, 1, 3, 4])),
    "qualtrics.csv": (200_000, as_qualtrics, partial(pd.read_csv, skiprows=[1, 2])),
    "csv.zip": (200_000, as_csv, pd.read_csv),
    "csv.zst": (
        200_000,
        lambda table, path: path.write_bytes(zstd.compress(table.to_csv(index=False).encode())),
        lambda path: pd.read_csv(zstd.open(path)),
    ),
    "parquet": (1_000_000, lambda table, path: table.to_parquet(path), pd.read_parquet),
    "xlsx": (20_000, lambda table, path: table.to_excel(path, index=False), partial(pd.read_excel, engine="calamine")),
}
STEPS = {
    ("filter", "x0 > 0"): lambda t: t[t.x0 > 0],
    ("filter", 'age >= 30 and arm == "low"'): lambda t: t[(t.age >= 30) & (t.arm == "low")],
    ("compute", "z = x0*2 + x1"): lambda t: t.assign(z=t.x0 * 2 + t.x1),
    ("compute", "z = log(age) - x1^2"): lambda t: t.assign(z=np.log(t.age) - t.x1**2),
    ("compute", "z = (x0 - mean(x0))/sd(x0)"): lambda t: t.assign(z=(t.x0 - t.x0.mean()) / t.x0.std()),
    ("compute", "z = where(x0 > 0, x1, x2)"): lambda t: t.assign(z=np.where(t.x0 > 0, t.x1, t.x2)),
}


def afresh(table, step):
    """A new table has not yet been searched for missing codes."""
    return with_steps(replace(table), [TableStep(*step)])


def side_by_side(label, ours, theirs, turns):
    seconds, other = np.median([[timed(each)[0] for each in (ours, theirs)] for _ in range(turns)], axis=0)
    row(label, seconds, other, seconds / other)


def main():
    rng = np.random.default_rng(SEED)
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        heading("Reading a file of 20 columns", "Format and rows", "Seconds", "Its library", "Ratio")
        for suffix, (rows, write, read) in FORMATS.items():
            write(survey(rows, rng), path := Path(folder) / f"table.{suffix}")
            side_by_side(f"{suffix}, {rows:,}", partial(ashwood.read_table, path), partial(read, path), 9)

    heading("A step on 1,000,000 x 20", "Step", "Seconds", "pandas", "Ratio")
    table = ashwood.read_table(frame := survey(1_000_000, rng))
    for step, plain in STEPS.items():
        side_by_side(" ".join(step), partial(afresh, table, step), partial(plain, frame), 15)
