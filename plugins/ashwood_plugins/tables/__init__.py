"""Readers for tables that are not plain text. Each imports its library only when it is used."""

from ashwood.api import Reader, hookimpl
from ashwood_plugins.tables import archives, astronomy, exports, parquet, plink, r_data, statistics, workbook

ASHWOOD_API = 1

AS_TEXT = (".csv", ".tsv", ".txt", ".dat")


@hookimpl
def readers() -> list[Reader]:
    return [
        Reader("workbook", "Excel or OpenDocument workbook", (".xlsx", ".xlsm", ".xls", ".ods"), workbook.read),
        Reader("parquet", "Parquet", (".parquet", ".pq"), parquet.read),
        Reader("plink", "PLINK 1 genotypes", (".bed", ".bim", ".fam"), plink.read),
        Reader("spss", "SPSS", (".sav", ".zsav", ".por"), statistics.read_spss, needs_process=True),
        Reader("stata", "Stata", (".dta",), statistics.read_stata, needs_process=True),
        Reader("sas", "SAS", (".sas7bdat", ".xpt"), statistics.read_sas, needs_process=True),
        Reader("r", "R data", (".rds", ".rdata", ".rda"), r_data.read),
        Reader("fits", "FITS table", (".fits", ".fit", ".fts"), astronomy.read_fits),
        Reader("votable", "VOTable", (".vot", ".votable", ".xml"), astronomy.read_votable),
        Reader("ecsv", "ECSV", (".ecsv", *AS_TEXT), astronomy.read_ecsv),
        Reader("ipac", "IPAC table", (".tbl", ".ipac", *AS_TEXT), astronomy.read_ipac),
        Reader("vizier", "VizieR export", AS_TEXT, exports.read_vizier),
        Reader("qualtrics", "Qualtrics export", AS_TEXT, exports.read_qualtrics),
        Reader("archive", "Compressed file", (".zip", *archives.OPENERS), archives.read, "file"),
    ]
