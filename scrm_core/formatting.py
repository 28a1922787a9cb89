"""Format numbers and lists for display."""

import math
from collections.abc import Iterable


def format_number(value: float) -> str:
    """Format a finite `value`: 12345.6 as "12,346", 0.04567 as "0.0457"."""
    if abs(value) >= 100 or value == int(value):
        return f"{value:,.0f}"
    return f"{value:.3g}"


def format_amount(value: float) -> str:
    """Format an estimated `value` with three significant digits: "8,410", "12.5", "0.25"."""
    rounded_value = float(f"{value:.3g}")
    return f"{rounded_value:,.0f}" if abs(rounded_value) >= 100 else f"{round(rounded_value, 2):g}"


def format_percent(fraction: float) -> str:
    """Format `fraction` with two significant digits. Only 0 gives "0%", and only 1 "100%"."""
    if 0 < fraction < 0.0001:
        return "under 0.01%"
    if 0.995 <= fraction < 1:
        return "over 99%"
    return f"{fraction:.0%}" if fraction >= 0.0995 else f"{100 * fraction:.2g}%"


def format_p_value(probability: float) -> str:
    """Format the p-value `probability` with four decimals, or as "under 0.0001"."""
    return "under 0.0001" if probability < 0.0001 else f"{probability:.4f}"


def format_count(item_count: int, noun: str) -> str:
    """Format `item_count` with the singular `noun` or its plural: "1 row", "1,200 rows"."""
    return f"{item_count:,} {noun}{'' if item_count == 1 else 's'}"


def format_duration(seconds: float) -> str:
    """Format `seconds` as an approximate duration: "8 s", "3 min"."""
    return f"{math.ceil(seconds)} s" if seconds < 90 else f"{round(seconds / 60):,} min"


def format_list(items: Iterable[str], max_items: int = 8) -> str:
    """Join `items` as "a, b and c". Those after the first `max_items` are given as a count."""
    names = list(items)
    if len(names) > max_items:
        names = [*names[:max_items], f"{len(names) - max_items:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
