"""Map the columns of a source to the fields of its table."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import date

from scrm_core.erp.candidates import list_candidates, list_source_candidates
from scrm_core.erp.column_assignment import assign_columns, list_uncounted_columns
from scrm_core.erp.column_profile import NUMERIC_PROFILE, ColumnProfile, profile_column
from scrm_core.erp.options import DatasetOptions
from scrm_core.erp.period_columns import PeriodColumns, find_period_columns
from scrm_core.erp.recognition import has_dated_rows, recognize_table
from scrm_core.erp.scheduled_receipts import RECEIPT_EPOCH, find_receipt_columns
from scrm_core.erp.sources import Sheet, prefix_errors
from scrm_core.errors import ReadError
from scrm_core.schema.fields import (
    FIELDS,
    STOCK_LEVEL_FIELDS,
    TABLE_NAMES,
    UNUSED,
    YEAR_PART_FIELDS,
    TableName,
)
from scrm_core.schema.lookup import find_name
from scrm_core.tables.normalization import normalize_label

_SAMPLE_COUNT = 3
# The names of meanings in a model run that are not those of the fields.
_FIELD_BY_MEANING = {
    "sales": "demand",
    "lead time": "lead_time_days",
    "owed": "backorders",
    "unit value": "unit_cost",
    "item name": "description",
    "site": "location",
    "none": UNUSED,
}


@dataclass(frozen=True)
class ColumnMapping:
    """A source column and its field.

    Attributes:
        field: A key of `FIELDS`.
        column: The header; for periods across the columns, the first and the last.
        unit: The unit in which the values are read, or "".
        samples: Up to three distinct values, as written.
    """

    field: str
    column: str
    unit: str
    samples: tuple[str, ...]


@dataclass(frozen=True)
class SourceMapping:
    """How one file, sheet or query was read.

    Attributes:
        name: The source's name.
        source_index: The index of its `Source` among the inputs.
        table: Its main table.
        row_count: Its rows of data.
        columns: Its mapped columns.
        unused_columns: The headers of its other columns.
        notes: What the reader skipped or converted.
        unused_samples: The samples of its unused columns, each with the field "unused".
    """

    name: str
    source_index: int
    table: TableName
    row_count: int
    columns: tuple[ColumnMapping, ...]
    unused_columns: tuple[str, ...]
    notes: tuple[str, ...] = ()
    unused_samples: tuple[ColumnMapping, ...] = ()

    def get_samples(self, header: str) -> tuple[str, ...]:
        """Return up to three values of the column `header`, whether it is used or not."""
        columns = (*self.columns, *self.unused_samples)
        return next((column.samples for column in columns if column.column == header), ())


@dataclass(frozen=True, eq=False)
class MappedSheet:
    """A sheet with its columns assigned.

    Attributes:
        sheet: The cells.
        table: Its main table.
        columns: The header of each mapped field.
        periods: The period columns of each of "quantity", "forecast", "in_stock" and "on_order"
            that has some. Those of "on_order" are dated from `RECEIPT_EPOCH`, which stands for the
            as-of date.
        profiles: The profile of each column other than periods, by header.
        notes: The columns that bear on the plan and are not counted.
    """

    sheet: Sheet
    table: TableName
    columns: dict[str, str]
    periods: dict[str, PeriodColumns]
    profiles: dict[str, ColumnProfile]
    notes: tuple[str, ...] = ()

    def describe(self, units: Mapping[str, str], notes: tuple[str, ...]) -> SourceMapping:
        """Return the mapping for display, given the `units` by field and the reader's `notes`."""
        columns = [
            ColumnMapping(field, header, units.get(field, ""), self._get_samples(header))
            for field, header in self.columns.items()
        ]
        used_headers = set(self.columns.values())
        for field, group in self.periods.items():
            headers, dates = list(group.dates), group.dates.values()
            span = f"{min(dates):%Y-%m-%d} to {max(dates):%Y-%m-%d}"
            if field == "on_order":
                span = f"due 0 to {(max(dates) - RECEIPT_EPOCH).days} days after the as-of date"
            label, unit = f"{headers[0]} … {headers[-1]}", f"{len(dates)} periods, {span}"
            columns.append(ColumnMapping(field, label, unit, self._get_samples(headers[-1])))
            used_headers |= set(group.dates)
        frame = self.sheet.cells.frame
        unused_headers = tuple(header for header in frame.columns if header not in used_headers)
        return SourceMapping(
            self.sheet.name,
            self.sheet.source_index,
            self.table,
            len(frame),
            tuple(columns),
            unused_headers,
            notes + self.notes,
            tuple(ColumnMapping(UNUSED, h, "", self._get_samples(h)) for h in unused_headers),
        )

    def _get_samples(self, header: str) -> tuple[str, ...]:
        profile = self.profiles.get(header) or profile_column(self.sheet.cells.frame[header])
        return profile.samples[:_SAMPLE_COUNT]


def split_table_prefix(key: str) -> tuple[TableName | None, str]:
    """Split "sales:Qty" into its table and the rest. The table is None if `key` has no prefix."""
    prefix, _, rest = key.partition(":")
    table = next((t for t in TABLE_NAMES if t == prefix.strip().lower().replace("-", "_")), None)
    return (table, rest.strip()) if table and rest else (None, key)


def get_override(overrides: Mapping[str, str], table: TableName | None, header: str) -> str | None:
    """Return the last value in `overrides` whose key names the column `header` of `table`."""
    return _select_overrides(overrides, table, [header]).get(header)


def _select_overrides(
    overrides: Mapping[str, str], table: TableName | None, headers: Collection[str]
) -> dict[str, str]:
    """Return the value for each of `headers` that has one, in the order of `overrides`."""
    values: dict[str, str] = {}
    for key, value in overrides.items():
        key_table, name = split_table_prefix(key)
        if key_table not in (None, table):
            continue
        for header in (h for h in headers if normalize_label(h) == normalize_label(name)):
            values.pop(header, None)
            values[header] = value
    return values


def parse_field(text: str) -> str:
    """Return the field that `text` names, or "unused". Raise `QuestionError` if it names none."""
    text = _FIELD_BY_MEANING.get(text.strip().lower().replace("_", " "), text)
    return find_name(text.strip().replace(" ", "_"), [*FIELDS, UNUSED], "There is no field")


def map_sheet(
    sheet: Sheet, options: DatasetOptions, today: date, table: TableName | None = None
) -> MappedSheet:
    """Recognize a sheet's table, and assign one column to each field that it has.

    Args:
        sheet: The sheet.
        options: The user's meanings.
        today: The date by which months with no year are dated.
        table: The sheet's table, if it is known.

    Raises:
        AmbiguousError: The table is unclear, two columns compete for a field, or no header is
            known as a field that the table requires.
        QuestionError: A meaning in `options` is not a field.
    """
    frame = sheet.cells.frame
    with prefix_errors(sheet.name):
        groups = find_period_columns(list(frame.columns), today, sheet.options.dates)
    period_headers = {header for group in groups for header in group.dates}
    profiles = {
        header: profile_column(frame[header])
        for header in frame.columns
        if header not in period_headers
    }
    periods = _assign_periods(sheet, groups)
    has_periods = bool(periods)
    if not has_periods and (header := _find_latest_stock_column(groups, profiles, today)):
        profiles[header] = profile_column(frame[header])
        options = replace(options, meanings={header: "on_hand"} | options.meanings)
    if sheet.is_optional and not periods and not _has_item_column(profiles, options):
        return MappedSheet(sheet, table or "items", {}, {}, profiles)
    table = table or _recognize(sheet, profiles, options, has_periods)
    # Beside periods, the other columns describe the item, whatever the table.
    field_table: TableName = "stock" if has_periods else table
    stated_fields = _adapt_fields(_get_stated_fields(options, table, profiles), field_table)
    unstated_profiles = {name: profiles[name] for name in profiles if name not in stated_fields}
    if table == "stock" and (receipts := find_receipt_columns(unstated_profiles)):
        periods["on_order"] = receipts
        profiles = {name: profiles[name] for name in profiles if name not in receipts.dates}
    columns = assign_columns(sheet, table, field_table, profiles, stated_fields)
    if "item" not in columns and has_periods and profiles:
        first_header = next(iter(profiles))
        if first_header not in columns.values() and first_header not in stated_fields:
            columns["item"] = first_header
    columns = _drop_orphans(table, columns, periods)
    uncounted_headers = list_uncounted_columns(field_table, profiles, columns)
    # A forecast per row and period is not a rate, even if it is not known as `forecast_quantity`.
    is_inferred_forecast = "forecast" in columns and columns["forecast"] not in stated_fields
    if table == "items" and is_inferred_forecast and has_dated_rows(profiles):
        uncounted_headers.append(columns.pop("forecast"))
    notes = tuple(
        f"{header} is not counted."
        for header in uncounted_headers
        if stated_fields.get(header) != UNUSED
    )
    return MappedSheet(sheet, table, columns, periods, profiles, notes)


def _get_stated_fields(
    options: DatasetOptions, table: TableName | None, headers: Collection[str]
) -> dict[str, str]:
    meanings = _select_overrides(options.meanings, table, headers)
    return {header: parse_field(meaning) for header, meaning in meanings.items() if meaning}


def _has_item_column(profiles: Mapping[str, ColumnProfile], options: DatasetOptions) -> bool:
    return any(
        "item" in _get_stated_fields(options, table, profiles).values()
        or any(
            candidate.field == "item"
            for candidates in list_source_candidates(profiles, table).values()
            for candidate in candidates
        )
        for table in TABLE_NAMES
    )


def _recognize(
    sheet: Sheet, profiles: Mapping[str, ColumnProfile], options: DatasetOptions, has_periods: bool
) -> TableName:
    table = recognize_table(
        sheet.name, profiles, _get_stated_fields(options, None, profiles), has_periods
    )
    # "stock:Qty=on_hand" names a column of stock, though no header says that the source is stock.
    stock_fields = _get_stated_fields(options, "stock", profiles).values()
    is_stock = table == "items" and not set(stock_fields).isdisjoint(STOCK_LEVEL_FIELDS)
    return "stock" if is_stock else table


def _adapt_fields(stated_fields: Mapping[str, str], table: TableName) -> dict[str, str]:
    """Translate each stated field to its counterpart in `table`, and omit those that have none."""
    counterparts = {
        ("demand", "sales"): "quantity",
        ("forecast", "sales"): "forecast_quantity",
        ("on_order", "purchase_orders"): "quantity",
    }
    fields = {name: counterparts.get((f, table), f) for name, f in stated_fields.items()}
    return {name: f for name, f in fields.items() if f == UNUSED or table in FIELDS[f].tables}


def _assign_periods(sheet: Sheet, groups: list[PeriodColumns]) -> dict[str, PeriodColumns]:
    periods: dict[str, PeriodColumns] = {}
    for group in groups:
        profiles = [profile_column(sheet.cells.frame[header]) for header in list(group.dates)[-3:]]
        profile = max(profiles, key=lambda profile: len(profile.samples))
        if profile.samples and profile.is_flag and not profile.is_number:
            field = "in_stock"
        elif profile.currency or (profile.samples and not profile.is_number):
            continue
        elif not group.measure:
            field = "quantity"
        else:
            fields = [
                candidate.field
                for table in ("stock", "sales")
                for candidate in list_candidates(group.measure, NUMERIC_PROFILE, table)
            ]
            field = next((name for name in ("forecast", "quantity") if name in fields), UNUSED)
        if field in periods:
            raise ReadError(
                f"{sheet.name} has two sets of periods that could be demand: "
                f"{next(iter(periods[field].dates))} and {next(iter(group.dates))}. "
                "Remove one of them."
            )
        if field != UNUSED:
            periods[field] = group
    return periods


def _find_latest_stock_column(
    groups: list[PeriodColumns], profiles: Mapping[str, ColumnProfile], today: date
) -> str | None:
    """Return the latest of columns such as "Stock 2026-12-31", if no other column is the stock."""

    def is_stock_level(header: str, profile: ColumnProfile) -> bool:
        return any(c.field in STOCK_LEVEL_FIELDS for c in list_candidates(header, profile, "stock"))

    if any(is_stock_level(header, profile) for header, profile in profiles.items()):
        return None
    dates = {
        header: day
        for group in groups
        if group.has_years and is_stock_level(group.measure, NUMERIC_PROFILE)
        for header, day in group.dates.items()
        if day.date() <= today
    }
    return max(dates, key=dates.__getitem__, default=None)


def _drop_orphans(
    table: TableName, columns: dict[str, str], periods: dict[str, PeriodColumns]
) -> dict[str, str]:
    """Unmap the fields that mean nothing without another."""
    year_parts = [field for field in YEAR_PART_FIELDS if field in columns]
    orphans = set(year_parts[1:])
    if "date" in columns or "year" not in columns or not year_parts:
        orphans |= {"year", *year_parts}
    if "quantity" in periods:
        orphans.add("demand")
    if "forecast" in periods:
        orphans.add("forecast")
    if not columns.keys() & {"unit_cost", "unit_price", "stock_value"}:
        orphans |= {"price_unit", "currency"}
    if "lead_time_days" not in columns:
        orphans.add("lead_time_unit")
    if "supplier" not in columns:
        orphans.add("supplier_rank")
    if "on_order" in periods:
        orphans.add(periods["on_order"].measure)  # It is their total.
    if table != "purchase_orders" and not (columns.keys() - orphans) & {"on_order", "in_transit"}:
        orphans |= {"promised_date", "order_date", "received_quantity"}
    if "on_order" in columns and "order_id" not in columns:
        orphans.add("received_quantity")
    return {field: header for field, header in columns.items() if field not in orphans}
