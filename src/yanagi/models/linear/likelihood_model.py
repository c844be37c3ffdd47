"""What logistic regression and the generalised linear model share."""

from collections.abc import Sequence

from yanagi.core.checks import check_choice
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Examples, Notice, warn
from yanagi.core.types import Floats
from yanagi.models.linear.path_model import USUAL_MAX_LEVELS, PathModel, refuse_idle
from yanagi.models.linear.std_errors import STD_ERRORS


class LikelihoodModel(PathModel):
    """A linear model that is fitted either by maximum likelihood, with standard errors, or under a penalty."""

    impute: bool
    std_errors: str

    _deviances: Floats
    """Of the fit, and of the model with no terms."""

    def _check_settings(self) -> None:
        self._check_penalty()
        check_choice("impute", self.impute, (True, False))
        check_choice("std_errors", self.std_errors, ("auto", *STD_ERRORS))
        if self.is_penalised:
            refuse_idle(self, {"std_errors": "auto"}, "alpha=0, as a penalised fit has no standard errors")
        elif self.splines:
            raise YanagiError(
                "splines=True needs a penalty. Set alpha='auto', or write ns(x, 4) in the formula.", setting="splines"
            )
        else:
            refuse_idle(self, {"l1_ratio": 0}, "a penalty, as alpha='auto'")
        if not self.impute:
            reason = "impute=True, under which rare levels can share a coefficient"
            refuse_idle(self, {"max_levels": USUAL_MAX_LEVELS}, reason)

    def _warn_of_fit(self, converged: bool, separating: Sequence[int] = (), notice: str = "separation") -> None:
        """`separating` are the columns whose coefficients have no finite best value, and `notice` says why."""
        self._warn_of_aliases()
        if separating:
            warn(Notice(notice, terms=Examples.of(self.design_.names[j] for j in separating)))
        elif not converged:
            warn(Notice("not_converged"))
