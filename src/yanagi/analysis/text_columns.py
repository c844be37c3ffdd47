"""Which columns an analysis reads as free text. It is settled once, so that every fold and every model agrees."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from yanagi.core.errors import YanagiError
from yanagi.core.privacy import FEWEST_ROWS_TO_NAME
from yanagi.core.translation import Message
from yanagi.core.wording import listing
from yanagi.data.frames.origin import origin_of, with_origin
from yanagi.data.frames.table import Table
from yanagi.data.text.detection import looks_like_text
from yanagi.models.base import Model
from yanagi.models.internals import reads_text

_STRINGS = (pl.String, pl.Categorical)


def some_model_reads_text(model: Any, settings: Mapping[str, Any] | None) -> bool:
    """Of `analyze`'s arguments. Among the models that have a name, the network and the default boosting model do."""
    if isinstance(model, Mapping):
        return any(some_model_reads_text(each, settings) for each in model.values())
    if not isinstance(model, str):
        return isinstance(model, Model) and reads_text(model)
    given = settings if isinstance(settings, Mapping) else {}
    is_default_boosting = model in ("auto", "boosting") and given.get("n_estimators", "auto") == "auto"
    return (is_default_boosting or model == "network") and bool(given.get("derive", True))


def find_text(
    table: Table,
    frame: pl.DataFrame,
    predictors: Sequence[str],
    *,
    asked: Sequence[str],
    kept: Collection[str],
    detects: bool,
) -> list[str]:
    """The predictors that are `asked` for and, if it `detects`, the others that look like text and are not `kept`.

    `table` is the user's own, and `frame` has the rows that count.
    """
    strays = [name for name in asked if name not in predictors]
    if strays:
        raise YanagiError(
            f"{listing(strays)} is to be read as text, but the formula does not take it as a plain predictor."
        )
    both = [name for name in asked if name in kept]
    if both:
        raise YanagiError(f"{listing(both)} is to be both read as text and kept as a category. Choose one.")
    for name in asked:
        values = table.values(name)
        if values.kind != "category" and not values.missing.all():
            raise YanagiError(
                f"{name!r} is to be read as text, but its kind is {values.kind}. Make it a column of strings first."
            )
    origin = origin_of(table.data)

    def is_text(name: str) -> bool:
        if name in kept or frame.schema[name] not in _STRINGS:
            return False
        settled = origin.says_text(name)
        if settled is not None:
            return settled
        if not detects:
            return False
        strings = frame[name].alias("").drop_nulls()  # Polars would take a name such as ^a$ for a pattern
        distinct = strings.unique().cast(pl.String).sort().to_list()
        return looks_like_text(distinct, len(strings)) and not table.values(name).declared

    return [name for name in predictors if name in asked or is_text(name)]


def with_text_settled(frame: pl.DataFrame, text: Collection[str]) -> pl.DataFrame:
    """A frame of the same columns, in which every fit takes these as open text, and no others as text at all."""
    settled = {name: name in text for name, dtype in frame.schema.items() if dtype in _STRINGS}
    return with_origin(frame.clone(), replace(origin_of(frame), open_text=settled))


def note_on_text(text: Sequence[str]) -> str:
    return Message(
        "Read {names:quoted} as free text. Boosting and the network score its words; other models see only whole "
        "values. No word or value of fewer than {fewest} rows is kept.",
        names=list(text),
        fewest=FEWEST_ROWS_TO_NAME,
    )
