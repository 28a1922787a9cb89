"""Time reading, profiling and leakage detection on 2 million rows × 23 columns, against pandas."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

import scrm_core
from benchmarks.peer_comparison import print_comparison
from benchmarks.timing import DATA_DIRECTORY
from scrm_core.tables.profile import profile_columns

ROW_COUNT = 2_000_000


def time_call(operation: Callable[[], object]) -> float:
    """Return the wall seconds of one call of `operation`."""
    start_time = time.perf_counter()
    operation()
    return time.perf_counter() - start_time


def read_and_analyze_table(path: Path) -> None:
    """Read the file at `path`, profile its columns, and check them for leakage."""
    table = scrm_core.read_table(path)
    profile_columns(table)
    scrm_core.ask(table, scrm_core.Choices("went_on_backorder"))


def main() -> None:
    """Print the median of three timings for SCRM and for `pandas.read_csv`."""
    frame = pd.read_csv(DATA_DIRECTORY / "backorder_train.csv.gz").sample(
        ROW_COUNT, replace=True, random_state=0
    )
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "large.csv")
        frame.assign(sku=np.arange(ROW_COUNT) + 1_000_000).to_csv(path, index=False)
        pandas_seconds = median(time_call(lambda: pd.read_csv(path)) for _ in range(3))
        scrm_seconds = median(time_call(lambda: read_and_analyze_table(path)) for _ in range(3))
    print_comparison(
        "Read 2 million rows",
        "pandas",
        scrm_seconds,
        pandas_seconds,
        "Typed, profiled and guarded / parsed",
    )


if __name__ == "__main__":
    main()
