"""Convert costs and prices to one currency."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from scrm_core.erp.cell_values import map_labels
from scrm_core.erp.options import MissingFactorError
from scrm_core.erp.source_lines import MASTER_TABLES, LoadContext, SourceLines
from scrm_core.erp.units_of_measure import parse_factor
from scrm_core.schema.fields import FIELDS
from scrm_core.schema.header_units import find_currency

_MONEY_FIELDS = [name for name, field in FIELDS.items() if field.type == "money"]
_CODES_BY_SIGN = {
    "$": {"USD", "CAD", "AUD", "NZD", "MXN", "SGD", "HKD"},
    "¥": {"JPY", "CNY", "RMB"},
}
_MAX_CODE_LENGTH = 3


def convert_currencies(sources: Sequence[SourceLines], context: LoadContext) -> str:
    """Convert every amount in place. An amount that names no currency is in the main one.

    The main currency is the commonest one of the items and the stock that has no stated rate, and
    if they name none, that of the lines. An amount on a line whose currency has no rate is blanked.

    Returns:
        The main currency's code or sign, or "" if no source names it.

    Raises:
        MissingFactorError: An item's cost or price is in another currency, which has no rate.
        QuestionError: A stated rate is not a positive number.
    """
    columns = [(s, name) for s in sources for name in _MONEY_FIELDS if name in s.frame]
    counts = [_count_currencies(source, name) for source, name in columns]
    codes = _resolve_signs({label for column_counts in counts for label in column_counts})
    rates = _parse_rates(context.options.units, codes)
    master_counts: Counter[str] = Counter()
    line_counts: Counter[str] = Counter()
    for (source, _), column_counts in zip(columns, counts, strict=True):
        for label, count in column_counts.items():
            (master_counts if source.table in MASTER_TABLES else line_counts)[codes[label]] += count
    candidates = sorted((master_counts or line_counts).keys() - rates.keys())
    main_code = max(candidates, key=lambda c: (master_counts[c], line_counts[c]), default="")
    main_code = main_code or next((code for code in sorted(rates) if rates[code] == 1), "")
    rates |= {"": 1.0, main_code: 1.0}
    factors_by_label = {label: rates.get(code, np.nan) for label, code in codes.items()}
    for (source, name), column_counts in zip(columns, counts, strict=True):
        if any(factors_by_label[label] != 1 for label in column_counts):
            _convert_column(source, name, factors_by_label, main_code, context)
    return main_code


def _count_currencies(source: SourceLines, name: str) -> dict[str, int]:
    """Count the amounts in each currency. A blank in a currency column is the local currency."""
    counts = source.frame[f"{name}_currency"][source.frame[name] > 0].value_counts()
    has_blanks = "currency" in source.mapped.columns
    return {str(label): count for label, count in counts.items() if count and (label or has_blanks)}


def _resolve_signs(labels: set[str]) -> dict[str, str]:
    """Map each of `labels` to itself, but a sign to the only one of its currencies among them."""
    matches = {label: _CODES_BY_SIGN.get(label, set()) & labels for label in labels}
    return {label: min(codes) if len(codes) == 1 else label for label, codes in matches.items()}


def _parse_rates(units: dict[str, str], codes: dict[str, str]) -> dict[str, float]:
    """Return the rates among `units`, whose other keys are headers such as "Cost EUR"."""
    rates = {}
    for key, text in units.items():
        label = (len(key) <= _MAX_CODE_LENGTH and find_currency(key)) or key.strip().upper()
        if label in codes:
            rates[codes[label]] = parse_factor(key, text)
    return rates


def _convert_column(
    source: SourceLines, name: str, rates: dict[str, float], main_code: str, context: LoadContext
) -> None:
    frame, labels = source.frame, source.frame[f"{name}_currency"]
    factors = map_labels(labels, lambda label: rates.get(label, 1.0), 1.0)
    is_unrated = factors.isna() & (frame[name] > 0)
    if is_unrated.any() and source.table in MASTER_TABLES:
        label, main_name = min(labels[is_unrated]), main_code or "the local currency"
        raise MissingFactorError(
            f"{source.mapping.name}: {source.mapped.columns[name]} has amounts in {label}, and "
            f"most amounts are in {main_name}. Say what one {label} is worth in {main_name}.",
            label,
        )
    context.log.add("foreign_currency", frame[is_unrated], detail=labels[is_unrated])
    frame[name] *= factors
    frame[f"{name}_currency"] = pd.Series("", frame.index, dtype="category")
