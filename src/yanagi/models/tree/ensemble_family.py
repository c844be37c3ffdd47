"""What trees, forests and boosting all say about themselves. It imports no grower, which predicting does not need."""

from numbers import Integral

from yanagi.models.family import Family, M, Structure


def is_count(value: object, at_least: int) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= at_least


def largest_leaf(n_rows: int) -> int:
    """The largest `min_samples_leaf` that is worth trying."""
    return min(max(n_rows // 20, 3), 200)


class EnsembleFamily(Family[M]):
    """Any model that predicts by its `ensemble_`."""

    takes_infinities = True

    @property
    def structure(self) -> Structure | None:
        return None if self.is_rewritten("_predict") else "trees"
