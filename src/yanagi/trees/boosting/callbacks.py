"""The callbacks that stop the boosting loop and show its progress."""

from collections.abc import Callable
from dataclasses import dataclass

from yanagi.trees.boosting.loop import ANY_NUMBER, Callback, Round


@dataclass(frozen=True)
class RoundLimit(Callback):
    most_rounds: int

    def after_round(self, record: Round) -> bool:
        return record.number >= self.most_rounds

    def can_wait(self, n_rounds: int) -> int:
        return self.most_rounds - n_rounds


class EarlyStopping(Callback):
    """Stops once `patience` rounds have not improved on the best held-out loss. It serves one training."""

    def __init__(self, patience: int) -> None:
        self.patience = patience
        self.best_round = 0
        self.best_loss = 0.0

    def last_round(self) -> int:
        """Unless a better one comes first."""
        return self.best_round + self.patience

    def rounds_to_keep(self) -> int:
        return self.best_round

    def after_round(self, record: Round) -> bool:
        if record.number == 1 or record.held_out_loss < self.best_loss:
            self.best_round = record.number
            self.best_loss = record.held_out_loss
        return record.number >= self.last_round()

    def can_wait(self, n_rounds: int) -> int:
        return self.last_round() - n_rounds


@dataclass(frozen=True)
class ProgressBar(Callback):
    advance: Callable[[int], None]

    def after_round(self, record: Round) -> bool:
        self.advance(1)
        return False

    def can_wait(self, n_rounds: int) -> int:
        return ANY_NUMBER
