"""`scrm recommend`: the smallest sufficient change for each row at high risk."""

from pathlib import Path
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
    make_output_parameter,
)
from scrm_core.cli.parameters import make_parameter, parse_amount, parse_positive_integer
lazy from scrm_core.cli.output import print_result
lazy from scrm_core.cli.output_files import check_output_path, get_frame_encoder, write_output
lazy from scrm_core.cli.scoring import collect_notes, load_run, score_input_file
lazy from scrm_core.decisions.budget import within_budget
lazy from scrm_core.decisions.recommendations import get_cost_unit, recommend, sort_by_saving
lazy from scrm_core.formatting import format_count
lazy from scrm_core.runs.notices import get_notices

_LEADING_COLUMNS = ["lever", "from", "to", "risk", "new_risk"]


def run_command(
    run_name: RunArgument,
    file: FileArgument,
    /,
    *,
    output_path: Annotated[Path, make_output_parameter("CSV")],
    max_action_count: Annotated[
        int | None,
        make_parameter(
            "N", "only the N that save the most", parse=parse_positive_integer, name="--top"
        ),
    ] = None,
    budget: Annotated[
        float | None, make_parameter("AMOUNT", "the most to spend", parse=parse_amount)
    ] = None,
    model_name: ModelOption = None,
    class_name: ClassOption = None,
    policy_options: PolicyOptions = DEFAULT_POLICY_OPTIONS,
    input_options: InputOptions = DEFAULT_INPUT_OPTIONS,
    as_json: JsonFlag = False,
) -> None:
    """Write the recommended actions for `file` to `output_path`, largest saving first."""
    check_output_path(output_path, file, input_options)
    encode_actions = get_frame_encoder(output_path, "Actions")
    run = load_run(run_name)
    worklist = score_input_file(run, file, input_options, policy_options, model_name, class_name)
    recommendations = recommend(worklist)
    feasible_actions = sort_by_saving(recommendations)
    if budget is not None:
        feasible_actions = sort_by_saving(within_budget(feasible_actions, budget))
    actions = feasible_actions.head(max_action_count or len(feasible_actions))
    frame = actions[_LEADING_COLUMNS].assign(id=worklist.row_keys.ids.iloc[actions.index].array)
    frame = frame.join(actions.drop(columns=_LEADING_COLUMNS))
    frame.index = worklist.frame.index[frame.index].rename("row")
    if warnings := get_notices(run):
        frame["warning"] = " ".join(warnings)
    write_output(output_path, encode_actions(frame.reset_index()))

    infeasible_indices = recommendations.index[recommendations["kind"].isna()].tolist()
    value_unit, cost_unit = worklist.exposure.value_unit, get_cost_unit(worklist)
    total_saving = float(actions["saves"].sum())
    total_cost = float(actions["cost"].sum())
    notes = collect_notes(worklist)
    for action, row_count in (
        recommendations["action"].loc[infeasible_indices].value_counts().items()
    ):
        count_text = format_count(row_count, worklist.schema.row_name)
        notes.append(f"For {count_text} at high risk: {str(action).lower()}.")
    data = {
        "actions": len(actions),
        "out": str(output_path),
        "saves": total_saving,
        "counted_in": value_unit.title.lower(),
        "cost": total_cost,
        "cost_counted_in": cost_unit.title.lower(),
        "no_lever": worklist.frame.index[infeasible_indices].tolist(),
        "model": worklist.trained_model.metadata.name,
        "notes": notes,
        "warnings": warnings,
    }
    headline = (
        f"Wrote {format_count(len(actions), 'action')} to {output_path}. They take "
        f"{value_unit.format_value(total_saving)} off the risk, for "
        f"{cost_unit.format_value(total_cost)}."
    )
    print_result(data, "\n".join([headline, *notes, *warnings]), as_json)
