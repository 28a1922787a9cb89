"""Compare each preset's predicted change in event count with the change in the simulator."""

from dataclasses import replace

import numpy as np

import scrm_core
from scrm_core.decisions.scenario_presets import build_presets
from scrm_core.tables.demos.deliveries import simulate_deliveries
from scrm_core.tables.demos.stock import Shock, simulate_stock

_ROW_COUNT = 48_000


def predict_event_change(worklist, title, magnitude=None, **segment):
    """Return the change in expected events under the preset `title`.

    Args:
        worklist: The scored rows.
        title: The preset's key.
        magnitude: The preset's parameter, or None for its default.
        segment: The values, by column, of the rows that the preset applies to.
    """
    preset = build_presets(worklist)[title]
    scenario = replace(preset.build_scenario(magnitude or preset.default), segment=segment)
    result = scrm_core.play(worklist, scenario)
    return result.after.expected - result.before.expected


def simulate_stock_presets(distributor, seed):
    """Return the predicted and the simulated change in backorders, by preset title.

    The model is trained on one simulation of `distributor`, and scores the items of another.
    """
    run = scrm_core.train(simulate_stock(seed=seed, distributor=distributor), seed=seed)
    baseline_frame = simulate_stock(_ROW_COUNT, seed + 100, distributor)
    has_target = baseline_frame["backorder"].notna().to_numpy()
    worklist = scrm_core.worklist(run, baseline_frame[has_target])
    lost_suppliers = tuple(baseline_frame["supplier"].cat.categories[:4])
    window_months = {
        "forecast_3_months": 3,
        "forecast_6_months": 6,
        "sales_1_month": 1,
        "sales_3_months": 3,
    }
    daily_demand = (
        sum(baseline_frame[name] / (months * 365.25 / 12) for name, months in window_months.items())
        / 4
    )
    shocks = {
        "Supplier delay": ({}, Shock(delay_weeks=2)),
        "Demand surge": ({}, Shock(extra_demand=0.3)),
        "More safety stock": ({}, Shock(extra_stock=np.ceil(7 * daily_demand.to_numpy()))),
        "Lost supplier": (
            {"supplier": lost_suppliers},
            Shock(99 * baseline_frame["supplier"].isin(lost_suppliers).to_numpy()),
        ),
        "Lockdown": ({"site": ("Lyon",)}, Shock(3 * (baseline_frame["site"] == "Lyon").to_numpy())),
    }

    def count_events(shock):
        return (
            simulate_stock(_ROW_COUNT, seed + 100, distributor, shock)["backorder"] == "Yes"
        ).sum()

    baseline_event_count = count_events(None)
    return {
        title: (
            predict_event_change(worklist, title, **segment),
            count_events(shock) - baseline_event_count,
        )
        for title, (segment, shock) in shocks.items()
    }


def simulate_delivery_presets(seed):
    """Return the predicted and the simulated change in late deliveries, by preset title."""
    run = scrm_core.train(simulate_deliveries(seed=seed), seed=seed)
    baseline_frame = simulate_deliveries(seed=seed + 100)
    is_settled = (baseline_frame["Order date"] < "2025-11-01").to_numpy()
    worklist = scrm_core.worklist(run, baseline_frame[is_settled])

    def simulate_event_change(row_mask=True, **shock):
        is_late = simulate_deliveries(seed=seed + 100, **shock)["Late"] == "Yes"
        return (is_late.astype(int) - (baseline_frame["Late"] == "Yes"))[
            is_settled & row_mask
        ].sum()

    is_coast = (baseline_frame["Region"] == "Coast").to_numpy()
    return {
        "Supplier delay": (
            predict_event_change(worklist, "Supplier delay"),
            simulate_event_change(delay_days=2),
        ),
        "Lockdown": (
            predict_event_change(worklist, "Lockdown", Region=("Coast",)),
            simulate_event_change(is_coast, delay_days=21),
        ),
        "Another shipping mode": (
            predict_event_change(worklist, "Another shipping mode", "Express"),
            simulate_event_change(ship_by="Express"),
        ),
    }
