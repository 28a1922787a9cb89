"""The projection and its order, against closed forms and a day-by-day simulation."""

import numpy as np
import pytest
from scipy import stats

from scrm_core.forecasting.demand_distribution import DemandDistribution, DemandSpread
from scrm_core.inventory.allocation import Tranches, allocate_budget, allocate_transfers
from scrm_core.inventory.ordering import OrderCycle, OrderRules
from scrm_core.inventory.projection import project_inventory

HORIZON_DAYS = 42


def to_array(value):
    return np.array([value], float)


def to_daily(units_by_day):
    return np.array([[units_by_day.get(day, 0) for day in range(HORIZON_DAYS)]], float)


def project(stock, rate, receipts=None, firm=None, dispersion=1, level_variance=0, lead_days=14):
    spread = DemandSpread(*map(to_array, (dispersion, level_variance, min(dispersion, 1))))
    forecast = np.full((1, HORIZON_DAYS), float(rate))
    demand = DemandDistribution(forecast, to_daily(firm or {}), spread)
    return project_inventory(
        to_array(stock),
        to_daily(receipts or {}),
        demand,
        to_array(lead_days),
        horizon_days=HORIZON_DAYS,
    )


def build_cycle(projection, **overrides):
    values = {"shortage_cost": 0.3, "holding_cost": 0.25 / 365, "order_cost": 0, "pack_size": 1}
    values |= dict.fromkeys(("reorder_point", "safety_stock", "service_level"), np.nan)
    values |= {"minimum_order": 0} | overrides
    rules = OrderRules(7, **{name: to_array(value) for name, value in values.items()})
    return OrderCycle.from_projection(projection, rules)


def compute_order(projection, **overrides):
    cycle = build_cycle(projection, **overrides)
    return cycle.compute_order(np.ceil(cycle.compute_requirement()[0].round(6)), to_array(0))[0]


def simulate_lost_sales(stock, rate, receipts, dispersion=1, level_variance=0):
    """Return the units lost, by path and day."""
    rng, path_count = np.random.default_rng(0), 20_000
    rates = np.full(path_count, float(rate))
    if level_variance:
        rates *= rng.gamma(1 / level_variance, level_variance, path_count)
    on_hand, lost = np.full(path_count, float(stock)), np.zeros((path_count, HORIZON_DAYS))
    for day in range(HORIZON_DAYS):
        on_hand += receipts.get(day, 0)
        day_rates = rng.gamma(rates / (dispersion - 1), dispersion - 1) if dispersion > 1 else rates
        demand = rng.poisson(day_rates)
        lost[:, day] = np.maximum(demand - on_hand, 0)
        on_hand = np.maximum(on_hand - demand, 0)
    return lost


@pytest.mark.parametrize(("stock", "rate"), [(0, 0.02), (3, 0.1), (30, 1), (300, 10)])
def test_shortage_and_probability_match_poisson(stock, rate):
    projection, counts = project(stock, rate), np.arange(1000)
    loss = np.maximum(counts - stock, 0) @ stats.poisson.pmf(counts, 28 * rate)
    assert projection.compute_expected_shortage(28) == pytest.approx(loss, rel=1e-4)
    expected_probability = stats.poisson.sf(stock, 28 * rate)
    assert projection.compute_stockout_probability(28) == pytest.approx(expected_probability, 1e-4)


def test_sales_variance_matches_summation():
    counts, spread = np.arange(3000), DemandSpread(*map(to_array, (3, 0.1, 1)))
    probabilities = stats.nbinom.pmf(counts, 5, 0.2)  # Mean 20, variance 100.
    sales = np.minimum(counts, 23.5)
    expected = sales**2 @ probabilities - (sales @ probabilities) ** 2
    assert spread.compute_sales_variance(to_array(20), to_array(23.5)) == pytest.approx(expected)


SIMULATED_CASES = [
    (100, 10, {20: 300}, 1, 0),
    (100, 10, {10: 100, 20: 100}, 4, 0),
    (120, 10, {10: 90, 17: 70, 24: 70}, 3, 0.09),
    (2, 0.2, {10: 2, 20: 2}, 1, 0),
    (20, 2, {7: 20, 21: 30}, 15, 0.04),
]


@pytest.mark.parametrize(
    ("stock", "rate", "receipts", "dispersion", "level_variance"), SIMULATED_CASES
)
def test_risk_with_receipts_matches_simulation(stock, rate, receipts, dispersion, level_variance):
    lost = simulate_lost_sales(stock, rate, receipts, dispersion, level_variance)[:, :30].sum(
        axis=1
    )
    projection = project(stock, rate, receipts, None, dispersion, level_variance)
    assert projection.compute_expected_shortage(30) == pytest.approx(lost.mean(), rel=0.2)
    assert projection.compute_stockout_probability(30) == pytest.approx((lost > 0).mean(), abs=0.06)


@pytest.mark.parametrize(
    ("stock", "receipts"), [(0, {}), (100, {}), (140, {}), (90, {7: 70}), (170, {})]
)
def test_order_meets_service_level_in_simulation(stock, receipts):
    order = compute_order(project(stock, 10, receipts, None, 4, 0.04), service_level=0.9)
    lost = simulate_lost_sales(stock, 10, receipts | {14: order}, 4, 0.04)[:, 14:21]
    assert 0.89 <= (lost.sum(axis=1) == 0).mean() <= 0.95


def test_order_is_base_stock_with_no_lead_time():
    order = compute_order(project(20, 10, lead_days=0), service_level=0.95)
    assert order == stats.poisson.ppf(0.95, 70) - 20


def test_order_of_fast_mover_is_near_newsvendor_quantile():
    order = compute_order(project(0, 100, lead_days=0), shortage_cost=9, holding_cost=1 / 7)
    assert order == pytest.approx(stats.poisson.ppf(0.9, 700), abs=1)


def test_order_of_lumpy_item_is_below_newsvendor_quantile():
    projection = project(0, 1, dispersion=30, lead_days=0)
    order = compute_order(projection, shortage_cost=50, holding_cost=1 / 7)
    assert 0 < order < 0.6 * stats.nbinom.ppf(50 / 51, 7 / 29, 1 / 30)


def test_order_cost_gives_economic_order_quantity():
    order = compute_order(project(0, 10), order_cost=50, holding_cost=0.1, shortage_cost=10)
    assert order == 100


def test_minimum_order_waits_until_it_saves_more_than_it_costs():
    assert compute_order(project(225, 10)) > 0
    assert compute_order(project(225, 10), minimum_order=1000) == 0
    assert compute_order(project(150, 10), minimum_order=1000) == 1000
    assert compute_order(project(0, 0.1), minimum_order=1000) == 0
    assert compute_order(project(-2, 0.1), minimum_order=1000) == 1000


def test_receipt_serves_demand_of_its_day():
    assert project(100, 10, {10: 50}).find_stockout_days() == 15
    assert project(100, 10, {11: 50}).find_stockout_days() == 10


def test_owed_units_wait_for_a_receipt_and_count_once():
    projection = project(-30, 0, {5: 20, 10: 100}, {8: 15})
    assert projection.compute_expected_shortage(28) == 45
    assert projection.compute_state(28).supply == 75
    assert project(-30, 0, {0: 30}).compute_stockout_probability(28) == 0


def test_project_inventory_rejects_mismatched_shapes():
    demand = project(0, 1).demand
    with pytest.raises(ValueError, match=r"shape \(1, 5\)"):
        project_inventory(to_array(0), np.zeros((1, 5)), demand, to_array(1), horizon_days=5)


def test_transfers_serve_largest_requirement_within_the_item():
    items, requirement = np.array([0, 0, 0, 1]), np.array([30.0, 0, 50, 10])
    transfers = allocate_transfers(items, requirement, np.array([0.0, 60, 0, 0]))
    assert transfers.tolist() == [10, 0, 50, 0]


def test_budget_skips_a_minimum_that_does_not_fit():
    tranches = Tranches(
        quantity=np.array([[10.0, 10], [100, 0], [5, 20]]),
        saving=np.array([[90.0, 1], [500, 0], [20, 40]]),
    )
    order = allocate_budget(tranches, np.ones(3), np.array([1.0, 1, 5]), 27)
    assert order.tolist() == [12, 0, 15]
