"""Construction of a `Question` from a table and user choices, inferring whatever is unset."""

from dataclasses import replace

import numpy as np

from scrm_core.arrays import BoolArray, IntArray
from scrm_core.errors import QuestionError
from scrm_core.formatting import format_count, format_list
from scrm_core.questions.class_labels import BLANK, is_blank_a_class, resolve_classes
from scrm_core.questions.leakage import find_leaks
from scrm_core.questions.outcomes import map_to_classes, resolve_outcomes, validate_target
from scrm_core.questions.question import Choices, Question, Role
from scrm_core.questions.roles import sample_rows, suggest_roles
from scrm_core.questions.snapshots import compute_snapshot_interval_days, find_item_key
from scrm_core.questions.split import LEFT_OUT, OPEN
from scrm_core.questions.splitting import make_split
from scrm_core.questions.target_inference import find_target_deadline, suggest_target
from scrm_core.questions.time_column import suggest_time_column
from scrm_core.schema.filters import compute_filter_mask
from scrm_core.schema.lookup import find_column
from scrm_core.schema.meanings import Meaning, get_semantic_types, suggest_meanings
from scrm_core.tables.table import Table

_USER_ROLE_REASONS: dict[Role, str] = {
    "outcome": "The outcome to predict.",
    "id": "You marked it as an id.",
    "group": "You chose it to keep rows together.",
    "excluded": "You excluded it.",
}


def ask(table: Table, choices: Choices | None = None, *, seed: int = 0) -> Question:
    """Resolve the target, classes, column roles and meanings of `table`, and exclude leakage.

    Args:
        table: The training table.
        choices: The user's choices. Unset fields, or all of them if None, are inferred.
        seed: The split seed. Leakage detection reads none of the test rows that `make_split`
            selects with the same seed.

    Returns:
        The resolved question.

    Raises:
        QuestionError: A choice names an absent column or conflicts with the table or another
            choice; no target can be inferred; too few rows or classes remain to train and test; or
            no feature remains.
    """
    choices = _resolve_target(table, _resolve_column_names(table, choices or Choices()))
    is_selected = compute_filter_mask(table, choices.where)
    if not is_selected.any():
        filter_clause = f" that meet {format_list(choices.where)}" if choices.where else ""
        raise QuestionError(
            f"The table has no rows{filter_clause}. Loosen any filter, or add more rows."
        )
    roles, reasons = _resolve_roles(table, choices, np.flatnonzero(is_selected))
    time_column = next((name for name, role in roles.items() if role == "time"), None)
    meanings = _resolve_meanings(table, choices)
    item_key = _resolve_item_columns(table, choices, time_column, roles)
    target_name = choices.target or (
        "late" if choices.actual else f"runs out within {format_count(choices.within_days, 'day')}"
    )
    search_column = next((name for name, role in roles.items() if role in ("id", "group")), None)
    question = Question(
        choices, target_name, (), "", roles, (), reasons, meanings,
        items=item_key, search_by=search_column or next(iter(item_key), None),
        target_deadline=find_target_deadline(table, choices.target) if choices.target else None,
    )  # fmt: skip
    question, labels = _assign_classes(table, question, is_selected)
    split = make_split(table, question, labels, seed=seed)
    return _exclude_leaks(table, question, find_leaks(table, question, labels, split))


def resolve_column_usage(
    table: Table, choices: Choices | None = None
) -> tuple[dict[str, Role], dict[str, str], dict[str, Meaning]]:
    """Resolve the roles and meanings of the columns of `table` without requiring a target.

    Returns:
        The roles, the reasons why columns are not features, and the meanings, by column name.

    Raises:
        QuestionError: A role or meaning in `choices` is invalid for `table`.
    """
    choices = choices or Choices()
    roles: dict[str, Role] = {
        name: role for name, role in choices.roles.items() if role != "outcome"
    }
    column_choices = _resolve_column_names(table, Choices(roles=roles, meanings=choices.meanings))
    return *_resolve_roles(table, column_choices, np.arange(len(table.frame))), _resolve_meanings(
        table, column_choices
    )


def _resolve_column_names(table: Table, choices: Choices) -> Choices:
    def resolve_name(name: str | None) -> str | None:
        return find_column(table, name) if name else None

    roles = {find_column(table, name): role for name, role in choices.roles.items()}
    target_columns = [name for name, role in roles.items() if role == "outcome"]
    target = resolve_name(choices.target) or next(iter(target_columns), None)
    if set(target_columns) - {target}:
        raise QuestionError(f"Only one column can be the outcome. Keep {target}, or replace it.")
    return replace(
        choices,
        target=target,
        actual=resolve_name(choices.actual),
        promised=resolve_name(choices.promised),
        stock=resolve_name(choices.stock),
        roles=roles,
        meanings={find_column(table, name): meaning for name, meaning in choices.meanings.items()},
    )


def _resolve_target(table: Table, choices: Choices) -> Choices:
    if bool(choices.actual) != bool(choices.promised):
        raise QuestionError("Lateness needs two columns. Choose both the actual and the promised.")
    definition_count = sum(map(bool, (choices.target, choices.actual, choices.stock)))
    if definition_count > 1:
        raise QuestionError(
            "Choose one outcome only: a column, or actual against promised, or stock running out."
        )
    if not definition_count:
        suggestion = suggest_target(table)
        if suggestion is None:
            raise QuestionError(
                "No column looks like an outcome. Choose the column to predict, or an actual and "
                "a promised date, or the stock column of dated snapshots."
            )
        choices = replace(
            choices,
            target=suggestion.target,
            actual=suggestion.actual,
            promised=suggestion.promised,
            stock=suggestion.stock,
            within_days=suggestion.within_days
            if choices.within_days == Choices.within_days
            else choices.within_days,
        )
    if choices.within_days < 1:
        raise QuestionError("The horizon must be at least one day. Choose a longer one.")
    if choices.target:
        validate_target(table, choices.target)
        if choices.roles.get(choices.target) == "input":
            raise QuestionError(
                f"{choices.target} is the outcome, so it cannot be an input too. "
                "Leave it out of the inputs, or choose another outcome."
            )
    return choices


def _resolve_roles(
    table: Table, choices: Choices, row_indices: IntArray
) -> tuple[dict[str, Role], dict[str, str]]:
    user_roles = dict(choices.roles)
    if choices.target:
        user_roles[choices.target] = "outcome"
    time_columns = [name for name, role in user_roles.items() if role == "time"]
    if len(time_columns) > 1 or any(
        table.get_kind(name) not in ("date", "number") for name in time_columns
    ):
        raise QuestionError(
            f"{format_list(time_columns)} cannot put the rows in time order. "
            "Choose one column of dates, or of numbers that rise with time."
        )
    sample = sample_rows(table, row_indices)
    time_column = (
        time_columns[0]
        if time_columns
        else suggest_time_column(sample, [*user_roles, choices.actual or ""])
    )
    suggestions = suggest_roles(table, row_indices, sample, time_column, choices.target)
    if "group" in user_roles.values():
        suggestions |= {
            name: ("id", reason) for name, (role, reason) in suggestions.items() if role == "group"
        }
    # ID columns come first: those set by the user, then the suggested ones by search rank.
    id_columns = [name for name, role in user_roles.items() if role == "id"]
    id_columns += [name for name, (role, _) in suggestions.items() if role in ("id", "group")]
    roles: dict[str, Role] = dict.fromkeys([*id_columns, *table.rules], "input")
    roles |= {name: role for name, (role, _) in suggestions.items()}
    if time_column:
        roles[time_column] = "time"
    roles |= user_roles
    reasons = {
        name: _USER_ROLE_REASONS[role] if name in user_roles else suggestions[name][1]
        for name, role in roles.items()
        if role not in ("input", "time")
    }
    return roles, reasons


def _resolve_meanings(table: Table, choices: Choices) -> dict[str, Meaning]:
    for name, meaning in choices.meanings.items():
        if meaning and meaning.sense not in get_semantic_types(table.get_kind(name)):
            raise QuestionError(
                f"{name} is read as a {table.get_kind(name)} column, so it cannot mean "
                f"{meaning.sense}. Choose another meaning, or change how it is read."
            )
    meanings: dict[str, Meaning | None] = {**suggest_meanings(table)}
    if choices.stock:
        meanings[choices.stock] = Meaning("on hand")
    if choices.promised and table.get_kind(choices.promised) == "date":
        meanings[choices.promised] = Meaning("promised date")
    meanings |= choices.meanings
    return {
        name: meaning for name, meaning in meanings.items() if meaning and name != choices.target
    }


def _resolve_item_columns(
    table: Table, choices: Choices, time_column: str | None, roles: dict[str, Role]
) -> tuple[str, ...]:
    """Return the columns that identify an item, or () unless `table` holds dated snapshots."""
    has_dates = time_column is not None and table.get_kind(time_column) == "date"
    if not choices.stock:
        is_order_table = choices.actual or "group" in roles.values()
        target_role: dict[str, Role] = {choices.target or "": "outcome"}
        return (
            find_item_key(table, time_column, target_role)
            if time_column and has_dates and not is_order_table
            else ()
        )
    if not (time_column and has_dates):
        raise QuestionError(
            "To see stock run out, each row needs the date of its snapshot. "
            "Choose that date as the time column, or add one."
        )
    item_key = find_item_key(table, time_column, choices.roles)
    if not item_key:
        raise QuestionError(
            f"To see stock run out, each item needs one row per {time_column}, on several dates. "
            "Mark the columns that name an item and its site as ids, or add more snapshots."
        )
    if (interval_days := compute_snapshot_interval_days(table, time_column)) > choices.within_days:
        raise QuestionError(
            f"The snapshots are {interval_days} days apart, so they cannot show what "
            f"happens within {format_count(choices.within_days, 'day')}. "
            f"Choose a horizon of {interval_days} days or more."
        )
    return item_key


def _assign_classes(
    table: Table, question: Question, is_selected: BoolArray
) -> tuple[Question, IntArray]:
    """Return `question` with its classes and notes, and the label of each row."""
    choices, outcomes = question.choices, resolve_outcomes(table, question)
    names = outcomes.names
    _, blank_count, *row_counts = np.bincount(
        outcomes.codes[is_selected] - LEFT_OUT, minlength=len(names) + 2
    )
    class_counts = {
        name: int(row_count) for name, row_count in zip(names, row_counts, strict=True) if row_count
    }
    notes = []
    if choices.target and blank_count and is_blank_a_class(choices.target, list(class_counts)):
        notes.append(f"A blank {choices.target} is a class, since the column has only one code.")
        class_counts[BLANK] = int(blank_count)
    requested_positive = choices.positive or (None if choices.target else names[1])
    classes, positive, class_notes = resolve_classes(
        question.outcome, class_counts, requested_positive
    )
    labels = map_to_classes(outcomes.codes, names, classes)
    labels[~is_selected] = LEFT_OUT
    masks_by_reason = {
        f"Left out by the filter {format_list(choices.where)}": ~is_selected,
        **{reason: mask & is_selected for reason, mask in outcomes.adjustments.items()},
        "Outcome not known yet, so scored and not learnt from": labels == OPEN,
    }
    notes += [
        f"{reason}: {format_count(int(mask.sum()), 'row')}."
        for reason, mask in masks_by_reason.items()
        if mask.any()
    ]
    notes += class_notes
    return replace(question, classes=classes, positive=positive, notes=tuple(notes)), labels


def _exclude_leaks(table: Table, question: Question, leaks: dict[str, str]) -> Question:
    roles, reasons = dict(question.roles), dict(question.reasons)
    for name, evidence in leaks.items():
        if question.choices.roles.get(name) != "input":
            reasons[name] = evidence
            roles[name] = "time" if roles[name] == "time" else "excluded"
    feature_names = tuple(name for name in table.rules if name not in reasons)
    if not feature_names:
        raise QuestionError(
            "No column is left to predict from: each is an id, a constant, free text, excluded or "
            "known only after the outcome. Add columns known in advance, or put one back."
        )
    return replace(question, roles=roles, reasons=reasons, inputs=feature_names, leaks=leaks)
