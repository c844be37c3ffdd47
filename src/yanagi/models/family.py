"""What searches, `analyze`, explanations and reports ask of a model, so that none of them knows a model by name."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, TypeVar

from yanagi.arrays.columns import Columns
from yanagi.core.types import Floats, Indices

if TYPE_CHECKING:
    from yanagi.data.fitting.dataset import Dataset
    from yanagi.models.base import Model
    from yanagi.models.linear.batch import Batch
    from yanagi.models.table_profile import TableProfile

M = TypeVar("M", bound="Model")

Space = dict[str, Any]
"""For each setting: a list of choices, `(low, high)`, `(low, high, "log")` or a SciPy distribution."""

Structure = Literal["trees", "linear", "network"]


@dataclass(frozen=True, kw_only=True)
class Handover:
    """How a fitted wrapper, which prepares each row by itself, passes its rows on to another model."""

    model: "Model"
    encode: Callable[[Columns], Columns]
    """From the wrapper's encoded columns to those of `model`."""
    sources: list[frozenset[str] | None]
    """For each of `model.schema_`, the wrapper's columns that it is made from, or None where that is unknown."""


class Family(Generic[M]):
    """What a kind of model says about itself: its name, the settings worth searching, and what it can take.

    A model's class holds a subclass of this one as its attribute `Family`, and the model's own subclasses inherit it.
    Every answer has a default, so write only those that differ.

    Parameters
    ----------
    model : Model
        The model that is asked about, fitted or not. The answers may depend on its settings.

    Attributes
    ----------
    name : str
        As in "the model is a random forest". By default, the name of the model's class.
    simpler_when_smaller, simpler_when_larger : tuple of str
        The settings of which a smaller, or a larger, value makes a simpler model. `select_simplest` follows them.
        Customary names, such as `max_depth` and `alpha`, need no entry.
    settings_that_fill_in : tuple of str
        Those that would fill in a sparse matrix, so that `tune` leaves them alone on one.
    takes_missing_values : bool, default True
        If False, `analyze` imputes them for the model.
    takes_infinities : bool, default False
        If False, `analyze` leaves the model out where a predictor is infinite.
    predicts_slowly : bool, default False
        If True, the report explains it on fewer rows.

    Examples
    --------
    >>> import yanagi as yg
    >>> class Stumps(yg.BoostingRegressor):
    ...     class Family(yg.BoostingRegressor.Family):
    ...         name = "boosted stumps"
    ...
    ...         def search_space(self, n_rows, weights):
    ...             return {"learning_rate": (0.05, 1.0, "log")}
    >>> search = yg.tune(Stumps(n_estimators=20, max_depth=1), yg.datasets.diamonds()[:500], "price", n_trials=3)
    """

    settings_that_fill_in: ClassVar[tuple[str, ...]] = ()
    simpler_when_smaller: ClassVar[tuple[str, ...]] = ()
    simpler_when_larger: ClassVar[tuple[str, ...]] = ()
    takes_infinities: ClassVar[bool] = False
    predicts_slowly: ClassVar[bool] = False
    nothing_to_tune: ClassVar[str] = "nothing_to_tune"
    """The code of the notice that `tune` gives if the search space is empty."""
    needs_whole_table: ClassVar[bool] = False
    """Whether each worker of a cluster must hold all rows. `analyze` then fits it only if it is asked for."""
    is_mainstay: ClassVar[bool] = False
    """Whether it is good on nearly any table, so that the automatic choice tries it in full at every effort."""
    augments_with_weights: ClassVar[bool] = False
    """Whether `augment` takes the rows' weights."""

    def __init__(self, model: M) -> None:
        self.model = model

    @property
    def name(self) -> str:
        """As in "the model is ..."."""
        return type(self.model).__name__

    @property
    def takes_missing_values(self) -> bool:
        """Whether it fits and predicts the rows that have a missing value."""
        return True

    # Models that are made of others.

    @property
    def inner(self) -> "Model":
        """The model to which a wrapper, such as a workflow, hands its rows. For any other, the model itself."""
        return self.model

    @property
    def members(self) -> "list[Model]":
        """The models that do the predicting, once all wrappers and blends are opened."""
        return [self.model]

    def handover(self) -> Handover | None:
        """For a fitted wrapper that predicts just what the model in it does, the way from its columns to that model."""
        return None

    # Searches.

    def search_space(self, n_rows: int, weights: Floats | None) -> Space | None:
        """The settings that `tune` searches when it is given no `space`.

        Parameters
        ----------
        n_rows : int
            The length of the table.
        weights : ndarray or None
            The rows' weights, as the user gave them.

        Returns
        -------
        dict or None
            What `tune` takes as `space`. It is empty if there is nothing to tune, and None if that is not known.
        """
        return None

    def made_idle_by(self, setting: str) -> dict[str, Any]:
        """The other settings that the value of this one leaves with nothing to do, each with its default.

        A fit refuses them. A search over `setting` resets them, since they were meant for its other values.
        """
        return {}

    def nested_settings(self) -> list[str]:
        """The settings whose values all lie within one larger fit, which a search makes once and cuts back.

        A model whose values for them are not valid has none, so that it fails alone.
        """
        return []

    def covering(self, models: Sequence[M]) -> M:
        """The smallest unfitted model that holds each of these, which differ from this one in nested settings only."""
        return type(self.model)(**self.model.get_params(deep=False))

    def as_each(self, models: Sequence[M]) -> Iterator[M]:
        """Make this model, a fitted `covering(models)`, predict as each of them in turn."""
        raise NotImplementedError

    # `analyze`.

    def too_costly(self, table: "TableProfile") -> str | None:
        """Why the automatic choice should skip the model on this table, as in "Skipped gp, ...". None to try it."""
        return None

    @property
    def is_readable(self) -> bool:
        """Whether a person can read the model itself. The automatic choice scores those in full at every effort."""
        return False

    def pilot(self, table: "TableProfile") -> "Model | None":
        """A much cheaper model, which shows in one fold whether this one can help. None to try the model itself."""
        return None

    def analysis_space(self, table: "TableProfile") -> Space | None:
        """What `analyze(tune=)` searches, where that is narrower than `search_space`."""
        return self.search_space(table.n_rows, table.weights)

    @property
    def has_own_folds(self) -> bool:
        """Whether a fit makes `out_of_fold` predictions, so that it need not be nested in more folds."""
        return False

    def out_of_fold(self) -> Floats | None:
        """Each training row's prediction by a part of the fitted model that did not learn from it."""
        return None

    def cluster_obstacle(self) -> str | None:
        """The setting, in words, that keeps this model off a cluster although its family can fit there."""
        return None

    # `fit_many`.

    def fit_groups(self, dataset: "Dataset", codes: Indices, n_groups: int) -> "Batch | None":
        """The fits of all groups from one pass over the rows. None if each group needs a fit of its own."""
        return None

    # Explanations.

    @property
    def structure(self) -> Structure | None:
        """What explanations may read in place of calling the model: `ensemble_`, linear scores or `networks_`."""
        return None

    @property
    def has_readable_coefficients(self) -> bool:
        """Whether the fitted model's `tidy()` has one `estimate` for each `term`, which a report can show."""
        return False

    @property
    def has_scorecard(self) -> bool:
        """Whether the fitted model has a `scorecard()` that adds up to its predictions."""
        return False

    @property
    def scorecard_steps(self) -> list[str]:
        """How its points make a prediction, in sentences."""
        return []

    def coefficient_scale(self, predicted: str) -> str:
        """As in "each estimate is the change in ...", given the task's words for what the model predicts."""
        return predicted

    # Export.

    @property
    def exported_structure(self) -> Structure | None:
        """As `structure`, but on any link, and known before the fit. A model with none cannot be exported."""
        return self.structure

    # Users' subclasses.

    @property
    def is_built_in(self) -> bool:
        """Whether the model's very class is one of ours. A subclass may fit in a way that a shortcut would miss."""
        return type(self.model).__module__.startswith("yanagi.")

    def is_rewritten(self, *methods: str) -> bool:
        """Whether a user's subclass has its own version of one of these methods, so that shortcuts do not hold."""
        users = [kind for kind in type(self.model).__mro__ if not kind.__module__.startswith("yanagi.")]
        return any(method in vars(kind) for kind in users for method in methods)


def family_of(model: "Model") -> Family[Any]:
    """The answers for this model."""
    return model.Family(model)


def penalty_scale(weights: Floats | None) -> float:
    """The factor for the range of a penalty, which acts on the weights as given and so must follow light ones."""
    if weights is None:
        return 1.0
    return min(float(weights.mean(where=weights > 0)), 1.0)
