"""Text as categories: which spellings are one, which mean missing, and which mean yes and no."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow.compute

from ashwood.api import MISSING_WHOLE, listing
from ashwood.tables.cells.numbers import MISSING, TRUTH_WORDS, WORDS
from ashwood.tables.columns import Column, Text
from ashwood.tables.names import loose

LONGEST_MISSING = max(map(len, MISSING))
REGIONS = re.compile(r"(?i)eu|eur|europe|asia|africa|oceania|emea|apac|apj|latam|mena|anz")
BASES = re.compile(r"(?i)[acgt]{2}|[ab]{2}")
LEAST_IDS = 20  # So many rows that nearly all differ are IDs, whose letter case may matter.


def _na_is_a_code(word: str, others: Sequence[str]) -> bool:
    """As North America is among regions, and Namibia among countries: it looks like the others."""
    alike = [other for other in others if len(other) == 2 and other.isalpha() and other.isupper() == word.isupper()]
    if all(map(BASES.fullmatch, others)) or {"north america", "yes"}.intersection(map(loose, others)):
        return False
    return 2 * len(alike) >= len(others) or any(map(REGIONS.fullmatch, others))


def _missing_levels(levels: Sequence[str], na_is_missing: bool) -> tuple[set[str], set[str]]:
    """The spellings that mean missing in this column, and those that only look as if they did."""
    found = {level for level in levels if len(level) <= LONGEST_MISSING and level.lower() in MISSING}
    if not found:
        return found, set()
    others = [level for level in levels[:1000] if level not in found]
    kept = found & WORDS
    if others and not na_is_missing:
        kept |= {word for word in found & {"NA", "na"} if _na_is_a_code(word, others)}
    signs = {"-", "–", "--"} if {"+", "++"}.intersection(others) else set()  # Beside a plus, a minus is a category.
    return found - kept - signs, kept


def _case_matters(levels: Sequence[str], rows: int) -> bool:
    """For IDs, and for alleles such as AA, Aa and aa."""
    if rows >= LEAST_IDS and len(levels) > 0.9 * rows:
        return True
    alleles = all(re.fullmatch(r"(?i)(?:([a-z])/?\1)+", level) for level in levels)
    return alleles and any(level not in (level.upper(), level.lower()) for level in levels)


def relabelled(text: Text, names: Sequence[str], in_order: bool) -> Column:
    """`names` has a new one for each level. Equal ones merge, and an empty one is missing."""
    given = pyarrow.array(names, pyarrow.large_string())
    encoded = pyarrow.compute.dictionary_encode(pyarrow.compute.if_else(pyarrow.compute.equal(given, ""), None, given))
    levels, codes = encoded.dictionary, encoded.indices.fill_null(-1).to_numpy()
    if not in_order:
        order = pyarrow.compute.sort_indices(levels).to_numpy()
        ranks = np.full(len(order) + 1, -1, np.int32)
        ranks[order] = np.arange(len(order))
        levels, codes = levels.take(order), ranks[codes]
    return Column(text.spread(codes, -1).astype(np.int32, copy=False), tuple(levels.to_pylist()))


def _merged(name: str, levels: list[str], text: Text) -> tuple[list[str], tuple[str, ...]]:
    """Each level in the commonest of its spellings, and a note on those that had several."""
    keys = list(map(loose if " " in "".join(levels) else str.casefold, levels))
    present = [key for key in keys if key]
    if len(set(present)) == len(present):
        return levels, ()
    spellings: dict[str, list[int]] = {}
    for index in np.argsort(-text.counts(), kind="stable").tolist():
        spellings.setdefault(keys[index], []).append(index)
    groups = [
        f"{' and '.join(repr(text.levels[index]) for index in group)} as {levels[group[0]]}"
        for key, group in spellings.items()
        if key and len(group) > 1
    ]
    note = f"In {name}, spellings that differ only by case or padding were merged: {listing(groups, 4)}."
    return [levels[spellings[key][0]] for key in keys], (note,)


def note_on_category(name: str, word: str) -> str:
    return f"In {name}, {word} was taken as a category. If it means missing, use --missing-code {name}={word}."


def as_categories(name: str, text: Text, na_is_missing: bool = False, in_order: bool = False) -> Column:
    """`na_is_missing` says that the file itself tells NA from "NA"."""
    levels = [level.strip() for level in text.levels]
    missing, kept = _missing_levels(levels, na_is_missing)
    if missing:
        levels = ["" if level in missing else level for level in levels]
    notes: tuple[str, ...] = ()
    if not _case_matters([level for level in levels if level], len(text.codes)):
        levels, notes = _merged(name, levels, text)
    notes += tuple(note_on_category(name, word) for word in sorted(kept))
    said = sorted(missing - {""})
    remarks = (f"In {name}, {listing(said)} means missing (--verbatim keeps it).",) if said else ()
    found = relabelled(text, levels, in_order)
    return Column(found.values, found.levels, notes=notes, remarks=remarks)


def as_truth(text: Text) -> Column | None:
    """A column of Yes and No, TRUE and FALSE or the like, as ones and zeros."""
    if len(text.levels) > 30:
        return None
    words = [level.strip().lower() for level in text.levels]
    used = set(words) - MISSING - {"0", "1"}
    pair = next(
        (pair for pair in TRUTH_WORDS if used & set(pair) and used <= {*pair, pair[0][0], pair[1][0], "true", "false"}),
        None,
    )
    # A lone F may be a sex, and a lone Y a chromosome.
    if pair is None or (len(used) == 1 and len(min(used)) == 1):
        return None
    meanings = {
        word: value for value in (0, 1) for word in (str(value), pair[value], pair[value][0], TRUTH_WORDS[1][value])
    }
    no, yes = (text.levels[words.index(word)].strip() if word in words else word for word in pair)
    values = text.spread(np.array([meanings.get(word, MISSING_WHOLE) for word in words], np.int8), MISSING_WHOLE)
    return Column(values, truth_words=(no, yes))
