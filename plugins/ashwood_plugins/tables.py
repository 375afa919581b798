"""Readers for tables that are not plain text."""

import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from ashwood.api import Genome, ImportSettings, InputError, Reader, Table, TableReader, hookimpl, listing

ASHWOOD_API = 1

MOST_WORKBOOK_BYTES = 2 * 2**30  # After decompression.


def read_workbook(path: Path, settings: ImportSettings, reader: TableReader) -> Table:
    import python_calamine

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_WORKBOOK_BYTES:
                raise InputError(f"The workbook expands to more than the limit of {MOST_WORKBOOK_BYTES >> 30} GB.")
    try:
        with python_calamine.CalamineWorkbook.from_path(path) as book:
            hidden = {
                sheet.name
                for sheet in book.sheets_metadata
                if sheet.visible != python_calamine.SheetVisibleEnum.Visible
            }
            wanted = [
                name for name in book.sheet_names if name.strip().lower() == (settings.sheet or "").strip().lower()
            ]
            if settings.sheet and not wanted:
                raise InputError(f"There is no sheet {settings.sheet!r}. The sheets are {listing(book.sheet_names)}.")
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False)
                for name in wanted or book.sheet_names
                if wanted or name not in hidden
            }
            # A cover sheet holds a few lines of text in one column.
            filled = [name for name, sheet in sheets.items() if sheet.height > 2 and sheet.width > 1] or list(sheets)[
                :1
            ]
            reader.check_size(sheets[filled[0]].total_height + 1, sheets[filled[0]].total_width + 1, 64)
            rows, names = sheets[filled[0]].to_python(skip_empty_area=False), tuple(book.sheet_names)
    except python_calamine.CalamineError as error:
        raise InputError(f"The workbook is damaged or protected ({error}).") from error
    margin = (sheets[filled[0]].start or (0, 0))[1]
    table = reader.cells((row[margin:] for row in rows), replace(settings, sheet=filled[0]))
    note = [f"Read the sheet {filled[0]}; {listing(filled[1:])} also hold(s) data."] if len(filled) > 1 else []
    return replace(table, sheets=names, notes=(*table.notes, *note))


def read_parquet(path: Path, settings: ImportSettings, reader: TableReader) -> Table:
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            reader.check_size(file.metadata.num_rows, file.metadata.num_columns, 24)
            stored = file.read()
        index = [
            name for name in (stored.schema.pandas_metadata or {}).get("index_columns", []) if isinstance(name, str)
        ]
        table = reader.frame(stored.to_pandas(ignore_metadata=True), settings)
    except (pyarrow.ArrowException, TypeError) as error:
        raise InputError(f"This is not a Parquet file of plain columns ({error}).") from error
    return replace(table, labels=(*table.labels, *index))


def read_plink(path: Path, settings: ImportSettings, reader: TableReader) -> Table:
    """Genotypes count the first allele of the .bim file. bed-reader's missing value is Ashwood's too."""
    import bed_reader

    for suffix in (".bed", ".bim", ".fam"):
        if not path.with_suffix(suffix).is_file():
            raise InputError(
                f"PLINK data need .bed, .bim and .fam files, and {path.with_suffix(suffix).name} is missing."
            )
    try:
        with bed_reader.open_bed(path.with_suffix(".bed")) as bed:
            reader.check_size(bed.iid_count, bed.sid_count, 1)
            genotypes, positions = bed.read(dtype="int8", order="F"), bed.bp_position.astype(np.int64)
            names, chromosomes = bed.sid.tolist(), tuple(bed.chromosome.tolist())
            trait = np.array([np.nan if value in ("-9", "NA", "") else float(value) for value in bed.pheno.tolist()])
            trait[np.isin(np.nan_to_num(trait), (0, 1, 2)).all() & (trait == 0)] = (
                np.nan
            )  # In case-control coding, 0 is missing.
            samples = {"FID": bed.fid, "IID": bed.iid} | ({"phenotype": trait} if np.isfinite(trait).any() else {})
    except (ValueError, IndexError) as error:
        raise InputError(f"The PLINK files are damaged or do not belong together ({error}).") from error
    taken = set(samples)
    for index, name in enumerate(names):  # Many variants are all called ".".
        name = f"{chromosomes[index]}:{positions[index]}" if name == "." else name
        names[index] = f"{name} ({index + 1})" if name in taken else name
        taken.add(names[index])
    first = Table.from_columns(samples)
    everything, genome = (*samples, *names), Genome(tuple(names), chromosomes, positions)
    return Table(
        everything, (*first.blocks, genotypes), np.arange(len(everything)), first.levels, tuple(samples), genome=genome
    )


@hookimpl
def readers() -> list[Reader]:
    return [
        Reader("workbook", "Excel or OpenDocument workbook", (".xlsx", ".xlsm", ".xls", ".ods"), read_workbook),
        Reader("parquet", "Parquet", (".parquet", ".pq"), read_parquet),
        Reader("plink", "PLINK 1 genotypes", (".bed", ".bim", ".fam"), read_plink),
    ]
