"""Validation of stored choices against a table's current columns and column types."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, get_args

from scrm_core.questions.question import Choices, Role
from scrm_core.schema.meanings import Meaning, get_semantic_types
from scrm_core.tables.normalization import normalize_label
from scrm_core.tables.table import ColumnKind, ColumnRule

OUTCOME_FIELDS = ("target", "positive", "actual", "promised", "stock")


def filter_choices(choices: Choices, rules: Mapping[str, ColumnRule]) -> tuple[Choices, list[str]]:
    """Drop the `choices` that name a column absent from `rules`, or that do not suit its type.

    Returns:
        The remaining choices, and a message for each choice that does not suit its column's type.
    """
    kinds = {normalize_label(name): rule.kind for name, rule in rules.items()}
    problems = []

    def is_applicable(name: str, usage: str, suitable_kinds: set[ColumnKind] | None) -> bool:
        if (kind := kinds.get(normalize_label(name))) is None:
            return False
        if suitable_kinds is not None and kind not in suitable_kinds:
            problems.append(f"{name} is read as a {kind} column, so it cannot {usage}.")
            return False
        return True

    roles: dict[str, Role] = {
        name: role
        for name, role in choices.roles.items()
        if is_applicable(name, "be the time", {"date", "number"} if role == "time" else None)
    }
    # Two browser tabs can each choose a time column. The later choice takes precedence.
    for name in [name for name, role in roles.items() if role == "time"][:-1]:
        del roles[name]
    meanings = {
        name: meaning
        for name, meaning in choices.meanings.items()
        if is_applicable(name, f"mean {meaning and meaning.sense}", _get_suitable_kinds(meaning))
    }
    columns = filter(None, [choices.target, choices.actual, choices.promised, choices.stock])
    has_outcome = all(normalize_label(name) in kinds for name in columns)
    reset_fields: dict[str, Any] = {} if has_outcome else dict.fromkeys(OUTCOME_FIELDS)
    return replace(choices, roles=roles, meanings=meanings, **reset_fields), problems


def _get_suitable_kinds(meaning: Meaning | None) -> set[ColumnKind] | None:
    if meaning is None:
        return None
    return {kind for kind in get_args(ColumnKind) if meaning.sense in get_semantic_types(kind)}
