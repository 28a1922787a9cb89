"""Conversion of rows to sequences, for the networks of the shipment study."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor, nn

from scrm_core.models.networks.base import Network

_SEQUENCE_STEP_COST = 2.5
"""The cost of scoring one step, relative to a published-layout row, where most weights idle."""


class ToSequence(nn.Module):
    """Converts rows to sequences with one channel per feature.

    The "published" `layout` has one step. In the "sequence" layout, step n holds feature n, and
    zeros in the other channels.
    """

    def __init__(self, layout: str) -> None:
        super().__init__()
        self.layout = layout

    def forward(self, features: Tensor) -> Tensor:
        """Map (rows, features) to (rows, steps, channels)."""
        return torch.diag_embed(features) if self.layout == "sequence" else features[:, None]


@dataclass(eq=False, repr=False)
class SequenceNetwork(Network):
    """A network of Bassiouni and others (2023), Expert Systems with Applications 211.

    Attributes:
        layout: "published" or "sequence"; see `ToSequence`.
    """

    layout: str = "published"

    has_one_output_for_two_classes: ClassVar[bool] = False

    @property
    def scoring_cost(self) -> float:
        """The cost of scoring one row, relative to the published layout."""
        return _SEQUENCE_STEP_COST * self.n_features_in_ if self.layout == "sequence" else 1
