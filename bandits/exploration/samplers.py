"""Batched chains that draw one position each, in proportion to exp(score / alpha).

Each chain's random numbers are drawn together, so a batch of chains gives what they would give one at a time.
"""

import numpy as np
from scipy.special import log_ndtr, ndtr

from bandits.core import Array, Count, NonNegative, Positive, Range, Whole
from bandits.errors import InputError
from bandits.models.base import Objective
from bandits.models.scales import Axis


class HamiltonianMonteCarlo:
    """Returns the state after `burn_in` transitions and one more. Proposals outside `bounds` are rejected."""

    def __init__(
        self,
        axis: Axis,
        alpha: Positive,
        step_size: Positive,
        leapfrog_steps: Count,
        burn_in: Whole,
        start: float | None = None,
        bounds: Range | None = None,
    ) -> None:
        self.alpha, self.step_size, self.leapfrog_steps, self.burn_in = alpha, step_size, leapfrog_steps, burn_in
        self.low, self.high = axis.part("bounds", bounds)
        self.start = (self.low + self.high) / 2 if start is None else start
        if not self.low <= self.start <= self.high:
            raise InputError(f"policy.start={start} must lie from {self.low} to {self.high}.")

    def sample(self, objective: Objective, chains: int, rng: np.random.Generator) -> Array:
        normals = rng.standard_normal((chains, 2, self.burn_in + 1))
        momenta, log_uniforms = normals[:, 0].T, log_ndtr(normals[:, 1].T)
        kick = self.step_size / self.alpha
        position = np.full(chains, self.start)
        score, slope = objective(position)
        for first_momentum, log_uniform in zip(momenta, log_uniforms, strict=True):
            proposal, new_slope, momentum = position, slope, first_momentum
            for _ in range(self.leapfrog_steps):
                momentum = momentum + kick / 2 * new_slope
                proposal = proposal + self.step_size * momentum
                new_score, new_slope = objective(proposal)
                momentum = momentum + kick / 2 * new_slope
            gain = (new_score - score) / self.alpha + (first_momentum**2 - momentum**2) / 2
            accept = (log_uniform < gain) & (proposal >= self.low) & (proposal <= self.high)
            position = np.where(accept, proposal, position)
            score, slope = np.where(accept, new_score, score), np.where(accept, new_slope, slope)
        return position


class Langevin:
    """SGLD as in the paper's Algorithm 2: from a uniform start, add noise and step uphill, `sgld_steps` times."""

    def __init__(
        self,
        axis: Axis,
        alpha: Positive,
        step_size: Positive,
        noise: NonNegative,
        sgld_steps: Count,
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
