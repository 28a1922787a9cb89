"""Benchmark the networks and their heads.

Arguments select sections: plain scores sequence scale.
"""

import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean

import pandas as pd
import torch
from sklearn.metrics import roc_auc_score

import scrm_core
from benchmarks.peer_comparison import print_comparison
from benchmarks.plain_networks import train_plain_network
from benchmarks.timing import DATA_DIRECTORY, SEEDS, run_scrm
from scrm_core import Choices, Run, make_recipe
from scrm_core.models.recipe import Recipe
from scrm_core.models.registry import STUDY_MODEL_SETS
from scrm_core.tables.demos.shipments import simulate_shipments

NETWORKS = ("lstm", "bilstm", "gru", "tcn")


def train_on_shipments(models: list[str] | list[Recipe], seed: int) -> Run:
    """Train `models` to predict exports in the public shipments file."""
    return scrm_core.train(
        DATA_DIRECTORY / "cfs_shipments.csv", Choices("export"), models, seed=seed
    )


def compute_holdout_roc_auc(runs: list[Run]) -> pd.Series:
    """Return each model's holdout ROC AUC, averaged over `runs`."""
    return pd.DataFrame(scrm_core.compare(run).measures()["roc_auc"] for run in runs).mean()


def time_explanations(run: Run, model_name: str) -> float:
    """Return the seconds to load `model_name` and to explain one row with SHAP and LIME."""
    start_time, explainer = (
        time.perf_counter(),
        run.build_explainer(run.get_model(model_name).load_final_model()),
    )
    for explain in (explainer.explain_with_shap, explainer.explain_with_lime):
        explain(run.get_rows(run.split.test[:1]), 1)
    return time.perf_counter() - start_time


def benchmark_against_plain_pytorch() -> None:
    """Print each network's training time and ROC AUC against a plain PyTorch loop."""
    run = train_on_shipments(list(NETWORKS), SEEDS[0])
    for name in NETWORKS:
        metadata, (peer_seconds, peer_roc_auc) = (
            run.models[name].metadata,
            train_plain_network(run, name),
        )
        quality = f"Validation ROC AUC {metadata.validation['roc_auc']:.3f} / {peer_roc_auc:.3f}"
        print_comparison(
            f"Train `{name}` on shipments", "Plain PyTorch", metadata.seconds, peer_seconds, quality
        )


def benchmark_scores() -> None:
    """Print ROC AUC on the shipments, with each head, and on the backorders."""
    names = [network + head for network in NETWORKS for head in ("", "+forest", "+mlp", "+svm")]
    runs = [train_on_shipments(names, seed) for seed in SEEDS]
    print("cfs_shipments.csv, export:", compute_holdout_roc_auc(runs).round(3).to_dict())
    print(f"Slowest SHAP and LIME: {max(time_explanations(runs[0], name) for name in names):.2f} s")
    train_table, test_table = (
        scrm_core.read_table(DATA_DIRECTORY / f"backorder_{split_name}.csv.gz")
        for split_name in ("train", "test")
    )
    is_event = test_table.frame["went_on_backorder"] == "Yes"
    runs = [scrm_core.train(train_table, models=NETWORKS, seed=seed) for seed in SEEDS]
    for name in NETWORKS:
        roc_aucs = [
            roc_auc_score(is_event, scrm_core.score(run, test_table, model=name)["risk"])
            for run in runs
        ]
        print(f"Backorders, {name}: {mean(roc_aucs):.3f}", flush=True)


def benchmark_sequence_layout() -> None:
    """Print the ROC AUC and the timings of each network with the sequence layout."""
    print("| Sequence layout | ROC AUC | Seconds | SHAP and LIME, seconds |")
    for name in NETWORKS:
        start_time = time.perf_counter()
        runs = [
            train_on_shipments([make_recipe(name, settings={"layout": "sequence"})], seed)
            for seed in SEEDS
        ]
        seconds = (time.perf_counter() - start_time) / len(SEEDS)
        max_explanation_seconds = max(time_explanations(run, name) for run in runs)
        print(
            f"| {name} | {compute_holdout_roc_auc(runs)[name]:.3f} | {seconds:.0f} "
            f"| {max_explanation_seconds:.2f} |",
            flush=True,
        )


def benchmark_scale() -> None:
    """Print the time and peak memory of `scrm train` on large simulated tables."""
    grid_options = [
        argument
        for name in STUDY_MODEL_SETS["The shipment study"]
        for argument in ("--model", name)
    ]
    for label, row_count, options in (
        ("The whole grid", 50_000, grid_options),
        ("The TCN", 1_048_576, ["--model", "tcn"]),
        (
            "The TCN, no row budget, 2 epochs",
            1_048_576,
            ["--model", "tcn", "--set", "row_budget=0", "--set", "epochs=2"],
        ),
    ):
        table_path = Path(os.environ["SCRM_HOME"], "shipments.parquet")
        simulate_shipments(row_count).to_parquet(table_path)
        result = run_scrm("train", table_path, *options)
        roc_aucs = [model["roc_auc"] for model in result.output["models"].values()]
        print(
            f"{label}, {row_count:,} rows: {result.seconds:.0f} s, {result.peak_memory_gb:.1f} GB, "
            f"{len(roc_aucs)} models, best ROC AUC {max(roc_aucs):.3f}",
            flush=True,
        )


SECTIONS = {
    "plain": benchmark_against_plain_pytorch,
    "scores": benchmark_scores,
    "sequence": benchmark_sequence_layout,
    "scale": benchmark_scale,
}

if __name__ == "__main__":
    # Warm up, so that no timing includes an import.
    torch.optim.Adam([torch.zeros(1, requires_grad=True)]).step()
    time_explanations(train_on_shipments(["logistic"], 0), "logistic")
    with tempfile.TemporaryDirectory() as directory:
        os.environ["SCRM_HOME"] = directory
        for section_name, run_section in SECTIONS.items():
            if section_name in (sys.argv[1:] or SECTIONS):
                run_section()
