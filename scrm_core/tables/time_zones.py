"""Convert each row's timestamps to the time zone of its promised date.

Tables hold naive datetimes, so the conversion happens while reading. It depends only on the column
names and the row itself, so streamed chunks and later files give the same result.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

from scrm_core.arrays import BoolArray, IntArray
from scrm_core.tables import name_hints
from scrm_core.tables.categorical import TypedColumn
from scrm_core.tables.column import DistinctValues, RawColumn
from scrm_core.tables.dates import DatetimeArray, extract_time_zones
from scrm_core.tables.normalization import normalize_name

_ABBREVIATIONS_BY_UTC_OFFSET: tuple[tuple[float, str], ...] = (
    *((-10, "HST"), (-9, "AKST"), (-8, "PST AKDT"), (-7, "PDT MST"), (-6, "MDT CST")),
    *((-5, "CDT EST"), (-4, "EDT AST"), (-3, "ADT"), (0, "Z UTC GMT WET"), (1, "CET BST WEST")),
    *((2, "CEST EET SAST"), (3, "EEST"), (5.5, "IST"), (8, "AWST"), (9, "JST KST")),
    *((9.5, "ACST"), (10, "AEST"), (10.5, "ACDT"), (11, "AEDT"), (12, "NZST"), (13, "NZDT")),
)
_ZONE_BY_ABBREVIATION = {
    abbreviation: timezone(timedelta(hours=hours))
    for hours, abbreviations in _ABBREVIATIONS_BY_UTC_OFFSET
    for abbreviation in abbreviations.split()
}
_DAYLIGHT_SAVING_ZONES = (
    *("Europe/London", "Europe/Berlin", "Europe/Athens", "Australia/Sydney", "Pacific/Auckland"),
    *("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles"),
)
_NO_ZONE = -1


@dataclass(frozen=True, eq=False)
class ZonedColumn:
    """A date column in which some cells have a time zone. Arrays have one element per row.

    Attributes:
        column: The untyped column.
        local_times: The naive times as written.
        utc_times: The times in UTC, with NaT where the cell has no zone.
        zones: The distinct time zones.
        zone_codes: Indices into `zones`, or -1 where the cell has no zone.
    """

    column: RawColumn
    local_times: DatetimeArray
    utc_times: DatetimeArray
    zones: list[tzinfo]
    zone_codes: IntArray

    @property
    def is_local(self) -> BoolArray:
        """Mask of the rows whose zone is known and is not UTC."""
        is_local_zone = [zone.utcoffset(None) != timedelta(0) for zone in self.zones]
        return np.array([*is_local_zone, False]).take(self.zone_codes)


def read_time_zones(
    column: RawColumn, source: pd.Series, values: DistinctValues | None, dates: pd.Series
) -> ZonedColumn | None:
    """Return the zones of a date column, or None if it has none.

    `source` is the column as given, `values` its distinct texts if it was parsed from text, and
    `dates` its naive local times.
    """
    local_times = dates.to_numpy("datetime64[us]")
    if isinstance(source.dtype, pd.DatetimeTZDtype):
        utc_times = source.dt.tz_convert(None).to_numpy("datetime64[us]", copy=True)
        utc_times[np.isnat(local_times)] = np.datetime64("NaT", "us")
        zone_codes = np.zeros(len(source), np.int64)
        return ZonedColumn(column, local_times, utc_times, [source.dtype.tz], zone_codes)
    if values is None or (suffixes := extract_time_zones(values.texts)) is None:
        return None
    parsed_zones = [_parse_zone(suffix) for suffix in suffixes.dictionary.to_pylist()]
    zones = list(dict.fromkeys(filter(None, parsed_zones)))
    suffix_codes = np.array([zones.index(zone) if zone else _NO_ZONE for zone in parsed_zones])
    zone_codes = suffix_codes.take(suffixes.indices.to_numpy()).take(values.codes)
    utc_times = np.full(len(dates), "NaT", "datetime64[us]")
    for code, zone in enumerate(zones):
        row_mask = zone_codes == code
        localized_times = pd.DatetimeIndex(local_times[row_mask]).tz_localize(
            zone, ambiguous=np.ones(row_mask.sum(), bool), nonexistent="shift_forward"
        )
        utc_times[row_mask] = localized_times.tz_convert(None).to_numpy()
    return ZonedColumn(column, local_times, utc_times, zones, zone_codes) if zones else None


@cache
def _list_zone_names() -> set[str]:
    return available_timezones()


def _parse_zone(suffix: str) -> tzinfo | None:
    if (name_match := re.search(r"[A-Za-z]+/[\w/-]+", suffix)) and name_match[
        0
    ] in _list_zone_names():
        return ZoneInfo(name_match[0])
    if offset_match := re.search(r"([-+])(\d\d?):?(\d\d)?", suffix):
        duration = timedelta(hours=int(offset_match[2]), minutes=int(offset_match[3] or 0))
        is_valid = duration <= timedelta(hours=14)
        return timezone(-duration if offset_match[1] == "-" else duration) if is_valid else None
    return _ZONE_BY_ABBREVIATION.get(suffix.strip().upper())


def align_time_zones(
    zoned_columns: Sequence[ZonedColumn], typed_columns: Mapping[str, TypedColumn]
) -> dict[str, TypedColumn]:
    """Return the entries of `typed_columns` for `zoned_columns`, converted and with notes.

    A promised date keeps its zone, and every other column takes the zone of the promised date that
    it is compared with. Where that date is missing or has no zone, UTC times take the row's first
    local zone and local times are unchanged. If no name indicates a promised date, every column
    takes the row's first local zone, preferring columns that are not named as past events.
    """
    zoned_by_name = {zoned_column.column.name: zoned_column for zoned_column in zoned_columns}
    promised_names = [
        name
        for name, (_, rule, _) in typed_columns.items()
        if rule.kind == "date" and name_hints.rank_promised_date_name(name)
    ]
    if not promised_names:
        zoned_columns = sorted(
            zoned_columns,
            key=lambda zoned_column: name_hints.is_event_name(zoned_column.column.name),
        )
    fallbacks = _assign_first_local_zones(zoned_columns)
    aligned_columns = {}
    for name, zoned_column in zoned_by_name.items():
        _, rule, notes = typed_columns[name]
        references: list[tuple[ZonedColumn, BoolArray]] = []
        if not promised_names:
            references = fallbacks
        elif name not in promised_names:
            needs_fallback = ~zoned_column.is_local
            if promised_column := zoned_by_name.get(_match_promised_column(name, promised_names)):
                references.append((promised_column, promised_column.zone_codes != _NO_ZONE))
                needs_fallback &= promised_column.zone_codes == _NO_ZONE
            references += [
                (reference, row_mask & needs_fallback) for reference, row_mask in fallbacks
            ]
        times = zoned_column.local_times.copy()
        for reference, row_mask in references:
            is_changed = _convert_rows(times, zoned_column, reference, row_mask)
            text = f"Converted {{cells}} to the time zone of '{reference.column.name}'."
            notes = notes + zoned_column.column.build_notes(text, is_changed)
        is_unchanged = zoned_column.is_local & (times == zoned_column.local_times)
        text = "Kept the local time of {cells} and left out the time zone."
        aligned_columns[name] = (
            pd.Series(times),
            rule,
            notes + zoned_column.column.build_notes(text, is_unchanged),
        )
    return aligned_columns


def _assign_first_local_zones(
    columns: Sequence[ZonedColumn],
) -> list[tuple[ZonedColumn, BoolArray]]:
    """Pair each column with the rows in which it is the first to have a non-UTC zone."""
    assignments = []
    is_assigned = np.zeros(len(columns[0].local_times) if columns else 0, bool)
    for column in columns:
        row_mask = column.is_local & ~is_assigned
        if row_mask.any():
            assignments.append((column, row_mask))
            is_assigned |= row_mask
    return assignments


def _match_promised_column(name: str, promised_names: list[str]) -> str:
    """Return the promised date column for the same step (departure or arrival) as `name`."""
    name_tokens = set(normalize_name(name).split())
    return max(
        promised_names,
        key=lambda promised_name: (
            name_hints.is_departure_name(promised_name) == name_hints.is_departure_name(name),
            name_hints.rank_promised_date_name(promised_name),
            len(name_tokens & set(normalize_name(promised_name).split())),
            promised_name,
        ),
    )


def _convert_rows(
    times: DatetimeArray, zoned_column: ZonedColumn, reference: ZonedColumn, row_mask: BoolArray
) -> BoolArray:
    """Write the rows in `row_mask` to `times` in `reference`'s zones; return a mask of changes."""
    row_mask = row_mask & ~np.isnat(zoned_column.utc_times)
    for code, zone in enumerate(reference.zones):
        row_indices = np.flatnonzero(row_mask & (reference.zone_codes == code))
        if isinstance(zone, timezone) and zone != UTC:
            row_indices = row_indices[
                ~_differ_by_daylight_saving(zoned_column, reference, row_indices)
            ]
        times[row_indices] = _to_local_times(zoned_column.utc_times[row_indices], zone)
    return row_mask & (times != zoned_column.local_times)


def _differ_by_daylight_saving(
    first: ZonedColumn, second: ZonedColumn, row_indices: IntArray
) -> BoolArray:
    """Mask the rows where one zone has both offsets, as -08:00 in January and -07:00 in April."""
    is_same_zone = np.zeros(len(row_indices), bool)
    pairs = [
        (column.utc_times[row_indices], column.local_times[row_indices])
        for column in (first, second)
    ]
    first_offsets, second_offsets = (local - utc for utc, local in pairs)
    if (abs(first_offsets - second_offsets) == np.timedelta64(1, "h")).any():
        for name in _DAYLIGHT_SAVING_ZONES:
            zone_matches = [_to_local_times(utc, ZoneInfo(name)) == local for utc, local in pairs]
            is_same_zone |= zone_matches[0] & zone_matches[1]
    return is_same_zone


def _to_local_times(utc_times: DatetimeArray, zone: tzinfo) -> DatetimeArray:
    local_times = pd.DatetimeIndex(utc_times, tz=UTC).tz_convert(zone).tz_localize(None)
    return local_times.to_numpy("datetime64[us]")
