"""Batched chains that draw one position each, in proportion to exp(score / alpha).

Each chain's random numbers are drawn together, so a batch of chains gives what they would give one at a time.
"""

from typing import Annotated

import numpy as np
from annotated_types import Le
from scipy.special import log_ndtr, ndtr

from bandits.core import Array, Count, NonNegative, Positive, Range, Whole
from bandits.errors import InputError
from bandits.jit import kernel
from bandits.models.base import Objective
from bandits.models.scales import Axis

#: All the random numbers of a batch of chains are in memory at once.
MAX_CHAIN = 100_000
# The rows of a state, which has a column for each chain.
POSITION, SCORE, SLOPE, MOMENTUM = range(4)


@kernel("void(f8[:,::1], f8[:], f8[:], i8, f8[:,:,::1], f8[:,::1], i8, f8, f8, f8, f8)")
def _advance(
    proposal: Array,
    scores: Array,
    slopes: Array,
    done: int,
    draws: Array,
    current: Array,
    leapfrog_steps: int,
    step_size: float,
    alpha: float,
    low: float,
    high: float,
) -> None:
    """Given the objective at the proposals after `done` leapfrog steps in all, move them to where it is needed next.

    `draws` has each chain's first momenta and the logarithms of its uniform numbers, [chains, 2, transitions].
    """
    if not len(scores) == len(slopes) == len(draws):
        raise ValueError("an objective must return a score and a slope for each chain")
    transition, half_kick = done // leapfrog_steps, step_size / alpha / 2
    for chain in range(len(draws)):
        position, score, slope = proposal[POSITION, chain], scores[chain], slopes[chain]
        momentum = proposal[MOMENTUM, chain] + half_kick * slope
        if done % leapfrog_steps == 0:
            accept = done == 0
            if not accept:
                gain = (score - current[SCORE, chain]) / alpha + (
                    draws[chain, 0, transition - 1] ** 2 - momentum**2
                ) / 2
                accept = draws[chain, 1, transition - 1] < gain and low <= position <= high
            if accept:
                current[POSITION, chain], current[SCORE, chain], current[SLOPE, chain] = position, score, slope
            if transition == draws.shape[2]:
                continue
            position, slope, momentum = current[POSITION, chain], current[SLOPE, chain], draws[chain, 0, transition]
        proposal[MOMENTUM, chain] = momentum + half_kick * slope
        proposal[POSITION, chain] = position + step_size * proposal[MOMENTUM, chain]


class HamiltonianMonteCarlo:
    """Returns the state after `burn_in` transitions and one more. Proposals outside `bounds` are rejected."""

    def __init__(
        self,
        axis: Axis,
        alpha: Positive,
        step_size: Positive,
        leapfrog_steps: Count,
        burn_in: Annotated[Whole, Le(MAX_CHAIN)],
        start: float | None = None,
        bounds: Range | None = None,
    ) -> None:
        self.alpha, self.step_size, self.leapfrog_steps, self.burn_in = alpha, step_size, leapfrog_steps, burn_in
        self.low, self.high = axis.part("bounds", bounds)
        self.start = (self.low + self.high) / 2 if start is None else start
        if not self.low <= self.start <= self.high:
            raise InputError(f"policy.start={start} must lie from {self.low} to {self.high}.")

    def sample(self, objective: Objective, chains: int, rng: np.random.Generator) -> Array:
        draws = rng.standard_normal((chains, 2, self.burn_in + 1))
        draws[:, 1] = log_ndtr(draws[:, 1])
        current, proposal = np.empty((3, chains)), np.full((4, chains), float(self.start))
        positions = proposal[POSITION]
        settings = self.leapfrog_steps, self.step_size, self.alpha, self.low, self.high
        for done in range((self.burn_in + 1) * self.leapfrog_steps + 1):
            scores, slopes = objective(positions)
            _advance(proposal, np.asarray(scores, float), np.asarray(slopes, float), done, draws, current, *settings)
        return np.array(current[POSITION])


class Langevin:
    """SGLD as in the paper's Algorithm 2: from a uniform start, add noise and step uphill, `sgld_steps` times."""

    def __init__(
        self,
        axis: Axis,
        alpha: Positive,
        step_size: Positive,
        noise: NonNegative,
        sgld_steps: Annotated[Count, Le(MAX_CHAIN)],
        start_range: Range | None = None,
    ) -> None:
        self.rate, self.noise, self.steps = step_size / alpha, noise, sgld_steps
        self.low, self.high = axis.part("start_range", start_range)

    def sample(self, objective: Objective, chains: int, rng: np.random.Generator) -> Array:
        normals = rng.standard_normal((chains, self.steps + 1)).T
        position: Array = self.low + (self.high - self.low) * ndtr(normals[0])
        for normal in normals[1:]:
            position = position + self.noise * normal
            position = position + self.rate * objective(position)[1]
        return position
