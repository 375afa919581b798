"""Chooses the products of predictors to offer, and their prior."""

from dataclasses import replace

import numpy as np

from ashwood.api import Indices, Notice, RegressionData, Vector
from ashwood.engine.regression.predictors import Predictors, Source, product_share
from ashwood.records.results import Terms
from ashwood_algorithms.regression.rows.pilot import quick_fit

ALL_PAIRS = 30  # Up to so many main terms.
MOST_LEADING, FEWEST_LEADING = 10, 3
MOST_PRODUCTS, MOST_CELLS = 10_000, 5e7


def _leading(data: RegressionData) -> tuple[Indices, Indices]:
    """The likely main effects, and all the columns from the strongest down."""
    strongest = np.argsort(-(data.X.transposed_times(data.y) ** 2 / data.X.squared_norms), kind="stable")
    sizes = quick_fit(data).b ** 2 * data.X.squared_norms
    likely = np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), MOST_LEADING)]
    return np.array(list(dict.fromkeys([*likely, *strongest[:FEWEST_LEADING]]))[:MOST_LEADING]), strongest


def with_products(source: Source, x: Predictors, rough: Vector) -> tuple[Terms, Notice]:
    """`rough` is the response, or stands for it."""
    terms, kept, n = source.terms, x.built.kept, len(rough)
    y = rough[:, None].copy()
    x.rows.centre(y)
    leading = partners = np.arange(len(kept))
    if len(kept) > ALL_PAIRS:
        leading, partners = _leading(RegressionData(x.built.X, x.covariates.freed(y[:, 0]), x.dof, 1.0, x.built.scales))
        partners = np.union1d(leading, partners[: int(min(MOST_PRODUCTS, MOST_CELLS / n) / len(leading))])
    pairs = np.unique(
        np.sort(np.transpose([np.repeat(kept[leading], len(partners)), np.tile(kept[partners], len(leading))])), axis=0
    )
    values = source.stored.raw(kept[leading])
    has_two = ((values == np.nanmin(values, axis=0)) | (values == np.nanmax(values, axis=0)) | np.isnan(values)).all(
        axis=0
    )
    # These would only repeat other terms: the square of an indicator, and the first of a category's two.
    is_square = (pairs[:, 0] == pairs[:, 1]) & ~np.isin(pairs[:, 0], kept[leading][has_two])
    sizes, starts = np.bincount(terms.owners), np.unique(terms.owners, return_index=True)[1]
    mirrors = [
        start
        for start, size, name in zip(starts, sizes, terms.columns, strict=True)
        if size == len(terms.categories(name)) == 2
    ]
    is_mirror = np.isin(pairs, mirrors)
    pairs = np.unique(
        np.sort((pairs + is_mirror)[is_square | (terms.owners[pairs[:, 0]] != terms.owners[pairs[:, 1]])]), axis=0
    )
    kind = "all_products" if len(kept) <= ALL_PAIRS else "some_products"
    notice = Notice(kind, {"count": len(pairs), "leading": len(leading), "partners": len(partners)})
    return replace(terms, pairs=pairs, centres=x.built.centred.fills[pairs]), notice


def with_stricter_prior(data: RegressionData, terms: Terms, kept: Indices) -> RegressionData:
    """The odds keep their mean, so the main terms lose little by the company."""
    is_product = kept >= len(terms.mains)
    if not is_product.any():
        return data
    odds = np.where(is_product, product_share(terms), 1.0)
    return replace(
        data, prior_offsets=np.log(odds / odds.mean()) + (0.0 if data.prior_offsets is None else data.prior_offsets)
    )
