"""How a table was read, in a sentence."""

from ashwood.api import Table


def how_it_was_read(table: Table) -> str:
    size, settings = f"{table.rows:,} rows, {len(table.names):,} columns.", table.settings
    if settings is None or settings.header_row is None:
        return size
    header = f"names on line {settings.header_row}" if settings.header_row else "no line of names"
    parts = [f"separator {settings.separator}", f"decimal {settings.decimal}", f"encoding {settings.encoding}"]
    parts = [f"sheet {settings.sheet}", header] if table.sheets else [*parts, header]
    if table.units:
        parts.append("a row of units")
    return f"{size} Read with {', '.join(parts)}."
