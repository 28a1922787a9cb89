"""The device that networks train on."""

import logging
import warnings
from functools import cache

import torch

_log = logging.getLogger(__name__)


@cache
def select_device() -> torch.device:
    """Return the CUDA device if it can run this torch build's kernels, and else the CPU.

    `torch.cuda.is_available()` only checks the driver. It is also true for a GPU older than the
    architectures in the wheel, which then fails at its first kernel launch.
    """
    if not torch.cuda.is_available():
        return torch.device("cpu")
    try:
        # torch warns at length about an unsupported GPU; the log line below replaces that.
        with warnings.catch_warnings(action="ignore"):
            probe = torch.ones(2, 2, device="cuda")
            (probe @ probe).sum().item()
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        _log.warning("The GPU cannot be used (%s), so networks train on the CPU.", cause)
        return torch.device("cpu")
    return torch.device("cuda")
