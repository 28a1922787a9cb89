"""Joining and stacking of tables, together with the user's choices about them."""

from dataclasses import replace

from scrm_core.errors import QuestionError
from scrm_core.formatting import format_count, format_list
from scrm_core.questions.applicability import OUTCOME_FIELDS
from scrm_core.questions.question import Choices
from scrm_core.schema.filters import compute_filter_mask
from scrm_core.tables.combining import join_tables, stack_tables
from scrm_core.tables.headers import match_names
from scrm_core.tables.table import ParseWarning, Table


def combine_tables(
    left: Table,
    left_choices: Choices,
    right: Table,
    right_choices: Choices,
    keys: tuple[str, str] | None,
) -> tuple[Table, Choices]:
    """Join `right` to `left` on the (left, right) column `keys`, or stack them if `keys` is None.

    The filter of `right` must not remove rows of `left`, so it is applied before combining.

    Returns:
        The combined table, and `left_choices` with unset values taken from `right_choices`.

    Raises:
        QuestionError: The filter of `right` is invalid or matches no row.
    """
    shared_conditions = {*left_choices.where} if keys is None else set()
    right = _apply_filter(
        right,
        [condition for condition in right_choices.where if condition not in shared_conditions],
    )
    if keys:
        combined_table = join_tables(left, right, *keys)
        added_names = list(combined_table.rules)[len(left.rules) :]
        right_names = [name for name in right.rules if name != keys[1]]
        column_mapping = dict(zip(right_names, added_names, strict=True))
    else:
        combined_table = stack_tables([left, right])
        column_mapping = match_names(list(right.rules), left.rules)
    return combined_table, _merge_choices(left_choices, right_choices, column_mapping)


def _apply_filter(table: Table, conditions: list[str]) -> Table:
    if not conditions:
        return table
    is_selected, filter_text = compute_filter_mask(table, conditions), format_list(conditions)
    if not is_selected.any():
        raise QuestionError(f"No row of {table.name} meets its filter {filter_text}. Loosen it.")
    removed_text = format_count(int((~is_selected).sum()), "row")
    note = ParseWarning(f"The filter of {table.name}, {filter_text}, left out {removed_text}.")
    frame = table.frame[is_selected].reset_index(drop=True)
    return replace(table, frame=frame, notes=(*table.notes, note))


def _merge_choices(left: Choices, right: Choices, column_mapping: dict[str, str]) -> Choices:
    """Merge `right` into `left`; `column_mapping` gives the right columns' combined names."""
    reserved_roles = {"outcome", *left.roles.values()} - {"input", "excluded"}
    roles = {
        column_mapping[name]: role
        for name, role in right.roles.items()
        if name in column_mapping and role not in reserved_roles
    }
    meanings = {
        column_mapping[name]: meaning
        for name, meaning in right.meanings.items()
        if name in column_mapping
    }
    merged_choices = replace(left, roles=roles | left.roles, meanings=meanings | left.meanings)
    if any(getattr(left, field) for field in OUTCOME_FIELDS):
        return merged_choices
    target, actual, promised, stock = (
        column_mapping.get(name or "")
        for name in (right.target, right.actual, right.promised, right.stock)
    )
    return replace(
        merged_choices,
        target=target,
        positive=right.positive,
        actual=actual,
        promised=promised,
        stock=stock,
        within_days=right.within_days if stock else left.within_days,
    )
