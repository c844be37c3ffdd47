"""Searching for good settings: over a grid, at random, or with Optuna."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from yanagi.arrays.random import seed_from
from yanagi.core.checks import check_choice, check_number
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, warn
from yanagi.core.types import ClientLike, ColumnLike, Estimator, FoldsLike, Label, SeedLike, TableLike
from yanagi.core.wording import listing
from yanagi.data.fitting.dataset import Dataset
from yanagi.data.fitting.training import read_weights
from yanagi.data.frames.table import Table
from yanagi.models.base import Model
from yanagi.models.family import family_of
from yanagi.models.foreign.adapter import adapted, check_formula_serves
from yanagi.models.internals import fit_dataset
from yanagi.parallel.threads import limited_to
from yanagi.recipes.workflow import Workflow
from yanagi.selection.evaluation import MetricsLike
from yanagi.selection.help_text import RESAMPLING
from yanagi.selection.resampling.failure import Failure
from yanagi.selection.resampling.fold_choice import check_seed_serves
from yanagi.selection.resampling.nesting import nest_of
from yanagi.selection.resampling.study import Candidate, Study
from yanagi.selection.tuning.optuna_sampler import OptunaSampler
from yanagi.selection.tuning.racing import assess, comparable_losses
from yanagi.selection.tuning.results import Search, with_settings
from yanagi.selection.tuning.spaces import (
    MOST_CANDIDATES,
    Dimension,
    Settings,
    dimensions_of,
    full_name,
    grid_points,
    random_points,
    without_idle_settings,
)

Adapt = Callable[[Any], Model]

_USUAL_TRIALS = 20
_TRIALS_AT_ONCE = 2  # never the number of threads, on which the result must not depend


@documented(RESAMPLING)
def tune(
    model: Estimator,
    data: TableLike,
    y: ColumnLike | None = None,
    *,
    grid: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
    space: Mapping[str, Any] | None = None,
    method: str | None = None,
    n_trials: int | None = None,
    race: bool = False,
    folds: FoldsLike = 5,
    metrics: MetricsLike | None = None,
    formula: str | None = None,
    sample_weight: ColumnLike | None = None,
    groups: ColumnLike | None = None,
    time: ColumnLike | None = None,
    offset: ColumnLike | None = None,
    positive: Label | None = None,
    random_state: SeedLike = 0,
    n_jobs: int | None = None,
    client: ClientLike | None = None,
    progress: bool = True,
) -> Search:
    """Cross-validate many settings of a model or workflow on the same folds.

    The end of a setting's name is enough: `alpha` for `model__alpha`, and `threshold` for `recipe__lump__threshold`.

    Parameters
    ----------
    model : model
        One of our models or scikit-learn's. It is copied, not changed.
    $data
    $y
    grid : dict of lists, or list of such dicts, optional
        The values of each setting. Every combination is tried.
    space : dict, optional
        What candidates are drawn from. Each setting has a list of choices, `(low, high)`, `(low, high, "log")` or a
        SciPy distribution, and whole ends give whole numbers. With neither `grid` nor `space`, one of our models is
        tried as it was given, and then on its usual space.
    method : {"grid", "random", "optuna"}, optional
        How candidates are chosen. By default it is `"grid"` for a grid, and otherwise `"random"`. `"optuna"` chooses
        from the results so far.
    n_trials : int, optional
        The number of candidates from a space. By default it is 20.
    race : bool, default=False
        Whether a candidate that is clearly behind after three folds or more is dropped.
    $folds
    $metrics
        The first one ranks, and by default `rmse` or `log_loss` does.
    $formula
    $roles
    $positive
    $random_state
    $n_jobs
    $client
    $progress

    Returns
    -------
    Search
        Every candidate's scores. Its `fit_best()` fits the best one to all the rows.

    Examples
    --------
    $diamonds
    >>> search = yg.tune(yg.TreeRegressor(formula="log(price) ~ ."), diamonds, grid={"max_depth": [1, 4]})
    >>> search.best_params
    {'max_depth': 4}
    """
    check_choice("method", method, (None, "grid", "random", "optuna"))
    check_number("n_trials", n_trials, at_least=1, at_most=MOST_CANDIDATES, whole=True, also=(None,))
    check_choice("race", race, (False, True))
    if (grid is not None or method == "grid") and (grid is None or space is not None or method in ("random", "optuna")):
        raise YanagiError("Pass either grid=, to try all of it, or space= with method='random' or 'optuna'.")
    if grid is not None:
        if n_trials is not None:
            raise YanagiError("grid= tries every combination. Leave out n_trials, or pass the same dict as space=.")
        check_seed_serves(folds, random_state)
    n_trials = n_trials or _USUAL_TRIALS
    adapt = functools.partial(adapted, formula=formula, positive=positive)
    own = adapt(model)
    check_formula_serves(formula, [own])
    model = own if isinstance(model, Model) else model
    table = Table.of(data)
    seed = seed_from(random_state)
    points, dimensions = _plan(model, table, grid, space, sample_weight)
    trials = _Trials(model, adapt)
    known = trials.model.get_params()
    for name in dict.fromkeys(name for named in (dimensions, *points) for name in named):
        full_name(name, known)
    sampler = OptunaSampler(dimensions, seed, n_trials) if dimensions and method == "optuna" else None
    if sampler:
        points += sampler.ask(sampler.n_random - len(points))
    elif dimensions:
        points += random_points(dimensions, n_trials - len(points), np.random.default_rng(seed))
    if grid is not None:
        points = trials.distinct_in_effect(points)
    study = Study(
        trials.add(points),
        Dataset.of(table, y=y, sample_weight=sample_weight, groups=groups, time=time, offset=offset),
        folds=folds,
        metrics=metrics,
        positive=positive,
        random_state=seed,
        revisits_folds=sampler is not None,
    )
    study.scoring.leading.sign  # noqa: B018  (an unclear direction is refused before any fit)
    threads = n_jobs if client is None else None  # with a cluster, they serve `fit_best` alone
    with study.running("Tuning", n_trials if sampler else len(points), client, threads, progress):
        assess(study, study.candidates, race)
        while sampler and len(study.candidates) < n_trials:
            n_left = n_trials - len(study.candidates)
            sampler.tell(comparable_losses(study))
            batch = trials.add(sampler.ask(min(_TRIALS_AT_ONCE, n_left)))
            study.add(batch)
            assess(study, batch, race)
    results = study.conclude()
    numbered = dict(enumerate(study.candidates, 1))
    return Search(
        model=model,
        candidates=dict(enumerate(trials.points, 1)),
        results={number: results[each] for number, each in numbered.items() if each in results},
        failures={number: str(each.failure) for number, each in numbered.items() if each.failure is not None},
        scoring=study.scoring,
        fit=functools.partial(_fit, adapt=adapt, dataset=study.dataset, n_jobs=n_jobs),
    )


def _fit(model: Any, adapt: Adapt, dataset: Dataset, n_jobs: int | None) -> Model:
    with limited_to(n_jobs):
        return fit_dataset(adapt(model), dataset)


def _plan(
    model: Any, table: Table, grid: Any, space: Any, sample_weight: Any
) -> tuple[list[Settings], dict[str, Dimension]]:
    """The candidates that are known from the start, and the space that the others are drawn from."""
    if grid is not None:
        return grid_points(grid), {}
    if space is not None:
        return [], dimensions_of(space)
    family = family_of(adapted(model))
    usual = family.search_space(table.n_rows, read_weights(table, sample_weight))
    if usual and table.is_sparse:
        usual = {name: values for name, values in usual.items() if name not in family.settings_that_fill_in}
    if usual:
        return [{}], dimensions_of(usual)
    name = type(model.model if isinstance(model, Workflow) else model).__name__
    if usual is None:
        raise YanagiError(f"There is no usual space to search for {name}. Pass grid= or space=.")
    warn(Notice(family_of(family.inner).nothing_to_tune, model=name))
    return [{}], {}


class _Trials:
    """Turns settings into candidates."""

    def __init__(self, model: Any, adapt: Adapt) -> None:
        self.model = model
        self.adapt = adapt
        self.points = list[Settings]()

    def add(self, points: list[Settings]) -> list[Candidate]:
        points = [self._usable(point) for point in points]
        self.points += points
        return [self._candidate(point) for point in points]

    def distinct_in_effect(self, grid: list[Settings]) -> list[Settings]:
        """Of the points that differ only in idle settings, the first. Refuses a setting that is idle in all."""
        kept: dict[int | str, Settings] = {}
        unused = dict.fromkeys(name for point in grid for name in point)
        for number, point in enumerate(grid):
            usable = self._usable(point)
            kept.setdefault(number if usable is point else repr(usable), usable)
            for name in point:
                if usable[name] is point[name]:
                    unused.pop(name, None)
        if unused:
            raise YanagiError(f"{listing(unused)} would have no effect at any point of the grid. Leave it out.")
        return list(kept.values())

    def _usable(self, point: Settings) -> Settings:
        try:
            return without_idle_settings(with_settings(self.model, point), point)
        except (ValueError, TypeError):  # the candidate fails alone, and says why
            return point

    def _candidate(self, point: Settings) -> Candidate:
        name = ", ".join(f"{setting}={value!r:.40}" for setting, value in point.items()) or "the model as given"
        try:
            model = self.adapt(with_settings(self.model, point))
            return Candidate(name=name, model=model, nest=nest_of(model))
        except (ValueError, TypeError) as failure:
            return Candidate(name=name, model=None, failure=Failure(error=failure))
