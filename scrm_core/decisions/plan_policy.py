"""The costs and rules under which a dataset is planned."""

import math
from dataclasses import dataclass

from scrm_core.errors import QuestionError

MAX_POLICY_DAYS = 730


@dataclass(frozen=True)
class PlanPolicy:
    """Costs and rules for all items. An item's own figure in the dataset overrules each.

    Attributes:
        shortage_cost: The cost of one unit of unmet demand. The default is the margin, or without
            a price 30% of the unit cost.
        holding_rate: The cost of holding stock for a year, as a fraction of its unit cost.
        holding_cost: The cost of holding one unit for a week. It replaces `holding_rate`.
        order_cost: The fixed cost of placing one order line.
        service: The probability of getting through an order cycle with no stockout. It replaces
            the cost-optimal level.
        review_days: The days between two planning runs.
        lead_days: The lead time of items that have none. The default is the median of the item's
            received orders, or else 14 days.
        within_days: The days over which demand, stockout probability and shortage are reported.
            It changes no order.
        budget: The limit on the value of all new orders.

    Raises:
        QuestionError: A value is out of range.
    """

    shortage_cost: float | None = None
    holding_rate: float = 0.25
    holding_cost: float | None = None
    order_cost: float = 0
    service: float | None = None
    review_days: int = 7
    lead_days: float | None = None
    within_days: int = 28
    budget: float | None = None

    def __post_init__(self) -> None:
        for description, value, minimum, maximum in (
            ("The shortage cost", self.shortage_cost, 1e-9, math.inf),
            ("The holding rate", self.holding_rate, 1e-9, 10),
            ("The holding cost", self.holding_cost, 1e-9, math.inf),
            ("The order cost", self.order_cost, 0, math.inf),
            ("The service level", self.service, 0.5, 0.9999),
            ("The review period", self.review_days, 1, MAX_POLICY_DAYS),
            ("The lead time", self.lead_days, 0, MAX_POLICY_DAYS),
            ("The number of days to report on", self.within_days, 1, MAX_POLICY_DAYS),
            ("The budget", self.budget, 0, math.inf),
        ):
            if value is not None and not (minimum <= value <= maximum and math.isfinite(value)):
                lower_bound = "above 0" if minimum == 1e-9 else f"at least {minimum:g}"
                upper_bound = f" and at most {maximum:g}" if math.isfinite(maximum) else ""
                raise QuestionError(
                    f"{description} must be {lower_bound}{upper_bound}, not {value:g}."
                )
