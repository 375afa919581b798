"""The copy without the data: what it must not hold, and what it must still do."""

import dataclasses
import json
import re
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ashwood
from ashwood.api import Table
from ashwood.models import templates
from ashwood.records.merging import merged
from ashwood.records.problems import Roles
from ashwood.records.results import EvidenceResult, RegressionResult
from ashwood.records.session import Runs
from ashwood.sessions.copies import public
from ashwood.sessions.copies.categories import Use, scant_columns, shown_categories, use_of
from ashwood.sessions.copies.evidence import plain_in_a_chain
from ashwood.sessions.reading import load_session
from ashwood.sessions.writing import save_session
from support import DIABETES, assert_same, running, values

FORMAT_1 = Path(__file__).with_name("format-1.h5")
SHORT = {"walkers": 64, "steps": 24}
SPILLER = """
import numpy as np
from ashwood.api import *
def fit(data, options):
    y = data.y * data.y_scale
    rows = Curve(y, y, "Iteration")
    yield Progress(1, coefficients=np.zeros(data.X.shape[1]), values={"first": y[0]}, curves={"rows": rows})
    prior = np.c_[y, y]
    return Fit(np.zeros(data.X.shape[1]), prior=prior, values={"y": y[1]}, curves={"all": rows}, warnings=(f"{y[2]}",))
def estimate(data, options):
    yield Progress(1)
    said = " ".join(data.model.names)
    return Estimate(-1, 0.1, diagnostics=(Diagnostic(said, 1, False, said, said),), values={said: 1}, warnings=(said,))
@hookimpl
def solvers():
    return [Solver("spill", "spill", fit)]
@hookimpl
def estimators():
    return [Estimator("spill", "spill", estimate, needs=("model",))]
"""
PRIORS = "mu ~ Normal(0, 5)\ntau ~ HalfNormal(2)\n"


def study(rng, patients=8, visits=6):
    """Every text that begins with a Q and every float is a marker."""

    def markers(count, first="Q"):
        return [f"{first}{''.join(rng.choice(list('bcdfghjklmnpqrstvwxz'), 9))}" for _ in range(count)]

    n = patients * visits
    rare = f"{rng.choice(['A', 'z'])}{markers(1)[0]}"  # As the baseline, or not.
    site = rng.permutation(
        [rare] * rng.integers(1, 5) + ["north"] * 15 + ["south"] * 16 + markers(1) * 13 + ["north"] * 3
    )[:n]
    table = pd.DataFrame(
        {"ID": markers(n), "patient": np.repeat(markers(patients), visits), "site": np.resize(site, n)}
    )
    table["x"], table["z"], table["w"] = rng.normal(3, 1, n), rng.normal(size=n), rng.uniform(1, 2, n)
    table["y"] = table.x + np.repeat(rng.normal(size=patients), visits) + rng.normal(size=n)
    table["lone"], table["dose"], table["same"] = np.nan, 0.0, rng.normal()
    table.loc[3, "lone"], table.loc[7, "dose"] = rng.normal(size=2)
    return table


def every_kind_of_run(table, rng, folder, cli):
    path, n = folder / "s.h5", len(table)
    options = {"save": path, "seed": int(rng.integers(100))}
    first = ashwood.fit(table, "y", predictors="x,site,dose,lone,same", cv=n, predict=table.head(3), **options)
    ashwood.fit(table, "y", "mr-ash", predictors="x,z", covariates="site,patient", weights="w", cv=n // 2, **options)
    ashwood.fit(table, "y", "serial", predictors="x,site,patient", start="earlier", earlier=first, **options)
    truth = {item.name: 1.0 for item in first.coefficients}
    ashwood.fit(table, "y", "ridge", predictors="x,site", covariates="dose", intercept=False, truth=truth, **options)
    ashwood.fit(table, "y", "spill", predictors="x", intercept=False, standardize=False, **options)
    table.assign(bad=[*table.z[1:], table.ID[0]]).to_csv(folder / "all.csv", index=False)
    table[["ID", "w"]].rename(columns={"w": "v"})[2:].to_csv(folder / "some.csv", index=False)
    assert (
        cli(
            "fit",
            folder / "all.csv",
            "--join",
            folder / "some.csv",
            "--response",
            "y",
            "--predictors",
            "x,v",
            "--save",
            path,
        ).status
        == 0
    )
    assert (
        cli("batch", folder / "all.csv", "--responses", "y,bad,dose", "--predictors", "x", "--save", path).status == 1
    )

    peak = templates.draft(ashwood.read_table(folder / "all.csv"), templates.Choices("peak", "y", ("x",)))
    small = table.groupby("patient").head(1)
    for text, data in (
        (f"{PRIORS}theta[patient] ~ Normal(mu, tau)\ny ~ Normal(theta[patient], 1)  # not {table.ID[0]}", table),
        (
            f"{PRIORS}e[8] ~ Normal(0, 1)\ntheta = mu + tau*e\n"
            "a[site] ~ Normal(0, 3)\ny ~ Normal(theta[patient] + a[site], 1)",
            table,
        ),
        (f"{PRIORS}theta[8] ~ Normal(mu, tau)\ny ~ Normal(theta, 1)", small),
        (f"b[2] ~ Normal(0, 3)\ny ~ Normal(b[0] + b[1]*dose + where(y == {float(table.y[5])!r}, 1, 0), 1)", table),
        (templates.texts(peak, {})["peak"], table),
    ):
        ashwood.evidence(text, data, "bridge", **SHORT, **options)
    ashwood.evidence(f"{PRIORS}a[patient] ~ Normal(mu, tau)\ny ~ Normal(a[patient], 1)", table, "spill", **options)
    names = ["mu", *(f"theta[{patient}]" for patient in table.patient.unique())]
    draws = pd.DataFrame(rng.normal(size=(1501, len(names))), columns=names)
    ashwood.evidence_from_chain(draws.assign(lp=-0.5 * (draws**2).sum(axis=1)), bounds={names[1]: (-9, 9)}, **options)

    session = load_session(path)
    grouped = next(run for run in session.runs.values() if run.result_if(EvidenceResult))
    job = running(session, grouped.request, afresh=True)
    for _ in (steps := job.steps()):
        if job.so_far().trace.walkers:
            steps.close()
    noted = dataclasses.replace(grouped, notes=f"{table.patient[0]} is odd")
    runs = session.runs | Runs([job.stopped(), noted])
    save_session(dataclasses.replace(session, runs=runs, notes=f"Ask {table.ID[1]}"), path)
    return path, draws


def private_numbers(session):
    for run in session.runs.values():
        if (result := run.result_if(RegressionResult)) and (seen := result.observed):
            yield from (seen.fitted, seen.observed - seen.fitted)
            if seen.held_out is not None:
                yield from (seen.held_out, (seen.held_out - seen.observed) ** 2, result.cross_validation.squared_errors)
            yield result.mean[["Q" in name or name == "dose" for name in result.names]]
            yield result.covariate_mean[["Q" in name or name == "dose" for name in result.adjustment.covariates.names]]
            yield result.prediction.values if result.prediction else []
        elif run.result_if(EvidenceResult) and run.result.summary is not None:
            hidden = [bool(re.match(r"(theta|e|b)\[|.*Q", name)) for name in run.result.names]
            yield from (run.result.summary[hidden].ravel(), run.result.posterior[:, hidden].ravel())
            yield run.result.predictive.band.ravel() if run.result.predictive else []


def everything_in(path):
    """Its texts, and all its numbers: those in datasets and those written in the texts."""
    texts, numbers = [], []
    with h5py.File(path) as file:
        names = []
        file.visit_links(names.append)
        for item in (file[name] for name in names):
            assert not item.attrs
            if isinstance(item, h5py.Dataset):
                texts.append(item[()].tobytes().decode()) if item.dtype == np.uint8 else numbers.append(
                    item[()].ravel()
                )
    text = " ".join([*names, *texts])
    written = [float(number) for number in re.findall(r"\d+\.\d+(?:e[-+]?\d+)?", text)]
    return text, np.unique(np.abs(np.concatenate([written, *numbers])))


@pytest.mark.parametrize("seed", range(3))
def test_no_marker_reaches_the_copy(tmp_path, plugin_folder, cli, seed):
    (plugin_folder / "spiller.py").write_text(SPILLER)
    table = study(rng := np.random.default_rng(seed))
    path, draws = every_kind_of_run(table, rng, tmp_path, cli)
    assert cli("share", path, "--output", tmp_path / "copy.h5").status == 0
    whole, cells = load_session(path), table.select_dtypes(float).to_numpy().ravel()
    secrets = np.abs(np.concatenate([cells, draws.to_numpy().ravel(), *private_numbers(whole)]))
    secrets = secrets[secrets > 1e-6]

    def found_in(path):
        (text, numbers), content = everything_in(path), path.read_bytes()
        nearest = numbers[np.searchsorted(numbers, secrets * (1 - 1e-12)).clip(max=len(numbers) - 1)]
        names = re.findall(r"Q[b-z]{9}", text + content.decode("latin-1"))
        in_bytes = [cell for cell in cells[np.abs(cells) > 0] if cell.tobytes() in content or f"{cell:.8g}" in text]
        return names, secrets[np.isclose(nearest, secrets, rtol=1e-12, atol=0)].tolist(), in_bytes

    assert all(len(found) > 100 for found in found_in(path))  # The search can find them.
    assert found_in(tmp_path / "copy.h5") == ([], [], [])

    copy = load_session(tmp_path / "copy.h5")
    assert [run.name for run in whole.runs.values() if run.id not in copy.runs] == ["bad: auto", "dose: auto"]
    grouped, crossed, *_ = (run for run in copy.runs.values() if run.result_if(EvidenceResult))
    assert grouped.result.names == ("mu", "tau", "spread (sd) of theta")
    assert crossed.result.names == ("mu", "tau", "a[north]", "a[south]", "spread (sd) of e")
    effects = whole.runs[grouped.id].result.posterior[:, 2:]
    assert grouped.result.summary[2, 0] == pytest.approx(effects.std(axis=1, ddof=1).mean())
    assert all(run.result.ln_z == whole.runs[run.id].result.ln_z for run in (grouped, crossed))
    assert cli("show", tmp_path / "copy.h5").status == 0
    assert cli("share", tmp_path / "copy.h5", "--output", tmp_path / "again.h5").status == 0
    assert [run.record for run in ashwood.open_session(tmp_path / "again.h5").runs][-3:] == [
        run.record for run in ashwood.open_session(tmp_path / "copy.h5").runs
    ][-3:]


def shared(tmp_path, **choices):
    ashwood.share(tmp_path / "s.h5", tmp_path / "copy.h5", **choices)
    return ashwood.open_session(tmp_path / "copy.h5").runs


def clinics(rare):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"site": [rare] * 2 + ["c"] * 9 + ["d"] * 30 + ["e"] * 39, "x": rng.normal(size=80)})
    return table.assign(y=table.x + table.site.map({rare: 9, "c": 1, "d": 2, "e": 4}) + rng.normal(size=80))


@pytest.mark.parametrize("rare", ["a", "z"])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("role", ["predictors", "covariates"])
def test_categories_that_stay_are_predicted_as_before(tmp_path, role, intercept, rare):
    table, roles = clinics(rare), {"predictors": "x", "intercept": intercept}
    whole = ashwood.fit(
        table, "y", save=tmp_path / "s.h5", **roles | {role: "x,site" if role == "predictors" else "site"}
    )
    [copy], hidden = shared(tmp_path), table.site.isin([rare, "c"])
    before, after = whole.prediction(table), copy.prediction(table)
    np.testing.assert_allclose(after.values[~hidden], before.values[~hidden])
    np.testing.assert_allclose(after.intervals[~hidden], before.intervals[~hidden])
    assert after.values[hidden].mean() == pytest.approx(before.values[hidden].mean())
    assert np.ptp((after.values - values(copy)[0] * table.x)[hidden]) < 1e-9 and "(hidden)" in after.warnings[0]
    assert not {f"site={rare}", "site=c"} & {item.name for item in (*copy.coefficients, *copy.covariates)}


def test_a_hidden_baseline_gives_way_to_the_pooled_category(tmp_path):
    """As least squares has it, since x is the same in every category."""
    table = clinics("a").assign(x=lambda table: table.x - table.groupby("site").x.transform("mean"))
    whole = ashwood.fit(table, "y", predictors="x", covariates="site", save=tmp_path / "s.h5")
    [copy], means = shared(tmp_path), table.groupby(table.site.replace({"a": "c"})).y.mean()
    assert copy.intercept == pytest.approx(means["c"])
    assert copy.intercept_sd == pytest.approx(whole.residual_sd / np.sqrt(11))
    assert [item.mean for item in copy.covariates] == pytest.approx([means["d"] - means["c"], means["e"] - means["c"]])
    assert copy.covariates[0].sd == pytest.approx(whole.residual_sd * np.sqrt(1 / 11 + 1 / 30))


def test_of_a_grouping_the_spread_stays_and_widens_the_intervals(tmp_path):
    rng = np.random.default_rng(0)
    levels = rng.normal(0, 3, 40)
    table = pd.DataFrame({"ward": np.repeat([f"w{k}" for k in range(40)], 10), "x": rng.normal(size=400)})
    table["y"] = table.x + np.repeat(levels, 10) + rng.normal(size=400)
    whole = ashwood.fit(table, "y", predictors="x", covariates="ward", save=tmp_path / "s.h5")
    [copy] = shared(tmp_path)
    assert not copy.covariates and copy.coefficients == whole.coefficients
    assert copy.values["spread (sd) of the effect of ward"] == pytest.approx(levels.std(), rel=0.05)
    low, high = copy.prediction(table[["x"]]).intervals.T
    assert 0.92 < ((low < table.y) & (table.y < high)).mean() < 0.99


@given(st.lists(st.dictionaries(st.sampled_from("abcdefg"), st.integers(1, 9), min_size=1), min_size=1, max_size=3))
def test_no_hidden_category_can_be_worked_out(runs):
    shown = shown_categories([Use("site", counts, False) for counts in runs], ())["site"]
    for counts in runs:
        hidden = [count for level, count in counts.items() if level not in shown]
        assert all(counts[level] >= 5 for level in counts if level in shown)
        assert len(hidden) in (0, len(counts)) or (len(hidden) > 1 and sum(hidden) >= 5)
    if all(min(counts.values()) >= 5 for counts in runs):
        assert set(shown) == set().union(*runs)


@given(st.integers(0, 10**6))
def test_scant_columns_against_plain_counting(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(10, 500)
    cells = np.where(rng.random((n, 30)) < rng.uniform(0, 12 / n, 30), rng.integers(-3, 4, (n, 30)), 1.0)
    cells[rng.random((n, 30)) < rng.choice([0, 0.3, 1 - 4 / n], 30)] = np.nan
    table = pd.DataFrame(cells).add_prefix("v")
    counts = {name: column.value_counts() for name, column in table.items()}
    wanted = {name for name, own in counts.items() if own.sum() < 5 or (own.sum() - own.max() < 5 and own.max() > 1)}
    assert scant_columns(Table.from_columns(table), list(table), np.arange(n)) == wanted


def test_names_of_groupings():
    def is_grouping(name, levels):
        table = Table.from_columns({name: list("abcdef"[:levels]) * 9})
        return use_of(table, name, np.arange(table.rows)).is_grouping

    people = ["patient", "PatientID", "subject_no", "participants", "MRN", "USUBJID", "pt", "patient_initials", "ID"]
    assert all(is_grouping(name, 2) for name in people)
    assert all(is_grouping(name, 6) and not is_grouping(name, 2) for name in ("Study ID", "armId", "student"))
    others = ["site", "patient_group", "fluid", "sample type", "ACID", "format", "drug_name", "dept"]
    assert not any(is_grouping(name, 6) for name in others)


def test_a_category_that_one_person_has_is_hidden_however_often_they_came(tmp_path):
    table = clinics("a").assign(patient=np.arange(80) // 8, dx=["rare"] * 8 + ["b"] * 16 + ["c"] * 24 + ["d"] * 32)
    ashwood.fit(table, "y", predictors="x,dx", save=tmp_path / "s.h5")
    assert [item.name for item in shared(tmp_path)[0].coefficients] == ["x", "dx=c", "dx=d", "dx=(hidden)"]


@pytest.mark.parametrize("role", ["predictors", "covariates"])
def test_indicators_that_together_single_out_a_few_rows_are_hidden(tmp_path, role):
    table = clinics("a").assign(sex=np.arange(80) % 2, arm=np.arange(80) // 2 % 2)
    table = table.join(pd.get_dummies(table.site, drop_first=True, dtype=float))
    table = table.assign(received=np.where(table.index == 50, 1 - table.arm, table.arm))
    for names in ("sex,c,d,e", "sex,arm,received", "sex,d,e,arm"):
        roles = {"predictors": f"x,{names}"} if role == "predictors" else {"predictors": "x", "covariates": names}
        ashwood.fit(table, "y", save=tmp_path / "s.h5", **roles)
    terms = [[item.name for item in (*copy.coefficients, *copy.covariates)] for copy in shared(tmp_path)]
    assert terms == [["x", "sex"], ["x", "sex"], ["x", "sex", "d", "e", "arm"]]


def test_two_categories_that_differ_in_one_row_leave_no_trace(tmp_path):
    table = clinics("a").assign(arm=["drug", "placebo"] * 40, received=["placebo"] * 2 + ["drug", "placebo"] * 39)
    ashwood.fit(table, "y", predictors="x", covariates="arm,received", save=tmp_path / "s.h5")
    assert "categories of" not in ashwood.share(tmp_path / "s.h5", tmp_path / "copy.h5")
    [copy] = shared(tmp_path)
    assert not copy.covariates and "spread" not in str(copy.values) and not copy.run.result.adjustment.hidden_variance


def test_a_model_that_treats_one_row_or_person_apart_keeps_no_parameter(tmp_path):
    table = clinics("a").assign(patient=10420 + np.arange(80) // 8, year=1950 + np.arange(80))
    for term in ("(year > 2028)", "(patient == 10423)", "(year - 1995)"):
        text = f"a ~ Normal(0, 9)\nb ~ Normal(0, 9)\ny ~ Normal(a + b*{term}, 2)"
        ashwood.evidence(text, table, "laplace", save=tmp_path / "s.h5")
    assert [len(copy.parameters) for copy in shared(tmp_path)] == [0, 0, 2]
    content = (tmp_path / "copy.h5").read_bytes()
    assert b"patient == hidden" in content and b"== 10423" not in content and b"year - 1995" in content
    assert [len(copy.parameters) for copy in shared(tmp_path, hide="year")] == [0, 0, 0]


def test_which_parameters_of_a_chain_stay():
    plain = ("mu", "log10_A", "b[0]", "b[1]", "beta.1", "beta.2", "omega_b")
    hidden = ("u[Ann]", "u[Bo]", "shift_10423", *(f"theta_P0{k}" for k in range(5)), *(f"r.P{k}.a" for k in range(5)))
    assert plain_in_a_chain((*plain, *hidden), set()) == set(plain)


def test_two_fits_that_differ_by_a_row_do_not_give_it_away(tmp_path):
    table = pd.read_csv(DIABETES)
    whole = [ashwood.fit(rows, "y", covariates="sex", save=tmp_path / "s.h5") for rows in (table, table[1:])]
    for runs, is_given_away in ((whole, True), (copies := shared(tmp_path), False)):
        all_rows, others = (run.run.result.adjustment.x_means for run in runs)
        misses = np.abs(442 * all_rows - 441 * others - table.drop(columns=["y", "sex"]).iloc[0])
        assert (misses < 1e-6).all() if is_given_away else (misses > 1e-3).all()
    np.testing.assert_allclose(copies[0].predict(table), whole[0].predict(table))
    np.testing.assert_allclose(*(np.diff(runs[0].prediction(table).intervals) for runs in (copies, whole)), rtol=0.005)


def test_a_batch_with_one_trait_missing_does_not_give_that_persons_genotypes(tmp_path):
    rng = np.random.default_rng(0)
    X, (first, second) = rng.binomial(2, 0.4, (400, 300)), rng.normal(size=(2, 400))
    second[7] = np.nan
    whole = [ashwood.fit(X, y, "mr-ash", save=tmp_path / "s.h5") for y in (first, second)]
    for runs, is_given_away in ((whole, True), (shared(tmp_path), False)):
        fits = [run.run.result for run in runs]
        sums = [fit.adjustment.rows * fit.adjustment.x_means for fit in fits]
        squares = [fit.scales**2 * fit.adjustment.rows * fit.rmse**2 / (1 - fit.fitted_explained) for fit in fits]
        for found, truth in ((sums, X[7]), (squares, (X[7] - X.mean(axis=0)) ** 2)):
            agreement = np.corrcoef(found[0] - found[1], truth)[0, 1]
            assert agreement > 0.99 if is_given_away else agreement < 0.3


def test_a_field_is_private_until_it_is_listed(monkeypatch):
    later = dataclasses.make_dataclass("Later", [("secret", str, "")], bases=(Roles,), frozen=True)
    with pytest.raises(KeyError):
        public.public(later("y", secret="Ann"))
    monkeypatch.setitem(public.PUBLIC, later, public.PUBLIC[Roles])
    assert public.public(later("y", secret="Ann")) == later("y")


def test_warnings_stay_or_are_counted(tmp_path):
    table = clinics("a")
    table.loc[[20, 21], "y"] = np.nan
    table.rename(columns={"site": "x"}).to_csv(tmp_path / "twice.csv", index=False)
    ashwood.fit(tmp_path / "twice.csv", "y", save=tmp_path / "s.h5")
    doubtful = ashwood.evidence("m ~ Normal(0, 9)\ny ~ Normal(m, 2)", table.dropna(), steps=8, save=tmp_path / "s.h5")
    fit, evidence = shared(tmp_path)
    assert "Left out 2 rows with a missing response." in fit.warnings and any(
        "1 warning(s)" in line for line in fit.warnings
    )
    assert evidence.verdict == "doubtful" and evidence.warnings == doubtful.warnings


def test_the_command(tmp_path, cli):
    ashwood.fit(clinics("a"), "y", predictors="x,site", save=(path := tmp_path / "s.h5"))
    save_session(session := dataclasses.replace(load_session(path), notes="For you"), path)
    done = cli("share", path, "--output", (output := tmp_path / "copy.h5"))
    assert done.status == 0 and "The categories of site: d, e." in done.out and not load_session(output).notes
    done = cli("share", path, "--output", output, "--hide", "SITE,x", "--keep-notes", "--json")
    assert json.loads(done.out)["categories"] == {} and load_session(output).notes == "For you"
    assert b"site=" not in output.read_bytes() and cli("show", output).status == 0
    assert_same(merged(load_session(output), session).runs, session.runs)
    cli("share", path, "--output", output, "--hide", "sight").refused("'sight'")
    cli("share", path, "--output", path).refused("own file")
    cli("share", FORMAT_1, "--output", path).refused("would lose its data")
    assert_same(load_session(path), session)
