"""The workbook of a planning run, which the Plan tab and `scrm plan` both write."""

import math

from scrm_core.decisions.planning_run import PlanningRun
from scrm_core.erp.dataset import Dataset
from scrm_core.reports.data_quality import summarize_issues, tabulate_mappings
from scrm_core.reports.dataset_titles import ISSUE_TITLES, MAPPING_TITLES, PLAN_TITLES
from scrm_core.reports.excel_export import build_workbook
from scrm_core.reports.plan_summary import format_plan_headline, list_plan_assumptions

MAX_ISSUES_PER_CODE = 10_000


def build_plan_workbook(run: PlanningRun, *, use_titles: bool = False) -> bytes:
    """Build an .xlsx file with the sheets Plan, Mapping, Data quality, Issues and About.

    Args:
        run: The plan. Of its dataset's issues, `MAX_ISSUES_PER_CODE` of each code are listed.
        use_titles: Whether the headers are the pages' titles, instead of the CSV's column names.

    Raises:
        ScrmError: The plan has more rows than a sheet holds.
    """
    issues = run.dataset.issues
    listed_issues = issues.groupby("code").head(MAX_ISSUES_PER_CODE)
    notes = [format_plan_headline(run), *list_plan_assumptions(run), *describe_filters(run.dataset)]
    if len(listed_issues) < len(issues):
        notes.append(
            f"The Issues sheet has at most {MAX_ISSUES_PER_CODE:,} rows of each code. The Data "
            f"quality tab and scrm plan --issues CSV export all {len(issues):,}."
        )
    frames = {
        "Plan": run.frame,
        "Mapping": tabulate_mappings(run.dataset.mappings),
        "Data quality": summarize_issues(issues).reset_index(),
        "Issues": listed_issues,
    }
    titles = PLAN_TITLES | MAPPING_TITLES | ISSUE_TITLES if use_titles else {}
    # Excel has no infinity, which is the value of a product that overflows.
    sheets = {
        name: frame.replace([math.inf, -math.inf], math.nan).rename(columns=titles)
        for name, frame in frames.items()
    }
    return build_workbook(sheets, notes)


def describe_filters(dataset: Dataset) -> list[str]:
    """Return one note for each condition that the rows of `dataset` must meet."""
    return [f"Only rows where {condition}" for condition in dataset.options.where]
