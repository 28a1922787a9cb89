"""Separate demand from the other movements of a stock ledger, and find its stockouts."""

import numpy as np
import pandas as pd

from scrm_core.erp.cell_values import map_labels
from scrm_core.erp.source_lines import LoadContext, SourceLines
from scrm_core.errors import AmbiguousError
from scrm_core.schema.header_units import normalize_text
from scrm_core.schema.statuses import classify_movement

_KEYS = ["item", "location"]
_MAX_RETURN_FRACTION = 0.3
_MIN_ISSUE_FRACTION = 0.6
# Receipts and issues balance in units, even where the issues are few and large.
_BALANCED_VOLUME_FRACTION = 0.4
_MIN_MINORITY_FRACTION = 0.1
_MIN_MINORITY_LINES = 10


def select_issues(source: SourceLines, lines: pd.DataFrame, context: LoadContext) -> pd.DataFrame:
    """Return the `lines` of `source` that are demand or returns, with returns negative.

    Raises:
        AmbiguousError: Many quantities have each sign, and no movement type says which is demand.
    """
    quantities, movements = lines["quantity"], _classify_movements(source, lines)
    is_issue, is_return, is_other = (movements == name for name in ("issue", "return", "other"))
    is_unknown = ~(is_issue | is_return | is_other)
    is_evidence = is_issue if is_issue.any() else is_unknown
    if _has_negative_issues(source, quantities[is_evidence], context):
        context.log.add("negative_issues", lines[["source"]].head(1))
        quantities = 0 - quantities
        # With no type, a receipt cannot be told from a return, and must not reverse an issue.
        is_other |= is_unknown & (quantities < 0)
    elif is_issue.any() and is_other.any():
        is_other |= is_unknown & lines["movement_type"].notna()
    lines = lines.assign(quantity=quantities.mask(is_return, -quantities.abs()))
    if not is_other.any():
        return lines
    other_lines = lines[is_other]
    context.log.add(
        "other_movement",
        other_lines,
        other_lines["quantity"].abs(),
        other_lines["movement_type"] if "movement_type" in lines else "",
    )
    return lines[~is_other]


def _classify_movements(source: SourceLines, lines: pd.DataFrame) -> pd.Series:
    if "movement_type" not in lines:
        return pd.Series("unknown", lines.index, dtype="category")
    movements = map_labels(lines["movement_type"], classify_movement, "unknown")
    # Where no label names an issue, "Purchase" may be the customer's, or the type of the item.
    is_bare_header = normalize_text(source.mapped.columns["movement_type"]) == "type"
    kinds = set(movements.unique())
    if "issue" not in kinds and (is_bare_header or "unknown" not in kinds):
        return movements.mask(movements == "other", "unknown")
    return movements


def _has_negative_issues(source: SourceLines, quantities: pd.Series, context: LoadContext) -> bool:
    negative_count, positive_count = int((quantities < 0).sum()), int((quantities > 0).sum())
    if not negative_count:
        return False
    line_fraction = negative_count / (negative_count + positive_count)
    volume_fraction = -quantities.clip(upper=0).sum() / quantities.abs().sum()
    answer = context.options.issues
    # The answer may be about another source, so it does not overrule a clear sign.
    if answer and min(line_fraction, 1 - line_fraction) >= _MIN_MINORITY_FRACTION:
        return answer == "negative"
    if line_fraction >= _MIN_ISSUE_FRACTION:
        return True
    is_balanced = (
        volume_fraction >= _BALANCED_VOLUME_FRACTION
        and line_fraction >= _MIN_MINORITY_FRACTION
        and negative_count >= _MIN_MINORITY_LINES
    )
    is_frequent = line_fraction > _MAX_RETURN_FRACTION and negative_count > 2
    if negative_count < positive_count and not (is_balanced or is_frequent):
        return False
    raise AmbiguousError(
        f"{source.mapping.name} has {negative_count:,} negative and {positive_count:,} positive "
        "quantities. Say which are demand.",
        "issues",
        {"negative": "Negative lines are issues", "positive": "Positive lines are sales"},
    )


def flag_stockouts(lines: pd.DataFrame) -> pd.Series:
    """Return whether each of `lines` is out of stock: by its flag, or no stock and no sale."""
    if "in_stock" in lines:
        return ~lines["in_stock"]
    if "out_of_stock" in lines:
        return lines["out_of_stock"]
    if not _has_running_balance(lines):
        return pd.Series(False, lines.index)
    return (lines["on_hand"] <= 0) & ~(lines["quantity"].abs() > 0)


def list_stockout_days(ledger: pd.DataFrame, end: pd.Timestamp) -> pd.DataFrame:
    """Return a copy of each row that empties the stock for every day until the next movement.

    Args:
        ledger: Every movement, receipts included, with the balance after it in `on_hand`.
        end: The last day that the ledger covers.
    """
    if not _has_running_balance(ledger):
        return ledger.head(0)
    rows = ledger.assign(date=ledger["date"].dt.normalize())[ledger["date"].notna()]
    is_newest_first = rows["date"].iloc[0] > rows["date"].iloc[-1]
    rows = rows.iloc[:: -1 if is_newest_first else 1].sort_values("date", kind="stable")
    stop = end.normalize() + pd.Timedelta(days=1)
    next_days = rows.groupby(_KEYS)["date"].shift(-1)
    next_days = next_days.where(next_days < stop, stop)
    day_counts = ((next_days - rows["date"]).dt.days - 1).clip(lower=0) * (rows["on_hand"] <= 0)
    days = rows.loc[rows.index.repeat(day_counts)]
    offsets = days.groupby(level=0).cumcount().to_numpy() + 1
    return days.assign(date=days["date"] + offsets * np.timedelta64(1, "D"), quantity=np.nan)


def _has_running_balance(lines: pd.DataFrame) -> bool:
    """A stock column that never changes is today's figure, repeated on every line."""
    if "on_hand" not in lines:
        return False
    balances = lines.groupby(_KEYS)["on_hand"]
    return bool((balances.min() < balances.max()).any())
