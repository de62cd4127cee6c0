"""Finds the layers that INT8 would destroy, in a graph of any format.

One scale for a whole tensor cannot serve boxes in pixels and scores under 1 together. That happens
where a model decodes its outputs, and wherever else values of different sizes share a tensor.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from adapters.protocol import Array

SAMPLES = 4
LEVELS = 127
# An ordinary layer has 25 dB or more.
LEAST_SNR_DB = 15
# A channel that is this many times smaller than the largest is left with four levels.
WIDEST_RATIO = 32
SHOWN_NAMES = 10


class Role(Enum):
    WEIGHTED = auto()  # It multiplies its one varying input by constants.
    MOVING = auto()  # It passes values on at their own size: a layout, a pool or a ReLU.
    ADDING = auto()
    SOFTMAX = auto()
    OTHER = auto()


@dataclass(frozen=True, eq=False)
class Operator:
    name: str
    role: Role
    inputs: list[str]  # Constants are left out.
    outputs: list[str]
    weights: Array | None = None


def other_axes(tensor: Array, axis: int) -> tuple[int, ...]:
    return tuple(other for other in range(tensor.ndim) if other != axis % tensor.ndim)


class Channels:
    """The size of each channel of one tensor, over several samples."""

    def __init__(self) -> None:
        self.powers: list[Array] = []
        self.peaks: list[Array] = []
        self.means: list[Array] = []

    def add(self, tensor: Array, axis: int) -> None:
        others = other_axes(tensor, axis)
        # The samples decide the length of some tensors, such as a list of boxes.
        if tensor.size and (not self.peaks or len(self.peaks[0]) == tensor.shape[axis]):
            self.powers.append(np.square(tensor).mean(axis=others, dtype=np.float64))
            self.peaks.append(np.abs(tensor).max(axis=others))
            self.means.append(tensor.mean(axis=others, dtype=np.float64))

    def is_finite(self) -> bool:
        return bool(self.peaks) and bool(np.isfinite(self.powers).all())

    def channel_peaks(self) -> Array:
        return np.asarray(np.max(self.peaks, axis=0), np.float64)

    def channel_powers(self) -> Array:
        return np.asarray(np.mean(self.powers, axis=0))

    def channel_means(self) -> Array:
        return np.asarray(np.mean(self.means, axis=0))

    def divide(self, factors: Array) -> None:
        self.powers = [self.channel_powers() / np.square(factors)]
        self.peaks = [self.channel_peaks() / factors]
        self.means = [self.channel_means() / factors]

    def peak(self) -> float:
        return float(np.max(self.peaks, initial=0))

    def drown_in(self, gains: Array) -> bool:
        """Whether one scale loses channels that a layer needs. `gains` are the sums of its squared
        weights on each channel."""
        if not self.powers:
            return False
        power = np.mean(self.powers, axis=0)
        # Rounding adds a twelfth of the squared step, and at worst turns a channel into zeros.
        noise = np.minimum(power, (self.peak() / LEVELS) ** 2 / 12)
        return bool(noise @ gains * 10 ** (LEAST_SNR_DB / 10) > power @ gains)

    def differ_widely(self) -> bool:
        peaks = np.max(self.peaks, axis=0) if self.peaks else np.zeros(1)
        return bool(((peaks > 0) & (peaks * WIDEST_RATIO < peaks.max())).any())


def is_formula(weights: Array | None) -> bool:
    """Whether the weights were written and not learned: a ramp of positions, or a small matrix
    such as the one that turns centres into corners."""
    if weights is None:
        return False
    if weights.size > 2 and weights.squeeze().ndim == 1:
        steps = np.diff(weights.ravel())
        if steps[0] != 0 and np.allclose(steps, steps[0], rtol=1e-3, atol=0):
            return True
    return weights.size <= 64 and len(np.unique(np.abs(weights))) <= 4


class Graph:
    """Its operators are in an order in which they can run."""

    def __init__(self, operators: list[Operator]) -> None:
        self.operators = operators
        self.makers = {name: operator for operator in operators for name in operator.outputs}
        weighted = [operator for operator in operators if operator.role is Role.WEIGHTED]
        learned = [operator for operator in weighted if not self.is_decoder(operator)]
        self.learned = learned or weighted

    def carriers(self, operator: Operator) -> list[Operator]:
        """The operators that only move values towards it, and those at which these start."""
        found: dict[Operator, None] = {}
        pending = list(operator.inputs)
        while pending:
            maker = self.makers.get(pending.pop())
            if maker is not None and maker not in found:
                found[maker] = None
                pending += maker.inputs if maker.role is Role.MOVING else []
        return list(found)

    def is_decoder(self, operator: Operator) -> bool:
        """Constants on a Softmax give an expected value, as in YOLO's DFL or a soft argmax."""
        sources = {maker.role for maker in self.carriers(operator)} - {Role.MOVING}
        return sources == {Role.SOFTMAX} or is_formula(operator.weights)

    def ends(self) -> list[Operator]:
        """The operators that no learned layer follows. They include the last learned layers."""
        learned = set(self.learned)
        needed: set[str] = set()
        ends = []
        for operator in reversed(self.operators):
            is_end = needed.isdisjoint(operator.outputs)
            if is_end:
                ends.append(operator)
            if not is_end or operator in learned:
                needed.update(operator.inputs)
        return ends[::-1] if learned else []

    def last_layers(self) -> list[Operator]:
        learned = set(self.learned)
        return [operator for operator in self.ends() if operator in learned]

    def decoding(self) -> list[Operator]:
        """All that follows the last learned layers, and the formulas and masks between layers."""
        chosen = {*self.ends(), *(o for o in self.operators if o.role is Role.WEIGHTED)}
        for operator in self.operators:
            if operator.role is Role.SOFTMAX:
                chosen.update(o for o in self.carriers(operator) if o.role is Role.ADDING)
        chosen.difference_update(self.learned)
        return [operator for operator in self.operators if operator in chosen]


def spread_over(batches: list[list[str]], count: int = SAMPLES) -> list[list[str]]:
    return batches[:: max(1, len(batches) // max(1, count))][:count]


def describe(decoding: list[Operator], mixed: Iterable[Operator]) -> list[str]:
    notes = []
    if decoding:
        notes.append(f"The decoding of the outputs is not quantized: {len(decoding)} node(s).")
    if names := [operator.name for operator in mixed]:
        more = f" and {len(names) - SHOWN_NAMES} more" if len(names) > SHOWN_NAMES else ""
        notes.append(
            "These layers are not quantized, because their values differ too much in size for one "
            f"scale: {', '.join(names[:SHOWN_NAMES])}{more}."
        )
    return notes
