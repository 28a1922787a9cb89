"""Read JSON Lines, or one JSON array of records."""

import json
import re
import sys

import pandas as pd

from scrm_core.errors import ReadError
from scrm_core.tables import limits

_SURROGATE_ESCAPE = re.compile(rb"\\u[dD][89a-fA-F]")


def read_json(text: bytes) -> pd.DataFrame:
    """Return the records in the UTF-8 `text` as object columns; nested values become text.

    Raises:
        ReadError: The JSON is invalid, is not made of records, has a value that cannot be
            represented, or exceeds a size limit.
    """
    is_array = re.match(rb"\s*\[", text)
    records = []
    for line_number, line in enumerate([text] if is_array else text.splitlines(), 1):
        location = "The file" if is_array else f"Line {line_number:,}"
        try:
            records += _parse_records(line if is_array else b"[%b]" % line)
        except json.JSONDecodeError as error:
            raise ReadError(
                f"Line {line_number + error.lineno - 1:,} is not valid JSON ({error.msg}). "
                "JSON Lines has one whole record on each line."
            ) from error
        except RecursionError:
            raise ReadError(f"{location} is nested too deeply. Export flat records.") from None
        except UnicodeError as error:
            raise ReadError(f"{location} has an invalid Unicode escape. Remove it.") from error
        except ValueError as error:
            raise ReadError(
                f"{location} has an integer of over {sys.get_int_max_str_digits():,} digits. "
                "Remove it, or put it in quotes."
            ) from error
    column_count = len(set().union(*records))
    limits.check_column_count(column_count)
    # A key that few records have still takes a cell in every row.
    limits.check_unpacked_size(len(records) * column_count * 8)
    return pd.DataFrame(records, dtype=object)


def _parse_records(array: bytes) -> list[dict[str, object]]:
    records: list[dict[str, object]] = json.loads(array)
    for record in records:
        if not isinstance(record, dict):
            raise ReadError(
                "Some of this JSON is not a record of names and values. Write one object per line."
            )
        for key, value in record.items():
            if isinstance(value, dict | list):
                record[key] = str(value)
    if _SURROGATE_ESCAPE.search(array):
        json.dumps(records, ensure_ascii=False).encode()  # raises for an unpaired surrogate
    return records
