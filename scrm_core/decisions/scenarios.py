"""What-if scenarios: changes to a segment of a worklist, and the totals before and after them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from scrm_core.arrays import BoolArray, FloatArray, IntArray
from scrm_core.decisions.column_changes import Change
from scrm_core.decisions.exposure import compute_exposure
from scrm_core.decisions.late_delivery import can_delay
from scrm_core.decisions.propagation import apply_changes
from scrm_core.decisions.risk_bands import BANDS, assign_bands
from scrm_core.decisions.worklist import Worklist
from scrm_core.errors import QuestionError
from scrm_core.formatting import format_count, format_list, format_number
from scrm_core.schema.filters import compute_filter_mask
from scrm_core.tables.normalization import normalize_label
from scrm_core.tables.table import ColumnRule, Table

_COLUMN_KIND_BY_DTYPE = {"f": "number", "M": "date"}


@dataclass(frozen=True)
class Scenario:
    """A named set of changes to a segment of rows. The field names are stored.

    Attributes:
        name: The display name.
        changes: The column changes, from `parse_change`.
        delay_days: How many days later every delivery arrives.
        extra_cover_days: The days of demand that are added to the stock on hand.
        segment: By column, the labels of the affected rows; empty for all rows.
        where: Further conditions on the affected rows, such as "Quantity >= 10".
    """

    name: str = ""
    changes: tuple[Change, ...] = ()
    delay_days: float = 0
    extra_cover_days: float = 0
    segment: dict[str, tuple[str, ...]] = field(default_factory=dict)
    where: tuple[str, ...] = ()

    def __str__(self) -> str:
        parts = list(map(str, self.changes))
        if self.delay_days:
            parts.append(f"deliveries {format_number(self.delay_days)} days later")
        if self.extra_cover_days:
            parts.append(f"{format_number(self.extra_cover_days)} more days of stock")
        segment_conditions = [
            f"{name} is {' or '.join(labels)}" for name, labels in self.segment.items()
        ]
        where_clause = (
            f", where {format_list([*segment_conditions, *self.where])}"
            if segment_conditions or self.where
            else ""
        )
        return f"{format_list(parts) or 'no change'}{where_clause}"


@dataclass(frozen=True)
class ScenarioTotals:
    """Totals over all rows of a worklist. The field names form JSON keys of `scrm whatif`.

    Attributes:
        expected: The expected number of events.
        at_risk: The expected loss.
        service_level: The expected fraction of rows without the event.
        high: The number of rows in the high band.
    """

    expected: float
    at_risk: float
    service_level: float
    high: int


@dataclass(frozen=True, eq=False)
class ScenarioResult:
    """The result of a scenario. Arrays have one value per worklist row unless stated otherwise.

    Attributes:
        worklist: The rows before the scenario.
        scenario: The scenario that was applied.
        is_affected: A mask of the rows in the scenario's segment.
        risk: The risk after the scenario. Rows that were not evaluated keep their original risk.
        at_risk: The expected loss after the scenario.
        bands: The band after the scenario.
        notes: Messages that explain how the changes were applied.
        warnings: Messages about extrapolation beyond the training data.
        evaluated_indices: The affected rows that were rescored: all of them, or a sample.
        sample_weights: Per evaluated row, the inverse of its inclusion probability.
    """

    worklist: Worklist
    scenario: Scenario
    is_affected: BoolArray
    risk: FloatArray
    at_risk: FloatArray
    bands: pd.Categorical[str]
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    evaluated_indices: IntArray
    sample_weights: FloatArray

    @property
    def sampling_note(self) -> str:
        """A sentence that states the sample size; empty if every affected row was evaluated."""
        if len(self.evaluated_indices) == self.is_affected.sum():
            return ""
        return (
            f"It is estimated from {len(self.evaluated_indices):,} rows, drawn with more of "
            "those that have the most at risk. The command scrm whatif plays every row."
        )

    @cached_property
    def before(self) -> ScenarioTotals:
        """The totals without the scenario."""
        return _compute_totals(self.worklist.risk, self.worklist.at_risk, self.worklist.bands)

    @cached_property
    def after(self) -> ScenarioTotals:
        """The totals with the scenario, estimated with `sample_weights` if rows were sampled."""
        indices, before, worklist = self.evaluated_indices, self.before, self.worklist
        expected_events = before.expected + float(
            self.sample_weights @ (self.risk[indices] - worklist.risk[indices])
        )
        loss_after, loss_before = (
            np.nan_to_num(losses[indices]) for losses in (self.at_risk, worklist.at_risk)
        )
        at_risk = before.at_risk + float(self.sample_weights @ (loss_after - loss_before))
        high_count = int(self.band_moves["high"].sum())
        return ScenarioTotals(
            expected_events, at_risk, 1 - expected_events / len(self.risk), high_count
        )

    @cached_property
    def band_moves(self) -> pd.DataFrame:
        """The transition counts between bands.

        Returns:
            A 3 × 3 frame with the band before as its index and the band after as its columns, both
            from high to low. The counts are estimates if rows were sampled.
        """
        codes_before, band_count = self.worklist.bands.codes, len(BANDS)
        cell_indices = (
            codes_before[self.evaluated_indices] * band_count
            + self.bands.codes[self.evaluated_indices]
        )
        counts = (
            np.bincount(cell_indices, self.sample_weights, band_count**2)
            .reshape(band_count, -1)
            .round()
            .astype(int)
        )
        counts += np.diag(np.bincount(codes_before, minlength=band_count) - counts.sum(axis=1))
        counts = counts.clip(0)
        return pd.DataFrame(counts, list(BANDS), list(BANDS)).iloc[::-1, ::-1]

    def get_most_affected(self, max_rows: int = 10) -> pd.DataFrame:
        """Return up to `max_rows` rows with the largest absolute change in expected loss.

        The frame is indexed by row index in the worklist, and has the columns `risk_before`,
        `risk_after` and `at_risk_change`.
        """
        before = self.worklist
        loss_change = np.nan_to_num(
            self.at_risk[self.evaluated_indices] - before.at_risk[self.evaluated_indices]
        )
        order = np.argsort(-np.abs(loss_change), kind="stable")[
            : min(max_rows, np.count_nonzero(loss_change))
        ]
        top_indices = self.evaluated_indices[order]
        columns = {
            "risk_before": before.risk[top_indices],
            "risk_after": self.risk[top_indices],
            "at_risk_change": loss_change[order],
        }
        return pd.DataFrame(columns, top_indices)

    def verdict(self) -> str:
        """Describe the change in expected events and in expected loss."""
        before, after, value_unit = self.before, self.after, self.worklist.exposure.value_unit
        events_text = f"Expected {self.worklist.event_name}"
        if round(after.expected) == round(before.expected):
            events_text += f" stay at about {before.expected:,.0f}"
        else:
            verb = "rise" if after.expected > before.expected else "fall"
            events_text += f" {verb} from {before.expected:,.0f} to {after.expected:,.0f}"
        if self.worklist.exposure.value_unit.unit_name == self.worklist.schema.row_name:
            return f"{events_text}."
        loss_change = after.at_risk - before.at_risk
        direction = "less" if loss_change < 0 else "more"
        return (
            f"{events_text}, with {value_unit.format_value(abs(loss_change))} {direction} at risk."
        )


def play(worklist: Worklist, scenario: Scenario, most_rows: int | None = None) -> ScenarioResult:
    """Apply `scenario` to `worklist` and rescore the affected rows.

    Args:
        worklist: The scored rows.
        scenario: The changes and their segment. An empty scenario reproduces the worklist's risks.
        most_rows: If more rows than this are affected, a weighted sample is evaluated. By default
            all rows are.

    Returns:
        The new risks and bands, with the totals before and after.

    Raises:
        QuestionError: The run does not support the scenario's delay or extra stock, or the segment
            has an absent column or an invalid condition.
    """
    if scenario.delay_days and not can_delay(worklist):
        raise QuestionError(
            "A delay needs stock on hand and demand, or actual and promised dates. "
            "Give those columns their meanings on the Data page, and train again."
        )
    if scenario.extra_cover_days and not worklist.stock:
        raise QuestionError("More stock needs a run that predicts shortages from stock and demand.")
    is_affected = _select_segment(worklist, scenario)
    evaluated_indices, sample_weights = _sample_rows(
        worklist, np.flatnonzero(is_affected), most_rows
    )
    inputs = apply_changes(
        worklist, worklist.frame.iloc[evaluated_indices], scenario.changes, scenario.delay_days
    )
    if scenario.extra_cover_days:
        inputs.add_cover(scenario.extra_cover_days)
    risk, exposure = worklist.risk.copy(), worklist.exposure
    miss_cost = exposure.miss_cost.copy()
    if is_affected.any() and replace(scenario, name="", segment={}, where=()) != Scenario():
        risk[evaluated_indices] = inputs.predict_risk()
        miss_cost[evaluated_indices] = compute_exposure(
            inputs.frame, worklist.schema, worklist.policy
        ).miss_cost
    row_name = worklist.schema.row_name
    warnings = [
        f"For {format_count(round(sample_weights[is_out_of_range].sum()), row_name)}, "
        f"{column} goes beyond the "
        f"{' to '.join(map(format_number, worklist.training_statistics.get_range(column)))} "
        "that the model learnt from."
        for column, is_out_of_range in inputs.out_of_range_masks.items()
        if is_out_of_range.any()
    ]
    if worklist.stock and inputs.delay_days.max(initial=0) > worklist.schema.horizon_days:
        warnings.append(
            f"The delay goes beyond the {worklist.schema.horizon_days} days that risks look ahead, "
            "so it counts only the items that run out while they wait."
        )
    return ScenarioResult(
        worklist,
        scenario,
        is_affected,
        risk,
        risk * miss_cost,
        _reassign_bands(worklist, risk, miss_cost),
        tuple(inputs.notes),
        tuple(warnings),
        evaluated_indices,
        sample_weights,
    )


def run_scenarios(
    worklist: Worklist,
    scenarios: Sequence[Scenario],
    run_scenario: Callable[[Worklist, Scenario], ScenarioResult] = play,
) -> tuple[list[ScenarioResult], list[str]]:
    """Evaluate each of `scenarios` with `run_scenario`.

    Returns:
        The results, and a message for each scenario that was skipped because of a `QuestionError`.
    """
    results, skip_messages = [], []
    for scenario in scenarios:
        try:
            results.append(run_scenario(worklist, scenario))
        except QuestionError as error:
            skip_messages.append(f"The scenario {scenario.name} is left out. {error}")
    return results, skip_messages


def _sample_rows(
    worklist: Worklist, row_indices: IntArray, max_rows: int | None
) -> tuple[IntArray, FloatArray]:
    """Return a Poisson sample of `row_indices` and its inverse-probability weights.

    Half of the inclusion probability is uniform, and half is proportional to the expected loss.
    """
    if max_rows is None or len(row_indices) <= max_rows:
        return row_indices, np.ones(len(row_indices))
    losses = np.nan_to_num(worklist.at_risk[row_indices])
    inclusion_probability = np.minimum(
        max_rows / 4 * (1 / len(row_indices) + losses / max(float(losses.sum()), 1e-300)), 1
    )
    is_sampled = np.random.default_rng(0).random(len(row_indices)) < inclusion_probability
    return row_indices[is_sampled], 1 / inclusion_probability[is_sampled]


def _reassign_bands(
    worklist: Worklist, risk: FloatArray, miss_cost: FloatArray
) -> pd.Categorical[str]:
    """Assign bands to the new risks.

    Under a capacity, the priority cutoff is held constant instead of the row count; otherwise the
    high band could never grow.
    """
    exposure, before = replace(worklist.exposure, miss_cost=miss_cost), worklist.band_assignment
    after = assign_bands(risk, worklist.thresholds, exposure, worklist.policy.capacity)
    if worklist.policy.capacity is None or not before.is_high.any():
        return after.bands
    priority_cutoff = before.priority[before.is_high].min()
    new_capacity = np.count_nonzero(
        (after.priority > priority_cutoff) | ((after.priority == priority_cutoff) & before.is_high)
    )
    return assign_bands(risk, worklist.thresholds, exposure, int(new_capacity)).bands


def _select_segment(worklist: Worklist, scenario: Scenario) -> BoolArray:
    """Return a mask of the rows that match `scenario.where` and `scenario.segment`."""
    frame = worklist.frame
    schema_rules = worklist.schema.rules
    rules = {
        name: schema_rules.get(name)
        or ColumnRule(_COLUMN_KIND_BY_DTYPE.get(frame[name].dtype.kind, "text"))  # type: ignore[arg-type]
        for name in frame.columns
    }
    is_selected = compute_filter_mask(Table(worklist.name, frame, rules), scenario.where)
    for column, labels in scenario.segment.items():
        if column not in frame:
            raise QuestionError(f"These rows have no column {column}, which the scenario needs.")
        normalized_labels = set(map(normalize_label, labels))
        matching_labels = [
            label
            for label in frame[column].dropna().unique()
            if normalize_label(str(label)) in normalized_labels
        ]
        is_selected &= frame[column].isin(matching_labels).to_numpy()
    return is_selected


def _compute_totals(
    risk: FloatArray, at_risk: FloatArray, bands: pd.Categorical[str]
) -> ScenarioTotals:
    high_count = int((bands == "high").sum())
    return ScenarioTotals(
        float(risk.sum()), float(np.nansum(at_risk)), float(1 - risk.mean()), high_count
    )
