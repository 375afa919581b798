"""Binary, ordinal, count and survival fits, and interactions: their accuracy, calibration and speed."""

import numpy as np
import pandas as pd
from scipy import special

import ashwood
import rivals
from designs import outcome, predictors, response
from measuring import SEED, SHARED, apart, heading, peak_bytes, row, timed
from real_data import as_numbers

FAMILIES = ("binary", "ordinal", "count", "survival")
IN_GLMNET = {"binary": "binomial", "count": "poisson", "survival": "cox", "normal": "gaussian"}
SIZES = ((20_000, 500), (500, 10_000))


def loss(family, predicted, y, events=None):
    if family == "survival":
        pairs = (y[:, None] < y) & (events[:, None] > 0)
        return float(np.mean((np.sign(predicted - predicted[:, None])[pairs] + 1) / 2))
    if family == "normal":
        return float(np.sqrt(np.mean((predicted - y) ** 2)))
    if family == "count":
        return float(2 * special.kl_div(y, predicted).mean())
    return float(-np.log(np.where(y > 0, predicted, 1 - predicted)).mean())


def lasso(family, X, y, events, X_test):
    """Its seconds and its predictions."""
    seconds, etas = rivals.regression(
        X, y if events is None else np.c_[y, events], X_test, "lasso", family=IN_GLMNET[family]
    )["lasso"]
    return seconds, {"binary": special.expit, "count": np.exp}.get(family, np.asarray)(etas)


def real_data(_):
    heading(
        "Test loss on real data, with every fifth row held out", "Data", "Family", "Lasso", "auto / that", "Seconds"
    )
    ratios = []
    for peer in pd.read_csv(SHARED / "data/real/peers.csv").query("family != 'normal'").itertuples():
        table = pd.read_csv(SHARED / f"data/real/{peer.name}.csv.gz")
        test, more = np.arange(1, len(table) + 1) % 5 == 0, {"event": "event"} if "event" in table else {}
        result = ashwood.fit(table[~test], "y", family=peer.family, **more)
        events = table.event[test].to_numpy() if more else None
        ratios.append(loss(peer.family, result.predict(table[test]), table.y[test].to_numpy(), events) / peer.lasso)
        row(peer.name, peer.family, peer.lasso, f"{ratios[-1]:.3f}", result.seconds)
    row("Geometric mean", "", "", f"{np.exp(np.log(ratios).mean()):.3f}", "")


def separable(rng):
    heading(
        "Nearly separable: the linear predictor has an sd of 12",
        "Size",
        "Effects",
        "Log loss of the lasso",
        "auto / that",
    )
    for n, p, effects in ((200, 10, 3), (200, 30, 30), (500, 100, 10), (150, 1000, 5), (1000, 60, 60)):
        losses = []
        for _ in range(4):
            X = predictors("independent", n + 4000, p, rng)
            y, _ = outcome("binary", 12 * X @ response(X, effects, 0.5, rng)[1], rng)
            both = lasso("binary", X[:n], y[:n], None, X[n:])[1], ashwood.fit(X[:n], y[:n]).predict(X[n:])
            losses.append([loss("binary", each, y[n:]) for each in both])
        theirs, ours = np.mean(losses, axis=0)
        row(f"{n} x {p:,}", effects, theirs, f"{ours / theirs:.3f}")


def _is_called(result):
    return bool((result.pip > 0.9).any() or (result.lfsr < 0.05).any())


def noise(rng, repeats=100):
    heading(
        f"Pure noise, {repeats} data sets each: the share with a confident call",
        "Response",
        "100 x 10",
        "200 x 300",
        "600 x 2,000, rare variants",
    )
    responses = {family: lambda n, family=family: outcome(family, np.zeros(n), rng) for family in FAMILIES}
    responses["binary, 3% cases"] = lambda n: (rng.permutation(np.arange(n) < 0.03 * n).astype(float), {})
    responses["count, log-normal rates"] = lambda n: (rng.poisson(rng.lognormal(0.5, 1.3, n)), {"family": "count"})
    responses["count, 70% extra zeros"] = lambda n: (rng.poisson(8, n) * (rng.random(n) < 0.3), {"family": "count"})
    designs = (
        lambda: rng.standard_normal((100, 10)),
        lambda: rng.standard_normal((200, 300)),
        lambda: rng.binomial(2, 0.005, (600, 2000)),
    )

    def is_called(X, draw):
        y, keywords = draw(len(X))
        return _is_called(ashwood.fit(X, y, **keywords).run.result)

    for name, draw in responses.items():
        row(name, *(float(np.mean([is_called(design(), draw) for _ in range(repeats)])) for design in designs))


def intervals(rng, repeats=60):
    settings = ((100, 10, 3), (300, 30, 30), (1000, 50, 10), (400, 1000, 5))
    heading(
        "Coverage of 95% intervals: all coefficients / those that are not zero",
        "Family",
        *(f"{n:,} x {p:,}, {k} effects" for n, p, k in settings),
    )
    for family in FAMILIES:
        cells = []
        for n, p, effects in settings:
            covered, real = [], []
            for _ in range(repeats):
                b = response(X := predictors("independent", n, p, rng), effects, rng.uniform(0.3, 0.7), rng)[1]
                y, keywords = outcome(family, X @ b, rng)
                low, high = ashwood.fit(X, y, **keywords).run.result.interval.T
                covered.append((low <= b) & (b <= high))
                real.append(covered[-1][b != 0])
            cells.append(f"{np.mean(covered):.2f} / {np.mean(real):.2f}")
        row(family, *cells)


def interactions(rng):
    heading("Test RMSE with interactions", "Data", "Over the lasso's", "Over that without them")
    table = pd.read_csv(SHARED / "data/real/concrete.csv.gz")
    cases = {"concrete": [(as_numbers(table), table.y.to_numpy(), np.arange(1, len(table) + 1) % 5 == 0)]}
    for n, p, effects in ((100, 10, 3), (200, 10, 10), (300, 30, 30), (300, 500, 10)):
        designs = [predictors("independent", n + 2000, p, rng) for _ in range(6)]
        cases[f"additive, {n} x {p}, {effects} effects"] = [
            (X, response(X, effects, 0.5, rng)[0], np.arange(len(X)) >= n) for X in designs
        ]
    for name, sets in cases.items():
        errors = np.zeros(3)
        for X, y, test in sets:
            ours = [ashwood.fit(X[~test], y[~test], interactions=each).predict(X[test]) for each in (True, False)]
            errors += [
                loss("normal", each, y[test]) for each in (*ours, lasso("normal", X[~test], y[~test], None, X[test])[1])
            ]
        row(name, f"{errors[0] / errors[2]:.3f}", f"{errors[0] / errors[1]:.3f}")


def _problem(family, n, p, rng):
    X = predictors("independent", n, p, rng)
    return X, *outcome(family, X @ response(X, 20, 0.5, rng)[1], rng)


def memory(family, n, p):
    """The peak while fitting, with the matrix itself, as a multiple of the matrix."""
    X, y, keywords = _problem(family, 300, 700, rng := np.random.default_rng(SEED))
    ashwood.fit(X, y, **keywords)
    X, y, keywords = _problem(family, n, p, rng)
    with open("/proc/self/clear_refs", "w") as file:
        file.write("5")  # Resets the peak.
    before = peak_bytes()
    ashwood.fit(X, y, **keywords)
    return 1 + (peak_bytes() - before) / X.nbytes


def speed(rng):
    heading(
        "Speed, with 20 effects",
        "Family",
        "Size",
        "Seconds",
        "Times faster than cv.glmnet",
        "Test loss / its",
        "Peak memory / X",
    )
    for family in ("binary", "count", "survival"):
        for n, p in SIZES:
            X, y, keywords = _problem(family, n + 2000, p, rng)
            events, test_events = np.split(keywords["event"], [n]) if "event" in keywords else (None, None)
            keywords = keywords if events is None else {"event": events}
            theirs, predicted = lasso(family, X[:n], y[:n], events, X[n:])
            seconds, result = timed(lambda: ashwood.fit(X[:n], y[:n], **keywords), 3)  # noqa: B023
            losses = [loss(family, each, y[n:], test_events) for each in (result.predict(X[n:]), predicted)]
            row(
                family,
                f"{n:,} x {p:,}",
                seconds,
                theirs / seconds,
                f"{losses[0] / losses[1]:.3f}",
                apart(memory, family, n, p),
            )


def main():
    for part in (real_data, separable, noise, intervals, interactions, speed):
        part(np.random.default_rng(SEED))
