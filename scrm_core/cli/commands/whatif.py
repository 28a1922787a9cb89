"""`scrm whatif`: the total risk of a file's rows before and after a scenario."""

from dataclasses import asdict
from typing import Annotated

from scrm_core.cli.options import (
    DEFAULT_INPUT_OPTIONS,
    DEFAULT_POLICY_OPTIONS,
    ClassOption,
    FileArgument,
    InputOptions,
    JsonFlag,
    ModelOption,
    PolicyOptions,
    RunArgument,
)
from scrm_core.cli.parameters import make_parameter, parse_amount
lazy from scrm_core.cli.output import print_result
lazy from scrm_core.cli.scoring import collect_notes, load_run, score_input_file
lazy from scrm_core.decisions.column_changes import parse_change
lazy from scrm_core.decisions.scenarios import Scenario, play
lazy from scrm_core.formatting import format_count
lazy from scrm_core.runs.notices import get_notices


def run_command(
    run_name: RunArgument,
    file: FileArgument,
    /,
    *,
    change_expressions: Annotated[
        tuple[str, ...],
        make_parameter("COLUMN+=N", "also -=, *= and =; repeatable", name="--change"),
    ] = (),
    delay_days: Annotated[
        float,
        make_parameter("DAYS", "every delivery comes later", parse=parse_amount, name="--delay"),
    ] = 0,
    extra_cover_days: Annotated[
        float, make_parameter("DAYS", "add days of stock", parse=parse_amount, name="--extra-cover")
    ] = 0,
    conditions: Annotated[
        tuple[str, ...], make_parameter("CONDITION", "change only these rows", name="--where")
    ] = (),
    model_name: ModelOption = None,
    class_name: ClassOption = None,
    policy_options: PolicyOptions = DEFAULT_POLICY_OPTIONS,
    input_options: InputOptions = DEFAULT_INPUT_OPTIONS,
    as_json: JsonFlag = False,
) -> None:
    """Apply a scenario to the rows of `file`, and print the totals before and after it."""
    run = load_run(run_name)
    changes = tuple(parse_change(run, expression) for expression in change_expressions)
    scenario = Scenario("", changes, delay_days, extra_cover_days, where=conditions)
    worklist = score_input_file(run, file, input_options, policy_options, model_name, class_name)
    result = play(worklist, scenario)
    notes, warnings = (
        [*result.notes, *collect_notes(worklist)],
        [*result.warnings, *get_notices(run)],
    )
    data = {
        **{
            f"{name}_{suffix}": value
            for suffix, totals in (("before", result.before), ("after", result.after))
            for name, value in asdict(totals).items()
        },
        "counted_in": worklist.exposure.value_unit.title.lower(),
        "rows": len(worklist.frame),
        "rows_affected": int(result.is_affected.sum()),
        "most_affected": worklist.frame.index[result.get_most_affected().index].tolist(),
        "model": worklist.trained_model.metadata.name,
        "notes": notes,
        "warnings": warnings,
    }
    headline = (
        f"For {format_count(int(result.is_affected.sum()), worklist.schema.row_name)}: {scenario}."
    )
    print_result(data, "\n".join([headline, result.verdict(), *notes, *warnings]), as_json)
