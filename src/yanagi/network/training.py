"""Trains one network by AdamW on batches, and keeps the running average of its parameters that did best."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from yanagi.core.errors import YanagiError
from yanagi.core.types import Indices
from yanagi.network import kernels
from yanagi.network.kernels import Array
from yanagi.network.layers import Architecture, Network
from yanagi.network.objective import Examples, Objective
from yanagi.parallel.threads import checkpoint, spans

BATCH_SIZE = 128
"""The usual one."""

_CHECKS = 20  # of the held-out loss, in a whole run
_PATIENCE = 5  # checks without a better loss
_MOST_JUDGES = 3000
_ROWS_IN_A_BLOCK = 512
_WARM_UP_STEPS = 30
_STEPS_BETWEEN_AVERAGES = 4
_LEAST_AVERAGING_WEIGHT = 0.06
_RAMP_RATE = 0.15  # relative to the learning rate
_GAIN_RATE = 3.0
_CONFIDENCES = [0.9**power for power in range(10)]


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """How to train."""

    n_steps: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    dropout: float

    def rate_at(self, step: int) -> float:
        """It rises at first, holds for a third of the run, and then falls to nearly 0."""
        rising = step / min(_WARM_UP_STEPS, self.n_steps / 6)
        falling = 1.5 * (1 - step / self.n_steps) + 0.01
        return self.learning_rate * min(rising, 1.0, falling)


def usual_steps(n_rows: int, batch_size: int) -> int:
    """100 passes over a small table, 1,500 to 3,000 steps on a middling one, and 4 passes over a long one."""
    steps_in_a_pass = n_rows / batch_size
    middling = min(max(1500, 30 * steps_in_a_pass), 3000)
    most = min(max(middling, 4 * steps_in_a_pass), 30_000)
    return round(min(max(200, 100 * steps_in_a_pass), most))


@dataclass(frozen=True, eq=False, kw_only=True)
class Trained:
    network: Network
    n_steps: int
    """The step after which it was kept."""
    confidence: float
    """The factor by which its outputs were scaled down."""


class _Adam:
    """Moves a network against the `gradients` that are written into it."""

    def __init__(self, network: Network, schedule: Schedule) -> None:
        self.gradients = network.zeros()
        self._schedule = schedule
        vectors = network, self.gradients, network.zeros(), network.zeros()
        self._parts = [[each.parts[k].reshape(-1) for each in vectors] for k in range(len(network.parts))]
        # In the order of `Network.parts`: each one's relative rate, and whether it decays, as no bias does.
        self._rules = [(_RAMP_RATE, True), (1.0, True), (_GAIN_RATE, True)]
        for _ in network.weights:
            self._rules += [(1.0, True), (1.0, False)]

    def step(self, step: int) -> None:
        rate = self._schedule.rate_at(step)
        unbiased = rate * (1 - kernels.SECOND_MOMENTUM**step) ** 0.5 / (1 - kernels.MOMENTUM**step)
        decay = min(rate * self._schedule.weight_decay, 1.0)
        for arrays, (factor, decays) in zip(self._parts, self._rules, strict=True):
            kernels.adam_step(*arrays, unbiased * factor, decay if decays else 0.0)


def _batches(rows: Indices, batch_size: int, rng: np.random.Generator) -> Iterator[Indices]:
    """Endless passes over the rows, each in a new order and cut into even batches."""
    cuts = spans(len(rows), -(-len(rows) // batch_size))
    while True:
        order = rng.permutation(rows)
        for start, stop in cuts:
            yield order[start:stop]


def outputs_of(network: Network, examples: Examples) -> Array:
    """In blocks that fit the processor's cache."""
    blocks = []
    for start in range(0, len(examples.outcome), _ROWS_IN_A_BLOCK):
        checkpoint()
        inputs = examples.inputs.take(slice(start, start + _ROWS_IN_A_BLOCK))
        blocks.append(network.outputs(inputs))
    return np.concatenate(blocks)


def _averages(
    network: Network,
    objective: Objective,
    schedule: Schedule,
    examples: Examples,
    rows: Indices,
    rng: np.random.Generator,
) -> Iterator[tuple[int, Network]]:
    """Train, and at each check yield the step and the running average, which later steps overwrite."""
    adam = _Adam(network, schedule)
    average = Network(network.architecture, network.parameters.copy())
    checks = {stop for _, stop in spans(schedule.n_steps, _CHECKS)}
    batches = _batches(rows, schedule.batch_size, rng)
    for step in range(1, schedule.n_steps + 1):
        checkpoint()
        batch = examples.take(next(batches))
        seeds = rng.bit_generator.random_raw(network.architecture.depth)
        outputs, tape = network.forward(batch.inputs, schedule.dropout, seeds)
        network.backward(tape, objective.gradients(batch, outputs), adam.gradients)
        adam.step(step)
        if step % _STEPS_BETWEEN_AVERAGES == 0 or step == schedule.n_steps:
            # The first steps are far from the rest, so the average forgets them quickly.
            weight = min(max(_LEAST_AVERAGING_WEIGHT, 12 / (step + 8)), 1.0)
            average.parameters += np.float32(weight) * (network.parameters - average.parameters)
        if step in checks:
            yield step, average


def _judged(network: Network, objective: Objective, judges: Examples) -> tuple[float, float]:
    """The held-out loss, and the confidence at which the network reaches it.

    A classifier grows too sure of itself long before it stops learning. Scaling its outputs down undoes that, so that
    it can train on.
    """
    outputs = outputs_of(network, judges)
    best_loss = np.inf
    best_confidence = 1.0
    for confidence in _CONFIDENCES if objective.has_classes else [1.0]:
        loss = objective.mean_loss(judges, confidence * outputs)
        if not loss < best_loss:
            break
        best_loss = loss
        best_confidence = confidence
    return best_loss, best_confidence


def _kept(average: Network, step: int, confidence: float) -> Trained:
    network = Network(average.architecture, average.parameters.copy())
    network.weights[-1] *= confidence
    network.biases[-1] *= confidence
    return Trained(network=network, n_steps=step, confidence=confidence)


def train(
    architecture: Architecture,
    objective: Objective,
    schedule: Schedule,
    examples: Examples,
    *,
    rows: Indices,
    rng: np.random.Generator,
    judges: Examples | None = None,
    trial: Trained | None = None,
) -> Trained:
    """Learn from `rows` of the examples. It stops where the `judges` say, or else as the `trial` did, or at the end."""
    if judges is not None and len(judges.outcome) > _MOST_JUDGES:
        judges = judges.take(rng.choice(len(judges.outcome), _MOST_JUDGES, replace=False))
    best = None
    best_loss = np.inf
    n_stale = 0
    checks = _averages(Network.initial(architecture, rng), objective, schedule, examples, rows, rng)
    with np.errstate(over="ignore", invalid="ignore"):
        for step, average in checks:
            if not np.isfinite(average.parameters).all():
                break
            if judges is None:
                loss: float = -step  # later is better
                confidence = 1.0 if trial is None else trial.confidence
            else:
                loss, confidence = _judged(average, objective, judges)
            n_stale += 1
            if loss < best_loss:
                best = _kept(average, step, confidence)
                best_loss = loss
                n_stale = 0
            if n_stale == _PATIENCE or (trial is not None and step == trial.n_steps):
                break
    if best is None:
        raise YanagiError(
            "The network's loss is not finite. Lower learning_rate, or look for extreme outcomes.",
            setting="learning_rate",
        )
    return best
