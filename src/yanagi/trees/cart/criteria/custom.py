"""A user's own impurity: a plain Python function that the compiled grower calls back."""

import ctypes
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats
from yanagi.jit.addresses import call_back
from yanagi.parallel.threads import checkpoint
from yanagi.trees.cart.criteria.classes import class_shares, room_for_classes
from yanagi.trees.cart.criteria.criterion import NodeSummary, summarise, sweep
from yanagi.trees.cart.records import SortedRows, Totals

_FORWARD, _BACKWARD, _NODE = range(3)  # the questions
_CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64)


class CalledBack(NamedTuple):
    """The address of an `ImpurityCaller`."""

    address: int
    answer: Floats  # a whole node's weighted impurity
    class_totals: Floats  # room for each class's weight; empty for a numeric outcome


@summarise.register(CalledBack)
def _summarise(
    criterion: CalledBack, members: NDArray[Any], count: Any, totals: Totals, values: Floats, node: Any
) -> NodeSummary:
    if len(criterion.class_totals):
        class_shares(members, count, totals.sum_hessians, criterion.class_totals, values, node)
    else:
        values[node, 0] = totals.origin + totals.sum_gradients / totals.sum_hessians
    call_back(criterion.address, _NODE, count)
    impurity = criterion.answer[0]
    return NodeSummary(
        impurity=impurity, base=16 * abs(impurity) + 1e-300, ceiling=np.inf, unit=1.0, weight=totals.sum_hessians
    )


@sweep.register(CalledBack)
def _sweep(criterion: CalledBack, sorted_rows: SortedRows, count: Any, totals: Totals, backward: bool) -> None:
    call_back(criterion.address, _BACKWARD if backward else _FORWARD, count)


class ImpurityCaller:
    """Answers the grower's questions about one node's rows. What the function raises is kept in `failure`."""

    def __init__(self, function: Callable[..., float], sorted_rows: SortedRows, n_classes: int) -> None:
        self._function = function
        self._sorted_rows = sorted_rows
        self._n_classes = n_classes
        self._takes_weights = "weights" in inspect.signature(function).parameters
        self.failure: BaseException | None = None
        self._callback = _CALLBACK(self._answer)
        address = ctypes.cast(self._callback, ctypes.c_void_p).value or 0
        self.criterion = CalledBack(address, np.zeros(1), room_for_classes(n_classes))

    def _answer(self, question: int, count: int) -> None:
        sorted_rows = self._sorted_rows
        try:
            checkpoint()
            if self.failure is None and question == _NODE:
                self.criterion.answer[0] = self._weighted(sorted_rows.members[:count])
            elif self.failure is None:
                for cut in np.flatnonzero(np.diff(sorted_rows.cell_keys[:count])):
                    side = sorted_rows.cells[: cut + 1] if question == _FORWARD else sorted_rows.cells[cut + 1 : count]
                    sorted_rows.scores[cut] -= self._weighted(side)
        except BaseException as failure:  # it cannot pass through the kernel
            self.failure = failure
        if self.failure is not None:
            sorted_rows.scores[:count] = -np.inf  # no cut is made, so the kernel soon returns

    def _weighted(self, cells: NDArray[Any]) -> float:
        y = cells["target"].astype(np.int64 if self._n_classes else np.float64)
        weights = cells["sum_hessians"]
        if self._takes_weights:
            impurity = self._function(y, weights=weights.copy())
        elif (weights % 1).any():
            raise YanagiError(
                "The weights are not whole numbers, so the criterion has to take them: "
                "give it a parameter named `weights`.",
                setting="criterion",
            )
        else:
            impurity = self._function(np.repeat(y, weights.astype(np.int64)))
        if np.ndim(impurity) or impurity is None or not np.isfinite(impurity):
            raise YanagiError(
                f"The criterion must return one finite number, but for {y[:5]} it gave {impurity!r}.",
                setting="criterion",
            )
        return float(impurity) * weights.sum()
