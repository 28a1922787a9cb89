"""Run statsforecast on two processes, and print each model's forecast total per item.

Arguments: a Parquet file of series, the horizon, the season length, and optionally "backtest" to
include three backtest windows in the time.
"""

import json
import sys
import time

import pandas as pd
from statsforecast import StatsForecast
from statsforecast.models import IMAPA, AutoETS, AutoTheta, Naive

if __name__ == "__main__":
    series, horizon, season_length = (
        pd.read_parquet(sys.argv[1]),
        int(sys.argv[2]),
        int(sys.argv[3]),
    )
    models = [AutoETS(season_length=season_length), AutoTheta(season_length=season_length), IMAPA()]
    forecaster = StatsForecast(models, freq=1, n_jobs=2, fallback_model=Naive())
    start_time = time.perf_counter()
    if "backtest" in sys.argv:
        is_long_enough = series.groupby("unique_id")["y"].transform("size") > 3 * horizon + 1
        forecaster.cross_validation(horizon, series[is_long_enough], n_windows=3, step_size=horizon)
    forecasts = forecaster.forecast(horizon, series).drop(columns="ds").set_index("unique_id")
    totals = forecasts.clip(lower=0).groupby(level=0).sum().sort_index()
    print(
        json.dumps({"seconds": time.perf_counter() - start_time, "totals": totals.to_dict("list")})
    )
