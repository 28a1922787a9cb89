"""Worklists: rows scored by a run's model, with their exposure and band under a policy."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from scrm_core.arrays import BoolArray, FloatArray, IntArray
from scrm_core.decisions.display_names import format_event_name
from scrm_core.decisions.exposure import Exposure, TableSchema, compute_exposure
from scrm_core.decisions.open_rows import (
    OverdueRule,
    RowSelection,
    select_file_rows,
    select_run_rows,
)
from scrm_core.decisions.policy import Policy
from scrm_core.decisions.risk_bands import (
    BandAssignment,
    BandThresholds,
    assign_bands,
    compute_default_thresholds,
)
from scrm_core.decisions.row_keys import RowKeys
from scrm_core.decisions.training_statistics import TrainingStatistics
from scrm_core.erp.stock import StockPosition, build_stock_position
from scrm_core.errors import QuestionError
from scrm_core.explanations.explainer import Explainer
from scrm_core.formatting import format_count, format_list
from scrm_core.models.model import Model
from scrm_core.runs.run import Run, TrainedModel
from scrm_core.tables.table import ParseWarning, Table

_MAX_IDLE_DAYS = 7


@dataclass(frozen=True, eq=False)
class Worklist:
    """Scored rows. Arrays have one value per row, and a row index is a position in `frame`.

    Attributes:
        training_statistics: The run and the statistics of its training rows.
        trained_model: The selected model, with its metadata and validation scores.
        frame: The typed rows, indexed by their position in the source table.
        probabilities: The class probabilities, shape (n_rows, n_classes).
        class_index: The class whose probability is the risk.
        load_model: Returns the model that produced `probabilities`.
        name: The display name of the rows' source.
        is_test_split: Whether these are the run's test rows, whose outcomes are known.
        notes: What was skipped or converted while a later file was read.
        policy: The user's costs, capacity and levers.
        as_of: The day that the rows describe, from which actions are dated.
        selection_notes: Messages that count the file's excluded rows by reason.
        overdue_rule: None unless the rows are open orders with due dates.
    """

    training_statistics: TrainingStatistics
    trained_model: TrainedModel
    frame: pd.DataFrame
    probabilities: FloatArray
    class_index: int
    load_model: Callable[[], Model]
    name: str
    is_test_split: bool = False
    notes: tuple[ParseWarning, ...] = ()
    policy: Policy = field(default_factory=Policy)
    as_of: date = field(default_factory=date.today)
    selection_notes: tuple[str, ...] = ()
    overdue_rule: OverdueRule | None = None

    @property
    def run(self) -> Run:
        """The run whose model scored the rows."""
        return self.training_statistics.run

    @property
    def schema(self) -> TableSchema:
        """The schema of the run's table."""
        return self.training_statistics.schema

    @property
    def event_name(self) -> str:
        """A plural display name for the watched class, such as "backorders"."""
        return format_event_name(self.run.question, self.class_index)

    @property
    def risk(self) -> FloatArray:
        """The probability of the watched class, shape (n_rows,)."""
        return self.probabilities[:, self.class_index]

    @cached_property
    def is_overdue(self) -> BoolArray:
        """A mask of the open rows that are past their due date, and so certain to be late."""
        overdue_rule = self.overdue_rule
        return (
            overdue_rule.find_overdue_rows(self.frame)
            if overdue_rule
            else np.zeros(len(self.frame), dtype=bool)
        )

    @property
    def scope_notes(self) -> list[str]:
        """Sentences that count the excluded rows and the overdue rows."""
        notes, overdue_rule = list(self.selection_notes), self.overdue_rule
        if overdue_rule and (overdue_count := int(self.is_overdue.sum())):
            notes.append(
                f"Overdue as of {overdue_rule.as_of}, and so certain to be late: "
                f"{format_count(overdue_count, self.schema.row_name)}."
            )
            if (
                overdue_rule.last_activity
                and (overdue_rule.as_of - overdue_rule.last_activity).days > _MAX_IDLE_DAYS
            ):
                notes.append(
                    f"The file has no order or receipt after {overdue_rule.last_activity}. "
                    "If there have been any since, use a newer export."
                )
        return notes

    @cached_property
    def exposure(self) -> Exposure:
        """The miss cost and the action cost of each row under `policy`."""
        return compute_exposure(self.frame, self.schema, self.policy)

    @cached_property
    def at_risk(self) -> FloatArray:
        """The expected loss, `risk` times the miss cost, shape (n_rows,); NaN without a value."""
        return self.risk * self.exposure.miss_cost

    @cached_property
    def stock(self) -> StockPosition | None:
        """The stock position of each row; None unless the risk is that of a shortage."""
        is_shortage_risk = self.training_statistics.predicts_shortage and self.class_index == 1
        return build_stock_position(self.frame, self.schema.meanings) if is_shortage_risk else None

    @cached_property
    def thresholds(self) -> BandThresholds:
        """The default band thresholds, computed from the validation rows."""
        has_event = self.run.labels[self.run.validation_indices] == self.class_index
        return compute_default_thresholds(
            self.trained_model.validation_probabilities[:, self.class_index], has_event
        )

    @cached_property
    def band_assignment(self) -> BandAssignment:
        """The band, the priority and the target risk of each row under `policy`."""
        return assign_bands(self.risk, self.thresholds, self.exposure, self.policy.capacity)

    @property
    def bands(self) -> pd.Categorical[str]:
        """The band of each row, as an ordered categorical of "low", "medium" and "high"."""
        return self.band_assignment.bands

    @property
    def predicted(self) -> pd.Categorical[str]:
        """The predicted class: by `thresholds.high` if binary, else the most probable class."""
        is_binary = self.run.has_two_classes
        class_indices = (
            self.risk >= self.thresholds.high if is_binary else self.probabilities.argmax(axis=1)
        )
        return pd.Categorical.from_codes(
            class_indices.astype(int), pd.Index(self.run.question.classes)
        )

    @cached_property
    def ranked(self) -> IntArray:
        """All row indices, from the high band to the low, by descending expected loss in each."""
        return np.lexsort((-self.risk * self.exposure.weights, -self.bands.codes))

    @property
    def high_risk_indices(self) -> IntArray:
        """The row indices of the high band, in rank order."""
        return self.ranked[: self.band_assignment.is_high.sum()]

    @cached_property
    def explainer(self) -> Explainer:
        """The explainer of the model that scored the rows."""
        return self.run.build_explainer(self.load_model())

    @cached_property
    def row_keys(self) -> RowKeys:
        """The ids, names and keys of the rows."""
        return RowKeys(self.frame, self.schema, self.run.question.search_by)

    @cached_property
    def unseen_columns(self) -> pd.Series:
        """Per row, the "; "-separated columns whose label is unseen, and so scored as missing."""
        text = pd.Series("", index=self.frame.index, dtype="str")
        for name, is_unseen in self.run.encoder.find_unseen_labels(self.frame).items():
            text = text.mask(is_unseen, text + f"{name}; ")
        return text.str.removesuffix("; ")

    def find_rows(self, text: str) -> IntArray:
        """Return the row indices, in rank order, whose id or name matches `text`."""
        return self.ranked[self.row_keys.match_text(text)[self.ranked]]

    def get_outcome(self, row_index: int) -> str:
        """Return the observed class of the row at `row_index`; valid only if `is_test_split`."""
        return self.run.question.classes[int(self.run.labels[self.run.split.test[row_index]])]

    def get_row(self, row_index: int) -> pd.DataFrame:
        """Return the row at `row_index` as a one-row frame; see `get_single_row`."""
        return get_single_row(self.frame, row_index)

    def predict_risk(self, frame: pd.DataFrame) -> FloatArray:
        """Predict the risk of other rows, `frame`, with the same model and overdue rule."""
        return _predict(self.run, self.load_model(), frame, self.overdue_rule)[:, self.class_index]


def get_single_row(frame: pd.DataFrame, row_index: int) -> pd.DataFrame:
    """Return the row at position `row_index` of `frame` as a one-row frame.

    Raises:
        QuestionError: `row_index` is negative or past the last row.
    """
    if not 0 <= row_index < len(frame):
        raise QuestionError(
            f"There is no row {row_index}. The file has {format_count(len(frame), 'row')}, "
            f"counted from 0."
        )
    return frame.iloc[[row_index]]


def check_inputs(run: Run, table: Table) -> None:
    """Validate that `table` can be scored by the models of `run`.

    Raises:
        QuestionError: A feature is absent, or a numeric or date feature contains only text.
    """
    run.encoder.encode(table.frame.head(0))
    if text_only_columns := [name for name in run.encoder.names if table.rules[name].only_words]:
        raise QuestionError(
            f"The model needs numbers or dates in {format_list(text_only_columns)}, and this file "
            "has only words there. Check that its columns have not shifted, or leave those cells "
            "blank."
        )


def score_table(
    run: Run, table: Table, model_name: str | None = None, watched_class: str | None = None
) -> Worklist:
    """Score every row of `table` by the model alone, with no filter and no overdue rule.

    The parameters are those of `build_worklist`.

    Raises:
        QuestionError: `table` fails `check_inputs`.
    """
    check_inputs(run, table)
    all_rows = RowSelection(np.arange(len(table.frame)))
    worklist = _score_selection(run, table.frame, all_rows, table.name, model_name, watched_class)
    return replace(worklist, notes=table.notes)


def build_worklist(
    run: Run,
    table: Table,
    model_name: str | None = None,
    watched_class: str | None = None,
    today: date | None = None,
) -> Worklist:
    """Score the rows of a later file that match the run's filter and are still open.

    Args:
        run: A run with at least one model.
        table: The file, read by the run's rules.
        model_name: By default the run's default model.
        watched_class: The class whose probability is the risk; by default the question's.
        today: The day on which the file was supplied; by default the current day.

    Returns:
        A worklist whose `frame` is indexed by row position in `table`.

    Raises:
        QuestionError: `table` fails `check_inputs`, or all its rows are filtered out or cancelled.
    """
    check_inputs(run, table)
    selection = select_file_rows(table, run.question, today)
    worklist = _score_selection(run, table.frame, selection, table.name, model_name, watched_class)
    return replace(worklist, notes=table.notes, as_of=today or date.today())


def score_open_rows(
    run: Run,
    model_name: str | None = None,
    watched_class: str | None = None,
    today: date | None = None,
) -> Worklist:
    """Score the open rows of the run's own table, which was supplied on `today`."""
    selection, name = select_run_rows(run, today), f"the open rows of {run.table.name}"
    return _score_selection(run, run.table.frame, selection, name, model_name, watched_class)


def build_test_worklist(
    run: Run, model_name: str | None = None, watched_class: str | None = None
) -> Worklist:
    """Build a worklist of the test rows, with the scores of the model fitted without them."""
    trained_model = run.get_model(model_name)
    frame = run.get_rows(run.split.test)
    class_index = run.get_class_index(watched_class)
    name = f"the test rows of {run.table.name}"
    return Worklist(
        TrainingStatistics(run),
        trained_model,
        frame,
        trained_model.test_probabilities,
        class_index,
        trained_model.load_tested_model,
        name,
        is_test_split=True,
    )


def _score_selection(
    run: Run,
    frame: pd.DataFrame,
    selection: RowSelection,
    name: str,
    model_name: str | None,
    watched_class: str | None,
) -> Worklist:
    trained_model = run.get_model(model_name)
    class_index = run.get_class_index(watched_class)
    overdue_rule = selection.overdue_rule
    selected_frame = (
        frame if len(selection.indices) == len(frame) else frame.iloc[selection.indices]
    )
    probabilities = _predict(run, trained_model.load_final_model(), selected_frame, overdue_rule)
    return Worklist(
        TrainingStatistics(run),
        trained_model,
        selected_frame,
        probabilities,
        class_index,
        trained_model.load_final_model,
        name,
        selection_notes=selection.notes,
        overdue_rule=overdue_rule,
    )


def _predict(
    run: Run, model: Model, frame: pd.DataFrame, overdue_rule: OverdueRule | None
) -> FloatArray:
    """Return the model's class probabilities, with probability 1 of lateness for overdue rows."""
    probabilities = model.predict_proba(frame)
    if overdue_rule is None:
        return probabilities
    late_one_hot = np.eye(probabilities.shape[1])[
        run.get_class_index(overdue_rule.deadline.late_class)
    ]
    return np.where(overdue_rule.find_overdue_rows(frame)[:, None], late_one_hot, probabilities)
