"""Test and cross-validation splits: by time where possible, and never within a group."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from scrm_core.arrays import FloatArray, IntArray
from scrm_core.errors import QuestionError
from scrm_core.formatting import format_count, format_list, format_number
from scrm_core.questions.groups import compute_group_ids, merge_groups
from scrm_core.questions.question import Question
from scrm_core.questions.split import Fold, Split
from scrm_core.tables.arrays import factorize_rows, to_day_array, to_float_array
from scrm_core.tables.table import Table

_PARTITION_COUNT = 5
"""The test set is one of this many partitions; the other rows form this many random folds."""
_MAX_TIME_FOLDS = 3


def make_split(
    table: Table,
    question: Question,
    labels: IntArray,
    *,
    seed: int = 0,
    test_from: int | None = None,
) -> Split:
    """Split the labeled rows into a test set and cross-validation folds.

    The test set is the latest fifth by the time column. Without one, or if a time split leaves too
    few rows or classes on one side, it is a random stratified fifth. Rows of one group, and
    duplicates, stay on one side.

    Args:
        table: The training table.
        question: Gives the time, group and item columns.
        labels: The result of `labels_of`. Rows with a negative label are in no partition.
        seed: The seed of a random split. Use the seed that was passed to `ask`.
        test_from: The index of the first row that came from the user's test file. If given, the
            labeled rows from there on are the test set.

    Returns:
        The split, as row indices into `table`.

    Raises:
        QuestionError: The test file has fewer than two classes, or a class occurs in too few groups
            for both training and testing.
    """
    group_ids = compute_group_ids(table, question)
    labeled_indices: IntArray = np.flatnonzero(labels >= 0)
    development_indices = (
        labeled_indices if test_from is None else labeled_indices[labeled_indices < test_from]
    )
    test_indices = None if test_from is None else labeled_indices[labeled_indices >= test_from]
    if test_indices is not None and _count_classes(labels, test_indices) < 2:
        raise QuestionError(
            "The test file needs rows of at least two classes whose outcome is known. "
            "Choose another test file, or let the latest rows of the table be the test."
        )
    method: Literal["stratified", "grouped", "time", "file"] = "file"
    reason = (
        ""
        if test_indices is None
        else _format_test_file_reason(group_ids, development_indices, test_indices)
    )
    time_column, fallback_note = question.get_column("time"), ""
    folds: tuple[Fold, ...] = ()
    if time_column:
        gap_days = question.choices.within_days if question.items else 0
        times = (to_day_array if gap_days else to_float_array)(table.frame[time_column])
        splitter = _TimeSplitter.from_times(times, group_ids, labels, gap_days)
        if test_indices is None and (holdout := splitter.make_holdout(development_indices)):
            reason = _format_time_split_reason(
                table.frame[time_column], holdout, len(development_indices), gap_days
            )
            method, development_indices, test_indices = "time", holdout.train, holdout.validation
        folds = () if test_indices is None else splitter.make_folds(development_indices)
        if not folds:
            purpose = "the test rows" if test_indices is None else "the rows that compare models"
            fallback_note = (
                f" {time_column} could not be used to choose {purpose}: "
                "a cut by date leaves one side short of rows or of a class."
            )
    group_columns = [name for name, role in question.roles.items() if role == "group"]
    if not folds:
        # In a random split, an item's other snapshots would leak its future.
        if question.items:
            item_codes = factorize_rows(table.frame[list(question.items)])
            group_ids, group_columns = (
                merge_groups([group_ids, item_codes], len(labels)),
                [*question.items],
            )
        partitions = _assign_partitions(development_indices, labels, group_ids, seed)
        if test_indices is None:
            development_indices, test_indices = (
                development_indices[partitions >= 0],
                development_indices[partitions < 0],
            )
            method = "grouped" if group_columns else "stratified"
            reason = (
                f"A random fifth of the rows ({len(test_indices):,}), with the same mix of "
                "outcomes, tests the models"
                f"{'' if time_column else ', since the table has no time column'}."
            )
            partitions = partitions[partitions >= 0]
        folds = _make_random_folds(
            development_indices, partitions % _PARTITION_COUNT, labels, test_indices, group_columns
        )
    assert test_indices is not None
    if group_columns:
        reason += f" Rows that share {format_list(group_columns)} stay together."
    elif group_ids.max() + 1 < len(group_ids):
        reason += " Duplicate rows stay together."
    return Split(
        method, reason + fallback_note, development_indices, test_indices, folds, group_ids
    )


@dataclass(frozen=True, eq=False)
class _TimeSplitter:
    """A builder of time-ordered folds.

    Attributes:
        times: Per row, its time; for an undated row, its `start_times` value.
        start_times: Per row, the earliest time in its group. It is -inf for an undated group, which
            is therefore used only for training.
        labels: The class index of each row.
        gap_days: The gap between the training rows and the validation rows.
    """

    times: FloatArray
    start_times: FloatArray
    labels: IntArray
    gap_days: int

    @classmethod
    def from_times(
        cls, times: FloatArray, group_ids: IntArray, labels: IntArray, gap_days: int
    ) -> _TimeSplitter:
        group_start_times = np.full(int(group_ids.max()) + 1, np.nan)
        np.fmin.at(group_start_times, group_ids, times)
        start_times = np.nan_to_num(group_start_times, nan=-np.inf)[group_ids]
        return cls(np.fmax(times, start_times), start_times, labels, gap_days)

    def make_holdout(self, row_indices: IntArray) -> Fold | None:
        """Hold out the latest fifth of `row_indices`; None if a side lacks rows or classes."""
        fold = self._split_by_time(row_indices, row_indices, len(row_indices) / _PARTITION_COUNT)
        is_balanced = len(row_indices) / 20 <= len(fold.validation) <= len(fold.train)
        return fold if is_balanced and _is_valid_fold(fold, self.labels, is_first=True) else None

    def make_folds(self, development_indices: IntArray) -> tuple[Fold, ...]:
        """Build folds from latest to earliest, each validated on rows after its training rows."""
        folds: list[Fold] = []
        remaining_indices = development_indices
        while len(folds) < _MAX_TIME_FOLDS and len(remaining_indices):
            fold = self._split_by_time(
                development_indices, remaining_indices, len(development_indices) / _PARTITION_COUNT
            )
            if not _is_valid_fold(fold, self.labels, is_first=not folds):
                break
            folds.append(fold)
            remaining_indices = remaining_indices[
                self.start_times[remaining_indices] < self.start_times[fold.validation].min()
            ]
        return tuple(folds)

    def _split_by_time(
        self, row_indices: IntArray, candidate_indices: IntArray, validation_size: float
    ) -> Fold:
        start_times = self.start_times[candidate_indices]
        cutoff_index = max(len(candidate_indices) - round(validation_size), 0)
        cutoff = np.partition(start_times, cutoff_index)[cutoff_index]
        later_times = start_times[start_times > cutoff]
        # Rows with equal times stay on one side: the side that gives a size closer to
        # `validation_size`.
        if (
            len(later_times)
            and validation_size - len(later_times) < (start_times >= cutoff).sum() - validation_size
        ):
            cutoff = later_times.min()
        # A snapshot's label depends on the next `gap_days`, which must end before the cutoff.
        return Fold(
            row_indices[self.times[row_indices] + self.gap_days < cutoff],
            candidate_indices[start_times >= cutoff],
        )


def _assign_partitions(
    row_indices: IntArray, labels: IntArray, group_ids: IntArray, seed: int
) -> IntArray:
    """Assign groups to partitions round-robin, stratified by rarest class and group size.

    Returns:
        The partition of each of `row_indices`; negative for the test set.
    """
    row_groups, row_labels = group_ids[row_indices], labels[row_indices]
    group_sizes = np.bincount(row_groups)
    rarity_ranks = np.argsort(np.argsort(-np.bincount(row_labels))).astype(np.int16)
    group_rarity = np.zeros(len(group_sizes), dtype=np.int16)
    np.maximum.at(group_rarity, row_groups, rarity_ranks[row_labels])
    rng = np.random.default_rng(seed)
    group_order = rng.permutation(np.flatnonzero(group_sizes))
    strata = group_rarity * 1000 + np.minimum(group_sizes, 999).astype(np.int16)
    group_order = group_order[np.argsort(strata[group_order], kind="stable")]
    # Each cycle of 25 assigns four groups to each fold and five to the test set. With a test file,
    # those five go to the folds.
    cycle = np.insert(
        np.arange(20) % _PARTITION_COUNT, np.arange(0, 20, 4), -1 - np.arange(_PARTITION_COUNT)
    )
    group_partitions = np.zeros(len(group_sizes), dtype=np.int8)
    group_partitions[group_order] = np.tile(
        np.roll(cycle, rng.integers(25)), len(group_order) // 25 + 1
    )[: len(group_order)]
    return group_partitions[row_groups]


def _make_random_folds(
    row_indices: IntArray,
    partitions: IntArray,
    labels: IntArray,
    test_indices: IntArray,
    group_columns: list[str],
) -> tuple[Fold, ...]:
    folds = [
        Fold(row_indices[partitions != index], row_indices[partitions == index])
        for index in range(_PARTITION_COUNT)
    ]
    folds = [fold for fold in folds if _is_valid_fold(fold, labels, is_first=False)]
    folds.sort(key=lambda fold: _count_classes(labels, fold.validation) < 2)
    if (
        not folds
        or min(_count_classes(labels, indices) for indices in (folds[0].validation, test_indices))
        < 2
    ):
        unit_text = f"values of {format_list(group_columns)}" if group_columns else "distinct rows"
        raise QuestionError(
            f"A class occurs in too few {unit_text} to be both learnt and tested. "
            "Add more history, or group the rows by a column with more values."
        )
    return tuple(folds)


def _count_classes(labels: IntArray, row_indices: IntArray) -> int:
    return int(np.count_nonzero(np.bincount(labels[row_indices])))


def _is_valid_fold(fold: Fold, labels: IntArray, *, is_first: bool) -> bool:
    has_all_classes = _count_classes(labels, fold.train) == labels.max() + 1
    return bool(has_all_classes) and _count_classes(labels, fold.validation) >= (
        2 if is_first else 1
    )


def _format_time_split_reason(
    time_values: pd.Series, fold: Fold, labeled_count: int, gap_days: int
) -> str:
    first_time = time_values.iloc[fold.validation].min()
    start_text = (
        f"{first_time:%Y-%m-%d}" if time_values.dtype.kind == "M" else format_number(first_time)
    )
    reason = (
        f"The latest {format_count(len(fold.validation), 'row')} by {time_values.name}, "
        f"from {start_text}, test the models, as new rows will."
    )
    if unused_count := labeled_count - len(fold.train) - len(fold.validation):
        cause = f"in the {gap_days} days before" if gap_days else "of orders begun before"
        reason += (
            f" Unused, so that nothing shows through: "
            f"{format_count(unused_count, 'row')} {cause} that."
        )
    return reason


def _format_test_file_reason(
    group_ids: IntArray, development_indices: IntArray, test_indices: IntArray
) -> str:
    reason = f"The {format_count(len(test_indices), 'row')} of your test file test the models."
    if overlap_count := int(np.isin(group_ids[test_indices], group_ids[development_indices]).sum()):
        reason += (
            f" Of those, {overlap_count:,} repeat a training row or order, "
            "which can flatter the score."
        )
    return reason
