"""CmdStan's CSV: settings and the adapted metric stand in comments, above and among the rows."""

import math
import re
from dataclasses import replace
from pathlib import Path

from ashwood.api import ChainFile, ChainReading, ImportSettings, InputError, TableReader


def read(path: Path, settings: ImportSettings, reader: TableReader) -> ChainFile | None:
    with path.open("rb") as file:
        if not re.search(rb"^# *stan_version_major", file.read(200), re.MULTILINE):
            return None
        file.seek(0)
        comments = "".join(line.decode(errors="replace") for line in file if line.startswith(b"#"))
    given = dict(reversed(re.findall(r"^#\s*(\w+)\s*=\s*(\S+)", comments, re.MULTILINE)))
    if not given.get("method", "sample").startswith("sampl"):
        raise InputError(f"Stan's method was {given['method']}, which gives no posterior draws.")
    table = reader.text(path, settings)
    if given.get("save_warmup") in ("1", "true"):
        warmup = math.ceil(int(given.get("num_warmup", given.get("warmup", 0))) / int(given.get("thin", 1)))
        if warmup >= table.rows:
            raise InputError("It holds only warm-up draws.")
        table = replace(table, blocks=tuple(block[warmup:] for block in table.blocks))
    # Parameters come first, then transformed parameters and generated quantities. The metric has one entry for each.
    names = [name for name in table.names if not name.endswith("__")]
    metric = re.search(r"inverse mass matrix:\s*#([^\n]*)", comments)
    parameters = tuple(names[: metric[1].count(",") + 1] if metric else names)
    return ChainFile(table, ChainReading("lp__", burn_in=0.0, jacobian=None, parameters=parameters, source="CmdStan"))
