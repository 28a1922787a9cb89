"""Excel export in which text is never converted to a formula or a hyperlink."""

import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd
lazy import xlsxwriter

from scrm_core.errors import ScrmError

MAX_EXCEL_ROWS = 1_048_575
_PERCENT_COLUMNS = ("Risk", "Risk after", "Service level")
_COLUMN_WIDTH_RANGE = (9, 70)
# Suffixes that mean CSV or name no format, such as the end of scores.2027-01-04.
_CSV_SUFFIX_PATTERN = re.compile(r"(\.(csv|txt|dat|out|tmp|v?[\d_-]+))?")


def is_workbook_path(path: Path) -> bool:
    """Return True if `path` names a workbook, and False if it suits a CSV.

    Raises:
        ScrmError: Its suffix names another format.
    """
    suffix = path.suffix.lower()
    if suffix != ".xlsx" and not _CSV_SUFFIX_PATTERN.fullmatch(suffix):
        raise ScrmError(
            f"A table cannot be written as {suffix}. End the name {path.name} in .csv or .xlsx."
        )
    return suffix == ".xlsx"


def build_workbook(sheets: Mapping[str, pd.DataFrame], notes: Sequence[str] = ()) -> bytes:
    """Build an .xlsx file with a sheet per item of `sheets`, and any `notes` on a last sheet.

    Raises:
        ScrmError: A frame has more than `MAX_EXCEL_ROWS` rows.
    """
    if notes:
        sheets = {**sheets, "About": pd.DataFrame({"About this file": notes})}
    if (max_row_count := max(map(len, sheets.values()))) > MAX_EXCEL_ROWS:
        raise ScrmError(
            f"Excel holds {MAX_EXCEL_ROWS:,} rows, and this has {max_row_count:,}. "
            "Export it as CSV."
        )
    output = io.BytesIO()
    options = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(output, options) as workbook:
        header_format = workbook.add_format({"bold": True, "bg_color": "#E8EEF4", "bottom": 1})
        for title, frame in sheets.items():
            sheet = workbook.add_worksheet(title)
            sheet.write_row(0, 0, list(map(str, frame.columns)), header_format)
            for column_index, (name, values) in enumerate(frame.items()):
                cell_format = workbook.add_format(
                    {"num_format": _get_number_format(str(name), values)}
                )
                sheet.set_column(
                    column_index,
                    column_index,
                    _compute_column_width(str(name), values),
                    cell_format,
                )
                # Write cell by cell, since write_column stops at a string that is too long for
                # Excel.
                for row_index, value in enumerate(
                    values.astype(object).where(values.notna(), None), 1
                ):
                    sheet.write(row_index, column_index, value, cell_format)
            sheet.freeze_panes(1, 0)
            sheet.autofilter(0, 0, len(frame), len(frame.columns) - 1)
    return output.getvalue()


def _get_number_format(name: str, values: pd.Series) -> str:
    if values.dtype.kind == "M":
        return "yyyy-mm-dd"
    if values.dtype.kind not in "if":
        return "General"
    if name in _PERCENT_COLUMNS:
        return "0.0%"
    return "#,##0" if (values.dropna() % 1 == 0).all() else "#,##0.00"


def _compute_column_width(name: str, values: pd.Series) -> int:
    is_text = values.dtype.kind not in "ifbM"
    max_length = max((len(str(value)) for value in values.head(200)), default=0) if is_text else 11
    return min(max(_COLUMN_WIDTH_RANGE[0], len(name) + 3, max_length + 1), _COLUMN_WIDTH_RANGE[1])
