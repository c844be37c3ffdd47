"""How much work `analyze` puts into choosing a model."""

from dataclasses import dataclass

from yanagi.analysis.problem import Problem
from yanagi.core.checks import check_choice
from yanagi.models.base import Model
from yanagi.models.family import family_of

_ROWS_FOR_FEWER_FOLDS = 20_000
_FEWEST_ROWS_FOR_OWN_FOLDS = 250  # a shorter fold that has chosen where a model stops would flatter it


def is_challenger(model: Model) -> bool:
    """Whether the automatic choice tries it for its accuracy alone, so that it must earn its place."""
    family = family_of(family_of(model).inner)
    return not (family.is_readable or family.is_mainstay)


@dataclass(frozen=True, kw_only=True)
class Effort:
    """What the argument `effort` stands for. The families see only its name."""

    name: str
    folds: int
    folds_of_a_long_table: int
    tries_challengers: bool
    drops_challengers: bool
    blends: bool
    takes_any_gain: bool
    """Whether a blend is chosen for any gain, and not only for one that is clearly worth a larger model."""
    rows_to_nest: int
    """Below this many rows, and 100 times as many cells, the mainstay is fitted anew in each fold."""

    @classmethod
    def named(cls, name: str) -> "Effort":
        check_choice("effort", name, tuple(_EFFORTS))
        return _EFFORTS[name]

    def n_folds(self, problem: Problem) -> int:
        return self.folds_of_a_long_table if len(problem) > _ROWS_FOR_FEWER_FOLDS else self.folds

    def takes_own_folds(self, model: Model, problem: Problem) -> bool:
        """Whether a model that is an average of fold models is scored by those, in place of being nested in more.

        Its folds' predictions are a little worse than their average's, which matters most on a small table.
        """
        family = family_of(model)
        if not family.has_own_folds or problem.time is not None or len(problem) < _FEWEST_ROWS_FOR_OWN_FOLDS:
            return False
        return not (family.is_mainstay and is_smaller_than(problem, self.rows_to_nest))


def is_smaller_than(problem: Problem, n_rows: int) -> bool:
    """In rows, and in cells if there were 100 columns. Each class after the first counts the cells once."""
    n_cells = len(problem) * len(problem.predictors) * max(1, problem.n_classes - 1)
    return len(problem) < n_rows and n_cells < 100 * n_rows


_EFFORTS = {
    "quick": Effort(
        name="quick",
        folds=3,
        folds_of_a_long_table=2,
        tries_challengers=False,
        drops_challengers=False,
        blends=False,
        takes_any_gain=False,
        rows_to_nest=0,
    ),
    "normal": Effort(
        name="normal",
        folds=5,
        folds_of_a_long_table=3,
        tries_challengers=True,
        drops_challengers=True,
        blends=True,
        takes_any_gain=False,
        rows_to_nest=1_000,
    ),
    "best": Effort(
        name="best",
        folds=8,
        folds_of_a_long_table=5,
        tries_challengers=True,
        drops_challengers=False,
        blends=True,
        takes_any_gain=True,
        rows_to_nest=1_000,
    ),
}
