"""The shipment study's networks in a plain PyTorch loop, with the published hyperparameters."""

import time

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import MinMaxScaler
from torch import Tensor, nn
from torch.nn.utils.parametrizations import weight_norm

from scrm_core import Run

# Adam's β₁, batch size, epoch count and L2 penalty. The TCN's published schedule cannot be
# reproduced, so it uses the LSTM's.
HYPERPARAMETERS = {
    "lstm": (0.95, 64, 15, 0.001),
    "bilstm": (0.7, 16, 10, 0.1),
    "gru": (0.95, 32, 15, 0.0001),
    "tcn": (0.99, 64, 15, 0.0001),
}


class RecurrentNetwork(nn.Module):
    """Two recurrent layers and a linear head. `name` is "lstm", "bilstm" or "gru"."""

    def __init__(self, name: str, feature_count: int) -> None:
        super().__init__()
        cell, direction_count = nn.GRU if name == "gru" else nn.LSTM, 1 + (name == "bilstm")
        hidden_size = {"lstm": 200, "bilstm": 150, "gru": 300}[name]
        self.first_layer = cell(
            feature_count, 150, batch_first=True, bidirectional=direction_count == 2
        )
        self.second_layer = cell(
            150 * direction_count, hidden_size, batch_first=True, bidirectional=direction_count == 2
        )
        self.dropout = nn.Dropout(0.2 if name == "gru" else 0.3)
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Linear(hidden_size * direction_count, 2))

    def forward(self, features: Tensor) -> Tensor:
        """Map `features` (rows × features), as sequences of length 1, to logits (rows × 2)."""
        return self.head(
            self.second_layer(self.dropout(self.first_layer(features[:, None])[0]))[0][:, -1]
        )


class TemporalConvolutionalNetwork(nn.Module):
    """Four residual blocks of dilated causal convolutions, and a linear head."""

    def __init__(self, feature_count: int) -> None:
        super().__init__()

        def make_convolution(input_channels: int, dilation: int) -> nn.Module:
            convolution = weight_norm(nn.Conv1d(input_channels, 175, 3, dilation=dilation))
            padding = nn.ZeroPad1d((2 * dilation, 0))
            return nn.Sequential(padding, convolution, nn.SiLU(), nn.Dropout(0.05))

        first_block = nn.Sequential(
            make_convolution(feature_count, 1), make_convolution(175, 1), make_convolution(175, 1)
        )
        later_blocks = [
            nn.Sequential(make_convolution(175, dilation), make_convolution(175, dilation))
            for dilation in (2, 4, 8)
        ]
        self.blocks = nn.ModuleList([first_block, *later_blocks])
        self.skip, self.head = nn.Conv1d(feature_count, 175, 1), nn.Linear(175, 2)

    def forward(self, features: Tensor) -> Tensor:
        """Map `features` (rows × features), as sequences of length 1, to logits (rows × 2)."""
        signal = features[:, :, None]
        for index, block in enumerate(self.blocks):
            signal = torch.relu(block(signal) + (signal if index else self.skip(signal)))
        return self.head(signal[:, :, -1])


def train_plain_network(run: Run, name: str) -> tuple[float, float]:
    """Train network `name` on the first fold of `run`; return seconds and validation ROC AUC."""
    start_time, fold = time.perf_counter(), run.folds[0]
    matrix = np.nan_to_num(run.encoder.encode(run.table.frame))
    features = torch.tensor(MinMaxScaler().fit(matrix[fold.train]).transform(matrix)).float()
    targets, train_indices = torch.tensor(run.labels).long(), torch.tensor(fold.train).long()
    beta1, batch_size, epoch_count, l2_penalty = HYPERPARAMETERS[name]

    torch.manual_seed(run.seed)
    network = (
        TemporalConvolutionalNetwork(features.shape[1])
        if name == "tcn"
        else RecurrentNetwork(name, features.shape[1])
    )
    optimizer = torch.optim.Adam(
        network.parameters(), 0.001, (beta1, 0.999), weight_decay=l2_penalty
    )
    for _ in range(epoch_count):
        for batch_indices in train_indices[torch.randperm(len(train_indices))].split(batch_size):
            optimizer.zero_grad()
            nn.functional.cross_entropy(
                network(features[batch_indices]), targets[batch_indices]
            ).backward()
            if name == "tcn":
                nn.utils.clip_grad_norm_(network.parameters(), 1)
            optimizer.step()
    with torch.inference_mode():
        risk = network.eval()(features[fold.validation]).softmax(dim=1)[:, 1]
    return time.perf_counter() - start_time, roc_auc_score(run.labels[fold.validation], risk)
