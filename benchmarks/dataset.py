"""Time `read_dataset` on simulated ERP exports, beside a pandas script that only reads and sums.

Usage: python -m benchmarks.dataset [SALES_LINE_COUNT...]
"""

import json
import sys
import tempfile
import time
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.timing import run_timed
lazy from scrm_core.erp.loading import read_dataset

AS_OF = date(2027, 1, 4)
LINE_COUNTS = (500_000, 5_000_000)
LOCATIONS = np.array(["North", "South", "East", "West", "Central"])
HISTORY_DAYS = 730
DAY = np.timedelta64(1, "D")


def simulate_exports(directory: Path, line_count: int) -> None:
    """Write four CSV files to `directory`, with an item-location per 100 of `line_count` lines.

    Of the sales lines, 2% are cancelled and 1% are returns.
    """
    rng = np.random.default_rng(0)
    item_count, order_count = line_count // 100 // len(LOCATIONS), line_count // 25
    items = np.array([f"SKU-{index:06d}" for index in range(item_count)])
    popularity = rng.lognormal(size=item_count)
    today = np.datetime64(AS_OF)

    def write_table(name: str, columns: dict[str, object]) -> None:
        options = pyarrow.csv.WriteOptions(quoting_style="none")
        pyarrow.csv.write_csv(pa.table(columns), directory / f"{name}.csv", options)

    write_table(
        "items",
        {
            "SKU": items,
            "Supplier": np.strings.add("Supplier ", (np.arange(item_count) % 200).astype(str)),
            "Lead time (days)": rng.integers(5, 60, item_count),
            "Unit cost": rng.lognormal(2, 1, item_count).round(2),
        },
    )
    write_table(
        "stock",
        {
            "SKU": items.repeat(len(LOCATIONS)),
            "Warehouse": np.tile(LOCATIONS, item_count),
            "On hand": rng.integers(0, 200, item_count * len(LOCATIONS)),
        },
    )
    order_numbers = np.arange(line_count) // 4
    signs = np.where(rng.random(line_count) < 0.01, -1, 1)
    write_table(
        "sales",
        {
            "Order No": np.strings.add("SO", (order_numbers + 10_000_000).astype("U8")),
            "Line": np.arange(line_count) % 4 + 1,
            "Order date": today
            - (HISTORY_DAYS - order_numbers * 4 * HISTORY_DAYS // line_count) * DAY,
            "SKU": rng.choice(items, line_count, p=popularity / popularity.sum()),
            "Warehouse": rng.choice(LOCATIONS, line_count),
            "Quantity": signs * rng.geometric(0.2, line_count),
            "Status": np.where(rng.random(line_count) < 0.02, "Cancelled", "Shipped"),
        },
    )
    order_dates = today - rng.integers(1, HISTORY_DAYS, order_count) * DAY
    receipt_dates = order_dates + rng.integers(5, 70, order_count) * DAY
    quantities = rng.integers(1, 20, order_count) * 10
    write_table(
        "purchase_orders",
        {
            "PO number": np.strings.add("PO", np.arange(order_count).astype(str)),
            "PO date": order_dates,
            "SKU": rng.choice(items, order_count),
            "Warehouse": rng.choice(LOCATIONS, order_count),
            "Order qty": quantities,
            "Promised date": order_dates + 35 * DAY,
            "Receipt date": pa.array(receipt_dates, mask=receipt_dates >= today),
            "Received qty": quantities * (receipt_dates < today),
        },
    )


def load_with_scrm(directory: Path) -> float:
    """Read the files in `directory` as a dataset, and return the units of demand."""
    return float(read_dataset(sorted(directory.glob("*.csv")), as_of=AS_OF).sales["quantity"].sum())


def load_with_pandas(directory: Path) -> float:
    """Read the files in `directory`, sum the sales by position and day, and return their total."""
    frames = {path.stem: pd.read_csv(path) for path in directory.glob("*.csv")}
    sales = frames["sales"].astype({"Order date": "datetime64[us]"})
    return float(sales.groupby(["SKU", "Warehouse", "Order date"])["Quantity"].sum().sum())


LOADERS = {"SCRM": load_with_scrm, "pandas": load_with_pandas}


def main(arguments: list[str]) -> None:
    """Print a row per size and loader. Each step has its own process, for its peak memory."""
    match arguments:
        case ["simulate", directory, line_count]:
            simulate_exports(Path(directory), int(line_count))
            print("{}")
        case ["load", directory, loader_name]:
            units = LOADERS[loader_name](Path(directory))
            print(json.dumps({"units": units, "cpu_seconds": time.process_time()}))
        case _:
            print("Simulated data. Times include start-up. pandas applies no business rule.\n")
            print("| Sales lines | Loader | Seconds | CPU seconds | Peak GB | Units |")
            print("|---|---|---|---|---|---|")
            for line_count in [int(argument) for argument in arguments] or LINE_COUNTS:
                compare_loaders(line_count)


def compare_loaders(line_count: int) -> None:
    """Simulate `line_count` sales lines, and print a table row for each of `LOADERS`."""
    command = sys.executable, "-m", "benchmarks.dataset"
    with tempfile.TemporaryDirectory() as directory:
        run_timed(*command, "simulate", directory, line_count)
        for loader_name in LOADERS:
            result = run_timed(*command, "load", directory, loader_name)
            print(
                f"| {line_count:,} | {loader_name} | {result.seconds:.1f} "
                f"| {result.output['cpu_seconds']:.1f} | {result.peak_memory_gb:.2f} "
                f"| {result.output['units']:,.0f} |"
            )


if __name__ == "__main__":
    main(sys.argv[1:])
