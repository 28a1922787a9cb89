"""The executive summary of a worklist as text, shared by the Summary page and the reports."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import pandas as pd

from scrm_core.decisions.summary import LIKELIHOOD_EDGES, UNCLASSIFIED, SummaryStatistics
from scrm_core.decisions.worklist import Worklist
from scrm_core.formatting import (
    format_amount,
    format_count,
    format_list,
    format_number,
    format_percent,
)
from scrm_core.reports.titles import (
    COLUMN_TITLES,
)

_IMPACT_LABELS = {"A": "Large (A)", "B": "Middling (B)", "C": "Small (C)", UNCLASSIFIED: "Any"}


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
    """The sentences, indicators and labeled tables that summarize a worklist.

    Attributes:
        worklist: The scored rows.
        previous: The worklist of the preceding file, under the same model and policy. If given, the
            summary reports the changes since then.
    """

    worklist: Worklist
    previous: Worklist | None = None

    @cached_property
    def statistics(self) -> SummaryStatistics:
        """The numbers that this summary presents."""
        return SummaryStatistics(self.worklist, self.previous)

    @property
    def at_risk(self) -> float:
        """The total expected loss, excluding rows whose value is missing."""
        return self.statistics.at_risk

    @property
    def concentration(self) -> dict[str, pd.Series]:
        """`statistics.concentration`, keyed by the title of each facet."""
        return {
            COLUMN_TITLES[facet]: losses for facet, losses in self.statistics.concentration.items()
        }

    @cached_property
    def risk_matrix(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The two frames of `statistics.risk_matrix`, labeled by impact and likelihood."""
        edge_labels = [f"{edge:.0%}" for edge in LIKELIHOOD_EDGES]
        likelihood_labels = [
            f"under {edge_labels[0]}",
            *map(" to ".join, pairwise(edge_labels)),
            f"over {edge_labels[-1]}",
        ]
        row_counts, losses = (
            frame.rename(index=_IMPACT_LABELS, columns=dict(enumerate(likelihood_labels)))
            for frame in self.statistics.risk_matrix
        )
        return row_counts, losses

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
        if (rule := worklist.overdue_rule) and self.statistics.overdue_count:
            scope_text += f" ({self.statistics.overdue_count:,} overdue as of {rule.as_of})"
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
        """`statistics.loss_interval` as display text."""
        value_unit = self.worklist.exposure.value_unit
        interval = self.statistics.loss_interval
        bounds = interval if interval[0] < 1 else map(round, interval)
        low, high = map(value_unit.format_value if value_unit.is_money else format_amount, bounds)
        return "certain" if self.worklist.is_overdue.all() else f"likely {low} to {high}"

    @property
    def change_text(self) -> str | None:
        """`statistics.at_risk_change` and the number of new high-band rows, as a sentence."""
        if not self.previous or self.statistics.at_risk_change is None:
            return None
        amount_text = self.worklist.exposure.value_unit.format_value(
            abs(self.statistics.at_risk_change)
        )
        direction = "down" if self.statistics.at_risk_change < 0 else "up"
        text = f"Since {self.previous.name}, what is at risk is {direction} by {amount_text}"
        if (new_count := self.statistics.new_high_count) is None:
            return f"{text}."
        return (
            f"{text}, and {new_count:,} of the "
            f"{len(self.worklist.high_risk_indices):,} at high risk are new."
        )

    @property
    def actions_text(self) -> str:
        """The total saving and cost of `statistics.actions`, as display text."""
        worklist, actions = self.worklist, self.statistics.actions
        if actions.empty:
            no_action_text = (
                "No known action is enough. Name your levers on the Worklist, under Costs."
            )
            sentences = [self._overdue_action_text]
            if not worklist.is_overdue[worklist.high_risk_indices].all():
                sentences.append(no_action_text)
            return " ".join(sentences).strip() or "Nothing needs action."
        saving_text = worklist.exposure.value_unit.format_value(actions["saves"].sum())
        cost_unit = self.statistics.action_list.cost_unit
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
        overdue_text = format_count(
            self.statistics.overdue_count, f"overdue {self.worklist.schema.row_name}"
        )
        return f"Get a new date for {overdue_text}." if self.statistics.overdue_count else ""

    @property
    def approval_text(self) -> str:
        """The saving and cost of the actions to approve, and the remaining saving, as text."""
        if self.statistics.actions_to_approve.empty:
            return self.actions_text
        cost_unit = self.statistics.action_list.cost_unit
        format_value = self.worklist.exposure.value_unit.format_value
        top_actions = self.statistics.actions_to_approve
        other_actions = self.statistics.actions.drop(self.statistics.actions_to_approve.index)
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
        if worklist.stock and worklist.schema.find_column("unit value", among=worklist.frame):
            notes.append("The money for stock comes back as it sells.")
        if len(worklist.high_risk_indices) > self.statistics.max_action_count:
            notes.append(
                f"This counts the first {self.statistics.max_action_count:,} rows of the list."
            )
        return " ".join(notes)

    @cached_property
    def kpis(self) -> list[Kpi]:
        """The indicators: expected loss, expected events, high-band rows and total saving."""
        worklist = self.worklist
        value_unit = self.worklist.exposure.value_unit
        band_counts = self.statistics.by_band["rows"]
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
        if len(self.statistics.actions):
            saving_text = value_unit.format_value(self.statistics.actions["saves"].sum())
            action_count_text = format_count(len(self.statistics.actions), "action")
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
        actions = self.statistics.actions_to_approve
        if actions.empty:
            actions = self.statistics.top_row_actions
        return self.format_actions(actions.head(max_rows))

    def format_actions(self, actions: pd.DataFrame) -> pd.DataFrame:
        """Format `actions` as a frame of display text with the same index."""
        worklist, cost_unit = self.worklist, self.statistics.action_list.cost_unit
        columns = {
            worklist.schema.row_name.capitalize(): actions.index.map(
                worklist.row_keys.format_title
            ),
            "risk": actions["risk"].map(format_percent),
            "action": actions["action"],
        }
        if actions["kind"].notna().any():
            columns["new_risk"] = actions["new_risk"].map(format_percent, na_action="ignore")
            columns["saves"] = actions["saves"].map(
                worklist.exposure.value_unit.format_value, "ignore"
            )
            if cost_unit.is_money:
                columns["cost"] = actions["cost"].map(cost_unit.format_value, na_action="ignore")
        frame = pd.DataFrame(columns, actions.index).astype("str").fillna("–")
        return frame.rename(columns=COLUMN_TITLES)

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
        """The result of `statistics.backtest`, as display text."""
        return self.statistics.backtest.format_verdict(
            self.worklist.schema.row_name, self.worklist.event_name
        )


def _format_action_counts(actions: pd.DataFrame, row_name: str) -> str:
    kind_counts = actions["kind"].value_counts()
    if "change" in kind_counts:
        return f"{format_count(len(actions), 'action')} (most often: {actions['action'].mode()[0]})"
    return format_list(
        f"{kind} {format_count(action_count, row_name)}"
        for kind, action_count in kind_counts.items()
    ).capitalize()
