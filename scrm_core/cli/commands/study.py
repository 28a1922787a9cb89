"""`scrm study`: replication of a published study, under its protocol and a leakage-free one."""

from dataclasses import asdict
from typing import Annotated

from scrm_core.cli.options import (
    DEFAULT_INPUT_OPTIONS,
    DEFAULT_QUESTION_OPTIONS,
    InputOptions,
    JsonFlag,
    QuestionOptions,
)
from scrm_core.cli.parameters import make_parameter
lazy from scrm_core.cli.option_conversion import build_choices, read_input_table
lazy from scrm_core.cli.output import ProgressPrinter, format_table, print_result
lazy from scrm_core.research.studies.registry import get_study_spec, replay_study
lazy from scrm_core.tables.demos.registry import demo_table


def run_command(
    study_name: Annotated[
        str,
        make_parameter("STUDY", "shipments, voting, deliveries, sales or backorders", name="STUDY"),
    ],
    file: Annotated[
        str | None, make_parameter("FILE", "default: the study's simulated demo")
    ] = None,
    /,
    *,
    question_options: QuestionOptions = DEFAULT_QUESTION_OPTIONS,
    input_options: InputOptions = DEFAULT_INPUT_OPTIONS,
    as_json: JsonFlag = False,
) -> None:
    """Print the published and replicated results of `study_name`, on `file` or its demo table."""
    spec = get_study_spec(study_name)
    table = read_input_table(file, input_options) if file else demo_table(spec.demo_name)
    choices = build_choices(question_options, table)
    study_result = replay_study(
        study_name, table, choices, seed=question_options.seed, on_status=ProgressPrinter()
    )
    results = [
        # JSON has no NaN, which is the only value that differs from itself.
        {name: None if value != value else value for name, value in asdict(result).items()}
        for result in study_result.results
    ]
    frame = study_result.table().reset_index()
    lines = [
        format_table(list(frame.columns), frame.to_numpy().tolist()),
        "",
        study_result.why,
        study_result.caveat,
        str(spec.budget),
    ]
    data = {
        "results": results,
        "why": study_result.why,
        "warnings": [study_result.caveat],
        "budget": asdict(spec.budget),
    }
    print_result(data, "\n".join(lines), as_json)
