"""What the window, the command line and Python all ask the engine for."""

from dataclasses import dataclass, field
from typing import Any

from ashwood.records.problems import Problem, without_ids


@dataclass(frozen=True)
class Request:
    """Everything that a run is made from, but for the table itself."""

    problem: Problem
    method: str
    options: dict[str, Any] = field(default_factory=dict)
    seed: int = 0

    def __post_init__(self) -> None:
        """A session file gives lists where there were tuples."""
        options = {name: tuple(value) if isinstance(value, list) else value for name, value in self.options.items()}
        object.__setattr__(self, "options", options)


def same_posterior(one: Request, other: Request) -> bool:
    """Whether two requests ask about one posterior, with one seed."""
    keys = [(without_ids(request.problem), request.problem.table, request.seed) for request in (one, other)]
    return keys[0] == keys[1]
