"""Normalize column names and labels for comparison."""

import re

_WORD_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[^\W\d])(?=\d)|(?<=\d)(?=[^\W\d])|[\W_]+")


def normalize_name(name: str) -> str:
    """Split `name` into casefolded words: "LeadTime_wks" becomes "lead time wks"."""
    return " ".join(filter(None, _WORD_BOUNDARY.split(name))).casefold()


def normalize_label(label: str) -> str:
    """Return `label` casefolded and without whitespace, as a comparison key."""
    return "".join(label.split()).casefold()
