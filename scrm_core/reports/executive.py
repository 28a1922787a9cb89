"""The executive summary as a self-contained HTML file, and as a workbook."""

from collections.abc import Sequence

import pandas as pd
lazy from jinja2 import Environment, PackageLoader, StrictUndefined

from scrm_core.decisions.action_list import ActionList
from scrm_core.decisions.drift import find_drifted_columns
from scrm_core.decisions.scenarios import ScenarioResult, compare_scenarios
from scrm_core.decisions.summary import Summary
from scrm_core.reports.excel_export import build_workbook
from scrm_core.reports.worklist_export import (
    AT_RISK_FILTER,
    build_export_frame,
    format_reason_limit_notes,
)

_TOP_ROW_COUNT = 10


def report_html(summary: Summary, outlooks: Sequence[ScenarioResult] = ()) -> str:
    """Render the executive report as HTML that needs no script and no network access.

    Args:
        summary: The summary of a worklist.
        outlooks: Results of `play` for the same worklist, to compare in a table.

    Returns:
        A complete HTML document.
    """
    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    return environment.get_template("executive.html").render(
        summary=summary,
        worklist=summary.worklist,
        format_value=summary.worklist.exposure.value_unit.format_value,
        warnings=_collect_warnings(summary),
        top_actions=summary.format_top_actions(_TOP_ROW_COUNT),
        scenarios=compare_scenarios(outlooks, as_text=True) if outlooks else None,
    )


def report_workbook(
    summary: Summary, outlooks: Sequence[ScenarioResult] = (), listing: ActionList | None = None
) -> bytes:
    """Build the executive report as an Excel workbook.

    Args:
        summary: The summary of a worklist.
        outlooks: Results of `play` for the same worklist, to compare on a sheet.
        listing: `summary.action_list` with the planner's annotations applied; by default without
            them.

    Returns:
        The content of an .xlsx file.

    Raises:
        ScrmError: The high and medium bands have more rows than an Excel sheet holds.
    """
    listing, worklist = listing or summary.action_list, summary.worklist
    at_risk_title = worklist.exposure.value_unit.at_risk_title
    low, high = summary.loss_interval
    summary_values = {
        "Rows": worklist.name,
        "As of": worklist.as_of.isoformat(),
        "In short": summary.headline,
        at_risk_title: round(summary.at_risk, 2),
        "Likely from": round(low, 2),
        "Likely up to": round(high, 2),
        f"Expected {worklist.event_name}": round(float(worklist.risk.sum()), 1),
        **{
            f"At {band} risk": int(row_count) for band, row_count in summary.by_band["rows"].items()
        },
        "Change": summary.change_text,
        "Actions": summary.actions_text,
        "To approve": summary.approval_text,
        "Trust": summary.backtest_text,
        "Warning": " ".join(_collect_warnings(summary)) or None,
    }
    concentration = (
        pd.concat(summary.concentration, names=["By", "Group"]).rename(at_risk_title).reset_index()
    )
    row_counts, losses = summary.risk_matrix
    matrix = pd.DataFrame({"Rows": row_counts.stack(), at_risk_title: losses.stack()})
    at_risk_frame = build_export_frame(listing, listing.filter_rows(AT_RISK_FILTER))
    sheets = {
        "Summary": pd.DataFrame(summary_values.items(), columns=["Figure", "Value"]).dropna(),
        "Worklist": at_risk_frame,
        "Where": concentration.round(2),
        "Likelihood and impact": matrix.rename_axis(["Impact", "Likelihood"])
        .reset_index()
        .round(2),
        **({"Scenarios": compare_scenarios(outlooks)} if outlooks else {}),
    }
    return build_workbook(
        sheets, [*summary.method_notes, *format_reason_limit_notes(at_risk_frame), *listing.notices]
    )


def _collect_warnings(summary: Summary) -> list[str]:
    worklist = summary.worklist
    warnings = list(summary.action_list.notices)
    if worklist.is_test_split:
        warnings.append("These are past rows that the model was tested on, shown as if new.")
    elif drifts := find_drifted_columns(worklist):
        names = ", ".join(drift.column for drift in drifts)
        warnings.append(f"These rows differ from those that the model learnt from, in {names}.")
    return warnings
