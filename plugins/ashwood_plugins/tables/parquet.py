"""Parquet."""

from dataclasses import replace
from pathlib import Path

from ashwood.api import ImportSettings, InputError, Table, TableReader


def read(path: Path, settings: ImportSettings, reader: TableReader) -> Table:
    import pandas as pd
    import pyarrow
    import pyarrow.parquet

    # With a gap among them, long whole numbers would become floats and run together.
    with_gaps = {pyarrow.int64(): pd.Int64Dtype(), pyarrow.uint64(): pd.UInt64Dtype()}
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            reader.check_size(file.metadata.num_rows, file.metadata.num_columns, 24)
            stored = file.read()
        index = [
            name for name in (stored.schema.pandas_metadata or {}).get("index_columns", []) if isinstance(name, str)
        ]
        long_ids = with_gaps.get if any(each.null_count for each in stored.columns if each.type in with_gaps) else None
        table = reader.frame(
            stored.to_pandas(ignore_metadata=True, date_as_object=False, types_mapper=long_ids),
            settings,
        )
    except (pyarrow.ArrowException, TypeError) as error:
        raise InputError(f"This is not a Parquet file of plain columns ({error}).") from error
    return replace(table, labels=(*table.labels, *index))
