"""Turn a mapped sheet into typed lines, in days, units per day and money per unit."""

import re
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd

from scrm_core.erp.cell_values import map_labels, split_units, to_labels
from scrm_core.erp.mapping import MappedSheet, get_override
from scrm_core.erp.options import DatasetOptions
from scrm_core.erp.period_columns import MONTH_NUMBERS, WEEK_ENDING
from scrm_core.erp.period_values import date_period_values
from scrm_core.erp.periods import floor_dates
from scrm_core.erp.quarters import QUARTER_MONTHS, split_quarter
from scrm_core.erp.sources import Sheet, prefix_errors
from scrm_core.erp.unit_names import is_known_unit
from scrm_core.errors import AmbiguousError, QuestionError, ReadError
from scrm_core.schema.fields import FIELDS, NUMERIC_TYPES, STOCK_LEVEL_FIELDS, FieldType
from scrm_core.schema.header_units import (
    DAYS_PER_YEAR,
    TimeSpan,
    find_currency,
    normalize_text,
    parse_header,
    parse_price_unit,
    parse_time_span,
)
from scrm_core.schema.header_words import strip_decoration
from scrm_core.schema.statuses import is_true_label
from scrm_core.tables.reading import convert_raw_table
from scrm_core.tables.table import ColumnKind, Table

# ERPs write "no date" as zeros, or as their first or last possible year.
_EXTREME_YEAR = "(?:9999|0001|1753|1899|1900)"
_PLACEHOLDER_PATTERN = (
    rf"[0\W]+|(?i:na|none|false)|{_EXTREME_YEAR}\D?\d\d?\D?\d\d?\b.*"
    rf"|\d\d?\D\d\d?\D{_EXTREME_YEAR}\b.*"
)
_LAST_WEEK = 53
_WINDOW_CHOICES = ("day", "week", "month", "3 months", "6 months", "year")
_BRACKETED_UNIT = re.compile(r"[(\[](?:in )?([^()\[\]]+)[)\]]$")
# The unit of the first of these that a source has is the unit of its rows.
_MAIN_QUANTITY_FIELDS = ("quantity", "open_quantity", *STOCK_LEVEL_FIELDS)


@dataclass(frozen=True, eq=False)
class Extraction:
    """The values of one sheet.

    Attributes:
        frame: One column per mapped field, and one row per source row. A money field has its
            currency in the column `FIELD_currency`. A quantity whose cells or header state a unit
            of measure has it in `FIELD_unit`.
        periods: For each measure across the columns, its values as rows by period dates.
        units: The unit of each field that has one, for display.
        unreadable_cells: The filled cells that gave no value, as "HEADER: TEXT" by row index.
        notes: What the reader skipped or converted.
    """

    frame: pd.DataFrame
    periods: dict[str, pd.DataFrame]
    units: dict[str, str]
    unreadable_cells: list[pd.Series]
    notes: tuple[str, ...]


def extract_values(mapped: MappedSheet, options: DatasetOptions, today: date) -> Extraction:
    """Type the mapped columns of a sheet, and convert them to the dataset's units.

    Raises:
        AmbiguousError: A date order, a decimal mark or a demand window is not settled.
        ReadError: A mapped column has no readable value.
        QuestionError: A unit in `options` is invalid.
    """
    sheet, raw_frame = mapped.sheet, mapped.sheet.cells.frame
    kinds: dict[str, ColumnKind] = {}
    cells: dict[str, pd.Series] = {}
    cell_units: dict[str, pd.Series | None] = {}
    for field, header in mapped.columns.items():
        field_type = FIELDS[field].type
        if field_type == "date":
            kinds[header], cells[header] = "date", raw_frame[header]
            if mapped.profiles[header].is_mostly(split_quarter):
                cells[header] = map_labels(to_labels(cells[header]), _format_quarter_start, None)
        elif field == "price_unit" and mapped.profiles[header].is_price_basis:
            kinds[header] = "number"
            cells[header] = map_labels(to_labels(raw_frame[header]), parse_price_unit, None).astype(
                float
            )
        elif field_type in NUMERIC_TYPES:
            kinds[header] = "number"
            cells[header], cell_units[field] = _split_cells(raw_frame[header], field_type)
    for measure, group in mapped.periods.items():
        if measure != "in_stock":
            kinds |= dict.fromkeys(group.dates, "number")
    table = _type_columns(mapped, kinds, cells)
    unreadable_cells = [_find_unreadable(sheet, header, table.frame[header]) for header in kinds]
    notes = [str(note) for note in table.notes if note.column in (None, *kinds)]

    values = {
        field: table.frame[header] if header in kinds else _read_labels(raw_frame[header], field)
        for field, header in mapped.columns.items()
    }
    frame = pd.DataFrame(values, raw_frame.index, copy=False)
    units = {
        field: _convert_field(frame, field, units_in_cells, mapped, options, today)
        for field, units_in_cells in cell_units.items()
    }
    main_field = next((name for name in _MAIN_QUANTITY_FIELDS if name in frame), None)
    if "unit" not in frame and f"{main_field}_unit" in frame:
        frame["unit"] = frame.pop(f"{main_field}_unit")
    _complete_dates(frame, mapped, today)
    periods = {}
    for measure, group in mapped.periods.items():
        headers = list(group.dates)
        if measure == "in_stock":
            period_cells = raw_frame[headers].apply(_read_labels, field=measure)
        else:
            period_cells = table.frame[headers]
        is_history = measure == "quantity"
        periods[measure], period_notes = date_period_values(period_cells, group, is_history, today)
        notes += period_notes
    return Extraction(frame, periods, units, unreadable_cells, tuple(notes))


def _format_quarter_start(label: str) -> str:
    quarter = split_quarter(label)
    return f"{quarter[1]:%Y-%m-%d}" if quarter else label


def _split_cells(cells: pd.Series, field_type: FieldType) -> tuple[pd.Series, pd.Series | None]:
    """Call `split_units`. A quantity such as "5 days" has no value, since it counts no units."""
    numbers, units = split_units(cells, allow_range=field_type == "duration")
    if field_type != "quantity" or units is None:
        return numbers, units
    is_time = map_labels(
        units, lambda unit: bool(parse_time_span(unit)) and not is_known_unit(unit), False
    )
    return numbers.mask(is_time), units.mask(is_time)


def _type_columns(
    mapped: MappedSheet, kinds: dict[str, ColumnKind], cells: dict[str, pd.Series]
) -> Table:
    """Type the columns in `kinds`, with `cells` in place of the source's.

    Only in a duration can a number such as 999 be a placeholder.
    """
    sheet, raw_frame = mapped.sheet, mapped.sheet.cells.frame.copy(deep=False)
    for header, column_cells in cells.items():
        raw_frame[header] = column_cells
    durations = [name for field, name in mapped.columns.items() if FIELDS[field].type == "duration"]
    missing: dict[str, tuple[str, ...]] = {
        header: () for header, kind in kinds.items() if kind == "number" and header not in durations
    }
    options = replace(sheet.options, kinds=kinds, missing=missing | sheet.options.missing)
    with prefix_errors(sheet.name):
        try:
            return convert_raw_table(
                replace(sheet.cells, frame=raw_frame[list(kinds)]), options, rules={}
            )
        except AmbiguousError:
            # The unused columns may show the decimal mark or the date order.
            return convert_raw_table(replace(sheet.cells, frame=raw_frame), options, rules={})


def _find_unreadable(sheet: Sheet, header: str, values: pd.Series) -> pd.Series:
    if not values.hasnans:
        return pd.Series(dtype="str")
    texts = to_labels(sheet.cells.frame[header][values.isna()]).dropna().astype("str")
    texts = texts[~texts.str.fullmatch(_PLACEHOLDER_PATTERN)]
    if len(texts) and values.isna().all():
        raise ReadError(
            f"{sheet.name}: {header} has no readable value. It holds cells such as "
            f'"{texts.iloc[0]}". Correct it, or give it the meaning unused.'
        )
    return f"{header}: " + texts


def _read_labels(cells: pd.Series, field: str) -> pd.Series:
    """Return `cells` as booleans if `field` is a flag, and otherwise as categorical text."""
    labels = to_labels(cells)
    if FIELDS[field].type != "flag":
        return labels
    # A blank is "no" only in a column that marks nothing but its "yes" rows.
    is_true_by_default = field in ("active", "in_stock") and not all(
        map(is_true_label, labels.cat.categories)
    )
    return map_labels(labels, is_true_label, is_true_by_default).astype(bool)


def _convert_field(
    frame: pd.DataFrame,
    field: str,
    cell_units: pd.Series | None,
    mapped: MappedSheet,
    options: DatasetOptions,
    today: date,
) -> str:
    """Convert `frame[field]` in place, and return its unit for display."""
    header, field_type = mapped.columns[field], FIELDS[field].type
    stated_unit = get_override(options.units, mapped.table, header)
    row_unit = mapped.sheet.cells.units.get(header, "")
    if field_type == "fraction":
        frame[field] = frame[field].mask(frame[field] > 1, frame[field] / 100)
    elif field_type == "money":
        return _convert_money(frame, field, header, stated_unit, row_unit, cell_units)
    elif field_type == "quantity":
        if cell_units is not None:
            frame[f"{field}_unit"] = cell_units
            return "as in each cell"
        column_unit = stated_unit or _find_column_unit(header, row_unit)
        if column_unit and field != "base_quantity":
            frame[f"{field}_unit"] = pd.Series(column_unit, frame.index, dtype="category")
            return column_unit
    elif field_type in ("duration", "rate"):
        stated_span = parse_time_span(stated_unit) if stated_unit else None
        if stated_unit and not stated_span:
            raise QuestionError(
                f'The unit of {header} is such as days, working days or "3 months", not '
                f'"{stated_unit}".'
            )
        span = stated_span or parse_header(header).time_span or parse_time_span(row_unit)
        if field == "lead_time_days" and cell_units is None and not span:
            cell_units = frame.get("lead_time_unit")
        if field_type == "duration":
            return _convert_duration(frame, field, span or TimeSpan("day"), cell_units)
        if cell_units is not None and not span:
            spans = {parse_time_span(unit) for unit in cell_units.dropna().unique()}
            span = spans.pop() if len(spans) == 1 else None
        window_days, window = _get_window(mapped, header, span, today)
        frame[field] /= window_days
        return f"per {window}"
    return row_unit


def _find_column_unit(header: str, row_unit: str) -> str:
    """Return the unit of measure in "Qty (kg)" or in a units row. "Units" are the item's own."""
    units = [*_BRACKETED_UNIT.findall(strip_decoration(header)), row_unit]
    return next((unit for unit in units if is_known_unit(unit) and "unit" not in unit.lower()), "")


def _convert_duration(
    frame: pd.DataFrame, field: str, span: TimeSpan, cell_units: pd.Series | None
) -> str:
    if cell_units is None:
        frame[field] = (frame[field] * span.days).round(6)
        return f"{span}s" if span.count == 1 else str(span)

    def get_days(unit: str) -> float:
        cell_span = parse_time_span(unit)
        return cell_span.days if cell_span else -1  # A negative duration is reported as invalid.

    frame[field] = (frame[field] * map_labels(cell_units, get_days, span.days)).round(6)
    return "as in each cell"


def _get_window(
    mapped: MappedSheet, header: str, span: TimeSpan | None, today: date
) -> tuple[float, str]:
    if span:
        return span.days, str(span)
    # The current year is only partly over, and how much of it the column covers is not known.
    if (year := parse_header(header).year) and year != today.year:
        return DAYS_PER_YEAR, "year"
    raise AmbiguousError(
        f"{mapped.sheet.name}: {header} does not say how long a period it covers. Say how long.",
        "units",
        {f"{header}={window}": f"Per {window}" for window in _WINDOW_CHOICES},
    )


def _convert_money(
    frame: pd.DataFrame,
    field: str,
    header: str,
    stated_unit: str | None,
    row_unit: str,
    cell_units: pd.Series | None,
) -> str:
    statements = [parse_header(text) for text in (stated_unit or "", header, row_unit)]
    if stated_unit and not (statements[0].price_unit or statements[0].currency):
        raise QuestionError(
            f'The unit of {header} is a currency or such as "per 100", not "{stated_unit}".'
        )
    price_unit = next((text.price_unit for text in statements if text.price_unit), None)
    currency = next((text.currency for text in statements if text.currency), "")
    if price_unit:
        frame[field] /= price_unit
    elif "price_unit" in frame and field in ("unit_cost", "unit_price"):
        frame[field] /= frame["price_unit"].where(frame["price_unit"] > 0, 1)
    currencies = pd.Series(currency, frame.index, dtype="category")
    if cell_units is not None:
        currencies = map_labels(cell_units, find_currency, currency)
    elif "currency" in frame and not currency:
        currencies = map_labels(
            frame["currency"], lambda text: find_currency(text) or text.upper(), ""
        )
    frame[f"{field}_currency"] = currencies.astype("category")
    names = sorted(filter(None, currencies.unique()))
    return " ".join([", ".join(names), f"per {price_unit:g}" if price_unit else ""]).strip()


def _complete_dates(frame: pd.DataFrame, mapped: MappedSheet, today: date) -> None:
    """Make `date` the first day of its period, where the source gives it in another way."""
    date_words = normalize_text(mapped.columns.get("date", ""))
    if "week" in frame:
        weeks = map_labels(frame["week"], _parse_period_number, np.nan)
        frame["date"] = _find_week_starts(frame["year"], weeks, today)
    elif "month" in frame:
        months = map_labels(frame["month"], _parse_period_number, np.nan)
        frame["date"] = _build_dates(frame["year"], months, 1)
    elif "quarter" in frame:
        quarters = map_labels(frame["quarter"], _parse_period_number, np.nan)
        frame["date"] = _build_dates(frame["year"], QUARTER_MONTHS * quarters - 2, 1)
    elif mapped.table == "sales" and WEEK_ENDING.search(date_words):
        frame["date"] -= pd.Timedelta(days=6)


def _build_dates(years: pd.Series, months: pd.Series | int, day: int) -> pd.Series:
    parts = pd.DataFrame({"year": years, "month": months, "day": day})
    return pd.to_datetime(parts, errors="coerce")


def _find_week_starts(years: pd.Series, weeks: pd.Series, today: date) -> pd.Series:
    """Return the Monday of each ISO week. 4 January is always in week 1."""
    first_mondays = floor_dates(_build_dates(years, 1, 4), "week")
    offsets = pd.to_timedelta(7 * (weeks.where(weeks <= _LAST_WEEK) - 1), unit="D")
    # Beside the calendar year, the first days of January can be in the last year's last week.
    is_wrapped = (weeks >= _LAST_WEEK - 1) & (years == today.year) & (today.month < 12)
    is_wrapped &= not ((years == today.year) & (weeks == _LAST_WEEK - 2)).any()
    return first_mondays + offsets.mask(is_wrapped, pd.Timedelta(days=-7))


def _parse_period_number(label: str) -> float:
    """Parse a month's name, or a number such as "5", "W05" or "Q1"."""
    text = normalize_text(label.removesuffix(".0"))
    match = re.fullmatch(r"(?:[a-z]+ )?(\d\d?)(?: [a-z]+)?", text)
    return float(match[1]) if match else MONTH_NUMBERS.get(text, np.nan)
