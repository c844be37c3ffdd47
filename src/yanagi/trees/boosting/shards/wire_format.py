"""Messages and replies as they travel between machines: without their unused room, and with one sum for a shard."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.runs import joined_ranges
from yanagi.trees.boosting.shards.messages import BINS_AT_ONCE, FINISH, MOST_LOSS, Message, Reply


def trimmed(message: Message) -> Message:
    """The parts that a shard reads."""
    order = message.order
    count = message.order["count"][0]
    n_values = count if order["kind"][0] == FINISH else 0
    n_splits = count - n_values
    return Message(order, message.splits[:n_splits], message.goes_left[:n_splits], message.leaf_values[:n_values])


def _wanted(message: Message) -> list[int]:
    return list(np.flatnonzero(message.splits["wants_histogram"]))


class Outbox:
    """A shard's replies to trimmed messages. Each overwrites the last, since new memory is slow to touch."""

    def __init__(self, columns: NDArray[Any], batch: int) -> None:
        self._places = joined_ranges(columns["in_reply"], columns["n_bins"])
        self._memory = np.empty(2 * batch * len(self._places), np.int64)

    def condensed(self, reply: Reply, message: Message) -> Reply:
        """The wanted histograms as (split, word, bin), with one column's bins straight after another's."""
        tallies = reply.tallies.sum(axis=0)
        n_words = message.order["words"][0]
        wanted = _wanted(message)
        if message.order["kind"][0] == FINISH:
            tallies[0] = min(tallies[0], MOST_LOSS)
        shape = len(wanted), n_words, len(self._places)
        histograms = self._memory[: math.prod(shape)].reshape(shape)
        for out, split in zip(histograms, wanted, strict=True):
            parts = reply.histograms[:n_words, :, split]
            (parts.sum(axis=1) if parts.shape[1] > 1 else parts[:, 0]).take(self._places, axis=1, out=out, mode="clip")
        return Reply(tallies, histograms)


def combined(replies: list[Reply], message: Message) -> Reply:
    """What the grower reads, from the shards' condensed replies. It uses up the first one."""
    total = replies[0].histograms
    for reply in replies[1:]:
        total += reply.histograms
    n_bins = total.shape[2]
    histograms = np.empty((total.shape[1], 1, len(message.splits), n_bins + BINS_AT_ONCE), np.int64)
    histograms[:, 0, _wanted(message), :n_bins] = total.swapaxes(0, 1)
    return Reply(np.array([reply.tallies for reply in replies]), histograms)
