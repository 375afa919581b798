"""How a problem stands to the session that it is in."""

from dataclasses import replace
from typing import assert_never

from ashwood.api import Truth
from ashwood.records.problems import ChainProblem, ModelProblem, Problem, RegressionProblem, Roles
from ashwood.records.session import Session


def truth_of(session: Session, problem: Problem) -> Truth | None:
    """What generated the data, if that is known and bears on this problem."""
    data = session.tables.get(problem.table)
    match problem:
        case RegressionProblem():
            return data.truth if data and problem.roles.response == data.true_response else None
        case ModelProblem():
            return data.truth if data else session.truths.get(problem.model.id)
        case ChainProblem():
            return data.truth if data else None
        case _:
            assert_never(problem)


def out_of_date(session: Session, problem: Problem) -> bool:
    """Whether the session's roles, model or reading have changed since the problem was posed."""
    match problem:
        case RegressionProblem():
            return problem.table in session.tables and _differ(
                problem.roles, session.tables.outline(problem.table).roles
            )
        case ModelProblem():
            model = session.models.get(problem.model.id, problem.model)
            return (model.text, model.table) != (problem.model.text, problem.model.table)
        case ChainProblem():
            return problem.table in session.tables and session.tables.outline(problem.table).reading != problem.reading
        case _:
            assert_never(problem)


def _differ(posed: Roles, current: Roles) -> bool:
    if posed.response in posed.ignored:  # One of a batch, which sets these two itself.
        posed = replace(posed, response=current.response, ignored=current.ignored)
    return posed != current
