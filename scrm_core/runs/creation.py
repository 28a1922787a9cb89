"""Creation of a run, with no models, from a table and a question."""

from dataclasses import replace

import numpy as np
import pandas as pd

from scrm_core.arrays import IntArray
from scrm_core.errors import QuestionError
from scrm_core.features.encoding import fit_encoder
from scrm_core.formatting import format_list
from scrm_core.questions.outcomes import labels_of
from scrm_core.questions.question import Question
from scrm_core.questions.split import Fold
from scrm_core.questions.splitting import make_split
from scrm_core.runs.run import Run
from scrm_core.tables.table import Table

_MIN_VALIDATION_ROWS_PER_CLASS = 200
_MAX_TOTAL_TRAINING_ROWS = 200_000


def create_run(
    table: Table, question: Question, *, test: Table | None = None, seed: int = 0
) -> Run:
    """Split the rows, fit the feature encoder on the development rows, and return an empty run.

    Args:
        table: The rows to train on.
        question: The target and the features.
        test: A separate test table, read with the column rules of `table`. Its rows are appended
            to `table` and form the test set. By default, test rows are held out from `table`.
        seed: Random seed of the split and of all later training.

    Raises:
        QuestionError: If `test` lacks a feature, or the rows cannot be labeled or split.
    """
    labels, test_start_index = labels_of(table, question), None
    if test is not None:
        if missing_features := [name for name in question.inputs if name not in test.rules]:
            raise QuestionError(
                f"The test file lacks {format_list(missing_features)}. Add what is missing to it, "
                f"or "
                "exclude that from the inputs."
            )
        labels, test_start_index = np.concatenate([labels, labels_of(test, question)]), len(labels)
        table = _append_test_table(table, test)
    split = make_split(table, question, labels, seed=seed, test_from=test_start_index)
    split = replace(split, folds=_select_folds(split.folds, labels, len(question.classes)))
    return Run(
        table, question, labels, split, fit_encoder(table, question, split.development), seed
    )


def _select_folds(folds: tuple[Fold, ...], labels: IntArray, class_count: int) -> tuple[Fold, ...]:
    """Keep as many folds as give each class enough validation rows, up to a training row limit."""
    min_class_size = np.bincount(labels[folds[0].validation], minlength=class_count).min()
    required_fold_count = -(-_MIN_VALIDATION_ROWS_PER_CLASS // max(int(min_class_size), 1))
    return folds[
        : max(1, min(required_fold_count, _MAX_TOTAL_TRAINING_ROWS // len(folds[0].train)))
    ]


def _append_test_table(table: Table, test: Table) -> Table:
    test_frame = test.frame[[name for name in table.rules if name in test.rules]]
    frame = pd.concat([table.frame, test_frame], ignore_index=True)
    categorical_columns = table.frame.select_dtypes("category").columns
    notes = (
        *table.notes,
        *(replace(note, text=f"In the test file: {note.text}") for note in test.notes),
    )
    return replace(
        table, frame=frame.astype(dict.fromkeys(categorical_columns, "category")), notes=notes
    )
