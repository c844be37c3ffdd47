"""The two models that all series share, on plain arrays: a robust ridge regression, and boosted trees."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from yanagi import storage
from yanagi.arrays.columns import Columns
from yanagi.arrays.model_matrix import Matrix
from yanagi.arrays.row_set import RowSet
from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats, Singles
from yanagi.losses.regression import HalfSquaredError, HuberLoss
from yanagi.parallel.shards import LocalShards
from yanagi.trees.boosting import fitting, problem, summary
from yanagi.trees.boosting.settings import Growth
from yanagi.trees.boosting.shards.shard import Shard
from yanagi.trees.ensemble import TreeEnsemble

_PENALTY = 100  # in cases that say that every coefficient is 0
_ROUNDS = 200  # half as many, twice as long, save a fifth of a large job's time but add about 0.3% to its error
_RATE = 0.08
_MOST_RIDGE_ROWS = 80_000
_BLOCK = 2**12
_REWEIGHTINGS = 5


@dataclass(frozen=True, eq=False, kw_only=True)
class Ridge:
    """Each term's coefficient runs from one value at the first lead to another at the last."""

    bounds: Floats
    """Terms are kept within a little more than they were in training."""
    coefficients: Floats
    """(2, terms): at the first lead, and the change by the last."""

    @classmethod
    def fit(
        cls, terms: list[Singles], farness: Floats, outcome: Floats, weights: Floats, *, n_cases: float, robust: bool
    ) -> Self:
        """`n_cases` is how many of the rows say something new. With few, the coefficients stay near 0."""
        rows = slice(None, None, len(outcome) // _MOST_RIDGE_ROWS + 1)
        columns = np.array([term[rows] for term in terms])
        columns[np.isnan(columns)] = 0
        sample = columns[:, :: columns.shape[1] // 20_000 + 1].astype(np.float64)
        bounds = 1.5 * np.quantile(np.abs(sample), 0.9995, axis=1)
        columns = np.clip(columns, -bounds[:, None], bounds[:, None])
        changing = columns * (farness[rows] - 0.5) if farness.any() else []
        outcome = np.ascontiguousarray(outcome[rows])
        matrix = Matrix.of(Columns([*columns, *changing]))
        coefficients = np.zeros(matrix.width)
        for _ in range(_REWEIGHTINGS if robust else 1):
            errors = np.abs(outcome - matrix.times(coefficients[:, None])[0])
            bend = usual_size(errors) / 2
            shares = weights[rows] / np.maximum(errors, bend) if robust else weights[rows]
            products = matrix.with_column(outcome).cross_products(shares / shares.sum(), np.zeros(matrix.width + 1))
            gram = products[1:-1, 1:-1]  # without the ones and the outcome
            sizes = np.tile(np.diag(gram)[: len(terms)], len(gram) // len(terms))
            penalties = np.where(sizes > 1e-24, sizes * (_PENALTY / n_cases + 1e-4), 1)
            coefficients = np.linalg.solve(gram + np.diag(penalties), products[1:-1, -1])
        middle, change = np.r_[coefficients, np.zeros(2 * len(terms) - len(coefficients))].reshape(2, -1)
        return cls(bounds=bounds, coefficients=np.array([middle - change / 2, change]))

    def predict(self, terms: list[Singles], farness: Floats | float) -> Floats:
        first = np.zeros(len(terms[0]))
        change = np.zeros(len(terms[0]))
        for start in range(0, len(first), _BLOCK):
            rows = slice(start, start + _BLOCK)
            block = np.array([term[rows] for term in terms], np.float64)
            block[np.isnan(block)] = 0
            block.clip(-self.bounds[:, None], self.bounds[:, None], out=block)
            first[rows], change[rows] = self.coefficients @ block
        return first + change * farness

    def to_state(self) -> dict[str, Any]:
        return {"bounds": self.bounds, "coefficients": self.coefficients}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        bounds = storage.checked_array(state["bounds"], np.float64, None, finite=True)
        coefficients = storage.checked_array(state["coefficients"], np.float64, 2, len(bounds), finite=True)
        return cls(bounds=bounds, coefficients=coefficients)


def tree_scores(trees: TreeEnsemble, columns: list[Singles]) -> Floats:
    if trees.n_features != len(columns):
        raise YanagiError("The model is damaged: its trees do not fit its columns. Copy it again, or refit.")
    return trees.scores(Columns(columns))[:, 0]


def usual_size(errors: Floats) -> float:
    """The median size, or a share of the mean where most are 0. It is never 0."""
    sizes = np.abs(errors)
    return float(max(np.median(sizes), sizes.mean() / 4, 1e-12))


def boost(
    columns: list[Singles],
    n_levels: list[int],
    outcome: Floats,
    weights: Floats,
    *,
    n_cases: int,
    robust: bool,
    seed: int,
    pace: float = 1,
) -> TreeEnsemble:
    """Trees whose size follows the number of rows that say something new. `pace` scales the learning rate."""
    rows = RowSet(features=Columns(columns), outcome=outcome, weights=weights / weights.mean())
    shards = LocalShards([Shard(rows)])
    loss = HuberLoss(3 * usual_size(outcome)) if robust else HalfSquaredError()
    binned = problem.prepare(shards, summary.summarise(shards, 1, seed), np.array(n_levels, np.int64), loss, 127)
    growth = Growth(
        learning_rate=pace * _RATE * float(np.clip((n_cases / 5000) ** 0.5, 0.25, 1)),
        max_leaf_nodes=int(np.clip(n_cases // 150, 6, 48)),
        min_samples_leaf=max(20 * min(1, n_cases / 2000), 5) * len(outcome) / n_cases,
        subsample=0.6,
        n_tried=max(round(0.4 * len(columns)), 1),
        level_penalty=1.0,
    )
    return fitting.fit_all_rows(binned, growth, seed, _ROUNDS).ensemble
