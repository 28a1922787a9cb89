"""Evaluation of a worklist against the outcomes that were observed later."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from scrm_core.arrays import IntArray
from scrm_core.decisions.annotations import Annotation, get_latest_annotations
from scrm_core.decisions.row_keys import RowKeys
from scrm_core.decisions.worklist import Worklist, score_table
from scrm_core.errors import QuestionError
from scrm_core.questions.outcomes import labels_of
from scrm_core.questions.split import OPEN
from scrm_core.tables.table import Table

ACTED_ON = "Acted on"
_GROUP_LABELS = ("High, not acted on", "Medium, not acted on", "Low, not acted on", ACTED_ON)


def score_for_evaluation(worklist: Worklist, table: Table) -> Worklist:
    """Return `worklist`, or score every row of its source `table` if it omits closed rows."""
    if len(worklist.frame) == len(table.frame) and not worklist.overdue_rule:
        return worklist
    watched_class = worklist.run.question.classes[worklist.class_index]
    full_worklist = score_table(
        worklist.run, table, worklist.trained_model.metadata.name, watched_class
    )
    return replace(full_worklist, policy=worklist.policy, as_of=worklist.as_of)


def read_listed_outcomes(worklist: Worklist, table: Table) -> IntArray | None:
    """Return the class index of each listed row, read from the worklist's source `table`.

    The result is None if the rows are open, `table` has no readable target, or no row had the
    event.
    """
    if worklist.overdue_rule:  # the listed rows are open, so only overdue ones have a label
        return None
    try:
        labels = labels_of(table, worklist.run.question)[worklist.frame.index]
    except QuestionError:
        return None
    return labels if (labels == worklist.class_index).any() else None


def match_outcomes(worklist: Worklist, table: Table) -> IntArray:
    """Return the class index of each listed row, joined by key from another file, `table`.

    An order had the event if any of its lines did. Rows without an outcome get `OPEN`.

    Raises:
        QuestionError: Either file lacks the id column, `table` has no readable target, or no listed
            row has an outcome in it.
    """
    worklist_keys = worklist.row_keys
    outcome_keys = RowKeys(table.frame, worklist.schema, worklist_keys.id_column)
    if not (worklist_keys.has_ids and outcome_keys.has_ids):
        raise QuestionError(
            f"Outcomes are matched by {worklist_keys.id_column or 'an id column'}, "
            "which both files need."
        )
    labels = pd.Series(labels_of(table, worklist.run.question), outcome_keys.keys.array)
    labels = labels[labels >= 0].sort_values(
        key=lambda values: values != worklist.class_index, kind="stable"
    )
    labels = labels[~labels.index.duplicated() & labels.index.notna()]
    outcomes = worklist_keys.keys.map(labels).fillna(OPEN).to_numpy(int)
    if (outcomes < 0).all():
        site_column = (
            worklist.schema.find_column(worklist.frame, "site") if worklist.stock else None
        )
        key_description = " and ".join(filter(None, [worklist_keys.id_column, site_column]))
        raise QuestionError(
            f"No row of that file has both an outcome and the {key_description} of a listed row."
        )
    return outcomes


def evaluate_outcomes(
    worklist: Worklist, outcomes: IntArray, annotations: Sequence[Annotation], file_added_at: float
) -> pd.DataFrame:
    """Count the rows, the expected events and the observed events per band.

    Rows that were acted on form a separate group, since a successful action makes a correct
    prediction look wrong.

    Args:
        worklist: The scored rows.
        outcomes: The class index per row; negative if unknown, which excludes the row.
        annotations: The planner's annotations, in chronological order.
        file_added_at: The timestamp at which the worklist's file was added. Annotations made on
            later files are ignored.

    Returns:
        A frame with one row per group, and the columns `Rows`, `Expected` and `Happened`.
    """
    latest_annotations = get_latest_annotations(
        [annotation for annotation in annotations if annotation.listed <= file_added_at]
    ).values()
    done_keys = [
        annotation.key
        for annotation in latest_annotations
        if annotation.get_status(max(worklist.as_of, annotation.since)) == "Done"
    ]
    is_acted_on = worklist.row_keys.keys.isin(done_keys).to_numpy()
    is_known = outcomes >= 0
    group_indices = np.where(is_acted_on, 3, 2 - worklist.bands.codes)[is_known]
    had_event = outcomes[is_known] == worklist.class_index
    columns = {
        "Rows": np.bincount(group_indices, minlength=4),
        "Expected": np.bincount(group_indices, worklist.risk[is_known], 4),
        "Happened": np.bincount(group_indices[had_event], minlength=4),
    }
    return pd.DataFrame(columns, list(_GROUP_LABELS))
