"""Integer codes for the items or locations of several sources."""

import re
import unicodedata
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from scrm_core.arrays import IntArray

NO_KEY = -1
KEYS = ["item", "location"]
# Odoo writes "[CODE] Name". A spreadsheet writes 123 as 123.0, and protects 007 as '007 or ="007".
_DECORATED_ID = re.compile(r"""\[([^\]]+)\] .*|(\d+)\.0|'(\d+)|="(.+)\"""")


@dataclass(eq=False)
class KeyIndex:
    """Matches ids across case, spacing, leading zeros and a trailing ".0".

    Attributes:
        labels: Each code's spelling: the first source's, or a later one's with leading zeros.
    """

    labels: list[str] = field(default_factory=list)
    _exact_codes: dict[str, int] = field(default_factory=dict)
    _loose_codes: dict[str, int] = field(default_factory=dict)
    _alias_codes: dict[str, int] = field(default_factory=dict)

    def encode(self, cells: pd.Series, is_master: bool = False) -> IntArray:
        """Return the code of each cell, adding new ids. A blank cell gets `NO_KEY`.

        An id that matches several others only without its leading zeros matches none.

        Args:
            cells: Categorical text.
            is_master: The source spells each id one way, so "0123" and "123" in it are two ids.
        """
        texts = [_strip_decoration(text) for text in cells.cat.categories.tolist()]
        keys = [_normalize_id(text) for text in texts]
        claimed_codes = {self._exact_codes[key] for key in keys if key in self._exact_codes}
        codes = [NO_KEY] * (len(texts) + 1)
        # Sorted, so that the order of the rows decides no spelling and no match.
        for index in sorted(range(len(texts)), key=texts.__getitem__):
            text, key = texts[index], keys[index]
            if key not in self._exact_codes:
                loose_key = key.lstrip("0") if key.isdigit() else key
                code = self._loose_codes.get(loose_key, self._alias_codes.get(key, NO_KEY))
                if code == NO_KEY or (is_master and code in claimed_codes):
                    code = len(self.labels)
                    self.labels.append(text)
                elif text.isdigit() and text.endswith(self.labels[code]):
                    self.labels[code] = text
                self._exact_codes[key] = code
                _register_unique(self._loose_codes, loose_key, code)
                claimed_codes.add(code)
            codes[index] = self._exact_codes[key]
        return np.array(codes, dtype=np.int32)[cells.cat.codes.to_numpy()]

    def add_aliases(self, codes: IntArray, names: pd.Series) -> None:
        """Let later sources refer to each of `codes` by its name, unless several share the name."""
        pairs = pd.DataFrame({"code": codes, "name": names.array}).drop_duplicates().dropna()
        for code, name in zip(pairs["code"].tolist(), pairs["name"].tolist(), strict=True):
            _register_unique(self._alias_codes, _normalize_id(name), code)

    def decode(self, codes: IntArray | pd.Series) -> pd.Series:
        """Return the label of each of `codes`, with "" for `NO_KEY`, under a new index."""
        labels = pd.Series([*self.labels, ""], dtype="str")
        return labels.take(np.asarray(codes)).reset_index(drop=True)


def combine_keys(frame: pd.DataFrame) -> pd.Series:
    """Return one integer for the `item` and `location` codes of each row of `frame`."""
    items, locations = (frame[name].to_numpy(np.int64) for name in KEYS)
    return pd.Series((items << 32) + locations, frame.index)


def list_locations(frame: pd.DataFrame) -> set[int]:
    """Return the `location` codes of `frame`, other than `NO_KEY`."""
    return set(frame["location"].unique().tolist()) - {NO_KEY}


def _register_unique(codes: dict[str, int], key: str, code: int) -> None:
    codes[key] = code if codes.get(key, code) == code else NO_KEY


def _normalize_id(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _strip_decoration(text: str) -> str:
    return match[match.lastindex or 0] if (match := _DECORATED_ID.fullmatch(text)) else text
