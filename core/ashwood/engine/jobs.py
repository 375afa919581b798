"""One request, from start to finished run. The host owns the loop, so stopping, tracing and timing are written once."""

import time
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ashwood.api import Fit, InputError, Progress, Steps, Table, Truth, finish
from ashwood.engine.contract import ContractError
from ashwood.engine.executors import ClusterLostError, Executor, StoppedError
from ashwood.engine.isolation import PluginError
from ashwood.engine.methods import checked_request
from ashwood.engine.plugin_host import Offer
from ashwood.engine.registry import version
from ashwood.engine.trace import Recorder
from ashwood.records.catalogue import new_id
from ashwood.records.requests import Request
from ashwood.records.results import RegressionResult
from ashwood.records.session import Paths, Run

if TYPE_CHECKING:
    from ashwood.engine.preparation import Prepared

INTERIM_SECONDS = 0.2  # Curves are always fresh. The fit so far costs more to make and to draw.
INTERIM_PATIENCE = 25  # An interim result waits this many times its own cost for the next.


def run_name(request: Request, subject: str) -> str:
    """`subject` names a table of draws."""
    subject = request.roles.response if request.roles else request.model.name if request.model else subject
    return f"{subject}: {request.method}" + f", priors ×{request.prior_width:g}" * (request.prior_width != 1)


class Job:
    """Raises InputError at once for a request that cannot run; any later failure becomes a failed run.

    `earlier` is a run whose chain or trained flow may be used again. That saves time and never changes the result.
    """

    def __init__(
        self,
        offer: Offer,
        request: Request,
        table: Table | None,
        truth: Truth | None = None,
        earlier: Run | None = None,
        executor: Executor = Executor(),
        subject: str = "",
        live: bool = False,
    ) -> None:
        request = checked_request(offer, request, table)
        versions = {"ashwood": version(), "plugin": offer.source.version}
        name = run_name(request, subject)
        self.started = Run(
            new_id(), name, request, plugin=offer.source.name, citation=offer.citation, versions=versions
        )
        self.recorder = Recorder()
        self._offer, self._table, self._truth, self.earlier, self._executor = offer, table, truth, earlier, executor
        self._live, self._began = live, 0.0
        self._prepared: Prepared | None = None
        self._paths: Paths | None = None
        self._interim: RegressionResult | None = None

    def run(self) -> Run:
        return finish(self.steps())

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._began if self._began else 0.0

    def so_far(self) -> Run:
        """For any thread, while it runs."""
        return replace(
            self.started, trace=self.recorder.trace(self._paths), seconds=self.seconds, regression=self._interim
        )

    def stopped(self) -> Run:
        return self._ended(status="stopped", warnings=("The run was stopped, so it has no result.",))

    def _ended(self, **outcome: Any) -> Run:
        self._paths = self.recorder.paths()
        return replace(replace(self.so_far(), regression=None), **outcome)

    def steps(self) -> Steps[Run]:
        self._began, due = time.perf_counter(), 0.0
        try:
            with closing(self._regression() if self.started.request.is_regression else self._evidence()) as steps:
                while True:
                    self.recorder.add(progress := next(steps))
                    if self._live and progress.coefficients is not None and (now := time.perf_counter()) > due:
                        self._show_interim(progress)
                        due = now + max(INTERIM_SECONDS, INTERIM_PATIENCE * (time.perf_counter() - now))
                    yield progress
        except StopIteration as end:
            return self._ended(**end.value)
        except StoppedError:
            raise
        except InputError as error:
            return self._ended(status="failed", warnings=(str(error),), bad_input=True)
        except ClusterLostError as error:
            return self._ended(status="failed", warnings=(str(error),))
        except Exception as error:
            cause = str(error) if isinstance(error, PluginError | ContractError) else f"{type(error).__name__}: {error}"
            return self._ended(status="failed", warnings=(f"{self._offer.id} failed. {cause}",))

    def _show_interim(self, progress: Progress) -> None:
        from ashwood.engine import units

        assert self._prepared and progress.coefficients is not None
        self._interim = units.in_user_units(self._prepared, Fit(progress.coefficients))
        self._paths = self.recorder.paths()

    def _regression(self) -> Steps[dict[str, Any]]:
        from ashwood.engine import regression, units

        def begin(prepared: Prepared) -> None:
            self._prepared = prepared
            self.recorder.use_units(prepared.kept, units.to_user_scale(prepared), units.objective_shift(prepared))

        assert self._table
        task = regression.Task(self._offer, self.started.request, self._truth)
        fit, prepared = yield from regression.fit(self._table, task, on_prepared=begin)
        fit = replace(fit, iterations=self.recorder.iterations) if fit.iterations is None else fit
        result = self._interim = units.in_user_units(prepared, fit)
        unexplained = [f"The solver ended with the status {fit.status}."] * (
            fit.status != "converged" and not fit.warnings
        )
        warnings = [*fit.warnings, *unexplained, *regression.noise_warnings(prepared, result), *prepared.notes]
        if task.request.folds:
            result, more = yield from regression.cross_validate(self._table, task, result, self._executor)
            warnings += more
        return {"status": fit.status, "warnings": tuple(warnings), "regression": result}

    def _evidence(self) -> Steps[dict[str, Any]]:
        request = self.started.request
        if request.reading:
            from ashwood.engine.imported import evidence_from_draws

            assert self._table
            outcome = yield from evidence_from_draws(self._offer, request, self._table, self.recorder, self.earlier)
        else:
            from ashwood.engine.evidence import evidence_of_model

            outcome = yield from evidence_of_model(self._offer, request, self._table, self.recorder, self.earlier)
        return {"status": outcome.status, "warnings": outcome.warnings, "evidence": outcome.result}
