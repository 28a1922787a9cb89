"""Join two tables on a key, or concatenate tables that have the same columns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from scrm_core.errors import ReadError
from scrm_core.formatting import format_count, format_list
from scrm_core.tables.categorical import find_label_indices
from scrm_core.tables.column import MAX_EXAMPLES
from scrm_core.tables.headers import make_unique_names, match_names
from scrm_core.tables.name_hints import is_code_name
from scrm_core.tables.raw_table import to_text_array
from scrm_core.tables.reading import read_table
from scrm_core.tables.table import ColumnRule, ParseWarning, Table


def join_tables(left: Table, right: Table, left_key: str, right_key: str) -> Table:
    """Left-join the columns of `right` to the rows of `left`.

    Keys match as text, ignoring case, whitespace and a final period; 7 also matches a single 007.
    No row is duplicated: where the rows of `right` for one key disagree, the added cell is missing.

    Args:
        left: The table whose rows, order and name the result keeps.
        right: The table that supplies the added columns. A name that `left` already has gets a
            numeric suffix, as in "Price (2)".
        left_key: The key column of `left`.
        right_key: The key column of `right`. It is not added to the result.

    Returns:
        The joined table, with notes on unmatched, duplicate, conflicting and missing keys.

    Raises:
        ReadError: A key column does not exist, or no key matches.
    """
    for table, key in ((left, left_key), (right, right_key)):
        if key not in table.frame:
            raise ReadError(
                f"{table.name} has no column '{key}'. It has {format_list(table.rules)}."
            )
    codes, keys = _factorize_keys(right.frame[right_key])
    key_indices = _find_key_indices(left.frame[left_key], keys)
    if (key_indices < 0).all():
        raise ReadError(f"No '{left_key}' matches a '{right_key}'. Choose other key columns.")
    groups = right.frame.drop(columns=right_key)[codes >= 0].groupby(codes[codes >= 0])
    conflict_mask = groups.nunique() > 1
    added_columns = groups.first().mask(conflict_mask).reindex(key_indices).reset_index(drop=True)
    names = make_unique_names([*left.frame.columns, *added_columns.columns])[left.frame.shape[1] :]
    renames = dict(zip(added_columns.columns, names, strict=True))

    notes = [replace(note, column=renames.get(note.column or "")) for note in right.notes]
    is_conflicting = conflict_mask.any(axis="columns").to_numpy()
    is_duplicate = (groups.size().to_numpy() > 1) & ~is_conflicting
    is_unused = ~np.isin(np.arange(len(keys)), key_indices)
    for examples, count_noun, template in (
        (
            left.frame[left_key][key_indices < 0],
            "row",
            "had no match in {}; the added cells are blank",
        ),
        (keys[is_duplicate], "key", "came more than once in {}, with no disagreement"),
        (keys[is_conflicting], "key", "had rows that disagree in {}; those cells are left blank"),
        (keys[is_unused], "key", "in {} matched no row"),
        (right.frame[right_key][codes < 0], "row", "in {} had no key"),
    ):
        if len(examples):
            example_texts = tuple(map(str, examples.dropna().unique()[:MAX_EXAMPLES]))
            message = f"{format_count(len(examples), count_noun)} {template.format(right.name)}."
            notes.append(ParseWarning(message, left_key, example_texts))
    return replace(
        left,
        frame=pd.concat(
            [left.frame, added_columns.set_axis(names, axis="columns")], axis="columns"
        ),
        rules=left.rules
        | {new_name: right.rules[old_name] for old_name, new_name in renames.items()},
        notes=(*left.notes, *notes),
        simulated=left.simulated or right.simulated,
    )


def _factorize_as_text(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Return each row's code (-1 if missing), and the distinct values as text."""
    codes, distinct_values = pd.factorize(column)
    return codes, [
        text.removesuffix(" 00:00:00") for text in to_text_array(distinct_values).to_pylist()
    ]


def _factorize_keys(column: pd.Series) -> tuple[np.ndarray, pd.Index]:
    codes, texts = _factorize_as_text(column)
    canonical_indices = np.array(find_label_indices(texts, texts), int)
    retained_indices, merged_codes = np.unique(canonical_indices, return_inverse=True)
    return np.append(merged_codes, -1)[codes], pd.Index(texts, dtype="str")[retained_indices]


def _find_key_indices(column: pd.Series, keys: pd.Index) -> np.ndarray:
    codes, texts = _factorize_as_text(column)
    key_indices: np.ndarray = np.array([*find_label_indices(texts, keys.tolist()), -1])[codes]
    return key_indices


def suggest_keys(left: Table, right: Table) -> tuple[str, str] | None:
    """Return the best (left, right) pair of key columns, or None if no pair qualifies.

    Pairs are scored by the fraction of sampled `left` rows that match and by the uniqueness of the
    `right` column, with a bonus for matching names.
    """
    matched_names = match_names(list(left.rules), right.rules)
    sample = left.frame.iloc[:: len(left.frame) // 2000 + 1]
    scores = {}
    for right_key in right.rules:
        _, keys = _factorize_keys(right.frame[right_key])
        uniqueness = len(keys) / len(right.frame)
        if uniqueness < 0.5 or right.get_kind(right_key) == "flag":
            continue
        for left_key in left.rules:
            is_same_name = matched_names.get(left_key) == right_key
            # Any two columns of small numbers overlap, so numeric keys need matching names.
            if not is_same_name and not (
                _is_key_candidate(left, left_key) and _is_key_candidate(right, right_key)
            ):
                continue
            match_fraction = (_find_key_indices(sample[left_key], keys) >= 0).mean()
            if match_fraction >= 0.2:
                scores[left_key, right_key] = match_fraction * uniqueness + 0.5 * is_same_name
    return max(scores, key=scores.__getitem__, default=None)


def _is_key_candidate(table: Table, column: str) -> bool:
    return table.get_kind(column) in ("category", "text", "date") or is_code_name(column)


def stack_tables(tables: Sequence[Table]) -> Table:
    """Concatenate the rows of tables that have the same columns.

    Args:
        tables: The tables, in row order. Their columns may differ in order and in case.

    Returns:
        A table with the column names and order of the first one, and the notes of all. Where the
        tables disagree on a column's kind, it is inferred again, except that category takes
        precedence over text.

    Raises:
        ReadError: `tables` is empty, or the tables do not have the same columns.
    """
    if not tables:
        raise ReadError("There is nothing to stack. Choose at least one file.")
    first_table = tables[0]
    aligned_tables = [_align_columns(table, first_table) for table in tables]
    columns, rules = {}, {}
    for name in first_table.rules:
        segments = [table.frame[name] for table in aligned_tables]
        # A column that is entirely missing in one table is no evidence of its kind.
        observed_rules = [
            table.rules[name] for table in aligned_tables if table.frame[name].notna().any()
        ]
        if rule := _merge_rules(observed_rules or [first_table.rules[name]]):
            rules[name] = rule
        if len({str(segment.dtype) for segment in segments}) > 1:
            segments = [segment.astype(object) for segment in segments]
        columns[name] = pd.concat(segments, ignore_index=True)
    stacked_table = read_table(pd.DataFrame(columns), rules=rules)
    size_summary = format_list(
        f"{table.name} ({format_count(len(table.frame), 'row')})" for table in tables
    )
    notes = [
        replace(note, text=f"{table.name}: {note.text}") for table in tables for note in table.notes
    ]
    # The values are already converted, so only the original rules record the source format.
    source_rules = {name: rule for name, rule in rules.items() if rule.kind != "category"}
    return Table(
        format_list((table.name for table in tables), max_items=2),
        stacked_table.frame,
        stacked_table.rules | source_rules,
        (
            ParseWarning(f"Stacked {size_summary}."),
            *notes,
            *(note for note in stacked_table.notes if note.column not in source_rules),
        ),
        simulated=any(table.simulated for table in tables),
    )


def find_unmatched_columns(left: Table, right: Table) -> list[str]:
    """Return the names of the columns that only one of `left` and `right` has."""
    matched_names = match_names(list(left.rules), right.rules)
    left_only_names = [name for name in left.rules if name not in matched_names]
    return left_only_names + [name for name in right.rules if name not in matched_names.values()]


def _align_columns(table: Table, reference: Table) -> Table:
    matched_names = match_names(list(table.rules), reference.rules)
    if unmatched_names := find_unmatched_columns(table, reference):
        raise ReadError(
            f"{table.name} and {reference.name} differ in the columns "
            f"{format_list(unmatched_names)}. Stack only files with the same columns, "
            "or join them by a key."
        )
    rules = {matched_names[name]: rule for name, rule in table.rules.items()}
    return replace(table, frame=table.frame.rename(columns=matched_names), rules=rules)


def _merge_rules(rules: list[ColumnRule]) -> ColumnRule | None:
    """Merge the tables' `rules` for one column; return None if its kind must be inferred again."""
    kinds = {rule.kind for rule in rules}
    if kinds == {"category", "text"}:
        return next(rule for rule in rules if rule.kind == "category")
    if len(kinds) > 1:
        return None
    sentinels = sorted({value for rule in rules for value in rule.sentinels})
    return replace(
        rules[0], sentinels=tuple(sentinels), blank_is_no=all(rule.blank_is_no for rule in rules)
    )
