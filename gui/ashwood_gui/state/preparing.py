"""Changes the steps of the current table, on a background thread."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from ashwood.api import InputError, Table, TableStep
from ashwood.preparation.kinds import own_steps
from ashwood.records.catalogue import free_name
from ashwood.records.session import DataSet, with_table
from ashwood.tables.roles import kept_roles
from ashwood_gui.state.app_state import AppState

PREPARED = " (prepared)"


def current_table(state: AppState) -> tuple[DataSet, Table]:
    data = state.data
    if not (data and data.table) or data.reading:
        raise InputError("Open a table first.")
    return data, data.table


def with_new_steps(table: Table, steps: Sequence[TableStep]) -> Table:
    """Slow. One more step at the end need not repeat the others, unless it says how to read the cells."""
    from ashwood.preparation.steps import with_other_steps, with_steps

    before = own_steps(table)
    added = steps[len(before) :]
    rereads = any(step.kind in ("missing-code", "date-order") for step in added)
    only_adds = tuple(steps[: len(before)]) == before and not rereads
    return with_steps(table, added) if only_adds else with_other_steps(table, steps)


def replace_table(state: AppState, key: str, table: Table, suffix: str = PREPARED) -> str:
    """A table that has runs stays for their sake, and its models move to the new one. Gives the new id."""
    workspace, session = state.workspace, state.session
    if (old := session.tables.get(key)) is None:
        raise InputError("The table has changed or gone meanwhile. Try again.")
    if table is old.table:
        return key
    used = any(entry.table == key for entry in session.runs.entries.values()) or state.runner.busy
    stem, taken = old.name.partition(suffix[:-1])[0], {entry.name for entry in session.tables.entries.values()}
    name = free_name(taken, [stem + suffix], lambda number: f"{stem}{suffix[:-1]} {number})") if used else old.name
    data = replace(with_table(old, table), name=name, roles=kept_roles(table, old.roles), reading=None)
    if key in workspace.origins:
        workspace.origins[data.id] = workspace.origins[key]
    workspace.put(data, *(replace(model, table=data.id) for model in session.models.values() if model.table == key))
    if not used:
        order = [data.id if each == key else each for each in workspace.session.tables]
        workspace.change(replace(workspace.session, tables=workspace.session.tables.only(order)))
    state.select([data.id])
    return data.id


def adopt(state: AppState, old: DataSet, table: Table) -> None:
    """Take the table with its new steps, and remember the old ones for undoing."""
    assert old.table
    history = state.workspace.earlier_steps
    history[replace_table(state, old.id, table)] = (*history.get(old.id, ()), own_steps(old.table))
    state.workspace.last_edit_was_a_step = True
    state.changed.emit()


def _start(state: AppState, steps: Sequence[TableStep], then: Callable[[DataSet, Table], object]) -> None:
    data, table = current_table(state)
    state.tasks.start(
        lambda _: with_new_steps(table, steps),
        lambda changed: state.attempt(partial(then, data, changed)),
        label="Preparing the table",
    )


def set_steps(state: AppState, steps: Sequence[TableStep]) -> None:
    _start(state, steps, partial(adopt, state))


def add_steps(state: AppState, steps: Sequence[TableStep]) -> None:
    set_steps(state, [*own_steps(current_table(state)[1]), *steps])


def can_undo(state: AppState) -> bool:
    data = state.data
    return bool(data and data.table and (state.workspace.earlier_steps.get(data.id) or own_steps(data.table)))


def undo(state: AppState) -> None:
    """The last change to the steps. Of a table that came with its steps, the last of them."""
    data, table = current_table(state)
    *history, steps = state.workspace.earlier_steps.get(data.id) or [own_steps(table)[:-1]]

    def undone(old: DataSet, changed: Table) -> None:
        state.workspace.earlier_steps[replace_table(state, old.id, changed)] = tuple(history)
        state.changed.emit()

    _start(state, steps, undone)
