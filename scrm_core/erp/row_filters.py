"""Apply the user's conditions to the sources, and carry their effect to the other tables."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from scrm_core.erp.keys import KEYS, NO_KEY, combine_keys, list_locations
from scrm_core.erp.mapping import split_table_prefix
from scrm_core.erp.snapshots import has_snapshots
from scrm_core.erp.source_lines import MASTER_TABLES, LoadContext, SourceLines
from scrm_core.erp.sources import prefix_errors
from scrm_core.errors import QuestionError
from scrm_core.schema.filters import compute_filter_mask, get_condition_column
from scrm_core.tables.reading import convert_raw_table
from scrm_core.tables.table import ColumnRule, Table

# These mean the same in every table, unlike a status or a type.
_SHARED_FIELDS = ("item", "location", "category", "description")
# A condition on one of these selects an item's rows of stock, and not the item.
_STOCK_ROW_FIELDS = ("lot", "bin", "stock_status", "expiry_date", "date", "order_status")
_NEGATION = re.compile(r"!=|<>")


@dataclass(frozen=True, eq=False)
class _Match:
    """The result of a condition on one source.

    Attributes:
        source: The source, which has the condition's column.
        field: The field of that column, or "" if it is unused.
        is_selected: Whether each row of the source meets the condition.
        error: The error for a label in the condition that the column never holds.
    """

    source: SourceLines
    field: str
    is_selected: pd.Series
    error: QuestionError | None

    @property
    def selects_items(self) -> bool:
        """Whether the column describes the item, and not a line, a lot or a location."""
        if self.source.table in MASTER_TABLES or self.source.periods:
            return self.field not in (*_STOCK_ROW_FIELDS, "location")
        return self.field in ("item", "category", "description")

    def judge_by_last_snapshot(self) -> _Match:
        """Select all of an item's snapshots or none, so that no old one becomes the latest."""
        if not (self.selects_items and self.source.table == "stock" and has_snapshots(self.source)):
            return self
        keys, days = combine_keys(self.source.frame), self.source.frame["date"].dt.normalize()
        is_history = days < days.groupby(keys).transform("max")
        is_key_selected = keys.isin(keys[self.is_selected & ~is_history])
        return replace(self, is_selected=self.is_selected.mask(is_history, is_key_selected))


def apply_filters(sources: Sequence[SourceLines], context: LoadContext) -> list[SourceLines]:
    """Return the rows of `sources` that meet every condition of `context.options.where`.

    An item or a location that a condition removes from one table is removed from all of them.

    Raises:
        QuestionError: A condition is invalid, no source has its column, or before any refresh, no
            source holds its value.
    """
    for condition in context.options.where:
        matches = _match_sources(sources, condition)
        masks = {source: pd.Series(True, source.frame.index) for source in sources}
        masks |= {match.source: match.is_selected for match in matches}
        is_inclusive = not _NEGATION.search(condition)
        if location_matches := [match for match in matches if match.field == "location"]:
            _restrict_locations(masks, location_matches, is_inclusive)
            _log_unlocated_sources(sources, condition, context)
        if item_matches := [match for match in matches if match.selects_items]:
            _restrict_items(masks, item_matches, is_inclusive)
        for source, mask in masks.items():
            context.log.add("filtered_out", source.frame[~mask], source.quantity_field, condition)
        sources = [source.select_rows(mask) for source, mask in masks.items()]
    return list(sources)


def _match_sources(sources: Sequence[SourceLines], full_condition: str) -> list[_Match]:
    """Evaluate a condition on the sources that it is meant for."""
    table_name, condition = split_table_prefix(full_condition)
    matches = []
    failure = QuestionError(f'There is no {table_name} table for "{full_condition}".')
    for source in sources:
        if table_name in (None, source.table):
            cells = source.mapped.sheet.cells
            headers = Table(
                cells.name, cells.frame, dict.fromkeys(cells.frame.columns, ColumnRule("text"))
            )
            try:
                column = get_condition_column(headers, condition)
            except QuestionError as error:
                failure = error
            else:
                matches.append(_match_source(source, column, condition).judge_by_last_snapshot())
    if not matches:
        raise failure
    # A label that no source holds is a misspelling, but a refresh may hold no such row.
    if all(match.error for match in matches) and not any(source.batch for source in sources):
        raise matches[0].error or failure
    # "Status = Active" is about the items, although the orders have a column Status too.
    tables = {match.source.table for match in matches if not match.error}
    matches = [
        match
        for match in matches
        if not tables or match.source.table in tables or match.field in _SHARED_FIELDS
    ]
    # A planned item's orders arrive whichever supplier they are from.
    if any(match.field == "supplier" and match.selects_items for match in matches):
        return [match for match in matches if match.selects_items]
    return matches


def _match_source(source: SourceLines, column: str, condition: str) -> _Match:
    sheet = source.mapped.sheet
    field = next((name for name, header in source.mapped.columns.items() if header == column), "")
    if field in source.frame and pd.api.types.is_datetime64_dtype(source.frame[field]):
        # The other columns may have settled this one's date order.
        dates = source.frame[field].reindex(sheet.cells.frame.index)
        table = Table(sheet.name, dates.to_frame(column), {column: ColumnRule("date")})
    else:
        with prefix_errors(sheet.name):
            cells = replace(sheet.cells, frame=sheet.cells.frame[[column]])
            options = replace(sheet.options, kinds={}, missing={column: ()})
            table = convert_raw_table(cells, options, rules={})
    mask = compute_filter_mask(table, [condition], strict=False)
    is_selected = pd.Series(mask, sheet.cells.frame.index).loc[source.frame.index]
    try:
        compute_filter_mask(table, [condition])
    except QuestionError as error:
        # Of a list of labels, each source may hold only some.
        has_label = mask.any() if not _NEGATION.search(condition) else not mask.all()
        is_partial = has_label and field in _SHARED_FIELDS
        return _Match(source, field, is_selected, None if is_partial else error)
    return _Match(source, field, is_selected, None)


def _split_keys(matches: Sequence[_Match]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the keys of the rows that met the condition, and of those that did not."""
    selected_keys = pd.concat(m.source.frame.loc[m.is_selected, KEYS] for m in matches)
    return selected_keys, pd.concat(m.source.frame.loc[~m.is_selected, KEYS] for m in matches)


def _restrict_locations(
    masks: dict[SourceLines, pd.Series], matches: Sequence[_Match], is_inclusive: bool
) -> None:
    selected_codes, rejected_codes = map(list_locations, _split_keys(matches))
    for source in masks:
        codes = list_locations(source.frame)
        # A source with none of the selected locations may name locations in another way.
        removed_codes = codes if is_inclusive and codes & selected_codes else rejected_codes
        masks[source] = masks[source] & ~source.frame["location"].isin(
            removed_codes - selected_codes
        )


def _restrict_items(
    masks: dict[SourceLines, pd.Series], matches: Sequence[_Match], is_inclusive: bool
) -> None:
    """An item that no source describes is blank: it meets "!=", and no other condition."""
    selected_keys, rejected_keys = _split_keys(matches)
    rejected_pairs = combine_keys(rejected_keys[rejected_keys["location"] != NO_KEY])
    removed_pairs = rejected_pairs[~rejected_pairs.isin(combine_keys(selected_keys))]
    for source in masks:
        items = source.frame["item"]
        is_kept = items.isin(selected_keys["item"])
        if not is_inclusive:
            is_kept |= ~items.isin(rejected_keys["item"])
        masks[source] = masks[source] & is_kept & ~combine_keys(source.frame).isin(removed_pairs)


def _log_unlocated_sources(
    sources: Sequence[SourceLines], condition: str, context: LoadContext
) -> None:
    for source in sources:
        if source.table != "items" and not list_locations(source.frame):
            context.log.add("unfiltered_source", source.frame[["source"]].head(1), detail=condition)
