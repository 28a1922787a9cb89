"""Read columns of receipts by future period, such as "In Transit W+1" and "In Transit W+2"."""

import re
from collections import defaultdict
from collections.abc import Mapping

import pandas as pd

from scrm_core.erp.candidates import list_candidates
from scrm_core.erp.column_profile import NUMERIC_PROFILE, ColumnProfile
from scrm_core.erp.period_columns import PeriodColumns
from scrm_core.schema.header_units import normalize_text, parse_time_span

# Stands for the as-of date, which is inferred only after the columns are mapped.
RECEIPT_EPOCH = pd.Timestamp("2000-01-01")

_RELATIVE_PERIOD = re.compile(
    r"(?P<measure>.+) (?P<unit>[wsm]|wk|week|woche|semaine|semana|month|monat|mois|mes) "
    r"(?P<number>\d\d?)"
)
_PAST_PERIOD = re.compile(r"-\s*\d+\W*$")


def find_receipt_columns(profiles: Mapping[str, ColumnProfile]) -> PeriodColumns | None:
    """Return the longest set of receipt columns among `profiles`, or None if there is none.

    Units are due at the start of their period, and the first period starts at `RECEIPT_EPOCH`.
    Periods must run without a gap from 0 or 1, so that calendar weeks such as "Incoming week 37"
    are not taken for offsets. The `measure` of the result is "on_order" or "in_transit".
    """
    groups: dict[tuple[str, float], dict[str, int]] = defaultdict(dict)
    for header, profile in profiles.items():
        match = _RELATIVE_PERIOD.fullmatch(normalize_text(header))
        if not match or _PAST_PERIOD.search(header):
            continue
        span = parse_time_span(match["unit"])
        # A period in which nothing is due may be blank.
        values = profile if profile.samples else NUMERIC_PROFILE
        candidates = list_candidates(match["measure"], values, "stock")
        if span and candidates and candidates[0].field in ("on_order", "in_transit"):
            groups[candidates[0].field, span.days][header] = int(match["number"])
    for (field, days), numbers in sorted(groups.items(), key=lambda group: -len(group[1])):
        first, *_ = ordered_numbers = sorted(numbers.values())
        is_consecutive = ordered_numbers == list(range(first, first + len(numbers)))
        if first <= 1 < len(numbers) and is_consecutive:
            dates = {
                header: RECEIPT_EPOCH + pd.Timedelta(days=round((number - first) * days))
                for header, number in numbers.items()
            }
            return PeriodColumns(field, dates)
    return None


def stack_receipts(
    lines: pd.DataFrame, receipts: pd.DataFrame, as_of: pd.Timestamp
) -> pd.DataFrame:
    """Return an order line, with `quantity` and `promised_date`, for each filled receipt.

    Args:
        lines: The rows of a stock source, whose keys the order lines take.
        receipts: Units for the same rows, by the dates of `find_receipt_columns`.
        as_of: The as-of date.
    """
    keys = lines.filter(["source", "row", "item", "location", "supplier"])
    orders = pd.concat(
        keys.assign(quantity=receipts[day], promised_date=as_of + (day - RECEIPT_EPOCH))
        for day in pd.DatetimeIndex(receipts.columns)
    )
    # Each lot of an item repeats its receipts.
    orders = orders.drop_duplicates(["item", "location", "quantity", "promised_date"])
    return orders[orders["quantity"] > 0].reset_index(drop=True)
