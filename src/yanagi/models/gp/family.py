"""What the Gaussian process says about itself."""

from typing import TYPE_CHECKING

from yanagi import kernels
from yanagi.core.translation import Message
from yanagi.core.types import Floats
from yanagi.models.family import Family, Space
from yanagi.models.table_profile import TableProfile

if TYPE_CHECKING:
    from yanagi.models.gp.gaussian_process import GaussianProcess  # noqa: F401

_MOST_ROWS = 1_500
_MOST_WIDTH = 60


class GaussianProcessFamily(Family["GaussianProcess"]):
    name: str = Message("a Gaussian process")
    simpler_when_larger = ("noise",)
    predicts_slowly = True

    def search_space(self, n_rows: int, weights: Floats | None) -> Space:
        return {"kernel": [kernels.RBF(), kernels.Matern(nu=2.5), kernels.Matern(nu=1.5), kernels.Exponential()]}

    def too_costly(self, table: TableProfile) -> str | None:
        if table.n_rows > _MOST_ROWS:
            return Message("which is tried only up to {most:,} training rows", most=_MOST_ROWS)
        if table.width > _MOST_WIDTH:
            return Message(
                "which is tried only up to {most} columns; there are {width}", most=_MOST_WIDTH, width=table.width_text
            )
        return None
