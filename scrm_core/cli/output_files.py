"""The output files of commands, which are written atomically and never replace an input."""

from collections.abc import Callable, Mapping
from pathlib import Path

import pandas as pd

from scrm_core.atomic_files import check_not_an_input, replace_atomically
from scrm_core.cli.options import InputOptions
from scrm_core.errors import ScrmError
from scrm_core.reports.csv_export import format_csv
from scrm_core.reports.excel_export import build_workbook, is_workbook_path


def check_output_path(
    output_path: Path,
    file: str | None,
    input_options: InputOptions,
    *other_paths: Path | str | None,
) -> None:
    """Raise `ScrmError` if `output_path` is a file that the command reads, or in `other_paths`."""
    database_path = input_options.query and file and file.partition(":///")[2]
    input_paths: list[Path | str | None] = [
        file,
        database_path,
        input_options.join,
        *input_options.stack,
        *other_paths,
    ]
    check_not_an_input(output_path, input_paths)


def select_by_suffix[T](output_path: Path, values_by_suffix: Mapping[str, T]) -> T:
    """Return the value for the lower-case suffix of `output_path`, or raise `ScrmError`."""
    if output_path.suffix.lower() not in values_by_suffix:
        raise ScrmError(f"The name {output_path} must end in {' or '.join(values_by_suffix)}.")
    return values_by_suffix[output_path.suffix.lower()]


def get_frame_encoder(output_path: Path, sheet_title: str) -> Callable[[pd.DataFrame], bytes]:
    """Return a function that encodes a frame as CSV or XLSX, by the suffix of `output_path`."""
    if is_workbook_path(output_path):
        return lambda frame: build_workbook({sheet_title: frame})
    return lambda frame: format_csv(frame).encode()


def write_output(output_path: Path, content: bytes) -> None:
    """Replace `output_path` with `content` atomically, or raise `ScrmError`."""
    with replace_atomically(output_path) as temporary_path:
        temporary_path.write_bytes(content)
