"""Messages and replies as they travel between machines: without their unused room, and with one sum for a shard."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.trees.boosting.messages import FINISH, MOST_LOSS, Message, Reply


def trimmed(message: Message) -> Message:
    """The parts that a shard reads."""
    order, count = message.order, message.order["count"][0]
    n_splits, n_values = (0, count) if order["kind"][0] == FINISH else (count, 0)
    return Message(order, message.splits[:n_splits], message.goes_left[:n_splits], message.leaf_values[:n_values])


def _wanted(message: Message) -> list[int]:
    return list(np.flatnonzero(message.splits["wants_histogram"]))


def condensed(reply: Reply, message: Message, columns: NDArray[Any]) -> Reply:
    """A new reply to a trimmed message: the wanted histograms as (split, word, bin), laid out as the store is."""
    tallies, n_words = reply.tallies.sum(axis=0), message.order["words"][0]
    if message.order["kind"][0] == FINISH:
        tallies[0] = min(tallies[0], MOST_LOSS)
    shifts = np.repeat(columns["in_reply"] - columns["in_store"], columns["n_bins"])
    places, wanted = np.arange(len(shifts)) + shifts, _wanted(message)
    histograms = np.empty((len(wanted), n_words, len(places)), np.int64)
    for out, split in zip(histograms, wanted, strict=True):
        parts = reply.histograms[:n_words, :, split]
        (parts.sum(axis=1) if parts.shape[1] > 1 else parts[:, 0]).take(places, axis=1, out=out, mode="clip")
    return Reply(tallies, histograms)


def combined(replies: list[Reply], message: Message) -> Reply:
    """What the grower reads, from the shards' condensed replies. It uses up the first one."""
    total = replies[0].histograms
    for reply in replies[1:]:
        total += reply.histograms
    histograms = np.empty((total.shape[1], 1, len(message.splits), total.shape[2]), np.int64)
    histograms[:, 0, _wanted(message)] = total.swapaxes(0, 1)
    return Reply(np.array([reply.tallies for reply in replies]), histograms)
