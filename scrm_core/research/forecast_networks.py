"""The forecasting study's two networks, trained with full-batch Adam on mean squared error.

`x` has shape (windows, window length), and `y` holds the value after each window. Training stops
after `max_epochs`, or earlier when the loss on `validation_indices` stops improving.
"""

import copy

import numpy as np
import torch
from torch import Tensor, nn

from scrm_core.arrays import FloatArray, IntArray

_HIDDEN_SIZE, _EARLY_STOPPING_EPOCHS, _LEARNING_RATE = 16, 40, 0.01


class BidirectionalEncoder(nn.Module):
    """hₜ = tanh(Wxₜ + Uhₜ₋₁ + b), run in both directions within a window of past values."""

    def __init__(self) -> None:
        super().__init__()
        self.rnn = nn.RNN(1, _HIDDEN_SIZE, batch_first=True, bidirectional=True)

    def forward(self, windows: Tensor) -> Tensor:
        """Map `windows` to both directions' final states, shape (batch, 2 × hidden size)."""
        return torch.cat(list(self.rnn(windows[..., None])[1]), dim=1)


def fit_brnn(
    x: FloatArray,
    y: FloatArray,
    train_indices: IntArray,
    validation_indices: IntArray,
    seed: int,
    max_epochs: int,
) -> tuple[FloatArray, FloatArray]:
    """Fit the bidirectional recurrent network.

    Returns:
        Every window's final states with a constant 1 appended, and the output layer's weights with
        its bias appended. Their matrix product is the prediction.
    """
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        encoder, output_layer = BidirectionalEncoder(), nn.Linear(2 * _HIDDEN_SIZE, 1)
        _train_network(
            nn.Sequential(encoder, output_layer),
            x,
            y,
            train_indices,
            validation_indices,
            max_epochs,
        )
    output_weights = (
        torch.cat([output_layer.weight[0], output_layer.bias]).detach().double().numpy()
    )
    return np.c_[_compute_outputs(encoder, x), np.ones(len(x))], output_weights


def fit_mlp(
    x: FloatArray,
    y: FloatArray,
    train_indices: IntArray,
    validation_indices: IntArray,
    seed: int,
    max_epochs: int,
) -> FloatArray:
    """Fit a perceptron with one hidden layer, and return its prediction for every window."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = nn.Sequential(
            nn.Linear(x.shape[1], 2 * _HIDDEN_SIZE), nn.ReLU(), nn.Linear(2 * _HIDDEN_SIZE, 1)
        )
        _train_network(network, x, y, train_indices, validation_indices, max_epochs)
    return _compute_outputs(network, x)[:, 0]


def _train_network(
    network: nn.Module,
    x: FloatArray,
    y: FloatArray,
    train_indices: IntArray,
    validation_indices: IntArray,
    max_epochs: int,
) -> None:
    optimizer = torch.optim.Adam(network.parameters(), _LEARNING_RATE)
    windows, targets = (torch.tensor(array[train_indices], dtype=torch.float32) for array in (x, y))
    best_loss, best_epoch, best_state = np.inf, 0, network.state_dict()
    for epoch in range(max_epochs):
        optimizer.zero_grad()
        torch.autograd.backward(nn.functional.mse_loss(network(windows)[:, 0], targets))
        optimizer.step()
        errors = _compute_outputs(network, x[validation_indices])[:, 0] - y[validation_indices]
        if (loss := float(np.mean(errors**2))) < best_loss:
            best_loss, best_epoch, best_state = loss, epoch, copy.deepcopy(network.state_dict())
        elif epoch - best_epoch >= _EARLY_STOPPING_EPOCHS:
            break
    network.load_state_dict(best_state)


def _compute_outputs(network: nn.Module, x: FloatArray) -> FloatArray:
    with torch.no_grad():
        return np.asarray(network(torch.tensor(x, dtype=torch.float32)).double())
