"""Which columns of a table a set of roles means."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ashwood.api import InputError, Notice, Table, listing
from ashwood.records.problems import Roles
from ashwood.tables.names import column, find_column, select_columns
from ashwood.tables.outcomes import asked_family

SINGLE_ROLES = ("response", "errors", "weights", "id", "event", "exposure")
RESPONSE_NAMES = ("y", "response", "outcome", "target", "phenotype")
MOST_LEVELS = 12  # With more, text is not a category unless the user says so.
_SUBJECTS = "subj(?:ect)?|patient|participant|person|individual|respondent|volunteer|donor|animal|mouse|rat|household"
_CLUSTERS = "pat|usubj|sample|record|case|child|student|user|family|site|cent(?:er|re)|school|clinic|hospital|cluster"
# Bare names such as "school" or "child" could as well count years or children, and "lipid" only ends like an ID.
NAMED_LIKE_AN_ID = re.compile(
    rf"^(?i:(?:[efiprs]|pt|hh|fam|sub|study|uniq)?id|id\d|idno|id[\W_].*|.*[\W_]id\d*|{_SUBJECTS}|(?:{_SUBJECTS}|{_CLUSTERS})[\W_]?(?:id|no|nr|num|number|code))\.?$"
    r"|^.*[a-z](?:ID|Id)$"
)

_ids: WeakKeyDictionary[Table, list[str]] = WeakKeyDictionary()


class Chosen(NamedTuple):
    predictors: tuple[str, ...]
    groups: tuple[str, ...]
    notices: list[Notice]  # On columns that one might have expected among the predictors.


def named_groups(table: Table, names: str | Sequence[str]) -> tuple[str, ...]:
    """As `select_columns`, but "none" means that there are none."""
    is_none = isinstance(names, str) and names.strip().lower() == "none" and not find_column(table, "none")
    return () if is_none else select_columns(table, names)


def measured_columns(roles: Roles) -> list[str]:
    """The response, and the columns that qualify it."""
    return [name for name in (roles.response, roles.errors, roles.weights, roles.event, roles.exposure) if name]


def _check_family(roles: Roles) -> None:
    family = asked_family(roles)
    if roles.event and roles.exposure:
        raise InputError("An event column goes with survival times, and an exposure with counts. Give only one.")
    if roles.family not in ("auto", family) or (roles.positive and family == "count"):
        given = "An event column" if roles.event else "A value for the event" if roles.positive else "An exposure"
        raise InputError(f"{given} does not go with the family {family if roles.family == 'auto' else roles.family}.")
    if family == "survival" and not roles.event:
        raise InputError(
            "Survival needs an event column (--event): 1 where the time ended in the event, 0 if censored."
        )


def resolved_roles(table: Table, roles: Roles) -> Roles:
    """With every name as the table spells it, and no column in two roles. Predictors may stay open."""
    if not roles.response:
        raise InputError("Choose the response: the column to explain.")
    single: dict[str, Any] = {key: column(table, name) for key in SINGLE_ROLES if (name := getattr(roles, key))}
    covariates, ignored = select_columns(table, roles.covariates), select_columns(table, roles.ignored)
    used = [*single.values(), *covariates]
    groups = None if roles.groups is None else select_columns(table, roles.groups)
    if twice := [name for name in groups or () if name in used and name != single.get("id")]:
        raise InputError(f"{twice[0]} has two roles; a column can have only one.")
    if roles.errors and roles.family == "student":
        raise InputError("Known errors mean normal noise. For Student-t noise, give 1/error^2 as weights instead.")
    if twice := [name for name in single.values() if used.count(name) > 1]:
        raise InputError(f"{twice[0]} has two roles; a column can have only one.")
    _check_family(roles)
    if roles.errors and roles.weights:
        raise InputError("Give errors or weights, not both.")
    predictors = None if roles.predictors is None else select_columns(table, roles.predictors)
    return replace(roles, **single, predictors=predictors, covariates=covariates, ignored=ignored, groups=groups)


def _sizes(table: Table, name: str) -> tuple[int, int]:
    """Its distinct values, and the rows that have one."""
    values = table.numbers(name)
    values = values[~np.isnan(values)]
    return len(np.unique(values)), len(values)


def _numeric_ids(table: Table) -> list[str]:
    if table not in _ids:
        # A wide table's names mostly end in a digit, which few IDs do.
        names = [name for name in table.names if not name[-1].isdigit() or "d" in name or "D" in name]
        named = (name for name in names if NAMED_LIKE_AN_ID.match(name) and name not in table.levels)
        whole = (name for name in named if name not in table.dates and not np.nan_to_num(table.numbers(name) % 1).any())
        _ids[table] = [name for name in whole if _sizes(table, name)[0] > 2]
    return _ids[table]


def chosen_columns(table: Table, roles: Roles) -> Chosen:
    """Text with a few levels is a category. Repeated IDs are a grouping, and other IDs only label the rows."""
    taken = {*measured_columns(roles), *roles.covariates, *roles.ignored, *(roles.groups or ())}
    given = tuple(name for name in roles.predictors or () if name not in taken and name != roles.id)
    taken.update(given)
    groups, labels, text = list[str](), list[str](), list[str]()
    for name in dict.fromkeys((*table.labels, *table.levels, *_numeric_ids(table), *filter(None, [roles.id]))):
        if name in taken or name in table.faults or name not in table.positions:
            continue
        (levels, rows), is_text = _sizes(table, name), name in table.levels and name != roles.id
        if is_text and name not in table.labels and 0 < levels <= min(MOST_LEVELS, max(0.75 * rows, 2)):
            continue
        # A stray repeat is too little to show how much groups differ.
        least = 2 if is_text and not NAMED_LIKE_AN_ID.match(name) else 1.2
        if levels > 1 and rows >= least * levels and roles.groups is None:
            groups.append(name)
        else:
            (text if is_text and name not in table.labels else labels).append(name)
    grouped = tuple(groups) if roles.groups is None else roles.groups
    if roles.predictors is not None:
        return Chosen(given, grouped, [])
    taken |= {roles.id, *groups, *labels, *text}
    others = set(table.names).difference(table.genome.names, taken) if table.genome else set()
    taken |= others
    labels = [name for name in labels if name not in table.levels and name != roles.id]
    left_out = {"many_levels": text, "row_labels": labels, "only_genotypes": sorted(others)}
    notices = [Notice(kind, {"columns": listing(names)}) for kind, names in left_out.items() if names]
    return Chosen(tuple(name for name in table.names if name not in taken), grouped, notices)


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
    roles = replace(roles, **freed, groups=roles.groups and tuple(name for name in roles.groups if name not in moved))
    if role == "groups":
        return replace(roles, groups=tuple(dict.fromkeys((*chosen_columns(table, roles).groups, *names))))
    if role == "added":
        before = chosen_columns(table, roles).predictors
        wanted = moved.union(before)
        if len(wanted) == len(before):
            return roles
        return replace(roles, predictors=tuple(name for name in table.names if name in wanted))
    kept = getattr(roles, role) if role in ("covariates", "ignored") else ()
    change: dict[str, Any] = {role: "".join(names) if role in SINGLE_ROLES else (*kept, *names)}
    if role == ("event" if roles.event else "response"):
        change["positive"] = ""  # It was a value of the other column.
    return replace(roles, **change)


def role_of_each(table: Table, roles: Roles) -> dict[str, str]:
    """In a word, for each column that has one."""
    chosen = chosen_columns(table, roles)
    return (
        dict.fromkeys(table.labels, "label")
        | dict.fromkeys(chosen.predictors, "predictor")
        | dict.fromkeys(roles.ignored, "ignored")
        | dict.fromkeys(roles.covariates, "covariate")
        | {getattr(roles, key): key.replace("id", "ID") for key in SINGLE_ROLES}
        | dict.fromkeys(chosen.groups, "grouping")
    )


def kept_roles(table: Table, roles: Roles) -> Roles:
    """For a table that was read again: the same roles if all their columns are still there."""
    named = {
        *(getattr(roles, key) for key in SINGLE_ROLES),
        *(roles.predictors or ()),
        *roles.covariates,
        *roles.ignored,
        *(roles.groups or ()),
    }
    return roles if roles.response and named <= {"", *table.names} else guessed_roles(table)
