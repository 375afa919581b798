"""What a chain's reading claims about its log posterior: bounds, Jacobians and constants."""

import numpy as np

from ashwood.api import ChainReading, Diagnostic, InputError, Matrix, Table, Vector, listing
from ashwood.engine.evidence.draws import Draws
from ashwood.tables.names import column
from ashwood_algorithms.evidence.checks.edges import log_jacobian

UNCONFIRMED = (
    "ln Z is right only if no constant was dropped from the likelihood or the prior, and the draws cannot show that. "
    "Stan's ~ drops constants, and a prior that returns 0 inside a box drops the box's volume (give --bound and "
    "--box-prior to add it). Confirm with --normalized."
)
UNSTATED_JACOBIAN = (
    "This format's log posterior includes a Jacobian for each bounded parameter, and the file does not say which are "
    "bounded. Give their bounds (--bound NAME=LOW:HIGH), if there are any, and then --jacobian yes."
)


def declared_bounds(table: Table, reading: ChainReading, draws: Draws) -> Matrix:
    bounds = {column(table, name): ends for name, ends in reading.bounds.items()}
    declared = np.array([bounds.get(name, (-np.inf, np.inf)) for name in draws.names], dtype=np.float64)
    extremes = draws.values.min(axis=0), draws.values.max(axis=0)
    for name, (low, high), least, most in zip(draws.names, declared, *extremes, strict=True):
        rounding = 1e-5 * max(abs(least), abs(most))
        if not low < high or least < low - rounding or most > high + rounding:
            raise InputError(
                f"The draws of {name} run from {least:g} to {most:g}, outside its bounds {low:g} to {high:g}."
            )
    return declared


def corrected_log_posterior(reading: ChainReading, draws: Draws, declared: Matrix) -> Vector:
    log_posterior = draws.log_posterior
    if reading.jacobian:
        log_posterior = log_posterior - sum(
            log_jacobian(x, *ends) for x, ends in zip(draws.values.T, declared, strict=True)
        )
    if reading.box_prior:
        if open_ended := [
            name for name, ends in zip(draws.names, declared, strict=True) if not np.isfinite(ends).all()
        ]:
            raise InputError(
                f"A box prior needs both bounds of every parameter (--bound NAME=LOW:HIGH): {listing(open_ended)}."
            )
        log_posterior = log_posterior - np.log(np.diff(declared)).sum()
    return log_posterior


def assurances(reading: ChainReading) -> list[Diagnostic]:
    checks = [
        Diagnostic(
            "Normalised",
            np.nan,
            reading.normalized,
            "Whether the log posterior is known to keep all its constants.",
            UNCONFIRMED,
            kind="normalized",
        )
    ]
    if reading.jacobian is None:
        checks.append(
            Diagnostic(
                "Jacobian",
                np.nan,
                False,
                "Whether it is known which parameters were transformed.",
                UNSTATED_JACOBIAN,
                kind="jacobian",
            )
        )
    return checks
