"""List the fields that a column may be, from its header and its values."""

import re
from collections.abc import Mapping
from dataclasses import replace

from scrm_core.erp.column_profile import ColumnProfile
from scrm_core.schema.fields import FIELDS, STANDARD_FIELDS, TableName
from scrm_core.schema.statuses import is_true_label
from scrm_core.schema.synonyms import EXACT_RANK, PARTIAL_RANK, Candidate, match_header

_REPEAT_SUFFIX = re.compile(r" \(\d\)$")
_DEMOTION = 10
# A column "Item" that holds names yields only to a header that says it holds ids, such as "SKU".
_ITEM_NAMES_RANK = 2


def list_candidates(
    header: str,
    profile: ColumnProfile,
    table: TableName,
    neighbors: frozenset[str] = frozenset(),
) -> list[Candidate]:
    """Return the fields of `table` that a column may be, best first; none if it is unused.

    Args:
        header: The column's header.
        profile: Its values.
        table: The table as which its source is read.
        neighbors: Every header of that source.
    """
    is_literal = header in STANDARD_FIELDS and table in FIELDS[header].tables
    if is_literal and profile.suits(header):
        return [Candidate(header, EXACT_RANK - 1, (table,))]
    # The reader numbers a repeated header. Its figures compete with those of the first.
    name = _REPEAT_SUFFIX.sub("", header) if profile.is_number else header
    for candidates in match_header(name, table, neighbors):
        suitable = [c for c in candidates if profile.suits(c.field) or c.is_code]
        if not suitable:
            continue
        # A longer header means its longest synonym, or nothing.
        if suitable[0].rank >= PARTIAL_RANK:
            suitable = suitable[:1]
        # An id is assigned first, since a source is of no use without one.
        suitable.sort(key=lambda candidate: (candidate.field != "item", candidate.rank))
        if suitable[0].field not in FIELDS:
            return []
        return [_rank_by_values(c, profile) for c in suitable if c.field in FIELDS]
    # A filled column under a field's own name maps to it, and its bad cells are reported.
    return [Candidate(header, EXACT_RANK - 1, (table,))] if is_literal and profile.samples else []


def list_source_candidates(
    profiles: Mapping[str, ColumnProfile], table: TableName
) -> dict[str, list[Candidate]]:
    """Return the result of `list_candidates` for each of a source's `profiles`, by header."""
    neighbors = frozenset(profiles)
    return {
        header: list_candidates(header, profile, table, neighbors)
        for header, profile in profiles.items()
    }


def _rank_by_values(candidate: Candidate, profile: ColumnProfile) -> Candidate:
    """Prefer ids to names for the item, and a flag that is set somewhere to one that never is."""
    if candidate.field == "item" and not profile.is_code:
        is_exact = candidate.rank == EXACT_RANK
        return replace(candidate, rank=_ITEM_NAMES_RANK if is_exact else candidate.rank + _DEMOTION)
    is_flag = candidate.field in ("discontinued", "cancelled", "closed")
    if is_flag and not any(map(is_true_label, profile.samples)):
        return replace(candidate, rank=candidate.rank + _DEMOTION)
    return candidate
