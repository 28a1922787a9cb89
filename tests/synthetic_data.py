"""Synthetic tables with a known data-generating process."""

import numpy as np
import pandas as pd
from scipy.special import expit


def compute_true_risk(frame, intercept=-1.0):
    """Return each row's true event probability. `intercept` is the constant of the logit."""
    return expit(2.0 * frame["pressure"] + 1.5 * (frame["route"] == "north") + intercept)


def make_synthetic_table(row_count=1500, seed=0, class_count=2, intercept=-1.0):
    """Return a frame whose target, `outcome`, depends on at most two of its four features.

    Args:
        row_count: The length of the frame.
        seed: Seeds all random draws.
        class_count: With 2, the target is "Yes" or "No", drawn with `compute_true_risk` from
            `pressure` and `route`. Otherwise it is "low", "medium" or "high", from `pressure`.
        intercept: The constant of the logit, which sets the event rate of a binary target.
    """
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "pressure": rng.normal(size=row_count),
            "route": rng.choice(["north", "south", "east"], row_count),
            "qty, kg": np.where(
                rng.random(row_count) < 0.1, np.nan, rng.lognormal(2, 2, row_count)
            ),
            "a:b": rng.choice(["Yes", "No"], row_count),
        }
    )
    if class_count == 2:
        is_event = rng.random(row_count) < compute_true_risk(frame, intercept)
        return frame.assign(outcome=np.where(is_event, "Yes", "No"))
    latent_score = frame["pressure"] + rng.normal(0, 0.5, row_count)
    return frame.assign(
        outcome=np.array(["low", "medium", "high"])[np.digitize(latent_score, [-0.4, 0.7])]
    )


def make_sparse_signal_table(seed, row_count=8000):
    """Return 40 features of three distributions, in random order, and a binary `outcome`.

    The target depends on the five features named "cause ...", and on none named "other ...".
    """
    rng = np.random.default_rng(seed)
    latent_features = rng.normal(size=(row_count, 40))
    transforms = (
        lambda x: x.round(3),
        np.exp,
        lambda x: np.where(x > 0.8, "a", np.where(x > -0.3, "b", "c")),
    )
    logits = latent_features[:, :5] @ rng.uniform(0.8, 1.5, 5)
    columns = {}
    for index in rng.permutation(40):
        prefix = "cause" if index < 5 else "other"
        suffix = chr(97 + index // 26) + chr(97 + index % 26)
        columns[f"{prefix} {suffix}"] = transforms[index % 3](latent_features[:, index])
    frame = pd.DataFrame(columns)
    return frame.assign(outcome=np.where(rng.random(row_count) < expit(logits - 1), "Yes", "No"))
