"""`analyze`'s argument `exposure`: how it enters the formula, and the rows that it rules out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, warn
from yanagi.core.number_format import amount_text
from yanagi.core.wording import counted
from yanagi.data.fitting.training import Target
from yanagi.data.formula.expression import quoted
from yanagi.data.formula.parsing import parse_formula
from yanagi.data.frames.table import Table
from yanagi.data.names import match_names
from yanagi.tasks.counts.task import is_a_plain_number, is_log_of_a_column


def with_exposure(formula: str, exposure: object, columns: list[str], taken: Sequence[str]) -> str:
    """The formula with the exposure as its offset. `taken` are the columns that are dropped or have another role."""
    if not isinstance(exposure, str):
        raise YanagiError(
            f"exposure takes the name of a column, which later tables hold too; got {exposure!r:.80}.",
            setting="exposure",
        )
    (name,) = match_names([exposure], columns)
    parsed = parse_formula(formula, columns)
    if parsed.outcome is not None and name in parsed.outcome.columns:
        raise YanagiError(f"{name!r} is the outcome, so it cannot be the exposure too.")
    if name in taken:
        raise YanagiError(
            f"{name!r} is the exposure, so it cannot also be dropped, or give the weights, the groups or the id. "
            "A longer exposure counts for more already."
        )
    if parsed.offset is not None:
        raise YanagiError("The exposure is given twice, as exposure (--exposure) and as offset(). Leave one out.")
    return f"{formula} + offset(log({quoted(name)}))"


def implies_an_exposure(found: Target) -> bool:
    """Whether `offset(log(column))` stands beside counts, or amounts with zeros, to which no one would add a log."""
    offset = found.formula.offset
    if offset is None or not is_log_of_a_column(offset) or not is_a_plain_number(found.outcome):
        return False
    lowest = found.values.min()
    return bool(lowest == 0 or (lowest > 0 and (found.values == found.values.round()).all()))


def among_the_exposed(found: Target, frame: pl.DataFrame) -> tuple[Target, list[Notice]]:
    """Without the rows whose exposure is 0 or missing, and with a notice of each kind. A negative one is refused."""
    name = found.outcome.exposure
    if name is None:
        return found, []
    if name in found.formula.predictors:
        raise YanagiError(
            f"{name!r} is the exposure, so it cannot be a predictor too. To let the rate depend on it, copy it to a "
            "column of another name."
        )
    values = Table(frame).values(name)
    if values.kind != "number":
        raise YanagiError(f"The exposure {name!r} must hold numbers, such as years at risk.")
    rows = np.arange(len(frame)) if found.rows is None else found.rows
    exposures = values.array[rows]
    is_wrong = (exposures < 0) | np.isinf(exposures)
    if is_wrong.any():
        raise YanagiError(
            f"The exposure {name!r} is negative or infinite in {counted(int(is_wrong.sum()), 'row')}, first in row "
            f"{rows[is_wrong.argmax()] + 1:,}. Correct or remove them."
        )
    kept = exposures > 0
    if not kept.any():
        raise YanagiError(f"The exposure {name!r} is 0 or missing in every row, so there is nothing to learn from.")
    notices = []
    for code, left_out in {"zero_exposure": exposures == 0, "missing_exposure": np.isnan(exposures)}.items():
        if left_out.any():
            total = amount_text(float(found.values[left_out].sum()))
            notices.append(
                Notice(code, column=name, count=int(left_out.sum()), outcome=found.outcome.name, total=total)
            )
            warn(notices[-1])
    found = replace(found, predictors=[each for each in found.predictors if each != name])
    if not notices:
        return found, []
    weights = None if found.weights is None else found.weights[kept]
    return replace(found, rows=rows[kept], values=found.values[kept], weights=weights), notices
