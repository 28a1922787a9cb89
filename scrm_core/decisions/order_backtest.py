"""Period-by-period simulation of the plan and of a textbook baseline over the backtest windows.

Both policies have the same review period and the same order arithmetic. They differ only in their
demand forecast and safety stock. Unmet demand is lost.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from scrm_core.arrays import FloatArray
from scrm_core.decisions.actions import get_lot_sizes
from scrm_core.decisions.order_plan import SERVICE_LEVELS, Plan
from scrm_core.errors import QuestionError
from scrm_core.forecasting.prediction_intervals import compute_safety_stock
from scrm_core.forecasting.series import PERIOD_DAYS
from scrm_core.forecasting.smoothing import compute_nan_mean
from scrm_core.formatting import format_count
from scrm_core.inventory.replenishment import REVIEW_DAYS, compute_replenishment

PLAN_POLICY, BASELINE_POLICY = "The plan", "Mean demand and a normal safety stock"


@dataclass(frozen=True, eq=False)
class OrderBacktest:
    """The simulated performance of the plan and of the baseline.

    Attributes:
        curves: By policy name, a frame indexed by service level, with the fill rate (`fill`) and
            the mean inventory value (`stock`).
        service_level: The plan's target cycle service level.
        duration_text: The length of the simulation, such as "12 weeks".
    """

    curves: dict[str, pd.DataFrame]
    service_level: float
    duration_text: str

    @property
    def stock_saving(self) -> float | None:
        """The fraction of the baseline's inventory that the plan saves at the same fill rate.

        None if the plan does not reach that fill rate, or the baseline holds no inventory.
        """
        plan_curve = self.curves[PLAN_POLICY].sort_values("fill")
        baseline_point = self.curves[BASELINE_POLICY].loc[self.service_level]
        plan_stock = np.interp(
            baseline_point["fill"], plan_curve["fill"], plan_curve["stock"], right=np.nan
        )
        return (
            None
            if np.isnan(plan_stock) or not baseline_point["stock"]
            else float(1 - plan_stock / baseline_point["stock"])
        )

    def verdict(self) -> str:
        """Describe the two fill rates and the difference in inventory."""
        plan_fill_rate, baseline_fill_rate = (
            self.curves[name]["fill"][self.service_level] for name in (PLAN_POLICY, BASELINE_POLICY)
        )
        fill_text = (
            f"Over the last {self.duration_text}, the plan would have met {plan_fill_rate:.1%} of "
            f"demand, and the plain rule {baseline_fill_rate:.1%}."
        )
        if self.stock_saving is None:
            return fill_text
        difference_text = (
            f"{abs(self.stock_saving):.0%} {'less' if self.stock_saving > 0 else 'more'}"
        )
        difference_text = "as much" if difference_text.startswith("0%") else difference_text
        return (
            f"{fill_text} For the same {baseline_fill_rate:.1%}, "
            f"the plan holds {difference_text} stock."
        )


def replay(plan: Plan) -> OrderBacktest:
    """Backtest `plan` against a baseline of mean demand and a normal safety stock.

    The first backtest window only supplies forecast errors. Forecasts are updated once per window.

    Args:
        plan: Supplies the forecast, the lead times, the lot sizes and the service level.

    Returns:
        The fill rate and the mean inventory value of both policies, at each service level.

    Raises:
        QuestionError: The forecast has fewer than two backtest windows.
    """
    forecast, service_level = plan.forecast, plan.settings.service
    demand, period_days = forecast.demand.values, PERIOD_DAYS[forecast.demand.frequency]
    if len(forecast.origins) < 2:
        raise QuestionError("The history is too short for a replay.")
    protection_periods = (plan.stock.lead_time_days + max(REVIEW_DAYS, period_days)) / period_days
    windows = list(enumerate(forecast.origins))[1:]
    means = [np.nan_to_num(compute_nan_mean(demand[:, :origin])) for _, origin in windows]
    standard_deviations = [
        np.sqrt(np.nan_to_num(compute_nan_mean((demand[:, :origin] - mean[:, None]) ** 2)))
        for (_, origin), mean in zip(windows, means, strict=True)
    ]
    window_residuals = [
        forecast.get_backtest_residuals(window_index) for window_index, _ in windows
    ]
    curves: dict[str, dict[float, tuple[float, float]]] = {PLAN_POLICY: {}, BASELINE_POLICY: {}}
    for level in sorted({*SERVICE_LEVELS, service_level}):
        plan_parameters = [
            (
                forecast.blends[window_index][1].mean(axis=1),
                compute_safety_stock(
                    residuals,
                    *forecast.scales_and_segments[window_index],
                    protection_periods,
                    level,
                ),
            )
            for (window_index, _), residuals in zip(windows, window_residuals, strict=True)
        ]
        baseline_parameters = [
            (mean, ndtri(level) * standard_deviation * np.sqrt(protection_periods))
            for mean, standard_deviation in zip(means, standard_deviations, strict=True)
        ]
        curves[PLAN_POLICY][level] = _simulate_policy(plan, plan_parameters)
        curves[BASELINE_POLICY][level] = _simulate_policy(plan, baseline_parameters)
    frames = {name: pd.DataFrame(points, ["fill", "stock"]).T for name, points in curves.items()}
    return OrderBacktest(
        frames,
        service_level,
        format_count(demand.shape[1] - windows[0][1], forecast.demand.frequency),
    )


def _simulate_policy(
    plan: Plan, window_parameters: list[tuple[FloatArray, FloatArray]]
) -> tuple[float, float]:
    """Return the fill rate and the mean on-hand value of the items with history at the start.

    `window_parameters` holds each window's demand per period and safety stock, by item.
    """
    forecast, cover_days = plan.forecast, plan.settings.cover_days
    period_days, start_period = PERIOD_DAYS[forecast.demand.frequency], forecast.origins[1]
    has_history = ~np.isnan(compute_nan_mean(forecast.demand.values[:, :start_period]))
    demand = np.nan_to_num(forecast.demand.values[:, start_period:]) * has_history[:, None]
    lead_time_periods = np.maximum(np.round(plan.stock.lead_time_days / period_days), 0).astype(int)
    lot_sizes = get_lot_sizes(plan.frame, plan.schema, plan.policy)
    item_indices = np.arange(len(demand))
    no_backorders = np.zeros(len(demand))
    receipts = np.zeros((len(demand), demand.shape[1] + 1))
    demand_rate, safety_units = window_parameters[0]
    initial_cover_periods = lead_time_periods + 1 + cover_days / period_days / 2
    on_hand = np.ceil(demand_rate * initial_cover_periods + safety_units) * has_history
    total_sold, total_inventory_value = 0.0, 0.0
    for period in range(demand.shape[1]):
        demand_rate, safety_units = window_parameters[
            period // forecast.backtest_forecasts.shape[3]
        ]
        in_transit = receipts[:, period:].sum(axis=1)
        stock = replace(
            plan.stock,
            on_hand=on_hand,
            in_transit=in_transit,
            backorders=no_backorders,
            safety_stock=safety_units,
            demand_rates=demand_rate[:, None] / period_days,
        )
        order = compute_replenishment(
            stock, stock.lead_time_days, *lot_sizes, cover_days, max(REVIEW_DAYS, period_days)
        )
        receipts[item_indices, np.minimum(period + lead_time_periods, demand.shape[1])] += (
            order.quantity * order.is_due * has_history
        )
        on_hand = on_hand + receipts[:, period]
        sold_units = np.minimum(on_hand, demand[:, period])
        on_hand, total_sold = on_hand - sold_units, total_sold + sold_units.sum()
        total_inventory_value += np.nansum(on_hand * plan.prices)
    return total_sold / max(float(demand.sum()), 1e-12), total_inventory_value / demand.shape[1]
