"""Synthetic purchase orders with a known state for every line."""

from datetime import date

import numpy as np
import pandas as pd


def make_purchase_orders(export_age_days=0, row_count=600, seed=0):
    """Return an export made `export_age_days` ago, and each line's true state.

    The states are "on time", "late", "overdue", "not due", "early" (received, not yet due) and
    "cancelled". The supplier Zinc never delivers 60% of its lines, and is on time otherwise.
    """
    rng = np.random.default_rng(seed)
    export_date = pd.Timestamp(date.today()) - pd.Timedelta(days=export_age_days)
    order_dates = export_date - pd.to_timedelta(np.linspace(300, 1, row_count).round(), unit="D")
    due_dates = order_dates + pd.Timedelta(days=20)
    supplier = rng.choice(["Iron", "Tin", "Zinc"], row_count)
    is_late = (supplier != "Zinc") & (rng.random(row_count) < 0.25)
    arrival_dates = due_dates + pd.to_timedelta(
        np.where(is_late, 3, -rng.integers(9, size=row_count)), "D"
    )
    is_lost = (supplier == "Zinc") & (rng.random(row_count) < 0.6)
    is_cancelled = rng.random(row_count) < 0.08
    is_received = (arrival_dates < export_date) & ~is_lost & ~is_cancelled
    is_due = due_dates < export_date
    state = np.select(
        [is_cancelled, ~is_received & is_due, ~is_received, ~is_due, is_late],
        ["cancelled", "overdue", "not due", "early", "late"],
        "on time",
    )
    quantity = rng.integers(1, 90, row_count)
    frame = pd.DataFrame(
        {
            "PO number": [f"P-{index}" for index in range(row_count)],
            "Vendor": supplier,
            "Site": rng.choice(["North", "South"], row_count),
            "Order date": order_dates,
            "Quantity": quantity,
            "Unit price": rng.integers(2, 40, row_count),
            "Due date": due_dates,
            "Receipt date": arrival_dates.where(is_received),
            "Booked in": quantity * is_received,
            "Status": np.select([is_cancelled, is_received], ["Cancelled", "Closed"], "Open"),
        }
    )
    return frame, pd.Series(state)
