"""Some runs, with what is needed to show them."""

from dataclasses import dataclass
from functools import cached_property

from ashwood.api import Truth
from ashwood.records.provenance import truth_of
from ashwood.records.session import DataSet, Run, Session
from ashwood.views.comparison import Compared, compare


@dataclass(frozen=True, eq=False)
class RunSelection:
    """The first run leads: plots and tables of a single run show that one."""

    session: Session
    runs: tuple[Run, ...]

    def data(self, run: Run) -> DataSet | None:
        return self.session.tables.get(run.problem.table)

    def truth(self, run: Run) -> Truth | None:
        return truth_of(self.session, run.problem)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {key: place for place, key in enumerate(self.session.runs)}

    def colour(self, run: Run) -> int:
        return self._places.get(run.id, 0) if run.colour is None else run.colour

    @cached_property
    def compared(self) -> list[Compared]:
        return compare(self.runs, self.session.prior_odds)
