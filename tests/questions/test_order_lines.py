import numpy as np
import pandas as pd
import pytest

from scrm_core.questions.asking import ask
from scrm_core.questions.outcomes import labels_of
from scrm_core.questions.question import Choices
from scrm_core.questions.split import LEFT_OUT, OPEN
from scrm_core.tables.reading import read_table
from tests.purchase_orders import make_purchase_orders

EXPECTED_LABELS = {
    "on time": 0,
    "late": 1,
    "overdue": 1,
    "not due": OPEN,
    "early": LEFT_OUT,
    "cancelled": LEFT_OUT,
}


def compute_labels(frame, choices=None):
    """Return the row labels of `frame` under the question that `ask` resolves for it."""
    table = read_table(frame)
    return labels_of(table, ask(table, choices)).tolist()


@pytest.mark.parametrize("export_age_days", [0, 45, 700])
def test_labels_match_line_states_at_any_export_age(export_age_days):
    frame, states = make_purchase_orders(export_age_days)
    assert set(states) == set(EXPECTED_LABELS)
    assert compute_labels(frame) == states.map(EXPECTED_LABELS).tolist()


@pytest.mark.parametrize(
    ("header", "cancelled_value", "active_value"),
    [
        ("Line state", "VOID", "Active"),
        ("Progress", "Canceled", "Confirmed"),
        ("Status", "CANC", "REL"),
        ("Deletion indicator", "X", None),
        ("Cancelled on", pd.Timestamp("2020-01-01"), pd.NaT),
    ],
)
def test_cancellation_is_read_from_status_flag_or_date(header, cancelled_value, active_value):
    frame, states = make_purchase_orders()
    frame = frame.drop(columns="Status")
    frame[header] = [cancelled_value if state == "cancelled" else active_value for state in states]
    assert compute_labels(frame) == states.map(EXPECTED_LABELS).tolist()


@pytest.mark.parametrize("open_value", [None, "No"])
def test_lateness_target_column_labels_overdue_rows_as_late(open_value):
    frame, states = make_purchase_orders()
    late_values = np.where(frame["Receipt date"] > frame["Due date"], "Yes", "No")
    frame["Late"] = np.where(frame["Receipt date"].isna(), open_value, late_values)
    assert compute_labels(frame, Choices(target="Late")) == states.map(EXPECTED_LABELS).tolist()


def test_durations_count_from_the_order_date():
    frame, states = make_purchase_orders()
    frame["Promised days"] = (frame.pop("Due date") - frame["Order date"]).dt.days
    frame["Actual days"] = (frame.pop("Receipt date") - frame["Order date"]).dt.days
    assert compute_labels(frame) == states.map(EXPECTED_LABELS).tolist()


@pytest.mark.parametrize("evidence_column", ["Status", "Received qty"])
def test_closed_line_with_no_receipt_date_is_not_overdue(evidence_column):
    frame, states = make_purchase_orders()
    frame = frame.rename(columns={"Booked in": "Received qty"})[states != "cancelled"]
    frame = frame.drop(columns=list({"Status", "Received qty"} - {evidence_column}))
    index = np.flatnonzero(states[frame.index] == "on time")[0]
    frame.loc[frame.index[index], "Receipt date"] = pd.NaT
    assert compute_labels(frame)[index] == LEFT_OUT


def test_mistyped_receipt_year_does_not_move_the_as_of_date():
    frame, states = make_purchase_orders(export_age_days=700)
    frame.loc[states.eq("late").idxmax(), "Receipt date"] += pd.DateOffset(years=2)
    assert compute_labels(frame) == states.map(EXPECTED_LABELS).tolist()


def test_columns_set_on_receipt_are_not_features():
    frame, states = make_purchase_orders()
    is_open = frame["Receipt date"].isna()
    frame["Balance"] = frame["Quantity"] * is_open
    frame["Step"] = np.where(is_open, "A", "B")
    frame["Dock"] = np.where(is_open, None, frame["Site"])
    expected = ("Vendor", "Site", "Order date", "Quantity", "Unit price", "Due date")
    assert ask(read_table(frame)).inputs == expected
    closed_frame = frame[states.isin(["late", "on time"])].rename(columns={"Booked in": "Qty rcvd"})
    assert "Qty rcvd" in ask(read_table(closed_frame)).leaks
