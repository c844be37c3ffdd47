"""Letting Optuna choose a search's next candidates from the results so far."""

from typing import Any

import numpy as np

from yanagi.selection.tuning.spaces import Dimension, Settings

_MOST_RANDOM_TRIALS = 10


class OptunaSampler:
    """Optuna's TPE sampler, asked for a few candidates at a time. The first `n_random` need no results."""

    def __init__(self, dimensions: dict[str, Dimension], seed: int, n_trials: int) -> None:
        import optuna

        self.n_random = min(_MOST_RANDOM_TRIALS, max(n_trials // 2, 1))
        self._dimensions = dimensions
        self._open = list[Any]()
        sampler = optuna.samplers.TPESampler(seed=seed % 2**32, n_startup_trials=max(self.n_random - 1, 1))
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._study = optuna.create_study(sampler=sampler)
        optuna.logging.set_verbosity(verbosity)

    def ask(self, count: int) -> list[Settings]:
        """The next candidates."""
        self._open = []
        points = []
        for _ in range(count):
            trial = self._study.ask()
            self._open.append(trial)
            points.append({name: _suggested(trial, name, each) for name, each in self._dimensions.items()})
        return points

    def tell(self, losses: list[float]) -> None:
        """`losses` ends with those of the last `ask`. A failure counts as the worst, so the search moves away."""
        for trial, loss in zip(self._open, losses[len(losses) - len(self._open) :], strict=True):
            self._study.tell(trial, np.inf if np.isnan(loss) else loss)


def _suggested(trial: Any, name: str, dimension: Dimension) -> Any:
    if dimension.choices:
        return dimension.choices[trial.suggest_categorical(name, list(range(len(dimension.choices))))]
    return dimension.at(trial.suggest_float(name, 0, 1))
