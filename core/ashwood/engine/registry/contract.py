"""Checks what a method yields and returns, and copies it into plain types that need none of its code."""

from collections.abc import Mapping
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from ashwood.api import (
    Covariance,
    Curve,
    Diagnostic,
    Estimate,
    Fit,
    Indices,
    Notice,
    Outcome,
    Progress,
    RegressionData,
    Samples,
    SamplingData,
    Tails,
)

OUTCOMES = get_args(Outcome.__value__)
HISTORIES = get_args(Curve.__annotations__["along"])
MOST_NAMES = 32
MOST_CURVE_POINTS = 1_000_000


class ContractError(Exception):
    """A method broke the plugin API's rules."""


def expect(value: Any, kind: type, doing: str) -> None:
    if not isinstance(value, kind):
        raise ContractError(f"It must {doing} ashwood.api.{kind.__name__}, not {type(value).__name__}.")


def _array(name: str, value: Any, *shape: int | None, low: float = -np.inf, high: float = np.inf) -> Any:
    """With a finite `low`, every value must be finite and in range."""
    if value is None:
        return None
    array = np.array(value, dtype=np.float64)
    if array.ndim != len(shape) or any(size not in (None, own) for size, own in zip(shape, array.shape, strict=True)):
        wanted = tuple("any" if size is None else size for size in shape)
        raise ContractError(f"Its {name} has shape {array.shape}; it must be {wanted}.")
    if low > -np.inf and not (np.isfinite(array) & (array >= low) & (array <= high + 1e-9)).all():
        raise ContractError(f"Its {name} holds values that are not finite, or out of range.")
    return array


def _number(value: Any) -> float | None:
    return None if value is None else float(value)


def _named(values: Mapping[str, Any], curves: Mapping[str, Curve]) -> tuple[dict[str, float], dict[str, Curve]]:
    if len(values) + len(curves) > MOST_NAMES:
        raise ContractError(f"It may name {MOST_NAMES} numbers and curves at most.")
    copies = {}
    for name, curve in curves.items():
        expect(curve, Curve, "give each curve as")
        x = _array(f"curve {name}", curve.x, None)
        stride = len(x) // MOST_CURVE_POINTS + 1
        y = _array(f"curve {name}", curve.y, len(x))
        along: Any = str(curve.along) if curve.along in HISTORIES else ""
        copies[str(name)] = Curve(x[::stride], y[::stride], str(curve.x_label), along)
    return {str(name): float(value) for name, value in values.items()}, copies


def _notice(warning: Any) -> Notice:
    """A plugin words its own warnings."""
    return (
        Notice(str(warning.kind), text=str(warning.text)) if isinstance(warning, Notice) else Notice(text=str(warning))
    )


def _notices(warnings: Any) -> tuple[Notice, ...]:
    return tuple(map(_notice, [warnings] if isinstance(warnings, str | Notice) else warnings))


def notices_in(answer: Fit | Estimate) -> list[Notice]:
    return list(_notices(answer.warnings))


def checked_progress(progress: Progress, size: int) -> Progress:
    """`size` is the number of predictors or parameters."""
    expect(progress, Progress, "yield")
    return Progress(
        None if progress.iteration is None else int(progress.iteration),
        _number(progress.objective),
        _array("coefficients", progress.coefficients, size),
        *_named(progress.values, progress.curves),
        _array("walkers", progress.walkers, None, size),
        _number(progress.fraction),
        str(progress.stage),
    )


def _places(name: str, value: Any, size: int) -> Indices:
    places = np.array(value, dtype=np.int64).ravel()
    if not ((places >= 0) & (places < size)).all():
        raise ContractError(f"Its {name} name a row or column that does not exist.")
    return places


def _tails(tails: Tails, n: int, p: int) -> Tails:
    expect(tails, Tails, "give its tails as")
    outliers, carriers = (_places("tails", rows, n) for rows in (tails.outliers, tails.carriers))
    spurious, fragile = (_places("tails", columns, p) for columns in (tails.spurious, tails.fragile))
    return Tails(float(tails.dof), outliers, spurious, fragile, carriers, bool(tails.is_signal))


def checked_fit(fit: Fit, data: RegressionData) -> Fit:
    n, p = data.X.shape
    expect(fit, Fit, "return")
    if fit.status not in OUTCOMES or fit.mean is None:
        raise ContractError(f"It must give a mean, and a status among {', '.join(OUTCOMES)}.")
    finite = -np.inf if fit.status == "diverged" else -1e300
    sets = tuple(tuple(map(int, members)) for members in fit.credible_sets)
    covariance = fit.covariance
    if covariance:
        columns = np.array(covariance.columns, dtype=np.int64).ravel()
        joint = _array("covariance", covariance.joint, len(columns), len(columns), low=finite)
        factor = _array("covariance", covariance.factor, p, None, low=finite)
        covariance = Covariance(_array("covariance", covariance.diagonal, p, low=0), columns, joint, factor)
    if not all(0 <= index < p for members in (*sets, covariance.columns if covariance else ()) for index in members):
        raise ContractError("Its credible sets or covariance name a column that does not exist.")
    residual_sd = _array("residual_sd", fit.residual_sd, low=max(finite, 0) if finite > -np.inf else finite)
    return Fit(
        _array("mean", fit.mean, p, low=finite),
        next(outcome for outcome in OUTCOMES if outcome == fit.status),
        _array("sd", fit.sd, p, low=0),
        _array("pip", fit.pip, p, low=0, high=1),
        _array("lfsr", fit.lfsr, p, low=0, high=1),
        _array("interval", fit.interval, p, 2, low=finite),
        sets,
        _number(residual_sd),
        _number(fit.objective),
        None if fit.iterations is None else int(fit.iterations),
        covariance,
        _array("prior", fit.prior, None, 2),
        _array("ridge", fit.ridge, p),
        *_named(fit.values, fit.curves),
        _notices(fit.warnings),
        _array("term_pip", fit.term_pip, len(data.categories), low=0, high=1),
        _number(fit.optimism),
        fit.tails and _tails(fit.tails, n, p),
    )


def _state(name: str, value: Any) -> NDArray[Any]:
    array = np.atleast_1d(np.array(value))
    if array.dtype.kind not in "biuf":
        raise ContractError(f"Its state {name} must be an array of numbers.")
    return array if array.dtype == np.float32 else array.astype(np.float64 if array.dtype.kind == "f" else np.int64)


def checked_estimate(estimate: Estimate, dimension: int) -> Estimate:
    """A number that is not finite passes here, and the run is then refused."""
    expect(estimate, Estimate, "return")
    if estimate.error < 0:
        raise ContractError("Its error is negative.")
    ends = _array("error_range", estimate.error_range, 2)
    return Estimate(
        float(estimate.ln_z),
        float(estimate.error),
        None if ends is None else (float(ends[0]), float(ends[1])),
        tuple(
            Diagnostic(
                str(d.name),
                float(d.value),
                bool(d.passed),
                str(d.meaning),
                str(d.advice),
                bool(d.advisory),
                str(d.kind),
            )
            for d in estimate.diagnostics
        ),
        _array("per_chain", estimate.per_chain, None),
        _array("posterior", estimate.posterior, None, dimension, low=-1e300),
        _array("target", estimate.target, None, dimension),
        {str(name): _state(name, value) for name, value in estimate.state.items()},
        *_named(estimate.values, estimate.curves),
        _notices(estimate.warnings),
    )


def checked_samples(samples: Samples, asked: SamplingData) -> Samples:
    """With the log density of every draw."""
    expect(samples, Samples, "return")
    model = asked.model
    points = _array("array of points", samples.points, asked.steps, None, len(model.names), low=-1e300)
    if points is None or not points.size:
        raise ContractError("It gave no draws.")
    log_density = _array("log_density", samples.log_density, *points.shape[:2])
    some = [0, len(points) // 2, -1]
    if log_density is None:
        log_density = model.log_density(points.reshape(-1, len(model.names))).reshape(points.shape[:2])
    elif not np.allclose(
        log_density[some].ravel(), model.log_density(np.concatenate(points[some])), rtol=1e-9, atol=1e-6
    ):
        raise ContractError("Its log_density is not the model's. Leave it out, and Ashwood will work it out.")
    if not np.isfinite(log_density[asked.burn_in :]).all():
        raise ContractError("After the burn-in, some of its draws lie where the posterior is zero.")
    return Samples(points, log_density)
