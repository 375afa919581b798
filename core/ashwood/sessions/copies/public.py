"""The list of what may be shared. A field that is not on it is private, and so is a type."""

import dataclasses
from typing import Any

from ashwood.api import ChainReading, Covariance, Curve, Diagnostic, Genome, TableStep, Truth
from ashwood.records.problems import ChainProblem, ModelProblem, ModelText, RegressionProblem, Roles
from ashwood.records.requests import Request
from ashwood.records.results import (
    Adjustment,
    CrossValidation,
    EvidenceResult,
    Grouping,
    Link,
    RegressionResult,
    TableFacts,
    Terms,
)
from ashwood.records.session import DataSet, Paths, Run, Session, Trace, Walkers

# Fields that stay as they are, whatever the data. Others stay only in a form that the code beside this file has
# screened, and passes to `public` by name.
PUBLIC: dict[type, str] = {
    Session: "",
    DataSet: "name roles true_response about",
    Genome: "names chromosomes positions",
    Truth: "",
    ModelText: "id name",
    Roles: (
        "response predictors covariates errors weights id ignored missing intercept standardize family groups "
        "positive event exposure interactions"
    ),
    ChainReading: "log_posterior stored_as weight chain burn_in nested jacobian normalized box_prior source",
    RegressionProblem: "roles folds",
    ModelProblem: "prior_width",
    ChainProblem: "",
    Request: "method options seed",
    Run: "id name status seconds plugin sampler_plugin citation versions colour",
    Trace: "",
    Curve: "x y x_label along",
    Paths: "iterations columns values",
    Walkers: "steps",
    Terms: "",
    TableFacts: "date_order dates truths verbatim dates_at_first",
    TableStep: "kind",
    Adjustment: "intercept rows dof weight_scale effective_rows",
    Grouping: "column sd",
    Covariance: "",
    CrossValidation: "rmse rmse_error variance_explained loss loss_error concordance",
    Link: "dispersion",
    RegressionResult: (
        "residual_sd rmse variance_explained fitted_explained explains_new_rows family noise_dof objective iterations"
    ),
    Diagnostic: "name value passed meaning advisory kind",
    EvidenceResult: "ln_z error error_range verdict columns observed normalized",
}


def public[Record](record: Record, /, **screened: Any) -> Record:
    """A new record with the listed fields and the screened ones. Any other has its default, or this fails."""
    listed = {name: getattr(record, name) for name in PUBLIC[type(record)].split()}
    fields = {name: _through(value) for name, value in listed.items()}
    return type(record)(**fields | screened)


def _through(value: Any) -> Any:
    """The list holds for records within records too."""
    if dataclasses.is_dataclass(value):
        return public(value)
    if isinstance(value, dict):
        return {key: _through(item) for key, item in value.items()}
    return tuple(map(_through, value)) if isinstance(value, tuple) else value


def is_built_in(run: Run) -> bool:
    """A stranger's method sees the rows, and could put any of them in its own numbers, curves and messages."""
    return run.plugin.startswith("ashwood.")


def has_built_in_trace(run: Run) -> bool:
    """A sampler writes in the trace too."""
    return is_built_in(run) and (not run.sampler_plugin or run.sampler_plugin.startswith("ashwood."))


def public_curves(run: Run, curves: dict[str, Curve]) -> dict[str, Curve]:
    """The histories of a built-in method."""
    return {name: public(curve) for name, curve in curves.items() if curve.along and is_built_in(run)}
