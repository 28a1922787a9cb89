"""Define the typed table, its per-column conversion rules and the read options."""

from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

ColumnKind = Literal["number", "date", "flag", "category", "text"]
DecimalMark = Literal["point", "comma"]
DateOrder = Literal["day-first", "month-first", "year-first", "year-week", "year-month"]


@dataclass(frozen=True)
class ColumnRule:
    """How a column's cells were converted. A run stores these to read later files identically.

    The field names are part of the stored format.

    Attributes:
        kind: The column's data type.
        labels: For a flag, the negative and the positive label, as the file spells them.
        blank_is_no: Whether a blank cell of a flag is the negative label.
        spellings: For a category, up to 10,000 of its most frequent labels, except plain integers.
        sentinels: Numbers, such as -99, that encode a missing value.
        missing: The user's list of missing-value tokens, or None for the defaults.
        unit: The currency or unit written with the numbers, or in a units row below the header.
        decimal: The decimal mark, or None if no value depended on it.
        dates: The day order or date format, or None if no value depended on it.
        mixed_dates: Whether the column had both day orders; `dates` then applies to the ambiguous
            values.
        only_words: Whether the column was required to be numbers or dates, as by an earlier file's
            rule, and held only other text.
    """

    kind: ColumnKind
    labels: tuple[str, ...] = ()
    blank_is_no: bool = False
    spellings: tuple[str, ...] = ()
    sentinels: tuple[float, ...] = ()
    missing: tuple[str, ...] | None = None
    unit: str = ""
    decimal: DecimalMark | None = None
    dates: DateOrder | None = None
    mixed_dates: bool = False
    only_words: bool = False


@dataclass(frozen=True)
class ReadOptions:
    """Overrides for what the reader otherwise infers. None or an empty dict means "infer".

    Column names in the dict fields are matched ignoring case, spaces and punctuation.

    Attributes:
        sheet: The name of a workbook's sheet, or of a file inside a zip.
        separator: The cell separator of a text file: one ASCII character, or `tab`, `space`,
            `comma` or `semicolon`.
        encoding: The encoding of a text file. Only Unicode and Windows-1252 are detected.
        header_row: The row of column names, counted from 1; 0 if there is none.
        decimal: The decimal mark for 1.234 and 1,234, in columns whose other values do not prove
            it.
        dates: The format of 01/02/2024, 26-07-06 and 202605, in columns whose other values do not
            prove it.
        kinds: The kind of each named column.
        date_orders: The format of each named column's ambiguous dates, whatever its other dates
            indicate.
        missing: The missing-value tokens of each named column. An empty tuple keeps -99 and N/A as
            values.
        footer_rows: The number of non-empty rows to skip at the end; 0 keeps them all, and also
            keeps total rows anywhere.
        short_rows: Whether to pad or skip rows with fewer cells than the header. If None, such a
            row raises `AmbiguousError`.
        keep_index: Whether to keep an unnamed column that only numbers the rows.
    """

    sheet: str | None = None
    separator: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    decimal: DecimalMark | None = None
    dates: DateOrder | None = None
    kinds: dict[str, ColumnKind] = field(default_factory=dict)
    date_orders: dict[str, DateOrder] = field(default_factory=dict)
    missing: dict[str, tuple[str, ...]] = field(default_factory=dict)
    footer_rows: int | None = None
    short_rows: Literal["pad", "skip"] | None = None
    keep_index: bool = False


@dataclass(frozen=True)
class ParseWarning:
    """A report of something that the reader skipped or converted.

    Attributes:
        text: The message for the user.
        column: The name of the affected column, or None for the whole table.
        examples: Up to three affected rows or values, formatted for display.
    """

    text: str
    column: str | None = None
    examples: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.column}: {self.text}" if self.column else self.text


@dataclass(frozen=True, eq=False)
class Table:
    """Typed columns with unique names, and the rules that produced them.

    Attributes:
        name: The display name, usually the file's.
        frame: The values, with rows indexed from 0. Numbers are float64, dates datetime64[us] and
            text `str`; flags and categories are categoricals of text labels. Missing values are NaN
            or NaT.
        rules: The conversion rule of each column, by name. Pass it to `read_table` to read another
            file in the same way.
        notes: What the reader skipped or converted.
        sheets: The names of the source's sheets or zip members, with the selected one first.
        simulated: Whether any of the data is simulated.
    """

    name: str
    frame: pd.DataFrame
    rules: dict[str, ColumnRule]
    notes: tuple[ParseWarning, ...] = ()
    sheets: tuple[str, ...] = ()
    simulated: bool = False

    def get_kind(self, column: str) -> ColumnKind:
        """Return the kind of `column`. Raises `KeyError` if the table has no such column."""
        return self.rules[column].kind
