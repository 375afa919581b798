"""Delimited text from services that say more about it: VizieR and Qualtrics. The host reads the rows."""

import mmap
import re
from dataclasses import replace
from pathlib import Path

from ashwood.api import ImportSettings, Table, TableReader
from ashwood_plugins.tables.parts import as_one_of, chosen, first_bytes

# What Qualtrics records about a response, beside the answers.
ABOUT_A_RESPONSE = re.compile(
    r"(Start|End|Recorded)Date|Status|IPAddress|Progress|Duration \(in seconds\)|Finished|ResponseId|Recipient\w+"
    r"|ExternalReference|Location(Lat|Long)itude|DistributionChannel|UserLanguage|Q_\w+"
)


def read_vizier(path: Path, settings: ImportSettings, reader: TableReader) -> Table | None:
    """Each table follows its own comments, which describe its columns."""
    if not (start := first_bytes(path)).startswith(b"#") or not re.search(rb"(?m)^#(Column\t|RESOURCE=)", start):
        return None
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        titles = [
            (title.start(), title[1].decode(errors="replace"))
            for title in re.finditer(rb"\n#Table\t([^\s:]*)", content)
        ]
        starts, names = [0, *(start for start, _ in titles[1:]), len(content)], [name for _, name in titles]
        if len(names) > 1:
            place = chosen(names, settings)
            reader.check_size((starts[place + 1] - starts[place]) // 8, 1, 32)
        own = content[starts[place] : starts[place + 1]] if len(names) > 1 else content[: 2**18]
    table = reader.text(own if len(names) > 1 else path, settings)
    described = re.findall(r"(?m)^#Column\t([^\t]*)\t[^\t]*\t([^\t\r\n]*)", own[: 2**18].decode(errors="replace"))
    descriptions = {name: text.strip() for name, text in described if name in table.positions and text.strip()}
    labels = (*table.labels, *(name for name in table.names if name == "recno"))
    return as_one_of(replace(table, descriptions=descriptions, labels=labels), names, settings)


def read_qualtrics(path: Path, settings: ImportSettings, reader: TableReader) -> Table | None:
    """Its second row has the questions, and its third their ids."""
    start = first_bytes(path, 2**19).replace(b"\0", b"")  # It may be UTF-16.
    if b"ImportId" not in start or not re.search(rb"""(?m)^"?\{["']+ImportId""", start):
        return None
    table = reader.text(path, replace(settings, decimal=settings.decimal or "point"))  # Its 1,2 is two choices.
    labels = dict.fromkeys((*table.labels, *filter(ABOUT_A_RESPONSE.fullmatch, table.names)))
    notes = []
    if "preview" in (channels := table.levels.get("DistributionChannel", ())):
        count = int((table.stored("DistributionChannel") == channels.index("preview")).sum())
        notes.append(
            f'{count:,} response(s) are previews. The filter DistributionChannel != "preview" leaves them out.'
        )
    return replace(table, labels=tuple(labels), notes=(*table.notes, *notes))
