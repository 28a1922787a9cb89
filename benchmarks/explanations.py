"""Compare explanations on the backorder files with shap, lime and explainerdashboard."""

import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import mean, median

import pandas as pd

import scrm_core
from benchmarks.backorders import CHOICES, TEST_PATH, TRAIN_PATH, UNIT_FLAGS
from benchmarks.peer_comparison import PEERS_DIRECTORY, prepare_peer_python, print_comparison
from benchmarks.timing import SEEDS, run_scrm, run_timed


def measure_scrm_explainers(seed: int) -> dict[str, float]:
    """Return the seconds per row and the quality of SHAP and LIME on the 20 riskiest rows.

    The keys match those that `peers/shap_and_lime.py` prints, apart from "shap".
    """
    run = scrm_core.train(TRAIN_PATH, CHOICES, seed=seed)
    worklist = scrm_core.worklist(run, TEST_PATH)
    rows = list(map(worklist.get_row, worklist.risk.argsort()[-20:]))

    def time_per_row(explain: Callable[..., object]) -> tuple[float, list]:
        explain(rows[0], 1)
        start_time = time.perf_counter()
        explanations = [explain(row, 1) for row in rows]
        return (time.perf_counter() - start_time) / len(rows), explanations

    shap_seconds, shap_explanations = time_per_row(worklist.explainer.explain_with_shap)
    (lime_seconds, first_explanations), (_, second_explanations) = (
        time_per_row(worklist.explainer.explain_with_lime) for _ in range(2)
    )
    top_features = [
        [set(list(explanation.contributions)[:5]) for explanation in explanations]
        for explanations in (first_explanations, second_explanations)
    ]
    return {
        "shap": shap_seconds,
        "base error": abs(
            shap_explanations[0].base / worklist.predict_risk(run.table.frame).mean() - 1
        ),
        "lime": lime_seconds,
        "fit": median(explanation.fit for explanation in first_explanations),
        "repeats": mean(
            len(first_features & second_features) / 5
            for first_features, second_features in zip(*top_features, strict=True)
        ),
    }


def compare_row_explanations(python_path: Path) -> None:
    """Print SHAP and LIME for one row against the peers that `python_path` runs."""
    scrm_metrics = pd.DataFrame(map(measure_scrm_explainers, SEEDS)).mean()
    peer_metrics = pd.DataFrame(
        run_timed(
            python_path, PEERS_DIRECTORY / "shap_and_lime.py", TRAIN_PATH, TEST_PATH, seed
        ).output
        for seed in SEEDS
    ).mean()

    def format_pair(name: str, format_spec: str) -> str:
        return f"{scrm_metrics[name]:{format_spec}} / {peer_metrics[name]:{format_spec}}"

    base_error_text = f"Base risk off by {format_pair('base error', '.0%')}"
    for peer, key, quality in (
        ("shap, kernel", "kernel", base_error_text),
        ("shap, trees", "tree", base_error_text),
        ("shap, trees in log odds", "log odds", "Adds up to the risk / to a score"),
    ):
        print_comparison("SHAP for one row", peer, scrm_metrics["shap"], peer_metrics[key], quality)
    quality = (
        f"R² {format_pair('fit', '.2f')}; top five that repeat {format_pair('repeats', '.0%')}"
    )
    print_comparison(
        "LIME for one row", "lime", scrm_metrics["lime"], peer_metrics["lime"], quality
    )


def compare_dashboard(python_path: Path, output_directory: Path) -> None:
    """Print the time to train and to present 10,000 rows, against explainerdashboard."""
    pd.read_csv(TEST_PATH, nrows=10_000).to_csv(
        sample_path := output_directory / "rows.csv", index=False
    )
    training_result = run_scrm("train", TRAIN_PATH, *UNIT_FLAGS)
    report_result = run_scrm(
        "report",
        training_result.output["run"],
        sample_path,
        "--out",
        output_directory / "report.xlsx",
    )
    peer_seconds = run_timed(
        python_path, PEERS_DIRECTORY / "explainer_dashboard.py", TRAIN_PATH, sample_path
    ).seconds
    task, quality = "Train, then show 10,000 rows", "SHAP of the rows at risk / of all rows"
    print_comparison(
        task,
        "explainerdashboard",
        training_result.seconds + report_result.seconds,
        peer_seconds,
        quality,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        os.environ["SCRM_HOME"] = directory
        compare_row_explanations(peer_python := prepare_peer_python("-explainers"))
        compare_dashboard(peer_python, Path(directory))
