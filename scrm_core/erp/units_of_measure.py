"""Convert quantities, and the prices beside them, to each item's own unit of measure."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from scrm_core.erp.cell_values import map_labels
from scrm_core.erp.options import MissingFactorError
from scrm_core.erp.source_lines import LoadContext, SourceLines
from scrm_core.erp.unit_names import EACH, is_base_unit, measure_unit, normalize_unit
from scrm_core.errors import AmbiguousError, QuestionError
from scrm_core.schema.fields import FIELDS
from scrm_core.schema.header_units import normalize_text

_MASTER_TABLES = ("items", "stock")
_TABLE_PRIORITIES = {"items": 0, "stock": 1, "sales": 2, "purchase_orders": 2}
_LINE_FIELDS = (
    "quantity",
    "received_quantity",
    "open_quantity",
    "cancelled_quantity",
    "forecast_quantity",
)
_STOCK_FIELDS = [name for name, field in FIELDS.items() if field.type in ("quantity", "rate")]
_ANY_PACKAGE = ""
_MAX_FACTOR_SPREAD = 1.25


@dataclass(frozen=True, eq=False)
class _FactorLookup:
    """The evidence for the size of a unit of measure.

    Attributes:
        item_units: The unit of each item that has one.
        stated_factors: The user's text for each key of `DatasetOptions.units`, normalized.
        known_factors: The factors in the sources, by item and normalized unit.
        item_labels: The id of each item.
    """

    item_units: dict[int, str]
    stated_factors: dict[str, str]
    known_factors: dict[tuple[int, str], float]
    item_labels: list[str]

    def find_factor(self, item: int, unit: str, source_name: str) -> float:
        """Return how many of its own units one `unit` of `item` holds."""
        name, label = normalize_unit(unit), self.item_labels[item]
        item_unit = self.item_units.get(item, unit if is_base_unit(unit) else EACH)
        if name == normalize_unit(item_unit):
            return 1
        if text := self.stated_factors.get(f"{label.casefold()}/{name}"):
            return parse_factor(unit, text)
        if factor := self.known_factors.get((item, name)):
            return factor
        if text := self.stated_factors.get(name):
            return parse_factor(unit, text)
        measure, item_measure = measure_unit(unit), measure_unit(item_unit)
        if measure and item_measure and measure[0] == item_measure[0]:
            return measure[1] / item_measure[1]
        if not is_base_unit(unit) and (factor := self.known_factors.get((item, _ANY_PACKAGE))):
            return factor
        raise MissingFactorError(
            f"{source_name}: {label} is counted in {item_unit}, and has a quantity in {unit}. Say "
            f"how many {item_unit} one {unit} holds, or export the conversion factor.",
            unit,
        )


def convert_units(sources: Sequence[SourceLines], context: LoadContext) -> pd.Series:
    """Convert the quantities and prices of `sources` in place.

    An item's unit is that of the item master, else of its stock, else the smallest one on its
    lines. A line's factor comes from its own base quantity or factor column, the item master, the
    item's other lines, the user, or a standard size such as 1000 g to the kg, in that order.

    Returns:
        The unit of each item that has one, by item code.

    Raises:
        AmbiguousError: A column that is mapped as the base quantity is not one.
        MissingFactorError: A quantity is in another unit than its item, and no factor is known.
        QuestionError: A factor in the options is not a number above zero.
    """
    line_factors = [_read_line_factors(source) for source in sources]
    item_units = _choose_item_units(sources, line_factors)
    lookup = _FactorLookup(
        dict(zip(item_units.index, item_units, strict=True)),
        {_normalize_key(key): text for key, text in context.options.units.items()},
        _collect_factors(sources, line_factors),
        context.items.labels,
    )
    for source, factors in zip(sources, line_factors, strict=True):
        _convert_source(source, factors, lookup, context)
    return item_units


def parse_factor(subject: str, text: str) -> float:
    """Parse the user's factor `text` for `subject`. Raise `QuestionError` unless it is above 0."""
    if re.fullmatch(r"\d*\.?\d+", text.strip()) and float(text) > 0:
        return float(text)
    raise QuestionError(
        f'The factor for {subject} is a number above zero, such as 1.5, not "{text}".'
    )


def _normalize_key(key: str) -> str:
    """Normalize "Boxes" to "box", and "A1/Boxes" to "a1/box"."""
    item, separator, unit = key.rpartition("/")
    return item.strip().casefold() + separator + normalize_unit(unit)


def _read_line_factors(source: SourceLines) -> pd.Series:
    """Return the factor that each sales or order line states itself, or NaN."""
    frame = source.frame
    factors = pd.Series(np.nan, frame.index)
    if source.table in _MASTER_TABLES:
        return factors
    if "unit_factor" in frame:
        factors = frame["unit_factor"].where(frame["unit_factor"] > 0)
        if "unit" in frame:
            # Beside "each", a factor is the item's pack size, and not that of the line.
            is_each = map_labels(frame["unit"], lambda unit: normalize_unit(unit) == EACH, False)
            factors = factors.mask(is_each & (factors > 1))
    if "base_quantity" in frame:
        base_quantities = frame["base_quantity"]
        quantities = frame.get("quantity", base_quantities)
        frame["quantity"] = quantities.fillna(base_quantities)
        ratios = (base_quantities / frame["quantity"]).abs()
        ratios = ratios.where(ratios.between(0, np.inf, "neither"))
        _check_base_quantities(source, ratios[quantities.notna()])
        factors = ratios.fillna(factors)
    return factors


def _check_base_quantities(source: SourceLines, ratios: pd.Series) -> None:
    """A header such as "Stock Qty" may be the stock on hand, whose ratio to the line varies."""
    keys = [source.frame[name] for name in ("item", "unit", "unit_factor") if name in source.frame]
    spreads = ratios.groupby(keys, dropna=False).agg(["min", "max", "count"]).query("count > 2")
    if (spreads["max"] > _MAX_FACTOR_SPREAD * spreads["min"]).sum() <= len(spreads) / 2:
        return
    header, quantity_header = (
        source.mapped.columns[name] for name in ("base_quantity", "quantity")
    )
    raise AmbiguousError(
        f"{source.mapping.name}: {header} is no fixed multiple of {quantity_header} for an item "
        "and a unit. Say what it is.",
        "meanings",
        {
            f"{source.table}:{header}=unused": "Not the quantity of the line",
            f"{source.table}:{header}=quantity": "The quantity of the line",
        },
    )


def _choose_item_units(
    sources: Sequence[SourceLines], line_factors: Sequence[pd.Series]
) -> pd.Series:
    candidates = [
        source.frame.loc[factors.isna() | (factors == 1), ["item", "unit"]]
        .dropna()
        .drop_duplicates()
        .astype({"unit": "str"})
        .assign(priority=_TABLE_PRIORITIES[source.table], batch=-source.batch)
        for source, factors in zip(sources, line_factors, strict=True)
        if "unit" in source.frame
    ]
    if not candidates:
        return pd.Series(dtype="str")
    pairs = pd.concat(candidates, ignore_index=True)
    # Where only lines name a unit, "Box of 12" is 12 of the pieces that the stock is counted in.
    is_line = pairs["priority"] == _TABLE_PRIORITIES["sales"]
    pairs["unit"] = pairs["unit"].mask(is_line, map_labels(pairs["unit"], _get_content_unit, ""))
    pairs["is_package"] = ~map_labels(pairs["unit"], is_base_unit, False)
    pairs["size"] = map_labels(
        pairs["unit"], lambda unit: (measure_unit(unit) or ("", 1.0))[1], 1.0
    )
    pairs = pairs.sort_values(["priority", "is_package", "size", "batch", "unit"])
    return pairs.drop_duplicates("item").set_index("item")["unit"]


def _get_content_unit(unit: str) -> str:
    measure = measure_unit(unit)
    return EACH if measure and measure[0] == EACH and not is_base_unit(unit) else unit


def _collect_factors(
    sources: Sequence[SourceLines], line_factors: Sequence[pd.Series]
) -> dict[tuple[int, str], float]:
    """Gather the factors that `sources` state, by item and unit. The item master's come last."""
    frames = []
    for source, factors in reversed(list(zip(sources, line_factors, strict=True))):
        frame = source.frame
        if source.table not in _MASTER_TABLES:
            if "unit" in frame and factors.notna().any():
                medians = factors.groupby([frame["item"], frame["unit"]]).median()
                frames.append(medians.rename("factor").reset_index())
            continue
        if "pack_size" in frame:
            # "Units per case" and "Case pack" say how many units a case holds.
            frames += [
                frame[["item"]].assign(unit=word, factor=frame["pack_size"])
                for word in normalize_text(source.mapped.columns["pack_size"]).split()
                if not is_base_unit(word)
            ]
        if "unit_factor" in frame:
            units = frame.get("purchase_unit", _ANY_PACKAGE)
            frames.append(frame[["item"]].assign(unit=units, factor=frame["unit_factor"]))
    return {
        (item, normalize_unit(unit)): factor
        for frame in frames
        for item, unit, factor in frame.dropna().itertuples(index=False)
    }


def _convert_source(
    source: SourceLines, factors: pd.Series, lookup: _FactorLookup, context: LoadContext
) -> None:
    frame, is_master = source.frame, source.table in _MASTER_TABLES

    def look_up_factors(unit_column: str, is_needed: pd.Series) -> pd.Series:
        keys = frame.loc[is_needed, ["item", unit_column]].dropna()
        pairs = keys.drop_duplicates()
        pair_factors = [
            lookup.find_factor(item, unit, source.mapping.name)
            for item, unit in pairs.itertuples(index=False)
        ]
        pair_indices = keys.groupby(list(keys), sort=False).ngroup().to_numpy()
        return pd.Series(np.array(pair_factors, float)[pair_indices], keys.index).reindex(
            frame.index
        )

    fields = [name for name in (_STOCK_FIELDS if is_master else _LINE_FIELDS) if name in frame]
    if "unit" in frame and source.table != "items":
        has_quantity = (frame[fields].abs() > 0).any(axis="columns") | bool(source.periods)
        factors = factors.fillna(look_up_factors("unit", factors.isna() & has_quantity))
    factors = factors.fillna(1)
    is_converted, shown_factors = factors != 1, factors
    for name in _STOCK_FIELDS:
        if f"{name}_unit" in frame:  # A unit in the cell or the header overrules the row's.
            cell_factors = look_up_factors(f"{name}_unit", frame[name].abs() > 0)
            frame[name] *= cell_factors.fillna(factors if name in fields else 1)
            shown_factors = cell_factors.where(cell_factors != 1).fillna(shown_factors)
        elif name in fields and is_converted.any():
            frame[name] *= factors
    if is_converted.any():
        for name in frame.columns.intersection(["unit_cost", "unit_price"]):
            frame[name] /= factors
        for measure in source.periods.keys() - {"in_stock"}:
            source.periods[measure] = source.periods[measure].mul(factors, axis="index")
    shown_factors = shown_factors[shown_factors != 1]
    details = map_labels(shown_factors, "× {:g}".format, "")
    context.log.add("converted_unit", frame.loc[shown_factors.index], detail=details)
