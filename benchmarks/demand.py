"""Compare forecasts with statsforecast at three cutoffs, time them, and backtest a retail plan.

The error is Σ|forecast total − actual total| / Σ actual, over items with at least eight periods.
"""

import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import scrm_core
from benchmarks.peer_comparison import PEERS_DIRECTORY, prepare_peer_python, print_comparison
from benchmarks.timing import DATA_DIRECTORY, run_scrm, run_timed
from scrm_core import SeriesChoices
from scrm_core.forecasting.series import Demand

RETAIL_FILE = "online_retail.csv.gz"
# The file name, the series choices, and the peer's season length.
DATASETS = {
    "Retail": (RETAIL_FILE, SeriesChoices("InvoiceDate", "Quantity", "StockCode", horizon=4), 1),
    "Car parts": ("carparts.csv", SeriesChoices(every="month", horizon=6), 12),
    "Walmart": (
        "walmart_semicolons.csv",
        SeriesChoices("Date", "Weekly_Sales", "Store", horizon=13),
        52,
    ),
}


def run_statsforecast(values: np.ndarray, horizon: int, season_length: int, *options: str) -> dict:
    """Forecast `values` (items × periods) with statsforecast, and return its script's output.

    statsforecast accepts no NaN, so leading NaNs are dropped and later ones become zero.
    """
    item_indices, period_indices = np.nonzero(np.maximum.accumulate(~np.isnan(values), axis=1))
    series_path = Path(os.environ["SCRM_HOME"], "series.parquet")
    pd.DataFrame(
        {
            "unique_id": item_indices,
            "ds": period_indices,
            "y": np.nan_to_num(values[item_indices, period_indices]),
        }
    ).to_parquet(series_path)
    python_path = prepare_peer_python("-statsforecast")
    return run_timed(
        python_path,
        PEERS_DIRECTORY / "statsforecast_runs.py",
        series_path,
        horizon,
        season_length,
        *options,
    ).output


def evaluate_at_cutoff(
    demand: Demand, cutoff: int, horizon: int, season_length: int | None
) -> dict[str, float]:
    """Forecast from the first `cutoff` periods, and return the error of each method.

    The key "covered" holds the fraction of actual values inside SCRM's prediction interval.
    The peer is skipped if `season_length` is None.
    """
    history, actuals = demand.values[:, :cutoff], demand.values[:, cutoff : cutoff + horizon]
    evaluation_mask = ((~np.isnan(history)).sum(axis=1) >= 8) & ~np.isnan(actuals).any(axis=1)
    forecast, actuals = (
        scrm_core.forecast(replace(demand, values=history), horizon),
        actuals[evaluation_mask],
    )
    totals = {"SCRM": forecast.mean[evaluation_mask].sum(axis=1)}
    totals |= (
        run_statsforecast(history[evaluation_mask], horizon, season_length)["totals"]
        if season_length
        else {}
    )
    lower_bounds, upper_bounds = (bounds[evaluation_mask] for bounds in forecast.bounds)
    errors = {
        method: np.abs(total - actuals.sum(axis=1)).sum() / actuals.sum()
        for method, total in totals.items()
    }
    return errors | {"covered": ((lower_bounds <= actuals) & (actuals <= upper_bounds)).mean()}


def load_demand(name: str) -> Demand:
    """Read the dataset `name` of `DATASETS` as demand series."""
    file_name, choices, _ = DATASETS[name]
    return scrm_core.build_demand(scrm_core.read_table(DATA_DIRECTORY / file_name), choices)


def main() -> None:
    """Print the errors, the timings and the verdict of the retail plan's backtest."""
    errors = {}
    for name, (_, choices, season_length) in DATASETS.items():
        demand, horizon = load_demand(name), choices.horizon
        cutoffs = [demand.values.shape[1] - horizon * horizon_count for horizon_count in (3, 2, 1)]
        metrics = pd.DataFrame(
            evaluate_at_cutoff(demand, cutoff, horizon, season_length) for cutoff in cutoffs
        )
        errors[name] = metrics.mean()
        print(
            name,
            "mean:",
            metrics.mean().round(4).to_dict(),
            "last:",
            metrics.iloc[-1].round(4).to_dict(),
            flush=True,
        )

    demand, output_path = load_demand("Retail"), Path(os.environ["SCRM_HOME"], "out.csv")
    column_options = ["--date", "InvoiceDate", "--quantity", "Quantity", "--item", "StockCode"]
    scrm_result = run_scrm(
        "forecast",
        DATA_DIRECTORY / RETAIL_FILE,
        *column_options,
        "--every",
        "week",
        "--horizon",
        4,
        "--out",
        output_path,
    )
    peer_output = run_statsforecast(
        demand.values[(~np.isnan(demand.values)).sum(axis=1) >= 8], 4, 1, "backtest"
    )
    quality = "Error {SCRM:.3f} / {IMAPA:.3f}, its best".format_map(errors["Retail"])
    print_comparison(
        "Backtest and forecast retail",
        "statsforecast",
        scrm_result.seconds,
        peer_output["seconds"],
        quality,
    )
    for copy_count in (1, 10):
        tiled_demand = replace(demand, values=np.tile(demand.values, (copy_count, 1)))
        start_time = time.perf_counter()
        forecast = scrm_core.forecast(tiled_demand, 4)
        print(f"{len(forecast.bounds[0]):,} items: {time.perf_counter() - start_time:.1f} s")
    forecast = scrm_core.forecast(demand, 4)
    plan = scrm_core.Plan(
        forecast,
        scrm_core.supply_of(demand.items, None),
        scrm_core.PlanSettings(),
        scrm_core.Policy(),
    )
    print(scrm_core.replay(plan).verdict())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        os.environ["SCRM_HOME"] = directory
        main()
