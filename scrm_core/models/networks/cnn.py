"""The backorder CNN of Shajalal, Boden and Stevens (2022), Electronic Markets 32(4)."""

from dataclasses import dataclass

import torch
from torch import nn

from scrm_core.models.networks.base import Dropout, Network


@dataclass(eq=False, repr=False)
class CNN(Network):
    """The published architecture, which has 23,009 parameters for 21 features.

    Its layers use only the first 4n + 3 features, because pooling drops an odd last position. The
    published network therefore ignores features 20 and 21.

    Attributes:
        dropout: The dropout probability after each block.
        reads_all: Whether to zero-pad rows to the next such width, so that every feature is used.
    """

    dropout: float = 0.2
    reads_all: bool = True

    def build_layers(self, feature_count: int, output_count: int) -> nn.Sequential:
        """Return two convolution blocks, two dense blocks and the output layer."""
        pooled_length = max(1, feature_count // 4 if self.reads_all else (feature_count - 3) // 4)
        padded_width = max(feature_count, 4 * pooled_length + 3)
        network = nn.Sequential(
            nn.ZeroPad1d((0, padded_width - feature_count)),
            nn.Unflatten(1, (1, 1, padded_width)),
            *self._build_convolution_block(1, 32),
            *self._build_convolution_block(32, 64),
            nn.Flatten(),
            *self._build_dense_block(64 * pooled_length, 64),
            *self._build_dense_block(64, 32),
            nn.Linear(32, output_count),
        )
        # The 1D layers are written as 1 × n 2D layers, whose channels-last kernels are faster.
        return network.to(memory_format=torch.channels_last)

    def _build_convolution_block(self, channel_count: int, filter_count: int) -> list[nn.Module]:
        return [
            nn.Conv2d(channel_count, filter_count, kernel_size=(1, 2)),
            nn.ReLU(),
            nn.BatchNorm2d(filter_count),
            nn.MaxPool2d((1, 2)),
            Dropout(self.dropout),
        ]

    def _build_dense_block(self, input_size: int, unit_count: int) -> list[nn.Module]:
        return [nn.Linear(input_size, unit_count), nn.ReLU(), Dropout(self.dropout)]
