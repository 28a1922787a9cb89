"""Time decisions on the backorder test file through the library and the CLI, against dice-ml."""

import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np

import scrm_core
from benchmarks.backorders import CHOICES, TEST_PATH, TRAIN_PATH
from benchmarks.peer_comparison import PEERS_DIRECTORY, prepare_peer_python, print_comparison
from benchmarks.timing import run_scrm, run_timed
from scrm_core.decisions.action_list import build_action_list


def report_median_seconds(label: str, operation: Callable[[], object]) -> float:
    """Call `operation` three times, print its median seconds as `label`, and return them."""
    durations = []
    for _ in range(3):
        start_time = time.perf_counter()
        operation()
        durations.append(time.perf_counter() - start_time)
    print(f"| {label} | {median(durations):.2f} |", flush=True)
    return median(durations)


def main(output_directory: str) -> None:
    """Print the seconds of each step. The commands write their files to `output_directory`."""
    run = scrm_core.train(TRAIN_PATH, CHOICES)
    scrm_core.Workspace().runs.add(run, "run")
    worklist = scrm_core.worklist(run, TEST_PATH)
    delay_scenario = scrm_core.Scenario(changes=(scrm_core.parse_change(run, "lead_time += 4"),))

    def build_first_screen() -> None:
        action_list = build_action_list(scrm_core.worklist(run, TEST_PATH))
        action_list.get_detailed_rows(action_list.filter_rows({})[:25])

    print("| Step | Seconds |\n|---|---|")
    report_median_seconds(
        "From the file to the first 25 rows, with reasons and actions", build_first_screen
    )
    scrm_seconds = report_median_seconds(
        "1,000 recommendations",
        lambda: scrm_core.recommend(worklist, worklist.high_risk_indices[:1000]),
    )
    dice_output = run_timed(
        prepare_peer_python(), PEERS_DIRECTORY / "dice.py", TRAIN_PATH, TEST_PATH
    ).output
    median_quantity = scrm_core.recommend(worklist, np.argsort(worklist.risk)[-20:])[
        "quantity"
    ].median()
    quality = (
        "Units advised for the 20 riskiest, "
        f"median {median_quantity:,.0f} / {dice_output['units']:,.0f}"
    )
    print_comparison(
        "1,000 recommendations",
        "dice-ml",
        scrm_seconds,
        1000 * dice_output["seconds_per_row"],
        quality,
    )
    report_median_seconds("A portfolio scenario", lambda: scrm_core.play(worklist, delay_scenario))
    for command, *options in (
        ("whatif", "--change", "lead_time+=4"),
        ("recommend", "--top", 1000, "--out", f"{output_directory}/out.csv"),
        ("report", "--out", f"{output_directory}/out.html"),
        ("report", "--out", f"{output_directory}/out.xlsx"),
    ):
        seconds = run_scrm(command, "run", TEST_PATH, *options).seconds
        print(
            f"| `scrm {command}` {Path(str(options[-1])).suffix}, whole process | {seconds:.1f} |"
        )
    print(scrm_core.play(worklist, delay_scenario).verdict())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        os.environ["SCRM_HOME"] = directory
        main(directory)
