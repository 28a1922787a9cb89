"""A multilayer perceptron."""

from dataclasses import dataclass

import torch
from torch import nn

from scrm_core.models.networks.base import Dropout, Network

_MOMENTUM = 0.2


@dataclass(eq=False, repr=False)
class MLP(Network):
    """A perceptron with two ReLU hidden layers, or Weka's with one sigmoid layer.

    Attributes:
        units: The width of the first hidden layer. The second has half as many units.
        dropout: The dropout probability after each hidden layer.
        classic: Whether to use Weka's network instead: one sigmoid layer of (features + classes)/2
            units, trained by SGD with momentum.
    """

    units: int = 128
    dropout: float = 0.2
    classic: bool = False

    def build_layers(self, feature_count: int, output_count: int) -> nn.Sequential:
        """Return the hidden layers and the output layer."""
        if self.classic:
            unit_count = (feature_count + max(output_count, 2)) // 2
            return nn.Sequential(
                nn.Linear(feature_count, unit_count),
                nn.Sigmoid(),
                nn.Linear(unit_count, output_count),
            )
        return nn.Sequential(
            nn.Linear(feature_count, self.units),
            nn.ReLU(),
            Dropout(self.dropout),
            nn.Linear(self.units, self.units // 2),
            nn.ReLU(),
            Dropout(self.dropout),
            nn.Linear(self.units // 2, output_count),
        )

    def build_optimizer(self) -> torch.optim.Optimizer:
        """Return SGD with momentum if `classic`, otherwise Adam."""
        if self.classic:
            return torch.optim.SGD(self.network_.parameters(), self.learning_rate, _MOMENTUM)
        return super().build_optimizer()
