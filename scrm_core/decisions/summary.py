"""The executive summary of a worklist, shared by the Summary page and the reports."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from scrm_core.decisions.action_list import ABC_COLUMN, ActionList, build_action_list
from scrm_core.decisions.policy_backtest import PolicyBacktest, backtest_policy
from scrm_core.decisions.recommendations import recommend, sort_by_saving
from scrm_core.decisions.risk_bands import BANDS
from scrm_core.decisions.worklist import Worklist
from scrm_core.formatting import (
    format_amount,
    format_count,
    format_list,
    format_number,
    format_percent,
)

_MIN_ACTION_LIMIT = 2000
_Z_SCORE_90_PERCENT = 1.645
_MAX_GROUP_COUNT = 6
_MIN_TOP_ROWS = 10
_APPROVAL_SAVING_FRACTION = 0.8
_LIKELIHOOD_EDGES = (0.01, 0.05, 0.2, 0.5)
_IMPACT_LABELS = {"A": "Large", "B": "Middling", "C": "Small"}


@dataclass(frozen=True)
class Kpi:
    """A key performance indicator, as display text.

    Attributes:
        title: The indicator's name.
        value: Its formatted value.
        caption: A short qualifier that is shown with the value.
        help_text: How the value is computed.
    """

    title: str
    value: str
    caption: str
    help_text: str


@dataclass(frozen=True, eq=False)
class Summary:
    """The totals, breakdowns, actions and display text that summarize a worklist.

    Attributes:
        worklist: The scored rows.
        previous: The worklist of the preceding file, under the same model and policy. If given, the
            summary reports the changes since then.
    """

    worklist: Worklist
    previous: Worklist | None = None

    @cached_property
    def action_list(self) -> ActionList:
        """The action list, with new high-band rows flagged if `previous` is given."""
        action_list = build_action_list(self.worklist)
        return (
            action_list.flag_new_rows(build_action_list(self.previous))
            if self.previous
            else action_list
        )

    @cached_property
    def backtest(self) -> PolicyBacktest:
        """The policy's backtest on the test rows."""
        return backtest_policy(self.worklist)

    @cached_property
    def actions(self) -> pd.DataFrame:
        """The actions for the top-ranked rows, by descending saving."""
        return sort_by_saving(self._top_row_actions)

    @cached_property
    def actions_to_approve(self) -> pd.DataFrame:
        """The fewest actions that together give 80% of the total saving."""
        savings = self.actions["saves"]
        return self.actions.head(
            (savings.cumsum() - savings < _APPROVAL_SAVING_FRACTION * savings.sum()).sum()
        )

    @property
    def _max_action_count(self) -> int:
        """The number of top-ranked rows that the model can solve at interactive latency."""
        return max(self.worklist.load_model().evaluation_budget // 2, _MIN_ACTION_LIMIT)

    @cached_property
    def _top_row_actions(self) -> pd.DataFrame:
        row_count = np.clip(
            len(self.worklist.high_risk_indices), _MIN_TOP_ROWS, self._max_action_count
        )
        return recommend(self.worklist, self.worklist.ranked[:row_count])

    @property
    def at_risk(self) -> float:
        """The total expected loss, excluding rows whose value is missing."""
        return float(np.nansum(self.worklist.at_risk))

    @cached_property
    def loss_interval(self) -> tuple[float, float]:
        """The 90% prediction interval of the total loss, from a moment-matched lognormal.

        The variance is that of the events, with an order's lines perfectly correlated, plus the
        sampling variance of a risk level that was calibrated on a finite number of events. Overdue
        rows are certain, and add the same amount to both bounds.
        """
        worklist, run = self.worklist, self.worklist.run
        loss_std = pd.Series(
            np.sqrt(worklist.risk * (1 - worklist.risk)) * worklist.exposure.miss_cost
        )
        if (order_column := run.question.get_column("group")) in worklist.frame.columns:
            order_codes = pd.factorize(worklist.frame[order_column])[0]
            loss_std = loss_std.groupby(
                np.where(order_codes < 0, -1 - np.arange(len(order_codes)), order_codes)
            ).sum()
        has_event = run.labels[run.validation_indices] == worklist.class_index
        calibration_variance = (1 - has_event.mean()) / max(int(has_event.sum()), 1)
        certain_loss = float(np.nansum(worklist.at_risk[worklist.is_overdue]))
        uncertain_loss = max(self.at_risk - certain_loss, 0)
        log_variance = np.log1p(
            (loss_std**2).sum() / max(uncertain_loss, 1e-12) ** 2 + calibration_variance
        )
        low, high = certain_loss + uncertain_loss * np.exp(
            -log_variance / 2 + np.sqrt(log_variance) * _Z_SCORE_90_PERCENT * np.array([-1, 1])
        )
        return float(low), float(min(high, np.nansum(worklist.exposure.miss_cost)))

    @cached_property
    def by_band(self) -> pd.DataFrame:
        """The row count, expected events and expected loss per band, from high to low."""
        worklist = self.worklist
        weights = {
            "rows": None,
            "expected": worklist.risk,
            "at_risk": np.nan_to_num(worklist.at_risk),
        }
        sums = {
            name: np.bincount(worklist.bands.codes, row_weights, len(BANDS))
            for name, row_weights in weights.items()
        }
        return pd.DataFrame(sums, list(BANDS)).iloc[::-1]

    @cached_property
    def concentration(self) -> dict[str, pd.Series]:
        """By facet, the expected loss of its six largest groups; by band if no facet varies."""
        table = self.action_list.table
        losses = pd.Series(self.worklist.at_risk[table.index], table.index)
        facets = [name for name in self.action_list.facets if table[name].nunique() > 1]
        groups = {name: table[name] for name in facets} or {"Band": table["Band"]}
        return {
            name: losses.groupby(labels, observed=True).sum().nlargest(_MAX_GROUP_COUNT)
            for name, labels in groups.items()
        }

    @cached_property
    def risk_matrix(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The row counts and the expected losses, each by impact (ABC class) and likelihood."""
        table = self.action_list.table
        edge_labels = [f"{edge:.0%}" for edge in _LIKELIHOOD_EDGES]
        likelihood_labels = [
            f"under {edge_labels[0]}",
            *map(" to ".join, pairwise(edge_labels)),
            f"over {edge_labels[-1]}",
        ]
        impact_labels = (
            [f"{label} ({abc_class})" for abc_class, label in _IMPACT_LABELS.items()]
            if ABC_COLUMN in table
            else ["Any"]
        )
        impact_codes = table[ABC_COLUMN].cat.codes.to_numpy(int) if ABC_COLUMN in table else 0
        cell_indices = impact_codes * len(likelihood_labels) + np.searchsorted(
            _LIKELIHOOD_EDGES, table["Risk"], side="right"
        )
        row_counts, losses = (
            pd.DataFrame(
                np.bincount(
                    cell_indices, weights, len(impact_labels) * len(likelihood_labels)
                ).reshape(len(impact_labels), -1),
                impact_labels,
                likelihood_labels,
            )
            for weights in (None, np.nan_to_num(self.worklist.at_risk[table.index]))
        )
        return row_counts, losses

    @property
    def overdue_count(self) -> int:
        """The number of overdue rows."""
        return int(self.worklist.is_overdue.sum())

    @property
    def headline(self) -> str:
        """The main result as one sentence.

        Returns:
            The expected number of events, with the expected loss if rows have a value, or else with
            the number of rows that need action.
        """
        worklist, row_name = self.worklist, self.worklist.schema.row_name
        expected_text = f"about {format_number(round(worklist.risk.sum()))} {worklist.event_name}"
        scope_text = f"among {format_count(len(worklist.frame), row_name)}"
        if (rule := worklist.overdue_rule) and self.overdue_count:
            scope_text += f" ({self.overdue_count:,} overdue as of {rule.as_of})"
        if worklist.exposure.value_unit.unit_name == row_name:
            return (
                f"Expect {expected_text} {scope_text}; "
                f"{len(worklist.high_risk_indices):,} need action."
            )
        value_unit = worklist.exposure.value_unit
        value_suffix = (" of sales" if worklist.stock else " in value") * (
            value_unit.is_money and not worklist.policy.miss_cost
        )
        return (
            f"{value_unit.format_value(self.at_risk)}{value_suffix} at risk: "
            f"expect {expected_text} {scope_text}."
        )

    @property
    def interval_text(self) -> str:
        """`loss_interval` as display text."""
        value_unit = self.worklist.exposure.value_unit
        bounds = self.loss_interval if self.loss_interval[0] < 1 else map(round, self.loss_interval)
        low, high = map(value_unit.format_value if value_unit.is_money else format_amount, bounds)
        return "certain" if self.worklist.is_overdue.all() else f"likely {low} to {high}"

    @property
    def at_risk_change(self) -> float | None:
        """The change in expected loss since `previous`; None without it, or if the units differ."""
        if (
            not self.previous
            or self.previous.exposure.value_unit != self.worklist.exposure.value_unit
        ):
            return None
        return self.at_risk - float(np.nansum(self.previous.at_risk))

    @property
    def change_text(self) -> str | None:
        """`at_risk_change` and the number of new high-band rows, as a sentence."""
        if not self.previous or self.at_risk_change is None:
            return None
        amount_text = self.worklist.exposure.value_unit.format_value(abs(self.at_risk_change))
        direction = "down" if self.at_risk_change < 0 else "up"
        text = f"Since {self.previous.name}, what is at risk is {direction} by {amount_text}"
        if "New" not in self.action_list.table:
            return f"{text}."
        new_count = int(self.action_list.table["New"].sum())
        return (
            f"{text}, and {new_count:,} of the "
            f"{len(self.worklist.high_risk_indices):,} at high risk are new."
        )

    @property
    def actions_text(self) -> str:
        """The total saving and cost of `actions`, as display text."""
        worklist, actions = self.worklist, self.actions
        if actions.empty:
            no_action_text = (
                "No known action is enough. Name your levers on the Worklist, under Costs."
            )
            sentences = [self._overdue_action_text]
            if not worklist.is_overdue[worklist.high_risk_indices].all():
                sentences.append(no_action_text)
            return " ".join(sentences).strip() or "Nothing needs action."
        saving_text = worklist.exposure.value_unit.format_value(actions["saves"].sum())
        cost_unit = self.action_list.cost_unit
        cost_text = (
            ""
            if cost_unit.unit_name == "change"
            else f", for an outlay of {cost_unit.format_value(actions['cost'].sum())}"
        )
        total_text = (
            f"{format_count(len(actions), 'action')} would "
            f"take {saving_text} off the risk{cost_text}."
        )
        return " ".join(filter(None, [total_text, self._overdue_action_text, self.outlay_note]))

    @property
    def _overdue_action_text(self) -> str:
        overdue_text = format_count(self.overdue_count, f"overdue {self.worklist.schema.row_name}")
        return f"Get a new date for {overdue_text}." if self.overdue_count else ""

    @property
    def approval_text(self) -> str:
        """The saving and cost of `actions_to_approve`, and the remaining saving, as text."""
        if self.actions_to_approve.empty:
            return self.actions_text
        cost_unit, format_value = (
            self.action_list.cost_unit,
            self.worklist.exposure.value_unit.format_value,
        )
        top_actions = self.actions_to_approve
        other_actions = self.actions.drop(self.actions_to_approve.index)
        text = (
            f"{_format_action_counts(top_actions, self.worklist.schema.row_name)}, "
            f"to protect {format_value(top_actions['saves'].sum())}"
        )
        if cost_unit.unit_name != "change":
            cost_suffix = " of stock" * (
                bool(self.worklist.stock) and self.worklist.exposure.action_cost is None
            )
            text += f" with {cost_unit.format_value(top_actions['cost'].sum())}{cost_suffix}"
        remainder_text = (
            f"The other {len(other_actions):,} would protect "
            f"{format_value(other_actions['saves'].sum())}."
        )
        remainder_text *= bool(len(other_actions))
        return " ".join(
            filter(None, [f"{text}.", remainder_text, self._overdue_action_text, self.outlay_note])
        )

    @property
    def outlay_note(self) -> str:
        """Qualifications on the total cost, as display text; may be empty."""
        worklist, notes = self.worklist, []
        if worklist.stock and worklist.schema.find_column(worklist.frame, "unit value"):
            notes.append("The money for stock comes back as it sells.")
        if len(worklist.high_risk_indices) > self._max_action_count:
            notes.append(f"This counts the first {self._max_action_count:,} rows of the list.")
        return " ".join(notes)

    @cached_property
    def kpis(self) -> list[Kpi]:
        """The indicators: expected loss, expected events, high-band rows and total saving."""
        worklist = self.worklist
        value_unit = self.worklist.exposure.value_unit
        band_counts = self.by_band["rows"]
        scope_text = f"among {format_count(len(worklist.frame), worklist.schema.row_name)}"
        expected_title_and_value = (
            f"Expected {worklist.event_name}",
            format_number(round(worklist.risk.sum())),
        )
        kpis = [
            Kpi(
                value_unit.at_risk_title,
                value_unit.format_value(self.at_risk),
                self.interval_text,
                self.method_notes[0],
            ),
            Kpi(*expected_title_and_value, scope_text, "The sum of all the risks."),
            Kpi(
                f"{worklist.schema.row_name.capitalize()}s at high risk",
                f"{band_counts['high']:,}",
                f"{band_counts['medium']:,} medium, {band_counts['low']:,} low",
                self.band_rule,
            ),
        ]
        if value_unit.unit_name == worklist.schema.row_name:
            kpis[:2] = [replace(kpis[1], caption=self.interval_text)]
        if len(self.actions):
            saving_text = value_unit.format_value(self.actions["saves"].sum())
            action_count_text = format_count(len(self.actions), "action")
            kpis.append(
                Kpi("Can be protected", saving_text, f"by {action_count_text}", self.actions_text)
            )
        return kpis

    @property
    def method_notes(self) -> list[str]:
        """Sentences that explain how the totals and the bands are computed."""
        worklist, row_name = self.worklist, self.worklist.schema.row_name
        return [
            f"What is at risk is each {row_name}'s risk times what it stands to lose "
            f"({worklist.exposure.basis}), added up. The range holds nine times in ten, if things "
            "go on as before.",
            self.band_rule,
            f"Risks come from the model {worklist.trained_model.metadata.name}.",
            *worklist.scope_notes,
            *worklist.exposure.notes,
        ]

    def format_top_actions(self, max_rows: int) -> pd.DataFrame:
        """Format up to `max_rows` actions to approve, or the top-ranked rows if there are none."""
        return self.format_actions(
            (
                self.actions_to_approve if len(self.actions_to_approve) else self._top_row_actions
            ).head(max_rows)
        )

    def format_actions(self, actions: pd.DataFrame) -> pd.DataFrame:
        """Format `actions` as a frame of display text with the same index."""
        worklist, cost_unit = self.worklist, self.action_list.cost_unit
        columns = {
            worklist.schema.row_name.capitalize(): actions.index.map(
                worklist.row_keys.format_title
            ),
            "Risk": actions["risk"].map(format_percent),
            "Action": actions["action"],
        }
        if actions["kind"].notna().any():
            columns["Risk after"] = actions["new_risk"].map(format_percent, na_action="ignore")
            columns["Protects"] = actions["saves"].map(
                worklist.exposure.value_unit.format_value, "ignore"
            )
            if cost_unit.is_money:
                columns["Cost"] = actions["cost"].map(cost_unit.format_value, na_action="ignore")
        return pd.DataFrame(columns, actions.index).astype("str").fillna("–")

    @property
    def band_rule(self) -> str:
        """A sentence that states the condition for the high band."""
        worklist, row_name = self.worklist, self.worklist.schema.row_name
        conditions = []
        if worklist.exposure.action_cost is not None:
            conditions.append("its expected loss is more than the cost of acting")
        if worklist.policy.capacity:
            conditions.append(f"it is among the {worklist.policy.capacity:,} with the most to gain")
        condition_text = (
            " and ".join(conditions)
            or f"its risk is {format_percent(worklist.thresholds.high)} or more"
        )
        article = "An" if row_name[0] in "aeiou" else "A"
        return f"{article} {row_name} is in the high band when {condition_text}."

    @property
    def backtest_text(self) -> str:
        """The result of `backtest`, as display text."""
        return self.backtest.format_verdict(self.worklist.schema.row_name, self.worklist.event_name)


def _format_action_counts(actions: pd.DataFrame, row_name: str) -> str:
    kind_counts = actions["kind"].value_counts()
    if "change" in kind_counts:
        return f"{format_count(len(actions), 'action')} (most often: {actions['action'].mode()[0]})"
    return format_list(
        f"{kind} {format_count(action_count, row_name)}"
        for kind, action_count in kind_counts.items()
    ).capitalize()
