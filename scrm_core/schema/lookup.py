"""Look-up of column names and labels that ignores case and spacing."""

from collections.abc import Iterable
from difflib import get_close_matches

from scrm_core.errors import QuestionError
from scrm_core.formatting import format_list
from scrm_core.tables.normalization import normalize_label
from scrm_core.tables.table import Table


def find_column(table: Table, name: str) -> str:
    """Return the column name in `table` that matches `name`.

    Raises:
        QuestionError: No column matches.
    """
    return find_name(name, table.rules, "The table has no column")


def find_name(query: str, candidates: Iterable[str], error_prefix: str) -> str:
    """Return the name among `candidates` that matches `query`, preferring an exact match.

    Raises:
        QuestionError: No name matches. The message starts with `error_prefix` and lists the closest
            names.
    """
    names = list(candidates)
    if query in names:
        return query
    names_by_key = {normalize_label(name): name for name in reversed(names)}
    key = normalize_label(query)
    if key in names_by_key:
        return names_by_key[key]
    close_keys = get_close_matches(key, names_by_key) or [
        match for match in names_by_key if key in match
    ]
    if close_keys:
        hint = f"Nearest in spelling: {format_list(names_by_key[match] for match in close_keys)}."
    else:
        hint = f"Choose from {format_list(names, max_items=20)}."
    raise QuestionError(f'{error_prefix} "{query}". {hint}')
