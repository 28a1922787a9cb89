"""Fixtures that write table files."""

import pytest
import xlsxwriter


@pytest.fixture
def write_csv(tmp_path):
    """Return a function that writes lines to a file and returns its path."""

    def write_lines(*lines):
        path = tmp_path / "table.csv"
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")
        return path

    return write_lines


@pytest.fixture
def write_xlsx(tmp_path):
    """Return a function that writes rows, merged ranges and single cells to a workbook."""

    def write_workbook(rows, merges=None, cells=None, **options):
        path = tmp_path / "table.xlsx"
        with xlsxwriter.Workbook(path, options) as workbook:
            sheet = workbook.add_worksheet()
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
            for cell_range, text in (merges or {}).items():
                sheet.merge_range(cell_range, text)
            for reference, value in (cells or {}).items():
                sheet.write(reference, value)
        return path

    return write_workbook
