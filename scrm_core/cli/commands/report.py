"""`scrm report`: the executive report or the worklist workbook, with the run's stored records."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Annotated

from scrm_core.cli.options import (
    DEFAULT_INPUT_OPTIONS,
    DEFAULT_POLICY_OPTIONS,
    ClassOption,
    InputOptions,
    JsonFlag,
    ModelOption,
    PolicyOptions,
    RunArgument,
    make_output_parameter,
)
from scrm_core.cli.parameters import make_parameter
lazy from scrm_core.cli.output import print_result
lazy from scrm_core.cli.output_files import check_output_path, select_by_suffix, write_output
lazy from scrm_core.cli.scoring import build_policy, collect_notes, score_input_file
lazy from scrm_core.decisions.action_list import ActionList
lazy from scrm_core.decisions.annotations import get_latest_annotations
lazy from scrm_core.decisions.open_rows import select_run_rows
lazy from scrm_core.decisions.scenarios import ScenarioResult, run_scenarios
lazy from scrm_core.decisions.summary import Summary
lazy from scrm_core.reports.executive import report_html, report_workbook
lazy from scrm_core.workspace.catalog import CatalogEntry
lazy from scrm_core.workspace.records.scoring_files import OPEN_ROWS, TEST_ROWS
lazy from scrm_core.workspace.workspace import Workspace


def run_command(
    run_name: RunArgument,
    file: Annotated[str | None, make_parameter("FILE", "default: the latest rows")] = None,
    /,
    *,
    output_path: Annotated[Path, make_output_parameter("FILE.html|FILE.xlsx")],
    model_name: ModelOption = None,
    class_name: ClassOption = None,
    policy_options: PolicyOptions = DEFAULT_POLICY_OPTIONS,
    input_options: InputOptions = DEFAULT_INPUT_OPTIONS,
    as_json: JsonFlag = False,
) -> None:
    """Write the report on `file` to `output_path`.

    Without `file`, the rows are those of the run's newest scoring file, or else its open rows, or
    else its test rows.
    """
    check_output_path(output_path, file, input_options)
    encoders: dict[str, Callable[[Summary, Sequence[ScenarioResult], ActionList], bytes]] = {
        ".html": lambda summary, scenario_results, _: report_html(
            summary, scenario_results
        ).encode(),
        ".xlsx": report_workbook,
    }
    encode_report = select_by_suffix(output_path, encoders)
    workspace = Workspace()
    entry = workspace.runs.find(run_name)
    run, record_store = workspace.runs.open(entry), workspace.get_record_store(entry)

    row_sources: list[CatalogEntry | str] = [
        *record_store.scoring_files.list_entries(),
        OPEN_ROWS if len(select_run_rows(run).indices) else TEST_ROWS,
    ]
    if file:
        source_id = ""
        worklist = score_input_file(
            run,
            file,
            input_options,
            policy_options,
            model_name,
            class_name,
            record_store.policy.load_or_default(),
        )
    else:
        row_source = row_sources.pop(0)
        source_id = row_source.id if isinstance(row_source, CatalogEntry) else row_source
        policy = build_policy(policy_options, run.table, run, record_store.policy.load_or_default())
        worklist = replace(
            record_store.scoring_files.score(run, row_source, model_name, class_name), policy=policy
        )
    previous_worklist = None
    if row_sources and isinstance(row_sources[0], CatalogEntry):
        previous_worklist = replace(
            record_store.scoring_files.score(run, row_sources[0], model_name, class_name),
            policy=worklist.policy,
        )
    summary = Summary(worklist, previous_worklist)
    scenario_results, skipped_scenario_notes = run_scenarios(
        worklist, record_store.scenarios.list_all()
    )
    action_list = summary.action_list.with_annotations(
        get_latest_annotations(record_store.annotations.list_all()), date.today(), source_id
    )
    write_output(output_path, encode_report(summary, scenario_results, action_list))
    notes = [*collect_notes(worklist), *skipped_scenario_notes]
    data = {
        "out": str(output_path),
        "rows": len(worklist.frame),
        "at_risk": summary.at_risk,
        "range": summary.loss_interval,
        "counted_in": worklist.exposure.value_unit.title.lower(),
        "expected": float(worklist.risk.sum()),
        "notes": notes,
        "warnings": action_list.notices,
    }
    headline = f"Wrote {output_path}, on {worklist.name}. {summary.headline}"
    print_result(data, "\n".join([headline, *notes, *action_list.notices]), as_json)
