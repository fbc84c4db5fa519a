"""The implicit regression energy of Elwood et al., equations 11 to 14."""

from itertools import pairwise
from typing import Literal

import numpy as np
import torch
from torch.nn import functional

from bandits.core import Array, Count, Factor, Fraction, NonNegative, Positive, Problem, Widths
from bandits.errors import DivergenceError
from bandits.models.base import Objective
from bandits.models.fused import aligned_zeros
from bandits.models.fused_kernels import adam_step

Layers = list[tuple[torch.Tensor, torch.Tensor]]


class ImplicitRegression:
    """E(a, s) is |gap| or gap^2 / 2, where gap = f(a) - g(s), plus a itself with `residual`.

    f and g are sigmoid networks. Their tensors are views of one flat array, so that Adam is a single pass.
    """

    saved = ("state", "epoch", "steps")

    def __init__(
        self,
        problem: Problem,
        action_hidden: Widths,
        context_hidden: Widths,
        energy: Literal["quadratic", "absolute"],
        residual: bool,
        dropout: Fraction,
        lr: Positive,
        lr_decay: Factor,
        lr_decay_every: Count,
        min_lr: NonNegative,
        batch_size: Count,
    ) -> None:
        self.quadratic, self.residual, self.dropout = energy == "quadratic", residual, dropout
        self.schedule, self.min_lr, self.batch_size = (lr, lr_decay, lr_decay_every), min_lr, batch_size
        shapes = [*pairwise([1, *action_hidden, 1]), *pairwise([problem.n_features, *context_hidden, 1])]
        self.state = aligned_zeros(4, sum((inputs + 1) * outputs for inputs, outputs in shapes))
        self.epoch = self.steps = 0
        layers, offset = [], 0
        for inputs, outputs in shapes:
            layers.append((self._view(offset, inputs, outputs), self._view(offset + inputs * outputs, 1, outputs)))
            offset += (inputs + 1) * outputs
        self.f, self.g = layers[: len(action_hidden) + 1], layers[len(action_hidden) + 1 :]

    def _view(self, offset: int, rows: int, columns: int) -> torch.Tensor:
        value, gradient = (torch.from_numpy(flat[offset : offset + rows * columns]) for flat in self.state[:2])
        tensor = value.view(rows, columns).requires_grad_()
        tensor.grad = gradient.view(rows, columns)
        return tensor

    def initialise(self, rng: np.random.Generator) -> None:
        """Start afresh, with the distribution of PyTorch's default for a Linear layer."""
        self.state[:] = 0
        self.epoch = self.steps = 0
        for weight, bias in self.f + self.g:
            for tensor in (weight, bias):
                tensor.detach().numpy()[:] = rng.uniform(-1, 1, tuple(tensor.shape)) / np.sqrt(len(weight))

    @property
    def lr(self) -> float:
        first, decay, every = self.schedule
        return float(first * decay ** (self.epoch // every))

    def _apply(self, layers: Layers, values: torch.Tensor, rng: np.random.Generator | None) -> torch.Tensor:
        """Dropout is on when there is a generator. NumPy draws masks far faster than torch does."""
        for weight, bias in layers[:-1]:
            values = torch.addmm(bias, values, weight).sigmoid_()
            if rng is not None and self.dropout:
                bits = rng.bit_generator.random_raw(values.numel() // 4 + 1).view(np.uint16)[: values.numel()]
                mask = (bits >= round(self.dropout * 65_535)).astype(np.float32).reshape(values.shape)
                mask *= 1 / (1 - self.dropout)
                values = values * torch.from_numpy(mask)
        return torch.addmm(layers[-1][1], values, layers[-1][0])

    def _energy(self, actions: torch.Tensor, target: torch.Tensor, rng: np.random.Generator | None) -> torch.Tensor:
        gap = self._apply(self.f, actions, rng) - target
        gap = gap + actions if self.residual else gap
        return gap * gap / 2 if self.quadratic else gap.abs()

    def loss(self, contexts: Array, actions: Array, rng: np.random.Generator | None) -> torch.Tensor:
        """The first half of the rows were rewarded, and each is paired with one of the second half."""
        target = self._apply(self.g, torch.from_numpy(contexts), rng)
        rewarded, unrewarded = self._energy(torch.from_numpy(actions[:, None]), target, rng).chunk(2)
        return functional.softplus(rewarded - unrewarded).mean()

    def train(self, contexts: Array, actions: Array, rewarded: Array, epochs: int, rng: np.random.Generator) -> None:
        """Stops early once the learning rate is under `min_lr`. Contexts and actions are float32."""
        for _ in range(epochs):
            if self.lr < self.min_lr:
                return
            order = rng.permutation(len(actions))
            for batch in np.split(order, range(self.batch_size, len(order), self.batch_size)):
                good, bad = batch[rewarded[batch]], batch[~rewarded[batch]]
                if pairs := min(len(good), len(bad)):
                    rows = np.concatenate([good[:pairs], bad[:pairs]])
                    self.loss(contexts[rows], actions[rows], rng).backward()
                    self.steps += 1
                    if not adam_step(self.state, self.steps, self.lr, 1e-8):
                        raise DivergenceError
            self.epoch += 1

    def objective(self, contexts: Array) -> Objective:
        """Minus the energy, with dropout off."""
        with torch.no_grad():
            target = self._apply(self.g, torch.from_numpy(contexts), None)

        def score_and_slope(positions: Array) -> tuple[Array, Array]:
            actions = torch.tensor(positions[:, None], dtype=torch.float32, requires_grad=True)
            score = -self._energy(actions, target, None)
            (slope,) = torch.autograd.grad(score.sum(), actions)
            return score.detach().numpy()[:, 0].astype(float), slope.numpy()[:, 0].astype(float)

        return score_and_slope
