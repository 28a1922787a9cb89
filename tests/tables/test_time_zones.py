from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

from scrm_core.tables import chunks
from scrm_core.tables.reading import convert_raw_table, read_table
from scrm_core.tables.table import ReadOptions


def format_first_row(table):
    return [None if pd.isna(value) else f"{value:%m-%d %H:%M}" for value in table.frame.iloc[0]]


@pytest.mark.parametrize(
    ("promised", "delivered", "expected"),
    [
        ("2026-01-15T20:00:00-08:00", "2026-01-16T02:00:00Z", "01-15 18:00"),
        ("2026-01-15 20:00+0530", "2026-01-15 19:00:00.250+00", "01-16 00:30"),
        ("2026-01-15 20:00 UTC", "2026-01-15 19:00 -05:00", "01-16 00:00"),
        ("15/01/2026 8:00 PM PST", "16/01/2026 02:00 CET", "01-15 17:00"),
        ("2026-01-15 20:00 GMT+9", "2026-01-15 16:00 GMT", "01-16 01:00"),
        ("2026-01-15 20:00 America/New_York", "2026-07-01 04:30Z", "07-01 00:30"),
        ("2026-01-15T20:00+01:00[Europe/Paris]", "2026-07-01 22:30Z", "07-02 00:30"),
        # One zone on both sides of the change to daylight saving time, and then two zones.
        ("2026-01-15T20:00-08:00", "2026-04-01T00:30-07:00", "04-01 00:30"),
        ("2026-01-15T20:00-08:00", "2026-01-16T00:30-07:00", "01-15 23:30"),
        ("2026-01-15T20:00-08:00", "2026-01-16T02:00", "01-16 02:00"),
    ],
)
def test_delivery_is_converted_to_promised_zone(write_csv, promised, delivered, expected):
    table = read_table(write_csv("Received,Due date", f"{delivered},{promised}"))
    assert format_first_row(table) == [expected, "01-15 20:00"]
    is_converted = expected[-5:] not in delivered
    assert is_converted == any("zone of 'Due date'" in note.text for note in table.notes)


@pytest.mark.parametrize("promised", ["", "2026-01-15"])
def test_utc_time_takes_local_zone_of_row_when_promised_date_has_none(write_csv, promised):
    row = f"2026-01-02T09:00-08:00,{promised},2026-01-16T02:00Z,2026-01-16T02:00+09:00"
    path = write_csv(
        "Ordered,Promised date,Delivered,Closed", row, row.replace(",,", ",2026-01-15,")
    )
    ordered, _, delivered, closed = format_first_row(read_table(path))
    assert (ordered, delivered, closed) == ("01-02 09:00", "01-15 18:00", "01-16 02:00")


def test_departure_and_arrival_take_zones_of_matching_promised_dates(write_csv):
    path = write_csv(
        "Promised ship date,Shipped,Promised delivery,Delivered",
        "2026-01-10T12:00+08:00,2026-01-10T20:00Z,2026-01-20T12:00-05:00,2026-01-21T02:00Z",
    )
    expected = ["01-10 12:00", "01-11 04:00", "01-20 12:00", "01-20 21:00"]
    assert format_first_row(read_table(path)) == expected


def test_fallback_zone_is_invariant_to_column_order_of_later_file(write_csv):
    cells = {"A": "2026-01-16T02:00Z", "B": "2026-01-15T20:00-08:00", "C": "2026-01-16T12:00+09:00"}
    first_table = read_table(write_csv("A,B,C", ",".join(cells.values())))
    later_table = read_table(
        write_csv("C,B,A", ",".join(reversed(cells.values()))), rules=first_table.rules
    )
    assert format_first_row(first_table) == ["01-15 18:00", "01-15 20:00", "01-15 19:00"]
    assert format_first_row(later_table) == format_first_row(first_table)[::-1]


@pytest.mark.parametrize("source", ["frame", "objects", "parquet", "csv", "streamed"])
def test_late_rows_match_zoneinfo_for_every_source(tmp_path, monkeypatch, source):
    zone, rng = ZoneInfo("Asia/Tokyo"), np.random.default_rng(0)
    promised = 1_767_225_600 + rng.integers(0, 300 * 86_400, 600)
    delivered = promised + rng.integers(-86_400, 86_400, 600)
    expected = [
        datetime.fromtimestamp(actual, zone).date() > datetime.fromtimestamp(due, zone).date()
        for actual, due in zip(delivered.tolist(), promised.tolist(), strict=True)
    ]
    frame = pd.DataFrame(
        {
            "delivered_at": pd.to_datetime(delivered, unit="s", utc=True),
            "due_at": pd.to_datetime(promised, unit="s", utc=True).tz_convert(zone),
        }
    )
    path = tmp_path / "orders"
    (frame.to_parquet if source == "parquet" else frame.to_csv)(path, index=False)
    table = read_table({"frame": frame, "objects": frame.astype(object)}.get(source, path))
    actual = table.frame
    if source == "streamed":
        monkeypatch.setattr(chunks, "CHUNK_BYTES", 4000)
        raw_chunks = chunks.iterate_chunks(path, ReadOptions())
        actual = pd.concat(
            convert_raw_table(chunk, rules=table.rules).frame for chunk in raw_chunks
        )
    assert (actual["delivered_at"].dt.date > actual["due_at"].dt.date).tolist() == expected
