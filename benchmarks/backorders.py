"""Compare SCRM with its peers on the backorder files: whole processes, mean of three seeds."""

import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import mean

import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score

from benchmarks.peer_comparison import PEERS_DIRECTORY, prepare_peer_python, print_comparison
from benchmarks.timing import DATA_DIRECTORY, SEEDS, ProcessResult, run_scrm, run_timed
from scrm_core import Choices, Meaning

TRAIN_PATH = DATA_DIRECTORY / "backorder_train.csv.gz"
# The files do not state the unit of their lead times.
UNIT_FLAGS = ("--unit", "lead_time=weeks")
CHOICES = Choices(meanings={"lead_time": Meaning("lead time", "weeks")})
TEST_PATH = DATA_DIRECTORY / "backorder_test.csv.gz"
TARGET = "went_on_backorder"


def train_and_score(model_name: str, seed: int) -> ProcessResult:
    """Return the measurements of `scrm train`, with the test file's metrics as the output.

    The metrics are computed by scikit-learn from the risks that `scrm score` writes.
    """
    training_result = run_scrm(
        "train", TRAIN_PATH, *UNIT_FLAGS, "--target", TARGET, "--model", model_name, "--seed", seed
    )
    output_path = Path(os.environ["SCRM_HOME"], "scored.csv")
    run_scrm("score", training_result.output["run"], TEST_PATH, "--out", output_path)
    predictions = pd.read_csv(output_path)
    is_event, risk = predictions[TARGET] == "Yes", predictions["risk"]
    metrics = {
        "roc_auc": roc_auc_score(is_event, risk),
        "pr_auc": average_precision_score(is_event, risk),
    }
    return replace(training_result, output=metrics)


def compute_means(results: list[ProcessResult]) -> tuple[float, float, float]:
    """Return the mean seconds, ROC AUC and PR AUC of `results`."""
    roc_auc, pr_auc = (
        mean(result.output[metric] for result in results) for metric in ("roc_auc", "pr_auc")
    )
    return mean(result.seconds for result in results), roc_auc, pr_auc


def main() -> None:
    """Print the comparison and the peak memory for boosting and for the CNN."""
    for model_name, peer, command in (
        (
            "boosting",
            "FLAML, shapash",
            (prepare_peer_python(), PEERS_DIRECTORY / "flaml_shapash.py"),
        ),
        ("cnn", "Plain PyTorch", (sys.executable, PEERS_DIRECTORY / "plain_cnn.py")),
    ):
        results = [train_and_score(model_name, seed) for seed in SEEDS]
        peer_results = [run_timed(*command, TRAIN_PATH, TEST_PATH, seed) for seed in SEEDS]
        scrm_seconds, scrm_roc_auc, scrm_pr_auc = compute_means(results)
        peer_seconds, peer_roc_auc, peer_pr_auc = compute_means(peer_results)
        quality = (
            f"ROC AUC {scrm_roc_auc:.3f} / {peer_roc_auc:.3f}; "
            f"PR AUC {scrm_pr_auc:.3f} / {peer_pr_auc:.3f}"
        )
        print_comparison(
            f"Train `{model_name}` on backorders", peer, scrm_seconds, peer_seconds, quality
        )
        print(f"Peak memory: {max(result.peak_memory_gb for result in results):.2f} GB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        os.environ["SCRM_HOME"] = directory
        main()
