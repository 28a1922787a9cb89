"""The temporal convolutional network (TCN)."""

import torch
from torch import Tensor, nn

from scrm_core.models.networks.base import Dropout
from scrm_core.models.networks.sequence import SequenceNetwork, ToSequence

_FILTER_COUNT, _KERNEL_SIZE, _DROPOUT_RATE = 175, 3, 0.05
_DILATIONS = (1, 2, 4, 8)
_EPSILON = 1e-8


class CausalConvolution(nn.Module):
    """A weight-normalized causal convolution: yᵢ = γ · Σₐ fₐ·x(i − a·d) / (‖f‖ + ε) + β.

    Each tap is a separate matrix. A tap that reaches before the first step multiplies only padding,
    so it is omitted from the sum, but not from the norm.

    Attributes:
        dilation: d, in steps.
        taps: fₐ, each of shape (filters, channels).
        gain: γ, one per filter.
        bias: β, one per filter.
    """

    def __init__(self, channel_count: int, filter_count: int, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.taps = nn.ParameterList(
            torch.randn(filter_count, channel_count) / channel_count**0.5
            for _ in range(_KERNEL_SIZE)
        )
        self.gain = nn.Parameter(torch.full((filter_count,), 1.5))
        self.bias = nn.Parameter(torch.zeros(filter_count))

    def forward(self, sequence: Tensor) -> Tensor:
        """Map (rows, steps, channels) to (rows, steps, filters)."""
        step_count = sequence.shape[1]
        active_tap_count = min(_KERNEL_SIZE, 1 + (step_count - 1) // self.dilation)
        # An inactive tap is not trained, so it needs no gradient through the norm.
        taps = [
            tap if tap_index < active_tap_count else tap.detach()
            for tap_index, tap in enumerate(self.taps)
        ]
        norm = torch.stack([torch.linalg.vector_norm(tap, dim=1) for tap in taps]).norm(dim=0)
        scale = (self.gain / (norm + _EPSILON))[:, None]
        output = nn.functional.linear(sequence, taps[0] * scale, self.bias)
        for tap_index in range(1, active_tap_count):
            lag = tap_index * self.dilation
            lagged_output = nn.functional.linear(sequence[:, :-lag], taps[tap_index] * scale)
            output = output + nn.functional.pad(lagged_output, (0, 0, lag, 0))
        return output


class ResidualBlock(nn.Module):
    """Gated convolutions, H ⊙ σ(H), with a residual connection."""

    def __init__(self, channel_count: int, dilation: int, convolution_count: int) -> None:
        super().__init__()
        self.body = nn.Sequential()
        for input_channels in (channel_count, *[_FILTER_COUNT] * (convolution_count - 1)):
            self.body.extend(
                [
                    CausalConvolution(input_channels, _FILTER_COUNT, dilation),
                    nn.SiLU(),
                    Dropout(_DROPOUT_RATE),
                ]
            )
        self.skip = (
            nn.Identity()
            if channel_count == _FILTER_COUNT
            else nn.Linear(channel_count, _FILTER_COUNT)
        )

    def forward(self, sequence: Tensor) -> Tensor:
        """Map (rows, steps, channels) to (rows, steps, filters)."""
        return torch.relu(self.body(sequence) + self.skip(sequence))


class MeanOverSteps(nn.Module):
    """Global average pooling over steps.

    The last step's receptive field reaches only 63 steps back, so using that step alone would drop
    the first features of a wider table.
    """

    def forward(self, sequence: Tensor) -> Tensor:
        """Map (rows, steps, channels) to (rows, channels)."""
        return sequence.mean(dim=1)


class TCN(SequenceNetwork):
    """Four residual blocks of dilated causal convolutions.

    Departure: it trains on mini-batches at learning rate 0.001. The study passed the whole file as
    one sequence.
    """

    max_gradient_norm = 1.0

    def build_layers(self, feature_count: int, output_count: int) -> nn.Sequential:
        """Return the residual blocks, the pooling and the output layer."""
        first_dilation, *later_dilations = _DILATIONS
        return nn.Sequential(
            ToSequence(self.layout),
            ResidualBlock(feature_count, first_dilation, convolution_count=3),
            *(
                ResidualBlock(_FILTER_COUNT, dilation, convolution_count=2)
                for dilation in later_dilations
            ),
            MeanOverSteps(),
            nn.Linear(_FILTER_COUNT, output_count),
        )
