"""Which columns of a table a set of roles means."""

from dataclasses import replace
from typing import Any

from ashwood.api import InputError, Table, listing
from ashwood.records.names import column, select_columns
from ashwood.records.requests import Roles

SINGLE_ROLES = ("response", "errors", "weights", "id")


def resolved_roles(table: Table, roles: Roles) -> Roles:
    """With every name as the table spells it, and no column in two roles. Predictors may stay open."""
    if not roles.response:
        raise InputError("Choose the response: the column to explain.")
    single: dict[str, Any] = {key: column(table, name) for key in SINGLE_ROLES if (name := getattr(roles, key))}
    covariates, ignored = select_columns(table, roles.covariates), select_columns(table, roles.ignored)
    used = [*single.values(), *covariates]
    if twice := [name for name in single.values() if used.count(name) > 1]:
        raise InputError(f"{twice[0]} has two roles; a column can have only one.")
    if roles.errors and roles.weights:
        raise InputError("Give errors or weights, not both.")
    predictors = None if roles.predictors is None else select_columns(table, roles.predictors)
    return replace(roles, **single, predictors=predictors, covariates=covariates, ignored=ignored)


def predictor_columns(table: Table, roles: Roles) -> tuple[tuple[str, ...], list[str]]:
    """The predictors, and notes on columns that one might have expected among them."""
    taken = {roles.response, roles.errors, roles.weights, roles.id, *roles.covariates, *roles.ignored}
    if roles.predictors is not None:
        return tuple(name for name in roles.predictors if name not in taken), []
    text = [
        name for name in table.levels if name not in taken and name not in table.faults and name not in table.labels
    ]
    labels = [name for name in table.labels if name not in taken and name not in table.levels]
    taken |= {*text, *table.labels}
    notes = [f"Columns of text are not predictors unless you choose them: {listing(text)}."] if text else []
    notes += [f"Taken as row labels, not as predictors: {listing(labels)}."] if labels else []
    if table.genome and (others := set(table.names).difference(table.genome.names, taken)):
        notes.append(
            f"Beside genotypes, other columns are not predictors unless you choose them: {listing(sorted(others))}."
        )
        taken |= others
    return tuple(name for name in table.names if name not in taken), notes
