"""Chooses the columns that fill each other's gaps, and fills them."""

import numpy as np

from ashwood.api import Indices, Notice, Vector, listing
from ashwood.engine.regression.predictors import Predictors, Source
from ashwood.records.results import Filler
from ashwood_algorithms.regression.rows import gaps

FEW_COLUMNS = 64  # So many are all modelled, which also serves for gaps that only new rows have.
MOST_WITH_GAPS, FEW_GAPS = 200, 0.02
HARMLESS = 0.05  # The squared z that filling a column with its mean could lend to another.


def _modelled(x: Predictors, y: Vector) -> Indices:
    """Among many columns, as in genotypes, only those whose gaps could mislead, and the columns most like them."""
    X, kept, p = x.built.X, x.built.kept, len(x.built.centred.means)
    covariates = p + np.flatnonzero(x.z.squares > 0)
    if len(kept) + len(covariates) <= FEW_COLUMNS:
        return np.concatenate([kept, covariates])
    shares = x.gaps[kept] / len(y)
    with_gaps = np.flatnonzero(shares)
    if len(with_gaps):
        harm = (X.transposed_times(y) ** 2 / (X.squared_norms * np.mean(y**2)) * shares**2)[with_gaps]
        matters = (harm > HARMLESS) | ((shares[with_gaps] > FEW_GAPS) & (len(with_gaps) <= MOST_WITH_GAPS))
        with_gaps = with_gaps[matters][np.argsort(-harm[matters])[:MOST_WITH_GAPS]]
    if not len(with_gaps) and not x.z.gaps.any():
        return with_gaps
    covariates = covariates[np.argsort(-x.gaps[covariates], kind="stable")[:MOST_WITH_GAPS]]
    return np.union1d(kept[np.r_[with_gaps, gaps.helpers(X, with_gaps)]], covariates)


def filler_for(source: Source, x: Predictors, y: Vector) -> Filler:
    """`x` has means in its gaps, and `y` is prepared to match."""
    rows, columns = source.stored.rows, _modelled(x, y)
    sds = np.sqrt(np.r_[x.built.centred.squares, x.z.squares] / np.maximum(len(rows) - x.gaps, 1))
    # A complete table is modelled only for the sake of new rows, and a sample is enough for that.
    sample = source.stored if x.gaps.any() else source.stored._replace(rows=rows[:: len(rows) // 4000 + 1])
    values = sample.raw(columns)
    varies = np.nanmax(values, axis=0) > np.nanmin(values, axis=0)
    model = gaps.fit_joint(values[:, varies])
    sds[columns[varies]] = model.sds
    return Filler(sds, columns[varies], model.means, model.precision)


def joint_model(filler: Filler) -> gaps.JointNormal:
    return gaps.JointNormal(filler.means, filler.sds[filler.columns], filler.precision)


def with_gaps_filled(source: Source, filler: Filler) -> Source:
    stored, count = source.stored, len(filler.columns)
    values = np.zeros((len(stored.blocks[0]), count), order="F")
    values[stored.rows] = gaps.filled(joint_model(filler), stored.raw(filler.columns), np.zeros(count))[0]
    block, slot = stored.block.copy(), stored.slot.copy()
    block[filler.columns], slot[filler.columns] = len(stored.blocks), np.arange(count)
    return source._replace(stored=stored._replace(blocks=(*stored.blocks, values), block=block, slot=slot))


def gap_notices(source: Source, counts: Vector, filler: Filler | None) -> list[Notice]:
    """`counts` are the gaps in each column. The indicators of a category count once."""
    is_modelled, notices, start = np.isin(np.arange(len(counts)), filler.columns if filler else []), [], 0
    for role, terms in (("predictor", source.terms), ("covariate", source.covariates)):
        own = slice(start, start := start + len(terms.names))
        first = np.unique(terms.owners[: len(terms.mains)], return_index=True)[1]
        for kind, which in (("filled_from_others", is_modelled[own]), ("filled", ~is_modelled[own])):
            if (found := (counts[own] * which)[first]).any():
                columns = listing([terms.columns[index] for index in terms.owners[first[found > 0]]])
                notices.append(Notice(kind, {"count": int(found.sum()), "role": role, "columns": columns}))
    return notices
