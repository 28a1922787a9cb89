"""Find the sales lines that one export repeats."""

import numpy as np
import pandas as pd

from scrm_core.erp.periods import hash_rows
from scrm_core.erp.source_lines import LoadContext, SourceLines
from scrm_core.errors import AmbiguousError

DUPLICATE_CHOICES = {"drop": "Count them once", "keep": "They are separate sales"}
# If half of all lines are repeated by chance, this many in a row are once in a million.
_MIN_REPEATED_LINES = 20
_MIN_UNIQUE_FRACTION = 0.95
_MIN_GRID_FRACTION = 0.9
_MIN_GRID_DATES = 8


def drop_repeated_lines(
    source: SourceLines, lines: pd.DataFrame, context: LoadContext
) -> pd.DataFrame:
    """Drop the `lines` of `source` that are duplicates of an earlier row in every column.

    Where ids identify a line, any repeat is a duplicate. Otherwise two equal sales on a day are
    common, and a repeat is suspected only in a stretch of days on which every line is repeated, or
    in a table that has one row for each item and period.

    Raises:
        AmbiguousError: Repeats are suspected, and the lines have no order id.
    """
    if context.options.duplicates == "keep":
        return lines
    ids = pd.DataFrame(
        {name: lines[name].cat.codes for name in ("order_id", "line") if name in lines}, lines.index
    )
    keys = pd.concat([ids, lines[["item", "location", "date", "quantity"]]], axis="columns")
    hashes = hash_rows(keys)
    # On millions of distinct values, sorting is several times faster than `duplicated`.
    sorted_hashes = np.sort(hashes.to_numpy())
    repeated_hashes = sorted_hashes[1:][np.diff(sorted_hashes) == 0]
    if not len(repeated_hashes):
        return lines
    groups = source.group_identical_rows(lines.index[hashes.isin(repeated_hashes)])
    repeat_indices = groups.index[groups.duplicated()]
    if _identifies_lines(ids.drop(index=repeat_indices)):
        duplicate_indices = repeat_indices[(ids.loc[repeat_indices] >= 0).all(axis="columns")]
    else:
        has_orders = "order_id" in ids
        if not has_orders and is_period_grid(lines.drop(index=repeat_indices)):
            duplicate_indices = repeat_indices[lines.loc[repeat_indices, "quantity"] != 0]
        else:
            duplicate_indices = _find_repeated_stretches(lines["date"].dt.normalize(), groups)
        if len(duplicate_indices) and not has_orders and not context.options.duplicates:
            days = lines.loc[duplicate_indices, "date"]
            raise AmbiguousError(
                f"{source.mapping.name}: {len(days):,} of the lines from {days.min():%Y-%m-%d} to "
                f"{days.max():%Y-%m-%d} are exact repeats of others. Say whether they are "
                "duplicates.",
                "duplicates",
                DUPLICATE_CHOICES,
            )
    context.log.add("duplicate_line", lines.loc[duplicate_indices])
    return lines.drop(index=duplicate_indices)


def _identifies_lines(ids: pd.DataFrame) -> bool:
    """An order id with a line number identifies a line. Either alone must be nearly unique."""
    if ids.shape[1] != 1:
        return ids.shape[1] == 2
    return ids.iloc[:, 0].nunique() >= _MIN_UNIQUE_FRACTION * len(ids)


def is_period_grid(lines: pd.DataFrame) -> bool:
    """Return whether nearly every item, location and date has a row, and none has two."""
    position_hashes, date_count = hash_rows(lines[["item", "location"]]), lines["date"].nunique()
    cell_count = position_hashes.nunique() * date_count
    return (
        date_count >= _MIN_GRID_DATES
        and _MIN_GRID_FRACTION * cell_count <= len(lines) <= cell_count
        and not lines.duplicated(["item", "location", "date"]).any()
    )


def _find_repeated_stretches(days: pd.Series, groups: pd.Series) -> pd.Index:
    """Return the surplus rows of each long run of `days` on which no line occurs only once.

    Args:
        days: The day of every line.
        groups: For the lines that may be repeated, a number that identical rows share.
    """
    copy_counts = groups.groupby(groups).transform("size")
    is_repeated_day = (copy_counts > 1).reindex(days.index, fill_value=False).groupby(days).all()
    stretch_by_day = (~is_repeated_day).cumsum().where(is_repeated_day)
    stretches = days.loc[groups.index].map(stretch_by_day)
    is_long = groups.groupby(stretches).transform("nunique") >= _MIN_REPEATED_LINES
    # In a stretch that was exported twice, a line that occurs four times is two sales.
    sale_counts = np.floor(copy_counts / copy_counts.groupby(stretches).transform("min"))
    is_surplus = is_long & (groups.groupby(groups).cumcount() >= sale_counts)
    surplus_indices: pd.Index = groups.index[is_surplus]
    return surplus_indices
