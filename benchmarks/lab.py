"""Benchmark the Lab against mealpy. Arguments select sections: optimisers votes apso dataco."""

import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean

import numpy as np
import pandas as pd
from scipy.stats import ranksums

import scrm_core
from benchmarks.peer_comparison import PEERS_DIRECTORY, prepare_peer_python, print_comparison
from benchmarks.peers.standard_functions import BOUND, DIMENSION_COUNT, FUNCTIONS
from benchmarks.timing import DATA_DIRECTORY, SEEDS, run_scrm, run_timed
from scrm_core import Choices
from scrm_core.models.registry import DEFAULT_VOTING_MEMBERS
from scrm_core.models.voting import build_voting_loss
from scrm_core.optimizers.base import Problem
from scrm_core.optimizers.registry import OPTIMIZERS, minimize
from scrm_core.runs.creation import create_run
from tests.synthetic_data import make_sparse_signal_table


def benchmark_optimizers() -> None:
    """Print each optimizer's time on a voting problem and its results on the test functions."""
    rng = np.random.default_rng(0)
    true_risks = rng.random(20_000)
    targets = (rng.random(20_000) < true_risks).astype(int)
    risks = np.clip(true_risks + rng.normal(0, [[0.1], [0.15], [0.2], [0.3]], (4, 20_000)), 0, 1)
    predictions_path = Path(os.environ["SCRM_HOME"], "vote.npz")
    np.savez(predictions_path, risks=risks, targets=targets)
    peer_results = run_timed(
        prepare_peer_python("-mealpy"), PEERS_DIRECTORY / "mealpy_runs.py", predictions_path
    ).output
    print(
        "| Optimiser | Vote: seconds, ours / mealpy |",
        " | ".join(function.__name__ for function in FUNCTIONS),
        "|",
    )
    duration_pairs, loss_count = [], 0
    for name, (title, optimizer) in OPTIMIZERS.items():
        start_time = time.perf_counter()
        minimize(
            optimizer, build_voting_loss([np.c_[1 - risk, risk] for risk in risks], targets).problem
        )
        seconds, peer_result = time.perf_counter() - start_time, peer_results.get(name)
        duration_pairs += [(seconds, peer_result["seconds"])] if peer_result else []
        cells = [f"{seconds:.3f}" + (f" / {peer_result['seconds']:.1f}" if peer_result else "")]
        for function in FUNCTIONS:
            bounds = np.full(DIMENSION_COUNT, BOUND)
            scrm_values = minimize(
                optimizer, Problem(function, -bounds, bounds), run_count=60
            ).values
            cells.append(f"{np.median(scrm_values):.3g}")
            if peer_result:
                peer_values = peer_result[function.__name__]
                is_worse = ranksums(scrm_values, peer_values, alternative="greater").pvalue < 0.05
                loss_count += int(is_worse)
                cells[-1] += f" / {np.median(peer_values):.3g}" + " (worse)" * int(is_worse)
        print(f"| {title} | {' | '.join(cells)} |", flush=True)
    quality = f"Worse on {loss_count} of {len(duration_pairs) * len(FUNCTIONS)} test problems"
    print_comparison("20 runs of an optimiser", "mealpy", *np.mean(duration_pairs, axis=0), quality)


def benchmark_voting() -> None:
    """Print the Brier scores of the voting ensembles, and SCDG's gap to the exact optimum."""
    for table, choices in (
        (scrm_core.read_table(DATA_DIRECTORY / "cfs_shipments.csv"), Choices("MODE")),
        (scrm_core.demo_table("suppliers"), None),
    ):
        runs = [
            scrm_core.train(table, choices, ["vote-scdg", "vote-majority"], seed=seed)
            for seed in SEEDS
        ]
        # The Brier score here is half the squared error summed over the classes.
        brier_scores = pd.DataFrame(
            scrm_core.compare(run).measures()["brier"] for run in runs
        ).mean()
        comparisons = [scrm_core.vote_contest(run, DEFAULT_VOTING_MEMBERS) for run in runs]
        relative_gap = mean(
            comparison.final_objectives["SCDG"].median() / comparison.optimal_value - 1
            for comparison in comparisons
        )
        print(
            table.name,
            brier_scores.round(4).to_dict(),
            f"SCDG is {relative_gap:.4%} above the optimum",
            flush=True,
        )


def benchmark_synthetic_selection() -> None:
    """Print how many informative features APSO and binary PSO select from a synthetic table."""
    for seed in SEEDS:
        table = scrm_core.read_table(make_sparse_signal_table(seed))
        selection = scrm_core.select(create_run(table, scrm_core.ask(table), seed=seed))
        for title in ("APSO", "Binary PSO"):
            subset = selection.subsets[title]
            informative_count = sum(name.startswith("cause") for name in subset.inputs)
            print(
                f"Planted, {title}: {informative_count} real of {len(subset.inputs)}, "
                f"{subset.seconds:.1f} s"
            )


def benchmark_dataco_selection() -> None:
    """Print the verdict and the time of `scrm select` on the DataCo orders."""
    for seed in SEEDS:
        result = run_scrm(
            "select",
            DATA_DIRECTORY / "dataco_orders.csv.gz",
            "--target",
            "Late_delivery_risk",
            "--seed",
            seed,
        )
        seconds = result.output["subsets"]["APSO"]["seconds"]
        print(
            f"DataCo: {result.output['verdict']} "
            f"APSO {seconds:.0f} s, in all {result.seconds:.0f} s",
            flush=True,
        )


SECTIONS = {
    "optimisers": benchmark_optimizers,
    "votes": benchmark_voting,
    "apso": benchmark_synthetic_selection,
    "dataco": benchmark_dataco_selection,
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        os.environ["SCRM_HOME"] = directory
        for section_name, run_section in SECTIONS.items():
            if section_name in (sys.argv[1:] or SECTIONS):
                run_section()
