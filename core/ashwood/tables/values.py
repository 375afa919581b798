"""A column's values, or the reason why they cannot be used."""

from collections.abc import Sequence

from ashwood.api import InputError, Table, Vector, listing
from ashwood.tables.codes import refuse_codes


def refuse_faults(table: Table, names: Sequence[str]) -> None:
    if table.faults and (faulty := [name for name in names if name in table.faults]):
        raise InputError(table.faults[faulty[0]])


def refuse_doubts(table: Table, names: Sequence[str]) -> None:
    """Before columns are fitted."""
    refuse_faults(table, names)
    refuse_codes(table, names)


def numeric(table: Table, name: str, role: str) -> Vector:
    refuse_faults(table, (name,))
    if table.levels.get(name):
        raise InputError(f"The {role} {name} holds text ({listing(table.levels[name], 3)}), and it must hold numbers.")
    return table.numbers(name)
