"""How a table was read, in words."""

from collections.abc import Mapping

from ashwood.api import Table


def how_it_was_read(table: Table) -> str:
    size, settings = f"{table.rows:,} rows, {len(table.names):,} columns.", table.settings
    if table.source and table.source.rows != table.rows:
        size = f"{size[:-1]}, from {table.source.rows:,} rows."
    if settings is None or settings.header_row is None:
        return f"{size} Read from {settings.sheet}." if settings and settings.sheet else size
    header = f"names on line {settings.header_row}" if settings.header_row else "no line of names"
    parts = [f"separator {settings.separator}", f"decimal {settings.decimal}", f"encoding {settings.encoding}"]
    parts = [f"sheet {settings.sheet}", header] if table.sheets else [*parts, header]
    if settings.units_row:
        parts.append("a row of units" if table.units else "a row of labels")
    return f"{size} Read with {', '.join(parts)}."


def warnings_about(table: Table) -> list[str]:
    return [*table.faults.values(), *table.notes]


def titled(name: str, units: Mapping[str, str], descriptions: Mapping[str, str]) -> str:
    """A column as an axis names it."""
    title = descriptions.get(name, name)
    return f"{title} ({units[name]})" if name in units else title


def axis_title(table: Table, name: str) -> str:
    return titled(name, table.units, table.descriptions)
