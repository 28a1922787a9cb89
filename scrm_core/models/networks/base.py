"""The training loop of all networks, with early stopping, loss reporting and seeding."""

import copy
import math
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import safetensors.torch
import torch
from sklearn.base import BaseEstimator, ClassifierMixin
from torch import Tensor, nn

from scrm_core.arrays import FloatArray, IntArray
from scrm_core.models.callbacks import EpochMetrics, StepCallback, ValidationSet, ignore_step
from scrm_core.models.networks.device import select_device

_MIN_BATCHES_PER_EPOCH = 16
_INFERENCE_BATCH_SIZE = 512
_MAX_SCALING_SAMPLE_ROWS = 500


class Dropout(nn.Dropout):
    """A faster `nn.Dropout`: torch's Bernoulli draws take a quarter of a small network's step."""

    def forward(self, input: Tensor) -> Tensor:
        """Zero each element with probability `p` in training, and rescale the others."""
        if not self.training:
            return input
        return input * torch.rand_like(input).ge_(self.p).div_(1 - self.p)


@dataclass(eq=False, repr=False)
class Network(ClassifierMixin, BaseEstimator):
    """The base class of neural classifiers. Subclasses implement `build_layers`.

    Training uses a CUDA device if one is usable. Inference always uses the CPU, so that a stored
    model gives the same risks on any machine.

    Attributes:
        epochs: The maximum number of epochs.
        batch: The target batch size, in rows.
        learning_rate: The initial learning rate.
        beta1: Adam's first-moment decay rate.
        weight_decay: Adam's L2 penalty.
        decay: The learning rate schedule: "none", "cosine" or "steps".
        patience: The epochs without a lower validation loss before early stopping.
        random_state: Seeds initialization, shuffling and dropout.
    """

    epochs: int = 50
    batch: int = 256
    learning_rate: float = 0.001
    beta1: float = 0.9
    weight_decay: float = 0.0
    decay: str = "none"
    patience: int = 5
    random_state: int = 0

    max_gradient_norm: ClassVar[float | None] = None
    has_one_output_for_two_classes: ClassVar[bool] = True

    def build_layers(self, feature_count: int, output_count: int) -> nn.Sequential:
        """Return layers that map `feature_count` values to `output_count` logits.

        The last layer must be linear, because `transform` returns its input.
        """
        raise NotImplementedError

    def build_optimizer(self) -> torch.optim.Optimizer:
        """Return the optimizer for the parameters of `network_`."""
        betas, parameters = (self.beta1, 0.999), self.network_.parameters()
        return torch.optim.Adam(
            parameters, self.learning_rate, betas, weight_decay=self.weight_decay, fused=True
        )

    def fit(
        self,
        features: FloatArray,
        labels: IntArray,
        sample_weight: FloatArray | None = None,
        validation: ValidationSet | None = None,
        on_step: StepCallback = ignore_step,
    ) -> Self:
        """Train on `labels`, which are consecutive class indices from 0.

        With `validation`, stop early and restore the weights of the best epoch.
        """
        device = select_device()
        weights = np.ones(len(labels)) if sample_weight is None else sample_weight
        # cuDNN's fastest kernels are nondeterministic.
        deterministic_cudnn = torch.backends.cudnn.flags(enabled=True, deterministic=True)
        with (
            torch.random.fork_rng(devices=[0] if device.type == "cuda" else []),
            deterministic_cudnn,
        ):
            torch.manual_seed(self.random_state)
            self._build_network(features.shape[1], len(np.unique(labels)))
            self.network_.to(device)
            validation_tensors = None
            if validation_set := validation:
                validation_tensors = _to_tensors(
                    validation_set.features, validation_set.labels, validation_set.weights, device
                )
            self._train_network(
                _to_tensors(features, labels, weights, device), validation_tensors, on_step
            )
        self.network_.cpu()
        activations = _run_inference(
            self.network_[:-1], features[:: 1 + len(features) // _MAX_SCALING_SAMPLE_ROWS]
        )
        self.center_ = activations.mean(dim=0)
        self.scale_ = (activations - self.center_).square().mean().sqrt().clamp(min=1e-12)
        return self

    def transform(self, features: FloatArray) -> FloatArray:
        """Return the input of the last linear layer, centered and divided by one common scale."""
        return ((_run_inference(self.network_[:-1], features) - self.center_) / self.scale_).numpy()

    def decision_function(self, features: FloatArray) -> FloatArray:
        """Return logits: shape (rows,) for a single output, otherwise (rows, classes)."""
        return _run_inference(self.network_, features).squeeze(1).double().numpy()

    def predict_proba(self, features: FloatArray) -> FloatArray:
        """Return uncalibrated probabilities, shape (rows, classes)."""
        return (
            _expand_binary_logits(_run_inference(self.network_, features))
            .softmax(dim=1)
            .double()
            .numpy()
        )

    def predict(self, features: FloatArray) -> IntArray:
        """Return the most probable class of each row."""
        return np.asarray(self.classes_[self.predict_proba(features).argmax(axis=1)])

    def to_bytes(self) -> bytes:
        """Serialize the weights and the scaling of `transform` as safetensors."""
        shape = torch.tensor([self.n_features_in_, len(self.classes_)])
        state = {name: weights.contiguous() for name, weights in self.network_.state_dict().items()}
        return safetensors.torch.save(
            {"shape": shape, "centre": self.center_, "scale": self.scale_, **state}
        )

    def from_bytes(self, data: bytes) -> Self:
        """Load the output of `to_bytes` into this network, and return it."""
        state = safetensors.torch.load(data)
        self._build_network(*state.pop("shape").tolist())
        self.center_, self.scale_ = state.pop("centre"), state.pop("scale")
        self.network_.load_state_dict(state)
        self.network_.eval()
        return self

    def _build_network(self, feature_count: int, class_count: int) -> None:
        self.n_features_in_, self.classes_ = feature_count, np.arange(class_count)
        has_single_output = class_count == 2 and self.has_one_output_for_two_classes
        self.network_ = self.build_layers(feature_count, 1 if has_single_output else class_count)

    def _train_network(
        self,
        training_tensors: tuple[Tensor, ...],
        validation_tensors: tuple[Tensor, ...] | None,
        on_step: StepCallback,
    ) -> None:
        optimizer = self.build_optimizer()
        best_loss, best_epoch, best_state = np.inf, 0, None
        for epoch in range(1, self.epochs + 1):
            training_loss = self._train_epoch(optimizer, epoch, on_step, *training_tensors)
            if validation_tensors is None:
                continue
            loss = float(
                _compute_log_loss(
                    _run_inference(self.network_, validation_tensors[0]), *validation_tensors[1:]
                )
            )
            on_step(epoch / self.epochs, EpochMetrics(epoch, training_loss, loss))
            if loss < best_loss:
                best_loss, best_epoch = loss, epoch
                best_state = copy.deepcopy(self.network_.state_dict())
            elif epoch - best_epoch >= self.patience:
                break
        if best_state:
            self.network_.load_state_dict(best_state)

    def _train_epoch(
        self,
        optimizer: torch.optim.Optimizer,
        epoch: int,
        on_step: StepCallback,
        *training_tensors: Tensor,
    ) -> float:
        features, labels, weights = training_tensors
        # Split evenly, because batch normalization fails on a final batch of one row. A small table
        # gets smaller batches, so that an epoch is more than one step.
        batch_count = max(
            len(labels) // self.batch, min(_MIN_BATCHES_PER_EPOCH, len(labels) // 4), 1
        )
        self.network_.train()
        total_loss = 0.0
        for batch_index, row_indices in enumerate(
            torch.randperm(len(labels)).to(labels.device).tensor_split(batch_count)
        ):
            progress = (epoch - 1 + batch_index / batch_count) / self.epochs
            optimizer.param_groups[0]["lr"] = self._compute_learning_rate(epoch, progress)
            optimizer.zero_grad()
            loss = _compute_log_loss(
                self.network_(features[row_indices]), labels[row_indices], weights[row_indices]
            )
            torch.autograd.backward(loss)
            if self.max_gradient_norm:
                nn.utils.clip_grad_norm_(
                    self.network_.parameters(), self.max_gradient_norm, foreach=True
                )
            optimizer.step()
            total_loss += loss.item()
            if batch_index % _MIN_BATCHES_PER_EPOCH == 0:
                on_step(progress, None)
        self.network_.eval()
        return total_loss / batch_count

    def _compute_learning_rate(self, epoch: int, progress: float) -> float:
        if self.decay == "cosine":
            return self.learning_rate * (1 + math.cos(math.pi * progress)) / 2
        return self.learning_rate * (0.9 ** ((epoch - 1) // 5) if self.decay == "steps" else 1)


def _run_inference(layers: nn.Module, features: FloatArray | Tensor) -> Tensor:
    tensor = (
        features if isinstance(features, Tensor) else torch.tensor(features, dtype=torch.float32)
    )
    with torch.inference_mode():
        return torch.cat(list(map(layers, torch.split(tensor, _INFERENCE_BATCH_SIZE))))


def _to_tensors(
    features: FloatArray, labels: IntArray, weights: FloatArray, device: torch.device
) -> tuple[Tensor, ...]:
    return (
        torch.tensor(features, dtype=torch.float32, device=device),
        torch.tensor(labels, dtype=torch.long, device=device),
        torch.tensor(weights, dtype=torch.float32, device=device),
    )


def _expand_binary_logits(logits: Tensor) -> Tensor:
    """Prepend a zero to a single logit, so that the softmax equals its sigmoid."""
    return nn.functional.pad(logits, (1, 0)) if logits.shape[1] == 1 else logits


def _compute_log_loss(logits: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    losses = nn.functional.cross_entropy(_expand_binary_logits(logits), labels, reduction="none")
    return (losses * weights).mean()
