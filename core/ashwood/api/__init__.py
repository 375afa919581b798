"""Everything that a plugin imports. It needs only NumPy and pluggy."""

from ashwood.api.basics import Curve, Indices, InputError, Matrix, Notice, Progress, Steps, Vector, finish, listing
from ashwood.api.draws import ChainFile, ChainReading
from ashwood.api.evidence import Chain, Diagnostic, Estimate, EvidenceData, Model, Verdict
from ashwood.api.hooks import (
    API_VERSION,
    Estimator,
    Example,
    ExampleData,
    ExampleRun,
    Reader,
    Sampler,
    Simulator,
    Solver,
    Truth,
    hookimpl,
)
from ashwood.api.options import NoOptions, option
from ashwood.api.regression import Covariance, DenseDesign, Design, Fit, Outcome, RegressionData, SharedWork
from ashwood.api.sampling import Samples, SamplingData
from ashwood.api.tables import MISSING_WHOLE, Genome, ImportSettings, Table, TableReader

__all__ = [
    "API_VERSION",
    "MISSING_WHOLE",
    "Chain",
    "ChainFile",
    "ChainReading",
    "Covariance",
    "Curve",
    "DenseDesign",
    "Design",
    "Diagnostic",
    "Estimate",
    "Estimator",
    "EvidenceData",
    "Example",
    "ExampleData",
    "ExampleRun",
    "Fit",
    "Genome",
    "ImportSettings",
    "Indices",
    "InputError",
    "Matrix",
    "Model",
    "NoOptions",
    "Notice",
    "Outcome",
    "Progress",
    "Reader",
    "RegressionData",
    "Sampler",
    "Samples",
    "SamplingData",
    "SharedWork",
    "Simulator",
    "Solver",
    "Steps",
    "Table",
    "TableReader",
    "Truth",
    "Vector",
    "Verdict",
    "finish",
    "hookimpl",
    "listing",
    "option",
]
