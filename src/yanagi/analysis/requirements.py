"""What a candidate must be able to do in order to compete."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from yanagi.analysis.goals.deviance import fits_deviances
from yanagi.analysis.goals.goal import Goal
from yanagi.analysis.own_models import settings_holder
from yanagi.core.errors import YanagiError
from yanagi.core.translation import Message
from yanagi.core.wording import joined, listing
from yanagi.data.fitting.outcome import Outcome
from yanagi.models.base import Model, Regressor
from yanagi.models.family import family_of
from yanagi.report.model_wording import candidate_name

NO_DEVIANCE = Message("which cannot fit the Poisson or the Tweedie loss")


def note_on_skipped(names: list[str], reason: str) -> str:
    return Message("Skipped {names:and}, {reason}.", names=list(map(candidate_name, names)), reason=reason)


@dataclass(frozen=True, kw_only=True)
class Requirement:
    """A filter on the unfitted candidates."""

    admits: Callable[[Model], bool]
    reason: str
    """As in "Skipped gp, ..."."""
    refusal: Callable[[str], str]
    """The message where no model is admitted, from the list of their names."""

    def met_by(self, models: dict[str, Model], notes: list[str]) -> dict[str, Model]:
        """The models that it admits. Adds a note on the others."""
        able = {name: model for name, model in models.items() if self.admits(model)}
        if not able:
            raise YanagiError(self.refusal(listing(models)))
        unable = [name for name in models if name not in able]
        if unable:
            notes.append(note_on_skipped(unable, self.reason))
        return able


def obeying(goal: Goal, n_models: int) -> Requirement:
    """To have every setting that the goal demands."""

    def obeys(model: Model) -> bool:
        holder = settings_holder(model)
        if goal.monotone and holder is not model:  # a recipe may turn a column round
            return False
        return set(goal.demands) <= set(holder.get_params())

    demanded = joined(list(goal.demands.values()))
    remedy = "Use other settings." if n_models > 1 else "Leave the choice of model to yanagi (--model auto)."
    return Requirement(
        admits=obeys,
        reason=Message("which cannot obey {demands:and}", demands=list(goal.demands.values())),
        refusal=lambda names: f"{names} cannot obey {demanded}. {remedy}",
    )


def multiplying(outcome: Outcome, own: Sequence[Model]) -> Requirement:
    """To fit a deviance on the log link. Without an exposure, the user's `own` models need not."""

    def admits(model: Model) -> bool:
        if outcome.exposure is None and any(model is each for each in own):
            return all(isinstance(member, Regressor) for member in family_of(model).members)
        return fits_deviances(model)

    return Requirement(
        admits=admits,
        reason=NO_DEVIANCE,
        refusal=lambda names: (
            f"{names} cannot model {outcome.task.description}, which takes one of yanagi's models with the "
            "Poisson or the Tweedie loss. Use "
            "boosting, additive, glm, ridge, lasso or network."
        ),
    )


def taking_infinities(infinities: str) -> Requirement:
    """To take an infinite predictor. `infinities` says where the first one is."""
    return Requirement(
        admits=lambda model: all(family_of(member).takes_infinities for member in family_of(model).members),
        reason=Message("as {cause}", cause=infinities),
        refusal=lambda names: f"{infinities}. Correct or clear such cells, or use a model of trees.",
    )
