"""Which family a response belongs to, and its values as that family needs them."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ashwood.api import Family, Indices, InputError, Notice, Table, Vector, listing
from ashwood.records.problems import Roles
from ashwood.records.results import LINKED
from ashwood.tables.columns import as_written
from ashwood.tables.names import loose, row_numbers
from ashwood.tables.values import numeric

EVENT_WORDS = ("1", "true", "yes", "case", "cases")
GRADES = ("a b c d e f g h ", "0 i ii iii iv v ")
MOST_RATINGS = 30
FEW = 0.15  # Of the rows, for a third value beside two codes.
_POLES = (
    "disagree agree, dissatisfied satisfied, unsatisfied satisfied, unlikely likely, unhappy happy, oppose support, "
    "unimportant important, bad good, worse better, difficult easy, negative positive"
)
_STRONG = "completely {0}|extremely {0}|strongly {0}|very {0}|much {0}|{0}|somewhat {0}|slightly {0}"
# Ratings in words are in order if one of these holds them all.
SCALES = (
    "none|absent|very low|low|mild|medium|moderate|high|severe|very high|very severe",
    "never|rarely|seldom|occasionally|sometimes|often|frequently|very often|usually|always",
    "very poor|poor|fair|average|good|very good|excellent",
    "not at all|a little|slightly|somewhat|moderately|quite a bit|very|a lot|very much|extremely",
    "small|medium|large",
    *(
        "|".join(
            [
                _STRONG.format(low),
                f"neutral|undecided|same|neither {high} nor {low}|neither {low} nor {high}",
                *reversed(_STRONG.format(high).split("|")),
            ]
        )
        for low, high in map(str.split, _POLES.split(", "))
    ),
)


class Outcomes(NamedTuple):
    """A value for each row of the table. It is NaN if the row lacks its response, status or exposure."""

    family: Family
    values: Vector  # 0 or 1, a rating's place from 1 up, a count, a time or a measurement.
    levels: tuple[str, ...] = ()  # In order. Of a binary response or a status, the last is the event.
    events: Vector | None = None
    exposures: Vector | None = None
    notices: tuple[Notice, ...] = ()

    def of_rows(self, rows: Indices) -> Outcomes:
        events, exposures = (None if each is None else each[rows] for each in (self.events, self.exposures))
        return self._replace(values=self.values[rows], events=events, exposures=exposures)


def _distinct(table: Table, name: str) -> tuple[list[str], Vector, Indices]:
    """The values that occur, as they are written and in order; each row's place among them; and their counts."""
    text = as_written(table, name)
    counts = text.counts()
    places = text.spread(np.cumsum(counts > 0) - 1.0, np.nan)
    return [level for level, count in zip(text.levels, counts, strict=True) if count], places, counts[counts > 0]


def _few_numbers(table: Table, name: str) -> tuple[list[float], Indices]:
    """Its distinct values and their counts, unless there are plainly many."""
    values = table.numbers(name)
    if len(np.unique(values[:200])) > MOST_RATINGS:
        return [], np.zeros(0, np.int64)
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    return distinct.tolist(), counts


def _number_in(label: str) -> float:
    return float(found[0]) if len(found := re.findall(r"-?\d+(?:\.\d+)?", label)) else np.nan


def _place_of(wanted: str, labels: Sequence[str], table: Table, name: str) -> int:
    spellings = [{loose(label), *([f"{label}.0"] if label.isdigit() else [])} for label in labels]
    for value, word in enumerate(table.truth_words.get(name, ("0", "1"))):
        for own in (own for own in spellings if loose(word) in own):
            own |= ({"0", "false", "no"}, {"1", "true", "yes"})[value]
    if wanted not in labels and not any(loose(wanted) in own for own in spellings):
        raise InputError(f"{name} has no value {wanted}, so that cannot be the event. It has {listing(labels)}.")
    return labels.index(wanted) if wanted in labels else [loose(wanted) in own for own in spellings].index(True)


def _query_stray_code(table: Table, name: str) -> None:
    values, counts = ([], ()) if name in table.levels or name in table.settled else _few_numbers(table, name)
    if len(values) != 3 or min(counts) > FEW * sum(counts):
        return
    stray = values.pop(int(np.argmin(counts)))
    if (values == [1, 2] and stray == 0) or (values in ([0, 1], [1, 2]) and not 0 <= stray < 7):
        raise InputError(
            f"{name} is {values[0]:g} or {values[1]:g}, but for {min(counts):,} row(s) with {stray:g}, which often "
            f"means missing. If it does, use --missing-code '{name}={stray:g}'. If not, choose the family."
        )


def _binary(table: Table, roles: Roles) -> Outcomes:
    labels, places, counts = _distinct(table, name := roles.response)
    if len(labels) != 2:
        _query_stray_code(table, name)
        raise InputError(f"A binary response has two values, and {name} has {len(labels):,}: {listing(labels)}.")
    named = [place for place, label in enumerate(labels) if re.split(r"\s*[-–=:(]", loose(label))[0] in EVENT_WORDS]
    if roles.positive:
        event = _place_of(roles.positive, labels, table, name)
    elif name not in table.levels:
        event = 1
    elif all(re.fullmatch(r"-?[\d.]+", label) for label in labels):
        event = int(_number_in(labels[1]) > _number_in(labels[0]))
    else:
        event = named[0] if len(named) == 1 else int(counts[1] <= counts[0])
    return Outcomes("binary", places if event else 1 - places, (labels[1 - event], labels[event]))


def _order_of(table: Table, name: str, labels: list[str], is_asked: bool) -> list[int] | None:
    """None if nothing shows it. Unless ratings were asked for, only the user's word or a usual scale does."""
    if any(step.kind == "order" and loose(step.text).strip("`'\"").startswith(loose(name)) for step in table.steps):
        return list(range(len(labels)))
    words = [loose(label).replace("_", " ") for label in labels]
    if scale := next((scale.split("|") for scale in SCALES if set(words) <= set(scale.split("|"))), None):
        return sorted(range(len(words)), key=lambda place: scale.index(words[place]))
    if not is_asked:
        return None
    return list(range(len(labels))) if name in table.ordered or labels != sorted(labels) else _counted_order(words)


def _counted_order(words: list[str]) -> list[int] | None:
    """Of sorted labels that are numbered, are ranges of numbers, or are grades such as A to E and I to IV."""
    grades = "".join(f"{word.split()[-1]} " for word in words)
    if len({word.rpartition(" ")[0] for word in words}) == 1 and any(grades in scale for scale in GRADES):
        return list(range(len(words)))
    numbers = [(_number_in(word), "<" not in word, ">" in word or "+" in word) for word in words]
    rests = {re.sub(r"[-–\d.<>=≤≥+\s]|\bto\b|s\b", "", word) for word in words}
    is_coded = all(re.match(r"-?\d+\s*[-–=:.)]\s*\D", word) for word in words)  # As in "1 - poor".
    if len(set(numbers)) < len(words) or np.isnan(numbers).any() or not (is_coded or len(rests) == 1):
        return None
    return sorted(range(len(words)), key=numbers.__getitem__)


def _ratings(table: Table, name: str, is_asked: bool) -> Outcomes:
    labels, places, _ = _distinct(table, name)
    if is_asked and len(labels) > MOST_RATINGS:
        raise InputError(f"{name} has {len(labels):,} different values, and ratings may have {MOST_RATINGS}.")
    order = _order_of(table, name, labels, is_asked) if name in table.levels else list(range(len(labels)))
    if order is None:
        raise InputError(
            f"The response {name} holds text with {len(labels):,} categories ({listing(labels, 4)}) in no known order. "
            f"If they are ratings, give their order (--order '{name}: LOWEST, ..., HIGHEST'). Unordered categories "
            "cannot be a response: merge them into two (--recode), or name those that mean missing (--missing-code)."
        )
    ranks = np.r_[np.argsort(order) + 1.0, np.nan][np.nan_to_num(places, nan=-1).astype(np.int64)]
    return Outcomes("ordinal", ranks, tuple(labels[place] for place in order))


def _refuse(table: Table, wrong: NDArray[np.bool_], what: str, rule: str) -> None:
    if wrong.any():
        raise InputError(f"{what} in {row_numbers(table.in_source(np.flatnonzero(wrong)))}. {rule}")


def exposures_in(table: Table, name: str) -> Vector:
    exposures = numeric(table, name, "exposure")
    _refuse(table, exposures < 0, f"The exposure {name} is negative", "Give it as it is, not its logarithm.")
    return exposures


def _counts(table: Table, roles: Roles) -> Outcomes:
    counts = numeric(table, roles.response, "response")
    is_wrong = (counts < 0) | (counts > 1e12) | (np.abs(counts - counts.round()) > 1e-9)
    _refuse(
        table,
        is_wrong,
        f"{roles.response} is not a count",
        "Counts are whole, from 0 to a trillion. For a rate, give its count and its exposure.",
    )
    if not roles.exposure:
        return Outcomes("count", counts.round())
    exposures = exposures_in(table, roles.exposure)
    _refuse(table, (exposures == 0) & (counts > 0), f"The exposure {roles.exposure} is 0", "A count needs some.")
    return Outcomes("count", np.where(exposures > 0, counts.round(), np.nan), exposures=exposures)


def _survival(table: Table, roles: Roles) -> Outcomes:
    times = numeric(table, roles.response, "response")
    if table.dates.get(roles.response, "time") != "time":
        raise InputError(f"{roles.response} holds dates. Compute each row's time since its start, and fit that.")
    _refuse(table, times < 0, f"The time {roles.response} is negative", "It must count from each row's start.")
    labels, places, _ = _distinct(table, name := roles.event)
    if roles.positive:
        event = _place_of(roles.positive, labels, table, name)
        events, label = np.where(np.isnan(places), np.nan, places == event), labels[event]
    elif re.search("(?i)cens|cnsr|alive", name):
        raise InputError(
            f"By its name, {name} may be 1 where there was no event. Say which value is the event (--positive)."
        )
    elif name not in table.levels and np.isin(events := table.numbers(name), (0, 1))[~np.isnan(places)].all():
        label = table.truth_words.get(name, ("0", "1"))[1]
    else:
        raise InputError(
            f"The status {name} holds {listing(labels)}, where 1 for the event and 0 for censored were expected. "
            "Say which value is the event (--positive); any other is then censored."
        )
    return Outcomes("survival", np.where(np.isnan(events), np.nan, times), (label,), events)


def _has_two_values(table: Table, name: str) -> bool:
    return len(_few_numbers(table, name)[0]) == 2


def event_choices(table: Table, roles: Roles) -> list[str]:
    """The values that the user could call the event."""
    name = roles.event or (roles.response if family_of(table, roles) == "binary" else "")
    return _distinct(table, name)[0] if name and 0 < len(_few_numbers(table, name)[0]) <= MOST_RATINGS else []


def with_family(roles: Roles, family: Family) -> Roles:
    """Without the roles that belong to other families."""
    event, exposure = roles.event if family == "survival" else "", roles.exposure if family == "count" else ""
    positive = roles.positive if family == asked_family(roles) else ""
    return replace(roles, family=family, event=event, exposure=exposure, positive=positive)


def looks_like_counts(table: Table, name: str) -> bool:
    """Whole numbers that start near zero and trail off to the right."""
    if name in table.levels or name in table.dates or name in table.faults or _has_two_values(table, name):
        return False
    values = table.numbers(name)[:100_000]
    values = values[~np.isnan(values)]
    if len(values) < 3 or (values % 1).any() or values.min() < 0:
        return False
    deviations = values - values.mean()
    return bool(values.min() <= values.mean() / 10 and np.mean(deviations**3) > 0.3 * deviations.std() ** 3)


def asked_family(roles: Roles) -> Family:
    if roles.event or roles.family == "survival":
        return "survival"
    return "count" if roles.exposure else "binary" if roles.positive else roles.family


def family_of(table: Table, roles: Roles) -> Family:
    """For a solver that knows them all. It is "auto" if only the tails of the noise are left to decide."""
    if (family := asked_family(roles)) != "auto" or roles.errors:
        return family
    return (
        "binary"
        if _has_two_values(table, roles.response)
        else "ordinal"
        if table.levels.get(roles.response)
        else "auto"
    )


def outcomes_of(table: Table, roles: Roles, known: Collection[str]) -> Outcomes:
    """`known` are the solver's families."""
    name, family = roles.response, family_of(table, roles)
    if family == "ordinal" and len(_distinct(table, name)[0]) < 2:
        raise InputError(
            f"The response {name} {'holds text that ' * (name in table.levels)}is constant, so there is nothing to fit."
        )
    if family in LINKED and family not in known:
        if name in table.levels:
            raise InputError(f"The response {name} holds text, and this solver knows only normal noise. Use auto.")
        return Outcomes("normal", table.numbers(name), notices=(Notice("binary_as_normal", {"column": name}),))
    if family in LINKED and (weights := roles.errors or roles.weights):
        raise InputError(
            f"{name} is a {family} response, which takes no weights or errors ({weights}). Give each observation a row "
            "of its own, or choose the family normal."
        )
    if family in ("ordinal", "survival") and not roles.intercept:
        raise InputError(f"The family {family} has its own baseline, so it cannot do without an intercept.")
    match family:
        case "binary":
            return _binary(table, roles)
        case "ordinal":
            return _ratings(table, name, roles.family == "ordinal")
        case "count":
            return _counts(table, roles)
        case "survival":
            return _survival(table, roles)
        case "auto":
            _query_stray_code(table, name)
    return Outcomes(family if "student" in known and not roles.errors else "normal", numeric(table, name, "response"))
