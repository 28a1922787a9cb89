"""Selection of the actions that remove the most expected loss within a budget."""

import numpy as np
import pandas as pd
import scipy

from scrm_core.arrays import IntArray

_CORE_SIZE = 200
_CURVE_POINT_COUNT = 200


def within_budget(actions: pd.DataFrame, budget: float) -> pd.DataFrame:
    """Select the actions with the largest total saving whose total cost is within `budget`.

    This is a 0/1 knapsack problem. Actions are sorted by saving per unit of cost, and the 200
    around the first that does not fit are solved as an integer program. Those before them are
    selected, and those after them are not. Actions that share an `order_id` are selected together
    or not at all.

    Args:
        actions: A frame from `recommend`, with the columns `cost` and `saves`.
        budget: The maximum total cost, in the unit of `cost`.

    Returns:
        The selected rows of `actions`, by descending saving per unit of cost.
    """
    totals, bundle_indices = _bundle_by_order(actions)
    selected_bundles = _solve_knapsack(sort_by_return(totals[totals["cost"] <= budget]), budget)
    ranks = selected_bundles.index.get_indexer(pd.Index(bundle_indices))
    indices = np.flatnonzero(ranks >= 0)
    return actions.iloc[indices[np.argsort(ranks[indices], kind="stable")]]


def _bundle_by_order(actions: pd.DataFrame) -> tuple[pd.DataFrame, IntArray]:
    """Return the cost and saving of each indivisible bundle, and each action's bundle index."""
    bundle_indices = np.arange(len(actions))
    if "order_id" in actions:
        codes = pd.factorize(actions["order_id"])[0]
        bundle_indices = np.where(codes < 0, bundle_indices, len(actions) + codes)
    totals = actions[["cost", "saves"]].groupby(bundle_indices).sum(min_count=1)
    return totals, bundle_indices


def _solve_knapsack(ranked_actions: pd.DataFrame, budget: float) -> pd.DataFrame:
    costs, savings = ranked_actions["cost"].to_numpy(), ranked_actions["saves"].to_numpy()
    break_index = int(np.searchsorted(costs.cumsum(), budget, side="right"))
    if break_index == len(ranked_actions):
        return ranked_actions
    core_start = max(0, break_index - _CORE_SIZE // 2)
    core_slice = slice(core_start, core_start + _CORE_SIZE)
    remaining_budget = budget - costs[:core_start].sum()
    solution = scipy.optimize.milp(
        -savings[core_slice] / savings[core_slice].max(),
        constraints=scipy.optimize.LinearConstraint(costs[core_slice], ub=remaining_budget),
        integrality=1,
        bounds=scipy.optimize.Bounds(0, 1),
        options={"node_limit": 2000},
    )
    return ranked_actions.take(
        [*range(core_start), *(core_start + np.flatnonzero(solution.x > 0.5))]
    )


def sort_by_return(actions: pd.DataFrame) -> pd.DataFrame:
    """Return the actions with a known cost and a positive saving, by descending saving per cost."""
    candidates = actions[(actions["saves"] > 0) & actions["cost"].notna()]
    return candidates.iloc[np.argsort(candidates["cost"] / candidates["saves"], kind="stable")]


def compute_loss_by_budget(actions: pd.DataFrame, total_loss: float) -> pd.Series:
    """Return the remainder of `total_loss`, indexed by the cumulative cost of `actions`.

    Actions are taken greedily by saving per unit of cost. The curve has at most 200 points.
    """
    ranked_bundles = sort_by_return(_bundle_by_order(actions)[0])
    cumulative_cost, cumulative_saving = (
        np.r_[0, ranked_bundles[name].cumsum()] for name in ("cost", "saves")
    )
    point_indices = np.unique(
        np.geomspace(1, len(cumulative_cost), _CURVE_POINT_COUNT).round().astype(int) - 1
    )
    return pd.Series(total_loss - cumulative_saving[point_indices], cumulative_cost[point_indices])
