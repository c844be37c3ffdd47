"""The formula `~ .` of a wide matrix, whose terms are made only if they are asked for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

from yanagi.data.formula.expression import Expression
from yanagi.data.formula.parsing import Formula, Term


@dataclass(frozen=True)
class _Terms(Sequence[Term]):
    width: int

    @cached_property
    def _spelled_out(self) -> tuple[Term, ...]:
        return tuple((Expression.column(f"x{j}"),) for j in range(self.width))

    def __len__(self) -> int:
        return self.width

    def __getitem__(self, index: Any) -> Any:
        return self._spelled_out[index]

    def __iter__(self) -> Iterator[Term]:
        return iter(self._spelled_out)


class EveryColumn(Formula):
    """A term for each of x0, x1, ..., and no outcome."""

    @staticmethod
    def of(width: int) -> "EveryColumn":
        return EveryColumn(None, cast(tuple[Term, ...], _Terms(width)))

    @cached_property
    def predictors(self) -> frozenset[str]:
        return frozenset(f"x{j}" for j in range(len(self.terms)))

    @cached_property
    def columns_in_functions(self) -> frozenset[str]:
        return frozenset()

    def to_json(self) -> dict[str, Any]:
        return {"every_column": True}
