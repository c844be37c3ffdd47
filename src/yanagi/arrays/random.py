"""Random numbers as a pure function of a seed and a position, so that no order of work can change them."""

from typing import Any

import numpy as np

from yanagi.core.checks import check_number
from yanagi.jit.decorators import U, subroutine


def seed_from(random_state: Any) -> int:
    """A whole-number seed from what scikit-learn allows for `random_state`."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31 - 1))
    check_number("random_state", random_state, at_least=0, below=2**63, whole=True, also=(None,))
    return int(random_state)


@subroutine
def random_bits(seed: Any, position: Any) -> Any:
    """64 random bits: SplitMix64's output at `position`. From Python, one of the two must be an array."""
    bits = U(seed) + (U(position) + U(1)) * U(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> U(30))) * U(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> U(27))) * U(0x94D049BB133111EB)
    return bits ^ (bits >> U(31))


@subroutine
def random_below(seed: Any, position: Any, limit: Any) -> Any:
    """A whole number from 0 to `limit` - 1, for a limit up to 2³²."""
    return np.int64(((random_bits(seed, position) >> U(32)) * U(limit)) >> U(32))


@subroutine(inline=True)
def is_drawn(seed: Any, position: Any, chance: float) -> Any:
    """True with the given chance. It works in 32 bits, so that a loop over positions vectorises."""
    low = np.uint32
    bits = low(low(low(position) + low(seed & U(0xFFFFFFFF))) * low(0x9E3779B1))
    bits = low(low(bits ^ (bits >> low(16)) ^ low(seed >> U(32))) * low(0x7FEB352D))
    bits = low(low(bits ^ (bits >> low(15))) * low(0x846CA68B))
    return bits <= low(chance * 0xFFFFFFFF)
