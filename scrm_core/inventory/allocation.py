"""Share what is scarce among positions: another location's excess, and a budget."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from scrm_core.arrays import FloatArray, IntArray
from scrm_core.inventory.ordering import OrderCycle
from scrm_core.inventory.projection import TOLERANCE
from scrm_core.inventory.replenishment import round_up_to_packs

_TRANCHE_COUNT = 12


def allocate_transfers(items: IntArray, requirement: FloatArray, excess: FloatArray) -> FloatArray:
    """Return the units that each position receives from the `excess` of its item's others.

    The largest `requirement` is served first. All arrays have shape (n_positions,), and `items`
    holds codes from 0.
    """
    order = np.argsort(-requirement, kind="stable")
    available = np.bincount(items, np.where(requirement > 0, 0, excess))[items]
    claimed = np.empty(len(items))
    claimed[order] = pd.Series(requirement[order]).groupby(items[order]).cumsum()
    return np.asarray(np.clip(available - (claimed - requirement), 0, requirement))


@dataclass(frozen=True, eq=False)
class Tranches:
    """Orders split into steps that a budget can buy one by one.

    Attributes:
        quantity: The units of each step, of shape (n_positions, n_steps). The first is the
            smallest order allowed.
        saving: The fall in expected shortage cost that each step brings, of the same shape.
    """

    quantity: FloatArray
    saving: FloatArray


def split_orders(cycle: OrderCycle, order: FloatArray, other_supply: FloatArray) -> Tranches:
    """Split each `order` into steps of whole packs. See `OrderCycle.compute_order`."""
    rules = cycle.rules
    smallest_order = np.maximum(rules.minimum_order, rules.pack_size)
    totals = [np.zeros(len(order))]
    for fraction in np.linspace(0, 1, _TRANCHE_COUNT):
        packs = round_up_to_packs(np.maximum(fraction * order, smallest_order), rules.pack_size)
        totals.append(np.minimum(packs * rules.pack_size, order))
    shortages = np.column_stack([cycle.compute_shortage(other_supply + total) for total in totals])
    saving = -np.diff(shortages, axis=1) * rules.shortage_cost[:, None]
    return Tranches(np.diff(np.column_stack(totals), axis=1), saving)


def allocate_budget(
    tranches: Tranches, unit_cost: FloatArray, pack_size: FloatArray, budget: float
) -> FloatArray:
    """Buy `tranches` by falling saving per unit of money, and return the units per position.

    Of a step that does not fit, the whole packs that do are bought, unless it is the first.
    A position whose `unit_cost` is NaN or 0 uses no budget.
    """
    unit_cost = np.nan_to_num(unit_cost)
    values = tranches.quantity * unit_cost[:, None]
    returns = np.where(values > 0, tranches.saving / np.maximum(values, 1e-12), np.inf)
    # A step never ranks above the one before it, whatever the rounding error.
    returns = np.minimum.accumulate(returns, axis=1)
    positions, steps = np.nonzero(tranches.quantity > 0)
    ranking = np.argsort(-returns[positions, steps], kind="stable")
    order, is_closed = np.zeros(len(unit_cost)), np.zeros(len(unit_cost), bool)
    for position, step in zip(positions[ranking].tolist(), steps[ranking].tolist(), strict=True):
        if is_closed[position]:
            continue
        quantity = tranches.quantity[position, step]
        if values[position, step] > budget + TOLERANCE:
            is_closed[position] = True
            pack_count = max(budget, 0) // (unit_cost[position] * pack_size[position])
            quantity = pack_count * pack_size[position] if step else 0
        order[position] += quantity
        budget -= quantity * unit_cost[position]
    return order
