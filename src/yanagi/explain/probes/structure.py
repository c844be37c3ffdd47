"""Looks inside workflows and averages of models, and picks the probe that suits what it finds."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats
from yanagi.data.fitting.offsets import as_scores
from yanagi.explain.probes.linear import LinearProbe
from yanagi.explain.probes.network import NetworkProbe
from yanagi.explain.probes.offset import OffsetProbe
from yanagi.explain.probes.probe import Grid, KnownPart, Orders, Probe, Route
from yanagi.explain.probes.tree import TreeProbe
from yanagi.interop.wrapped import trees_of
from yanagi.losses.links import IDENTITY
from yanagi.models.base import Model
from yanagi.models.family import Handover, Structure, family_of

_PROBES: dict[Structure | None, type[Probe]] = {
    "trees": TreeProbe,
    "linear": LinearProbe,
    "network": NetworkProbe,
    None: Probe,
}


@runtime_checkable
class Average(Protocol):
    """A model whose values or probabilities are a weighted average of other models'."""

    def averaged(self) -> Sequence[tuple[float, Model]]:
        """Weights that add up to 1, and fitted models that share its outcome and take some of its columns."""


class AverageProbe(Probe):
    """Each member answers in its own way."""

    def __init__(self, model: Model, route: Route, members: list[tuple[float, Probe]]) -> None:
        super().__init__(model, route)
        self.members = members

    @property
    def has_shortcuts(self) -> bool:
        return all(probe.has_shortcuts for _, probe in self.members)

    def _average(self, answers: Iterable[Floats]) -> Floats:
        outcome = self.model.outcome_
        parts = (
            weight * outcome.task.from_scores(scores, probe.link)
            for (weight, probe), scores in zip(self.members, answers, strict=True)
        )
        total = functools.reduce(np.add, parts)
        return total if outcome.task.prediction_shape else total[..., None]

    def predicts(self, columns: Columns) -> NDArray[np.bool_]:
        return np.all([probe.predicts(columns) for _, probe in self.members], axis=0)

    def curves(self, columns: Columns, grid: Grid) -> Floats:
        return self._average(probe.curves(columns, grid) for _, probe in self.members)

    def summed_curve(self, columns: Columns, grid: Grid, weights: Floats) -> Floats:
        if self.model.outcome_.task.link != IDENTITY or any(probe.link != IDENTITY for _, probe in self.members):
            return super().summed_curve(columns, grid, weights)
        return self._average(probe.summed_curve(columns, grid, weights) for _, probe in self.members)

    def walks(self, columns: Columns, others: Columns, turns: NDArray[np.int64]) -> Floats:
        return self._average(probe.walks(columns, others, turns) for _, probe in self.members)

    def shuffled(self, columns: Columns, groups: list[list[int]], orders: Orders) -> Iterator[Floats]:
        return map(
            self._average, zip(*(probe.shuffled(columns, groups, orders) for _, probe in self.members), strict=True)
        )


def probe_for(model: Any, route: Route | None = None) -> Probe:
    """The fastest probe for a fitted model."""
    route = route or Route(_narrowing(model), {name: frozenset([j]) for j, name in enumerate(model.schema_.names)})
    if model.factors_.has_offset and route.offset is None:
        route = replace(route, offset=_offset_of(model, route))
    if isinstance(model, Average):
        members = [(weight, probe_for(member, _to_member(route, model, member))) for weight, member in model.averaged()]
        return AverageProbe(model, route, members)  # type: ignore[arg-type]
    family = family_of(model)
    handover = family.handover()
    if handover is not None and None not in handover.sources:
        return probe_for(handover.model, _onward(route, handover.encode, handover.model, handover.sources))
    trees = trees_of(model)
    if isinstance(trees, Handover):
        probe = probe_for(trees.model, _onward(route, trees.encode, trees.model, trees.sources))
        probe.note = f"; read as {family_of(trees.model).name}"
        return probe
    probe = _PROBES[family.structure](model, route)
    if trees is not None:
        probe.note = f"; its trees were not read, as {trees}"
    if route.offset is None or family.structure is None or not route.offset.sources:  # that of a rate is 0
        return probe
    return OffsetProbe(probe, route.offset)


def _offset_of(model: Model, route: Route) -> KnownPart:
    factors = model.factors_
    if factors.formula.offset is None:
        raise YanagiError(
            "The model is fitted with an array as its offset, which an explanation cannot follow. Put the offset in a "
            "column, and fit with offset='name'."
        )
    return KnownPart(
        lambda columns: as_scores(factors.evaluate_offset(route(columns)), model.outcome_),
        route.sources_of(factors.formula.offset),
    )


def _narrowing(model: Model) -> Callable[[Columns], Columns] | None:
    is_widened = any(column.n_known is not None for column in model.schema_)
    return model.schema_.narrowed if is_widened else None


def _onward(route: Route, step: Callable[[Columns], Columns], inner: Model, made_from: Sequence[Any]) -> Route:
    united = (frozenset[int]().union(*(route.sources[name] for name in names)) for names in made_from)
    sources = dict(zip(inner.schema_.names, united, strict=True))
    return Route(lambda columns: step(route(columns)), sources, route.offset)


def _to_member(route: Route, average: Any, member: Model) -> Route:
    if member.schema_ == average.factors_.inputs:
        return route
    names = [[name] for name in member.schema_.names]
    return _onward(route, lambda columns: member.encode(average.schema_.decode(columns)), member, names)
