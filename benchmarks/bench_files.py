"""Reading tables beside pandas, and sessions beside their CSV and a plain h5py write."""

import tempfile
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pandas as pd

import ashwood
from ashwood.records.merging import session_of
from ashwood.records.session import DataSet
from ashwood.sessions.reading import load_session
from ashwood.sessions.writing import save_session
from designs import write_table
from measuring import SEED, apart, heading, peak_bytes, row, timed

TABLES = [("genotypes", 1000, 20_000), ("genotypes", 1000, 2000), ("numbers", 1_000_000, 20), ("numbers", 100_000, 20)]


def peak_megabytes(path, with_pandas):
    read = pd.read_csv if with_pandas else ashwood.read_table
    read(Path(path).with_name("small.csv"))
    before = peak_bytes()
    read(path)
    return (peak_bytes() - before) / 1e6


def plain_write(table, path):
    with h5py.File(path, "w") as file:
        for index, block in enumerate(table.blocks):
            file[str(index)] = block.T


def main():
    rng = np.random.default_rng(SEED)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_table(folder / "small.csv", "numbers", 10, 3, rng)
        heading("Reading a CSV", "Table", "Seconds", "pandas.read_csv", "Ratio", "Peak MB", "pandas' peak MB")
        for kind, n, p in TABLES:
            write_table(path := folder / f"{n}x{p}.csv", kind, n, p, rng)
            memory, their_memory = (apart(peak_megabytes, str(path), flag) for flag in (False, True))
            turns = [[timed(partial(read, path))[0] for read in (ashwood.read_table, pd.read_csv)] for _ in range(7)]
            seconds, theirs = np.median(turns, axis=0)
            row(f"{kind}, {n:,} x {p:,}", seconds, theirs, seconds / theirs, memory, their_memory)

        heading("A session of 1,000 x 20,000 genotypes and ten runs", "Step", "Seconds")
        seconds, table = timed(lambda: ashwood.read_table(folder / "1000x20000.csv"), 3)
        row("Load the CSV", seconds)
        runs = [ashwood.fit(table, "y", "mr-ash", seed=seed).run for seed in range(10)]
        session = session_of([DataSet("t", "t", table)], runs)
        row("Save", timed(lambda: save_session(session, folder / "s.h5"), 3)[0])
        row("Open", timed(lambda: load_session(folder / "s.h5"), 3)[0])
        row(
            "Plain h5py write of the table alone, not synced",
            timed(lambda: plain_write(table, folder / "plain.h5"), 3)[0],
        )
