"""The list of tasks, and the ways to find one: by its name, from an outcome's values, or from a file."""

from typing import Any

from numpy.typing import NDArray

from yanagi.core.checks import check_choice
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice
from yanagi.core.types import Indices, Label
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.formula.expression import Expression, parse_expression
from yanagi.data.frames.values import Values
from yanagi.tasks.base import Task
from yanagi.tasks.classification.task import Classification
from yanagi.tasks.counts.task import Amounts, Counts, Multiplicative
from yanagi.tasks.regression.task import Regression

# Where no task is named, the last one that recognises the outcome takes it, or else regression.
TASKS: list[type[Task]] = [
    Regression,
    Classification,
    Counts,
    Amounts,
]


class Undecided(Task):
    """Stands for a task until the outcome's values tell which it is."""

    estimator_type = None

    @classmethod
    def accepts(cls, other: type[Task]) -> bool:
        return True

    @classmethod
    def check_part(cls, label: str, values: Values, rows: Indices | None) -> None:
        """One partition cannot tell the task, so a table in partitions is taken for regression."""
        Regression.check_part(label, values, rows)

    @classmethod
    def learn(
        cls, expression: Expression, values: Values, rows: Indices | None = None, positive: Label | None = None
    ) -> tuple[Outcome, NDArray[Any]]:
        counted = values.take(rows)
        task = next((task for task in reversed(TASKS) if task.recognises(counted)), Regression)
        return task.learn(expression, values, rows, positive)


def task_named(name: str | None, has_exposure: bool = False) -> type[Task]:
    """The task of this name. None leaves it to the outcome."""
    by_name = {task.name: task for task in TASKS}
    check_choice("task", name, (None, *by_name))
    if name is None:
        return Multiplicative if has_exposure else Undecided
    if has_exposure and not by_name[name].takes_exposure:
        raise YanagiError(f"An exposure is for counts or amounts, and not for {name}. Leave out task (--task).")
    return by_name[name]


def suggestion_for(outcome: Outcome, truth: NDArray[Any], names: list[str]) -> Notice | None:
    """Advice to name another task than the one that the outcome was read as."""
    return next(filter(None, (task.suggestion(outcome, truth, names) for task in TASKS)), None)


def outcome_from_json(saved: dict[str, Any]) -> Outcome:
    """The reverse of `Outcome.to_json`. Raises ValueError for a description that is not valid."""
    task = next((task for task in TASKS if task.name == saved["task"]), None)
    if task is None:
        raise ValueError("the outcome's task is not known")
    outcome = Outcome(
        expression=parse_expression(saved["expression"]),
        task_type=task,
        classes=None if saved["classes"] is None else tuple(saved["classes"]),
        positive=saved["positive"],
        errors=tuple((float(error), float(share)) for error, share in saved["errors"]),
        exposure=saved.get("exposure"),
    )
    if not (outcome.task.is_valid() and outcome.expression.columns and outcome.name is not None):
        raise ValueError("the outcome's description is not valid")
    return outcome
