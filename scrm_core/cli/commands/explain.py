"""`scrm explain`: the feature contributions to one row's risk."""

from dataclasses import asdict
from typing import Annotated, Literal

from scrm_core.cli.options import (
    DEFAULT_INPUT_OPTIONS,
    FileArgument,
    InputOptions,
    JsonFlag,
    ModelOption,
    RunArgument,
)
from scrm_core.cli.parameters import make_parameter, parse_integer
lazy from scrm_core.api import explain
lazy from scrm_core.cli.option_conversion import read_input_table
lazy from scrm_core.cli.output import format_table, print_result
lazy from scrm_core.cli.scoring import load_run
lazy from scrm_core.decisions.worklist import check_inputs, get_single_row
lazy from scrm_core.explanations.reason_codes import format_feature_values, format_situation
lazy from scrm_core.formatting import format_percent
lazy from scrm_core.runs.notices import get_notices
lazy from scrm_core.tables.reading import read_table


def run_command(
    run_name: RunArgument,
    file: FileArgument,
    /,
    *,
    row_index: Annotated[
        int, make_parameter("N", "counted from 0", parse=parse_integer, name="--row")
    ],
    method: Annotated[Literal["shap", "lime"], make_parameter()] = "shap",
    model_name: ModelOption = None,
    class_name: Annotated[
        str | None, make_parameter("VALUE", "the class to explain", name="--class")
    ] = None,
    input_options: InputOptions = DEFAULT_INPUT_OPTIONS,
    as_json: JsonFlag = False,
) -> None:
    """Print the risk of the row `row_index` of `file`, and each feature's contribution to it."""
    run = load_run(run_name)
    rules = run.table.rules
    check_inputs(run, table := read_input_table(file, input_options, rules))
    row_frame = read_table(get_single_row(table.frame, row_index), rules=rules).frame
    explanation = explain(run, row_frame, 0, method, model=model_name, watch=class_name)

    class_label = run.question.classes[run.get_class_index(class_name)]
    formatted_values = format_feature_values(row_frame, run.encoder)
    sentence = format_situation(row_frame, run.encoder, explanation.contributions)
    contribution_rows = [
        [feature_name, formatted_values[feature_name], f"{100 * contribution:+.2f}"]
        for feature_name, contribution in explanation.contributions.items()
    ]
    lines = [
        f"{format_percent(explanation.risk)} chance that {run.question.outcome} is {class_label}: "
        f"{sentence}.",
        "",
        format_table(["column", "value", "percentage points"], contribution_rows),
        *get_notices(run),
    ]
    extra_fields = {"class": class_label, "sentence": sentence, "warnings": get_notices(run)}
    print_result(asdict(explanation) | extra_fields, "\n".join(lines), as_json)
