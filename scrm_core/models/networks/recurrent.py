"""Two-layer recurrent networks. The first layer returns a sequence, the second its final state."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from scrm_core.models.networks.base import Dropout
from scrm_core.models.networks.sequence import SequenceNetwork, ToSequence


class RecurrentLayer(nn.Module):
    """A wrapper of torch's LSTM or GRU with a fast path for sequences of length 1.

    Args:
        cells: A single-layer, batch-first module. The attribute name is part of the stored keys.
        final_state_only: Whether to return only the final state of each direction.
    """

    def __init__(self, cells: nn.LSTM | nn.GRU, *, final_state_only: bool) -> None:
        super().__init__()
        self.cells, self.final_state_only = cells, final_state_only

    def forward(self, sequence: Tensor) -> Tensor:
        """Map (rows, steps, channels) to (rows, steps, units), or to the final (rows, units)."""
        if sequence.shape[1] == 1:
            suffixes = ("", "_reverse")[: 1 + self.cells.bidirectional]
            states = [self._compute_first_step(sequence[:, 0], suffix) for suffix in suffixes]
            state = torch.cat(states, dim=1) if len(states) > 1 else states[0]
            return state if self.final_state_only else state[:, None]
        all_states, final_states = self.cells(sequence)
        final_states = final_states[0] if isinstance(self.cells, nn.LSTM) else final_states
        return final_states.transpose(0, 1).flatten(1) if self.final_state_only else all_states  # type: ignore[no-any-return]

    def _compute_first_step(self, x: Tensor, suffix: str) -> Tensor:
        """Return the hidden state after one step from a zero state.

        The recurrent weights and the forget gate only multiply zeros. Omitting them gives the same
        result as torch for a third of the computation.
        """
        weights, bias, recurrent_bias = (
            getattr(self.cells, f"{name}_l0{suffix}")
            for name in ("weight_ih", "bias_ih", "bias_hh")
        )
        linear = nn.functional.linear
        if isinstance(self.cells, nn.LSTM):
            gates = zip(weights.chunk(4), (bias + recurrent_bias).chunk(4), strict=True)
            input_gate, _, cell_gate, output_gate = gates
            cell_state = linear(x, *input_gate).sigmoid() * linear(x, *cell_gate).tanh()
            return linear(x, *output_gate).sigmoid() * cell_state.tanh()
        reset_weights, update_weights, new_weights = weights.chunk(3)
        reset_bias, update_bias, new_bias = bias.chunk(3)
        reset_hh_bias, update_hh_bias, new_hh_bias = recurrent_bias.chunk(3)
        candidate = torch.addcmul(
            linear(x, new_weights, new_bias),
            linear(x, reset_weights, reset_bias + reset_hh_bias).sigmoid(),
            new_hh_bias,
        )
        # torch's update gate is the fraction of the previous state that is retained.
        return (
            linear(x, update_weights, update_bias + update_hh_bias).neg().sigmoid()
            * candidate.tanh()
        )


class _RecurrentNetwork(SequenceNetwork):
    cell_type: ClassVar[type[nn.LSTM] | type[nn.GRU]] = nn.LSTM
    direction_count: ClassVar[int] = 1
    hidden_sizes: ClassVar[tuple[int, int]]
    dropout_rates: ClassVar[tuple[float, float]] = (0.3, 0.2)

    def build_layers(self, feature_count: int, output_count: int) -> nn.Sequential:
        """Return two recurrent layers with dropout, and the output layer."""

        def build_cells(input_size: int, hidden_size: int) -> nn.LSTM | nn.GRU:
            return self.cell_type(
                input_size, hidden_size, batch_first=True, bidirectional=self.direction_count == 2
            )

        first_size, second_size = self.hidden_sizes
        return nn.Sequential(
            ToSequence(self.layout),
            RecurrentLayer(build_cells(feature_count, first_size), final_state_only=False),
            Dropout(self.dropout_rates[0]),
            RecurrentLayer(
                build_cells(first_size * self.direction_count, second_size), final_state_only=True
            ),
            Dropout(self.dropout_rates[1]),
            nn.Linear(second_size * self.direction_count, output_count),
        )


class LSTM(_RecurrentNetwork):
    """Two LSTM layers, of 150 and 200 units."""

    hidden_sizes = (150, 200)


class BILSTM(_RecurrentNetwork):
    """Two bidirectional LSTM layers, of 150 units per direction."""

    hidden_sizes, direction_count = (150, 150), 2


class GRU(_RecurrentNetwork):
    """Two GRU layers, of 150 and 300 units."""

    cell_type, hidden_sizes, dropout_rates = nn.GRU, (150, 300), (0.2, 0.2)
