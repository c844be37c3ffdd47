"""What the numbers that `yanagi predict` writes are: their scale, and their meaning in words."""

from yanagi.core.errors import YanagiError
from yanagi.data.spelling.spellings import CLOCK
from yanagi.models import internals
from yanagi.models.base import Model
from yanagi.models.family import family_of
from yanagi.models.regression_losses import quantile_of


def _units_of(model: Model) -> str:
    """Predictions are bare numbers, which durations and percentages in the file are not."""
    name = model.outcome_.name
    spelling = model.schema_.origin.spellings.get(name)
    units = {CLOCK: "in seconds", "%": "a fraction: 0.22 is 22%"}
    return units.get((spelling and spelling.unit) or "", f"in the units of {name}")


def scale_of(model: Model, mean: bool) -> tuple[str | None, str]:
    """The `scale` to predict on, and what the predictions then are."""
    outcome = model.outcome_
    if not outcome.task.has_scale:
        if mean:
            raise YanagiError(f"--mean is for a numeric outcome, but {outcome.label!r} has classes. Leave it out.")
        threshold = internals.threshold_of(model)
        if threshold is None or outcome.task.positive is None:
            return None, "the likeliest class"
        return None, f"{outcome.task.positive!r} where its probability is at least {threshold:g}"
    if outcome.exposure is not None:
        return None, f"the expected {outcome.name} over each row's {outcome.exposure}, with the rate beside it"
    level = _quantile_of(model)
    if not outcome.transformed:
        if level is None:
            return None, _units_of(model)
        if mean:
            raise YanagiError(
                f"This model predicts the {level:g} quantile, so it has no mean to give. Leave out --mean."
            )
        return None, f"the {level:g} quantile of {outcome.name}"
    if outcome.inverse is None:
        if mean:
            raise YanagiError(f"{outcome.label} cannot be undone, so there is no mean to give. Leave out --mean.")
        return None, f"on the scale of {outcome.label}, which cannot be undone"
    if mean:
        return "mean", f"the mean {outcome.name}, in its own units, which is right for sums"
    if level not in (None, 0.5):
        return "original", f"the {level:g} quantile of {outcome.label}, in the units of {outcome.name}"
    return "original", f"the typical (median) {outcome.name}, in its own units; for sums, use --mean"


def _quantile_of(model: Model) -> float | None:
    """The level that the model's loss aims at, or None for the mean."""
    settings = family_of(model).inner.get_params(deep=False)
    if "absolute_error" in (settings.get("loss"), settings.get("criterion")):
        return 0.5
    if settings.get("loss") != "quantile":
        return None
    return quantile_of(settings)
