"""`scrm worklist`: a file's rows at risk, ranked, with reasons and actions."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from scrm_core.cli.options import (
    DEFAULT_INPUT_OPTIONS,
    DEFAULT_MEANING_OPTIONS,
    DEFAULT_POLICY_OPTIONS,
    RUN_PARAMETER,
    ClassOption,
    FileArgument,
    InputOptions,
    JsonFlag,
    MeaningOptions,
    ModelOption,
    PolicyOptions,
    make_output_parameter,
)
from scrm_core.cli.terminal import format_flag
from scrm_core.errors import AmbiguousError, QuestionError
lazy from scrm_core.cli.option_conversion import read_input_table
lazy from scrm_core.cli.output import print_result
lazy from scrm_core.cli.output_files import check_output_path, select_by_suffix, write_output
lazy from scrm_core.cli.scoring import build_policy, collect_notes, load_run, score_input_file
lazy from scrm_core.decisions.action_list import build_action_list
lazy from scrm_core.decisions.drift import find_drifted_columns
lazy from scrm_core.decisions.inventory_worklist import list_planned_actions
lazy from scrm_core.erp.dataset import Dataset
lazy from scrm_core.erp.loading import read_dataset
lazy from scrm_core.erp.options import DatasetOptions
lazy from scrm_core.formatting import format_count, format_list
lazy from scrm_core.reports.data_quality import summarize_issues
lazy from scrm_core.reports.worklist_export import (
    AT_RISK_FILTER,
    export_worklist_csv,
    export_worklist_workbook,
)
lazy from scrm_core.tables.table import Table


def run_command(
    file: FileArgument,
    /,
    *,
    output_path: Annotated[Path, make_output_parameter("FILE.xlsx|FILE.csv")],
    run_name: Annotated[str | None, RUN_PARAMETER, Parameter("--run")] = None,
    meaning_options: MeaningOptions = DEFAULT_MEANING_OPTIONS,
    model_name: ModelOption = None,
    class_name: ClassOption = None,
    policy_options: PolicyOptions = DEFAULT_POLICY_OPTIONS,
    input_options: InputOptions = DEFAULT_INPUT_OPTIONS,
    as_json: JsonFlag = False,
) -> None:
    """Write the rows of `file` at high or medium risk to `output_path`.

    Without `run_name`, `file` is read and planned as by `scrm plan`.

    Raises:
        QuestionError: An option needs a run and there is none, or conflicts with the run.
    """
    check_output_path(output_path, file, input_options)
    encode_worklist = select_by_suffix(
        output_path, {".csv": export_worklist_csv, ".xlsx": export_worklist_workbook}
    )
    drift_messages = {}
    if run_name:
        if meaning_options.meaning or meaning_options.unit:
            raise QuestionError("A run's meanings and units are fixed. Give them to scrm train.")
        worklist = score_input_file(
            load_run(run_name), file, input_options, policy_options, model_name, class_name
        )
        action_list, notes = build_action_list(worklist), collect_notes(worklist)
        drift_messages = {
            drift.column: drift.description for drift in find_drifted_columns(worklist)
        }
    else:
        if (
            policy_options.miss_cost
            or policy_options.action_cost
            or policy_options.capacity
            or policy_options.lever
            or model_name
        ):
            raise QuestionError("Costs, a capacity, levers and a model need --run.")
        table = read_input_table(file, input_options)
        dataset = _read_stock_dataset(table, meaning_options)
        policy = build_policy(policy_options, table)
        action_list = list_planned_actions(dataset, policy, is_simulated=table.simulated)
        notes = [*map(str, table.notes), *_describe_dataset(dataset)]
    row_indices = action_list.filter_rows(AT_RISK_FILTER)
    write_output(output_path, encode_worklist(action_list, row_indices))

    band_counts = {
        str(band): int(row_count)
        for band, row_count in action_list.table["band"].value_counts().items()
    }
    data = {
        "rows": len(row_indices),
        "out": str(output_path),
        "bands": band_counts,
        "drift": drift_messages,
        "notes": notes,
        "warnings": action_list.notices,
    }
    lines = [
        f"Wrote {format_count(len(row_indices), 'row')} to {output_path}; "
        f"{band_counts['high']:,} at high risk.",
        *(
            f"Unlike the training rows, {column}: {message}."
            for column, message in drift_messages.items()
        ),
    ]
    print_result(data, "\n".join([*lines, *notes, *action_list.notices]), as_json)


def _read_stock_dataset(table: Table, meaning_options: MeaningOptions) -> Dataset:
    options = DatasetOptions(dict(meaning_options.meaning), dict(meaning_options.unit))
    try:
        return read_dataset(table, options)
    except AmbiguousError as error:
        if flag := {"meanings": "--meaning", "units": "--unit"}.get(error.option):
            flags = " or ".join(format_flag(flag, choice) for choice in error.choices)
            raise QuestionError(f"{error} Add {flags}") from error
        raise QuestionError(f"{error} scrm plan has a flag for that.") from error


def _describe_dataset(dataset: Dataset) -> list[str]:
    (mapping,) = dataset.mappings
    columns = (
        f"{column.column} as {column.field}" + (f" ({column.unit})" if column.unit else "")
        for column in mapping.columns
    )
    lines = [f"Read {format_list(columns, len(mapping.columns))}."]
    if mapping.unused_columns:
        lines.append(f"Did not use {format_list(mapping.unused_columns, 20)}.")
    issues = summarize_issues(dataset.issues)
    return lines + [
        f"{issue}: {format_count(row_count, 'row')}."
        for issue, row_count in zip(issues["issue"], issues["row_count"], strict=True)
    ]
