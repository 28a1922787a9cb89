"""Recognize units of measure, and the sizes that their names state."""

import re
from functools import lru_cache

from scrm_core.schema.header_units import normalize_text

EACH = "each"
# By dimension, the spellings of each unit and its size. The first spelling is the standard one.
_MEASURES: dict[str, dict[str, float]] = {
    EACH: {
        "each ea pc pce piece unit no nos nr item st stk stck stuck un unite unidad ud u c62": 1,
        "pair pr paar paire par": 2,
        "dozen doz dz dzn": 12,
    },
    "kg": {
        "kg kilo kilogram kgm": 1,
        "g gram": 1e-3,
        "mg": 1e-6,
        "tonne t to": 1e3,
        "lb pound": 0.45359237,
        "oz ounce": 0.45359237 / 16,
    },
    "l": {"l liter litre ltr": 1, "ml": 1e-3, "cl": 0.01, "hl": 100},
    "m": {
        "m meter metre mtr": 1,
        "cm": 0.01,
        "mm": 1e-3,
        "km": 1e3,
        "ft foot feet": 0.3048,
        "yd yard": 0.9144,
    },
}
_PACKAGES = (
    *("box bx boite caja", "case cs", "carton ctn kar karton", "pack pk pkg pak packet package"),
    *("pallet pal plt palette", "bag sack", "roll rl rol", "drum", "bottle btl"),
)
_SIZES = {
    names.split()[0]: (dimension, size)
    for dimension, sizes in _MEASURES.items()
    for names, size in sizes.items()
}
_STANDARD_NAMES = {
    normalize_text(name): names.split()[0]
    for names in (*(names for sizes in _MEASURES.values() for names in sizes), *_PACKAGES)
    for name in names.split()
}
# "Box of 12", "CS12", "6 pack", "Bag 25 kg". Not "m2" or "m3".
_SIZED_PACKAGE = re.compile(
    r"(?:[a-z]{2,} )?(?:of |x )?(?P<count>[1-9]\d*)(?: (?P<content>[a-z]+))?(?: [a-z]+)?"
)


@lru_cache(maxsize=4096)
def normalize_unit(unit: str) -> str:
    """Return the standard spelling of `unit`: "each" for "Pcs.", and "box" for "BX" or "Boxes"."""
    text = normalize_text(unit.replace("(s)", "").upper())
    singular = re.sub(r"(?<=x)es$|(?<=\w\w)s$", "", text)
    return _STANDARD_NAMES.get(text) or _STANDARD_NAMES.get(singular, singular)


@lru_cache(maxsize=4096)
def measure_unit(unit: str) -> tuple[str, float] | None:
    """Return the dimension of `unit` and its size in it; None if its name does not state them."""
    if size := _SIZES.get(normalize_unit(unit)):
        return size
    match = _SIZED_PACKAGE.fullmatch(normalize_text(unit.upper()))
    if not match:
        return None
    content = normalize_unit(match["content"] or EACH)
    if content not in _SIZES and content not in _STANDARD_NAMES:
        return None
    dimension, content_size = _SIZES.get(content, (EACH, 1))
    return dimension, int(match["count"]) * content_size


def is_base_unit(unit: str) -> bool:
    """Return whether `unit` is a count or a measure, as opposed to a package."""
    return normalize_unit(unit) in _SIZES


def is_known_unit(unit: str) -> bool:
    """Return whether `unit` is a known count, measure or package."""
    return normalize_unit(unit) in _STANDARD_NAMES
