"""The output of `scrm plan`: its text, its JSON object and its files."""

import math
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from scrm_core.cli.output import format_table
from scrm_core.cli.output_files import get_frame_encoder
from scrm_core.cli.terminal import escape_controls
from scrm_core.decisions.planning_run import PlanningRun
from scrm_core.erp.mapping import SourceMapping
from scrm_core.formatting import format_count, format_list, format_number
from scrm_core.reports.data_quality import summarize_issues
from scrm_core.reports.excel_export import is_workbook_path
from scrm_core.reports.plan_summary import format_plan_headline, list_plan_assumptions
from scrm_core.reports.plan_workbook import build_plan_workbook, describe_filters
from scrm_core.workspace.catalog import CatalogEntry


def encode_plan(run: PlanningRun, output_path: Path) -> bytes:
    """Return the plan as CSV, or if `output_path` names a workbook, with its mapping and issues."""
    if is_workbook_path(output_path):
        return build_plan_workbook(run)
    return get_frame_encoder(output_path, "Plan")(run.frame)


def build_plan_data(
    run: PlanningRun, entry: CatalogEntry | None, output_path: Path
) -> dict[str, object]:
    """Return the JSON object of `run`, whose dataset is stored as `entry` if there is one."""
    dataset = run.dataset
    summary = summarize_issues(dataset.issues).reset_index()
    return {
        "out": str(output_path),
        "name": entry and entry.name,
        "version": entry and entry.metadata["version"],
        "as_of": dataset.as_of.isoformat(),
        "is_as_of_inferred": dataset.is_as_of_inferred,
        "currency": dataset.currency,
        "rows": len(run.frame),
        "mapping": list(map(asdict, dataset.mappings)),
        "data_quality": summary.astype(object)
        .where(summary.notna() & ~summary.isin([math.inf, -math.inf]), None)
        .to_dict("records"),
        "options": asdict(dataset.options),
        "policy": asdict(run.policy),
        "assumptions": list_plan_assumptions(run),
        "headline": format_plan_headline(run),
    }


def format_plan_text(run: PlanningRun, entry: CatalogEntry | None, output_path: Path) -> str:
    """Return the mapping, data quality, assumptions and headline of `run`, as plain text."""
    assumptions = [*describe_filters(run.dataset), *list_plan_assumptions(run)]
    result = f"Wrote {format_count(len(run.frame), 'row')} to {output_path}."
    if entry:
        result += f" Stored as dataset {entry.name}, version {entry.metadata['version']}."
    sections = [
        *map(_format_mapping, run.dataset.mappings),
        _format_data_quality(run.dataset.issues),
        "\n".join(["Assumptions", *(f"- {escape_controls(text)}" for text in assumptions)]),
        "\n".join(map(escape_controls, (result, format_plan_headline(run)))),
    ]
    return "\n\n".join(sections)


def build_undo_data(entry: CatalogEntry) -> dict[str, object]:
    """Return the JSON object of `--undo`, for the reverted dataset `entry`."""
    return {"name": entry.name} | {key: entry.metadata[key] for key in ("version", "as_of", "rows")}


def format_undo_text(entry: CatalogEntry) -> str:
    """Return the result of `--undo`, for the reverted dataset `entry`, as plain text."""
    number = entry.metadata["version"]
    return escape_controls(
        f"Deleted version {number + 1} of {entry.name}. It is back at version {number}, as of "
        f"{entry.metadata['as_of']}. To write its plan, run again with --out instead of --undo."
    )


def _format_mapping(mapping: SourceMapping) -> str:
    table = mapping.table.replace("_", " ")
    title = f"{mapping.name}: {table}, {format_count(mapping.row_count, 'row')}"
    rows = [
        [column.field, column.column, column.unit, " | ".join(column.samples)]
        for column in mapping.columns
    ]
    notes = list(mapping.notes)
    if unused_columns := mapping.unused_columns:
        notes.insert(0, f"Not used: {format_list(unused_columns, len(unused_columns))}")
    table_text = format_table(["field", "column", "unit", "samples"], rows)
    return "\n".join([escape_controls(title), table_text, *map(escape_controls, notes)])


def _format_data_quality(issues: pd.DataFrame) -> str:
    if issues.empty:
        return "Data quality: nothing was left out or assumed."
    rows = [
        [
            treatment,
            issue,
            *(format_number(total) if math.isfinite(total) else "" for total in totals),
        ]
        for treatment, issue, *totals in summarize_issues(issues).itertuples(index=False)
    ]
    table_text = format_table(["treatment", "issue", "rows", "quantity", "value"], rows)
    return f"Data quality (--issues CSV lists the rows)\n{table_text}"
