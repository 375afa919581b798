"""Which columns of a table a set of roles means."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ashwood.api import InputError, Notice, Table, listing
from ashwood.records.problems import Roles
from ashwood.tables.names import column, select_columns

SINGLE_ROLES = ("response", "errors", "weights", "id")
RESPONSE_NAMES = ("y", "response", "outcome", "target", "phenotype")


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


def predictor_columns(table: Table, roles: Roles) -> tuple[tuple[str, ...], list[Notice]]:
    """The predictors, and notes on columns that one might have expected among them."""
    taken = {roles.response, roles.errors, roles.weights, roles.id, *roles.covariates, *roles.ignored}
    if roles.predictors is not None:
        return tuple(name for name in roles.predictors if name not in taken), []
    text = [
        name for name in table.levels if name not in taken and name not in table.faults and name not in table.labels
    ]
    labels = [name for name in table.labels if name not in taken and name not in table.levels]
    taken |= {*text, *table.labels}
    others = set(table.names).difference(table.genome.names, taken) if table.genome else set()
    taken |= others
    left_out = {"text_not_predictors": text, "row_labels": labels, "only_genotypes": sorted(others)}
    notices = [Notice(kind, {"columns": listing(names)}) for kind, names in left_out.items() if names]
    return tuple(name for name in table.names if name not in taken), notices


def guessed_roles(table: Table) -> Roles:
    """Only a column that calls itself the response is taken for it."""
    named = [name for name in table.names if name.lower() in RESPONSE_NAMES and name not in table.levels]
    return Roles(named[0] if len(named) == 1 else "")


def with_role(table: Table, roles: Roles, names: Sequence[str], role: str) -> Roles:
    """Move columns to a field of Roles. The role "added" joins the predictors; "predictors" replaces them."""
    if role in SINGLE_ROLES and len(names) > 1:
        raise InputError(f"Only one column can be the {role}, and {len(names):,} are selected.")
    moved = set(names)
    freed: dict[str, Any] = {key: "" for key in SINGLE_ROLES if getattr(roles, key) in moved}
    freed |= {key: tuple(n for n in getattr(roles, key) if n not in moved) for key in ("covariates", "ignored")}
    roles = replace(roles, **freed)
    if role == "added":
        before = predictor_columns(table, roles)[0]
        wanted = moved.union(before)
        if len(wanted) == len(before):
            return roles
        return replace(roles, predictors=tuple(name for name in table.names if name in wanted))
    kept = getattr(roles, role) if role in ("covariates", "ignored") else ()
    change: dict[str, Any] = {role: "".join(names) if role in SINGLE_ROLES else (*kept, *names)}
    return replace(roles, **change)


def role_of_each(table: Table, roles: Roles) -> dict[str, str]:
    """In a word, for each column that has one."""
    return (
        dict.fromkeys(table.labels, "label")
        | dict.fromkeys(predictor_columns(table, roles)[0], "predictor")
        | dict.fromkeys(roles.ignored, "ignored")
        | dict.fromkeys(roles.covariates, "covariate")
        | {getattr(roles, key): key.replace("id", "ID") for key in SINGLE_ROLES}
    )


def kept_roles(table: Table, roles: Roles) -> Roles:
    """For a table that was read again: the same roles if all their columns are still there."""
    named = {
        *(getattr(roles, key) for key in SINGLE_ROLES),
        *(roles.predictors or ()),
        *roles.covariates,
        *roles.ignored,
    }
    return roles if roles.response and named <= {"", *table.names} else guessed_roles(table)
