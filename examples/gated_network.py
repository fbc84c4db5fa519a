"""A reward network of your own. It is built with the numbers of inputs and outputs, then its YAML settings."""

from torch import Tensor, nn


class GatedNetwork(nn.Module):
    def __init__(self, inputs: int, outputs: int, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Linear(inputs, 2 * width), nn.GLU(), nn.Dropout(0.1))
        self.head = nn.Linear(width, outputs)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.head(self.body(inputs))
