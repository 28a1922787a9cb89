import numpy as np
import pytest
import torch

from scrm_core.models.networks.device import select_device
from scrm_core.models.networks.mlp import MLP


@pytest.fixture
def unsupported_gpu(monkeypatch):
    """A driver that reports a GPU, on which creating a tensor fails."""

    def fail_initialization():
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "_lazy_init", fail_initialization)
    # Optimizers query the current stream, which works on a real unsupported GPU.
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: None)
    select_device.cache_clear()
    yield
    select_device.cache_clear()


def test_network_trains_on_the_cpu_if_the_gpu_is_unsupported(unsupported_gpu, caplog):
    features = np.random.default_rng(0).normal(size=(400, 2))
    labels = (features[:, 0] > 0).astype(int)
    network = MLP(epochs=10, learning_rate=0.01).fit(features, labels)
    assert (network.predict(features) == labels).mean() > 0.9
    assert "no kernel image" in caplog.text
