"""Print each preset's predicted change in events, divided by the change in the simulator."""

import pandas as pd

from benchmarks.timing import SEEDS
from scrm_core.tables.demos.stock import DistributorParameters
from tests.scenario_simulation import simulate_delivery_presets, simulate_stock_presets

# The delay formula was selected on the first three distributors; the others are held out.
DISTRIBUTORS = {
    "The demo": DistributorParameters(),
    "Short lead times": DistributorParameters(
        lead_time_weeks=(1, 2, 3, 4), order_cover_weeks=4, safety_factor_range=(1, 3)
    ),
    "Lumpy demand": DistributorParameters(demand_shape=1, on_time_rate=0.65, order_cover_weeks=12),
    "Long lead times (new)": DistributorParameters(
        lead_time_weeks=(6, 10, 14, 18), order_cover_weeks=10
    ),
    "Thin stock (new)": DistributorParameters(
        safety_factor_range=(0.5, 1.5), order_cover_weeks=5, on_time_rate=0.9
    ),
    "Poor forecasts (new)": DistributorParameters(
        forecast_error=0.5, demand_shape=3, safety_factor_range=(2, 4)
    ),
}


def compute_mean_ratios(changes_per_seed: list[dict[str, tuple[float, float]]]) -> pd.Series:
    """Return the ratio of predicted to actual change for each preset, averaged over the seeds."""
    return pd.DataFrame(
        [
            {name: predicted / actual for name, (predicted, actual) in changes.items()}
            for changes in changes_per_seed
        ]
    ).mean()


if __name__ == "__main__":
    ratios = {
        name: compute_mean_ratios([simulate_stock_presets(distributor, seed) for seed in SEEDS])
        for name, distributor in DISTRIBUTORS.items()
    }
    ratios["Deliveries"] = compute_mean_ratios([simulate_delivery_presets(seed) for seed in SEEDS])
    print(pd.DataFrame(ratios).T.round(2).to_string(na_rep="–"))
