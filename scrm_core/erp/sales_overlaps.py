"""Merge sales exports that cover some of the same days, within a batch and across refreshes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import pandas as pd

from scrm_core.erp.duplicates import DUPLICATE_CHOICES
from scrm_core.erp.keys import NO_KEY
from scrm_core.erp.periods import Period, hash_rows
from scrm_core.erp.source_lines import LoadContext, SourceLines
from scrm_core.errors import AmbiguousError

NO_ID = 0
_OVERLAP_FRACTION = 0.8
_DISTINCT_FRACTION = 0.2
_MIN_EVIDENCE_LINES = 20
_KEYS = ["item", "location", "date"]
_DAY = pd.Timedelta(days=1)


@dataclass(frozen=True, eq=False)
class SalesExport:
    """The dated lines of one source.

    Attributes:
        source: That source.
        lines: `source`, `row`, `item`, `location`, `date` and `quantity`, and in `order_hash` and
            `line_hash` the hashes of the order id and the line number, or `NO_ID`.
    """

    source: SourceLines
    lines: pd.DataFrame


def merge_exports(
    exports: Sequence[SalesExport], period: Period, today: pd.Timestamp, context: LoadContext
) -> pd.DataFrame:
    """Concatenate the lines of `exports`, less those that a later export repeats or replaces.

    Args:
        exports: At least one. Each has lines.
        period: The period of a line in all of them.
        today: Lines after this day are firm demand.
        context: Its log gets the lines that are dropped, except those that a refresh repeats.

    Raises:
        AmbiguousError: Two exports of one batch share some of their lines, but not most.
    """
    names = {export.lines["source"].iloc[0]: export.source.mapping.name for export in exports}
    exports = sorted(
        exports, key=lambda export: (export.source.batch, _rank_recency(export.lines, today))
    )
    merged_lines = exports[0].lines.head(0)
    for _, batch in groupby(exports, key=lambda export: export.source.batch):
        lines = merged_lines.head(0)
        for export in batch:
            shared_indices = _find_shared_lines(lines, export, period, names, context)
            shared_lines = lines.loc[shared_indices]
            context.log.add("overlapping_export", shared_lines, detail=export.source.mapping.name)
            lines = _append_lines(lines.drop(index=shared_indices), export.lines)
        replaced_indices = _find_replaced_lines(merged_lines, lines, period, today, context)
        merged_lines = _append_lines(merged_lines.drop(index=replaced_indices), lines)
    return merged_lines


def _append_lines(old_lines: pd.DataFrame, new_lines: pd.DataFrame) -> pd.DataFrame:
    if old_lines.empty:
        return new_lines.reset_index(drop=True)
    return pd.concat([old_lines, new_lines], ignore_index=True)


def _rank_recency(lines: pd.DataFrame, today: pd.Timestamp) -> tuple[pd.Timestamp, pd.Timestamp]:
    """Return a late date of the history, which a few firm orders do not move, and its last."""
    dates = lines["date"].where(lines["date"] < today, today)
    past_dates = dates[dates < today] if (dates < today).any() else dates
    return pd.Timestamp(past_dates.quantile(0.9, "lower")), dates.max()


def flag_shared_locations(lines: pd.DataFrame, other_lines: pd.DataFrame) -> pd.Series:
    """Return whether `other_lines` has each line's location. No location matches any."""
    locations = other_lines["location"].unique()
    return lines["location"].isin([*locations, NO_KEY]) | (NO_KEY in locations)


def flag_shared_positions(lines: pd.DataFrame, other_lines: pd.DataFrame) -> pd.Series:
    """Return whether `other_lines` has each line's item and location."""
    has_item = lines["item"].isin(other_lines["item"].unique())
    return has_item & flag_shared_locations(lines, other_lines)


def _select_overlap(
    old_lines: pd.DataFrame, new_lines: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the lines of each that the other could repeat, at the detail that both have."""
    parts = [
        lines[lines["date"].between(other["date"].min() - _DAY, other["date"].max() + _DAY)]
        for lines, other in ((old_lines, new_lines), (new_lines, old_lines))
    ]
    has_times = all((part["date"] != part["date"].dt.normalize()).any() for part in parts)
    has_locations = all((part["location"] != NO_KEY).any() for part in parts)
    resolution = "min" if has_times else "D"
    for index, other in enumerate((new_lines, old_lines)):
        part = parts[index].assign(date=parts[index]["date"].dt.floor(resolution))
        start, end = other["date"].agg(["min", "max"]).dt.floor(resolution)
        part = part[part["date"].between(start, end) & flag_shared_positions(part, other)]
        parts[index] = part if has_locations else part.assign(location=NO_KEY)
    return parts[0], parts[1]


def _match_lines(old_lines: pd.DataFrame, new_lines: pd.DataFrame, keys: list[str]) -> pd.Series:
    """Return whether each old line has a new one with equal `keys`. A new line matches once."""
    old_hashes, new_hashes = (
        hashes + hashes.groupby(hashes, sort=False).cumcount().astype("uint64")
        for hashes in (hash_rows(old_lines[keys]), hash_rows(new_lines[keys]))
    )
    return old_hashes.isin(new_hashes)


def _match_ids(old_lines: pd.DataFrame, new_lines: pd.DataFrame) -> pd.Series | None:
    """Match the lines by order id and day. Return None unless both sets have order ids."""
    id_columns = [
        name
        for name in ("order_hash", "line_hash")
        if (old_lines[name] != NO_ID).any() and (new_lines[name] != NO_ID).any()
    ]
    if "order_hash" not in id_columns:
        return None
    old_lines, new_lines = (
        lines.assign(date=lines["date"].dt.normalize()) for lines in (old_lines, new_lines)
    )
    return _match_lines(old_lines, new_lines, [*_KEYS, *id_columns])


def _match_values(old_lines: pd.DataFrame, new_lines: pd.DataFrame) -> tuple[pd.Series, float]:
    """Match the lines by quantity, and return also the matched fraction of the fewer sales."""
    is_matched = _match_lines(old_lines, new_lines, [*_KEYS, "quantity"])
    is_sale = old_lines["quantity"] > 0
    sale_count = min(is_sale.sum(), (new_lines["quantity"] > 0).sum())
    return is_matched, float((is_matched & is_sale).sum() / max(sale_count, 1))


def _is_renumbered(is_matched: pd.Series, fraction: float) -> bool:
    """Lines with different ids, such as orders and their invoices, may be the same sales."""
    return fraction >= _OVERLAP_FRACTION and bool(is_matched.sum() >= _MIN_EVIDENCE_LINES)


def _find_shared_lines(
    old_lines: pd.DataFrame,
    export: SalesExport,
    period: Period,
    source_names: dict[int, str],
    context: LoadContext,
) -> pd.Index:
    """Return the index labels of the `old_lines` that `export`, of the same batch, also holds."""
    no_indices, answer = old_lines.index[:0], context.options.duplicates
    if old_lines.empty:
        return no_indices
    old_part, new_part = _select_overlap(old_lines, export.lines)
    if old_part.empty or new_part.empty:
        return no_indices
    has_same_id = _match_ids(old_part, new_part)
    if has_same_id is not None and has_same_id.any():
        return old_part.index[has_same_id]
    is_equal, fraction = _match_values(old_part, new_part)
    if has_same_id is None:
        # One export may end in a part of the week or month with which the next one starts.
        is_boundary = period != "day" and old_part["date"].nunique() == 1
        is_suspected = fraction > _DISTINCT_FRACTION or is_boundary
    else:
        is_suspected = _is_renumbered(is_equal, fraction)
    if not is_suspected or answer == "keep":
        return no_indices
    if not answer and (has_same_id is not None or fraction < _OVERLAP_FRACTION):
        raise AmbiguousError(
            f"{source_names[old_part['source'].iloc[0]]} and {export.source.mapping.name} cover "
            f"some of the same dates, and {fraction:.0%} of their lines on those dates are equal. "
            "Say whether they hold the same sales.",
            "duplicates",
            DUPLICATE_CHOICES,
        )
    # Where each row is the total of its period, the later export also corrects the unequal ones.
    has_totals = not (old_part.duplicated(_KEYS).any() or new_part.duplicated(_KEYS).any())
    return old_part.index[_match_lines(old_part, new_part, _KEYS) if has_totals else is_equal]


def _find_replaced_lines(
    old_lines: pd.DataFrame,
    new_lines: pd.DataFrame,
    period: Period,
    today: pd.Timestamp,
    context: LoadContext,
) -> pd.Index:
    """Return the index labels of the `old_lines` that a refresh with `new_lines` replaces."""
    if old_lines.empty:
        return old_lines.index
    old_part, new_part = _select_overlap(old_lines, new_lines)
    has_same_id = _match_ids(old_part, new_part)
    is_identified = has_same_id is not None or period != "day"
    if has_same_id is not None and has_same_id.any():
        is_matched = has_same_id[~_flag_other_channels(old_part, has_same_id)]
    else:
        is_equal, fraction = _match_values(old_part, new_part)
        channel_lines = old_part[~_flag_other_channels(old_part, is_equal)]
        if has_same_id is None:
            is_matched = _match_lines(channel_lines, new_part, _KEYS)
        else:
            is_matched = is_equal.loc[channel_lines.index] & _is_renumbered(is_equal, fraction)
    old_part = old_part.loc[is_matched.index]
    tomorrow = today + _DAY
    end = new_lines["date"][new_lines["date"] < tomorrow].max()
    is_restated = _find_restated_days(old_part["date"], is_matched, end)
    is_repeated = is_matched & (is_restated | is_identified | (old_part["date"] >= tomorrow))

    # A line that was dated ahead may since have been rescheduled, shipped or deleted.
    is_ahead = old_lines["date"] >= tomorrow
    is_pending = is_ahead | old_lines["date"].between(new_lines["date"].median(), end)
    pending_lines = old_lines[is_pending]
    is_stale = _match_lines(pending_lines, new_lines, ["item", "order_hash"])
    is_stale &= pending_lines["order_hash"] != NO_ID
    if is_restated.any() and end >= _rank_recency(old_lines, today)[0]:
        is_stale |= is_ahead[is_pending] & flag_shared_positions(pending_lines, new_lines)
    repeated_indices = old_part.index[is_repeated]
    removed_indices = old_part.index[is_restated].union(pending_lines.index[is_stale])
    removed_lines = old_lines.loc[removed_indices.difference(repeated_indices)]
    context.log.add("not_in_refresh", removed_lines[removed_lines["quantity"].abs() > 0])
    return removed_indices.union(repeated_indices)


def _flag_other_channels(old_lines: pd.DataFrame, is_matched: pd.Series) -> pd.Series:
    """Flag the lines of an export that runs beside the one that is refreshed, on the same days."""
    sources, days = old_lines["source"], old_lines["date"].dt.normalize()
    matched_fractions = is_matched.groupby(sources).transform("mean")
    is_parallel = days.isin(days[matched_fractions >= 0.5].unique())
    parallel_counts = is_parallel.groupby(sources).transform("sum")
    is_distinct: pd.Series = matched_fractions.le(_DISTINCT_FRACTION)
    is_other_channel: pd.Series = is_distinct & parallel_counts.ge(_MIN_EVIDENCE_LINES)
    return is_other_channel


def _find_restated_days(dates: pd.Series, is_matched: pd.Series, end: pd.Timestamp) -> pd.Series:
    """Return which old lines lie in the days up to `end` that a refresh has exported again.

    Those are the last days in which matched lines most outnumber the others, so that a few
    backdated lines do not replace their days.
    """
    is_past = dates <= end
    votes = (2 * is_matched[is_past] - 1).groupby(dates[is_past]).sum()
    scores = votes.iloc[::-1].cumsum()
    if scores.empty or scores.max() <= 0:
        return pd.Series(False, dates.index)
    return dates.between(scores.index[int(scores.argmax())], end)
