"""Give each sales or purchase-order line one status, from its status columns and flags."""

import re

import numpy as np
import pandas as pd

from scrm_core.erp.cell_values import map_labels
from scrm_core.erp.source_lines import LoadContext, SourceLines
from scrm_core.schema.header_units import normalize_text
from scrm_core.schema.statuses import classify_order_status

STATUS_FIELDS = ("order_status", "status")
# Where columns disagree, the later one here wins: a closed line of an open order is closed.
_STATUSES = ("unknown", "open", "closed", "draft", "cancelled")
_SHIPPED_HEADER = re.compile(r"ship|deliver|invoic|bill|liefer|livr|factur|entreg|\bnet")
STATUS_TYPE = pd.CategoricalDtype(list(_STATUSES))


def classify_lines(lines: pd.DataFrame) -> pd.Series:
    """Return the `OrderStatus` of each of `lines`, with the dtype `STATUS_TYPE`."""
    ranks = [np.zeros(len(lines), int)]
    ranks += [
        map_labels(lines[name], _rank_label, 0).to_numpy()
        for name in STATUS_FIELDS
        if name in lines
    ]
    ranks += [
        lines[name].to_numpy() * _STATUSES.index(name)
        for name in ("closed", "cancelled")
        if name in lines
    ]
    codes = np.maximum.reduce(ranks)
    return pd.Series(pd.Categorical.from_codes(codes, dtype=STATUS_TYPE), lines.index)


def subtract_cancelled(
    source: SourceLines, lines: pd.DataFrame, context: LoadContext
) -> pd.DataFrame:
    """Return the `lines` of `source` with `quantity` less `cancelled_quantity`, and log that.

    A quantity that was shipped, or that a cancelled quantity exceeds, is already net of it.
    """
    if not {"quantity", "cancelled_quantity"} <= set(lines):
        return lines
    units = lines["cancelled_quantity"].abs().fillna(0)
    is_shipped = _SHIPPED_HEADER.search(normalize_text(source.mapped.columns["quantity"]))
    if is_shipped or (units > lines["quantity"].abs()).any():
        return lines
    # A line that is cancelled whole is logged by its status.
    is_reduced = (units > 0) & (lines["quantity"] > 0) & (classify_lines(lines) != "cancelled")
    context.log.add("cancelled_line", lines[is_reduced], units)
    return lines.assign(quantity=lines["quantity"] - units.where(is_reduced, 0))


def _rank_label(label: str) -> int:
    return _STATUSES.index(classify_order_status(label))
