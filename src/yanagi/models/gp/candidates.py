"""The Gaussian process that `analyze` tries."""

from yanagi.core.errors import YanagiError
from yanagi.models.base import Model
from yanagi.models.gp.gaussian_process import GaussianProcess
from yanagi.models.table_profile import TableProfile


def gaussian_process(table: TableProfile, by_name: bool) -> dict[str, Model]:
    """Unless the user chose it, it keeps centres, since its file would otherwise hold the training rows."""
    if not table.n_classes:
        return {"gp": GaussianProcess() if by_name else GaussianProcess(method="centres")}
    if by_name:
        raise YanagiError(f"A Gaussian process needs a numeric outcome, but {table.outcome_label!r} has classes.")
    return {}
