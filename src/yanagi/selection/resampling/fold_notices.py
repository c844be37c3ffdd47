"""What the fits of many folds and candidates warn of, said once."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from yanagi.core.notices import Notice, topic
from yanagi.selection.resampling.fold_jobs import FoldFit


class _Said(NamedTuple):
    fold: int
    model: str
    notice: Notice


def fold_notices(
    fits: Iterable[tuple[str, Mapping[int, FoldFit]]], of_table: Iterable[Notice], *, names_model: bool
) -> list[Notice]:
    """One notice for each topic that the fits had, unless the whole table had it too.

    `fits` has each candidate's name and its fits by fold. With `names_model`, a topic of just one candidate names it.
    """
    by_topic: dict[Hashable, list[_Said]] = {}
    for name, by_fold in fits:
        for fold, fit in by_fold.items():
            for notice in fit.warnings:
                by_topic.setdefault(topic(notice), []).append(_Said(fold=fold, model=name, notice=notice))
    for notice in of_table:
        by_topic.pop(topic(notice), None)
    return [_merged(alike, names_model) for alike in by_topic.values()]


def _merged(alike: Sequence[_Said], names_model: bool) -> Notice:
    first = alike[0]
    if names_model and all(each.model == first.model for each in alike):
        place = Notice("fold_of_model", number=first.fold + 1, model=first.model)
    else:
        place = Notice("fold", number=first.fold + 1)
    n_more = len({each.fold for each in alike}) - 1
    if n_more:
        return Notice("in_folds", column=first.notice.column, place=place, n_more=n_more, notice=first.notice)
    return Notice("in_fold", column=first.notice.column, place=place, notice=first.notice)
