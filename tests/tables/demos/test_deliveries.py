from scrm_core.questions.asking import ask
from scrm_core.tables.demos.deliveries import simulate_deliveries
from scrm_core.tables.reading import read_table


def test_simulate_deliveries_respects_seed_and_row_count():
    frame = simulate_deliveries(500, seed=3)
    assert len(frame) == 500
    assert frame.equals(simulate_deliveries(500, seed=3))
    assert not frame.equals(simulate_deliveries(500, seed=4))


def test_late_matches_delivery_dates_and_is_constant_per_order():
    frame = simulate_deliveries()
    assert (frame["Late"] == "Yes").equals(frame["Delivered date"] > frame["Promised date"])
    assert frame["Late"].isna().equals(frame["Delivered date"].isna())
    assert 0 < frame["Late"].isna().mean() < 0.05
    orders = frame.groupby("Order number")
    assert orders.size().max() > 3
    assert orders["Late"].nunique(dropna=False).max() == 1


def test_ask_infers_deliveries_target_and_leaks():
    question = ask(read_table(simulate_deliveries()))
    assert (question.outcome, question.positive) == ("Late", "Yes")
    assert (question.get_column("time"), question.get_column("group")) == (
        "Order date",
        "Order number",
    )
    expected_leaks = {
        "Ship date",
        "Delivered date",
        "Actual days",
        "Delivery status",
        "Delay reason",
    }
    assert set(question.leaks) == expected_leaks
    assert set(question.reasons) == expected_leaks | {"Order number", "Customer id", "Late"}
