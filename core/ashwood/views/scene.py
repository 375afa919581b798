"""Some runs, with what is needed to show them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ashwood.api import Genome, Indices, Truth
from ashwood.records.session import DataSet, Run, Session
from ashwood.views.comparison import Compared, compare


@dataclass(frozen=True, eq=False)
class Scene:
    """The first run leads: plots and tables of a single run show that one."""

    session: Session
    runs: tuple[Run, ...]

    def data(self, run: Run) -> DataSet | None:
        return self.session.tables.get(run.request.table)

    def truth(self, run: Run) -> Truth | None:
        """A true ln Z belongs to a model, and any other truth to a table."""
        data, model = self.data(run), run.request.model
        if data is None:
            return self.session.truths.get(model.id) if model else None
        roles = run.request.roles
        return data.truth if roles is None or roles.response == data.true_response else None

    @cached_property
    def _places(self) -> dict[str, int]:
        return {key: place for place, key in enumerate(self.session.runs)}

    def colour(self, run: Run) -> int:
        return self._places.get(run.id, 0) if run.colour is None else run.colour

    @cached_property
    def compared(self) -> list[Compared]:
        return compare(self.runs, self.session.prior_odds)

    def loci(self, run: Run) -> tuple[Genome, Indices] | None:
        """For each coefficient, its place in the genome; -1 for one that is no genotype."""
        data = self.data(run)
        if not (data and data.genome and run.regression):
            return None
        places = {name: place for place, name in enumerate(data.genome.names)}
        return data.genome, np.array([places.get(name, -1) for name in run.regression.names])
