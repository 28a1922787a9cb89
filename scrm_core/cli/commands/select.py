"""`scrm select`: feature selection by APSO."""

from dataclasses import asdict, dataclass
from typing import Annotated, Literal

from cyclopts import Group, Parameter

from scrm_core.cli.options import (
    DEFAULT_INPUT_OPTIONS,
    DEFAULT_QUESTION_OPTIONS,
    FileArgument,
    InputOptions,
    JsonFlag,
    QuestionOptions,
)
from scrm_core.cli.parameters import make_parameter, parse_amount, parse_nonnegative_integer
lazy from scrm_core.cli.option_conversion import build_choices, read_input_table
lazy from scrm_core.cli.output import ProgressPrinter, format_table, print_result
lazy from scrm_core.questions.asking import ask
lazy from scrm_core.research.lab.feature_selection import select
lazy from scrm_core.research.lab.selection_result import SelectionSettings
lazy from scrm_core.runs.creation import create_run
lazy from scrm_core.runs.notices import get_notices


@Parameter(name="*", group=Group("Selection", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class SelectionOptions:
    """The fields of `SelectionSettings`."""

    threshold: Annotated[
        float, make_parameter("THRESHOLD", "for the six weights", parse=parse_amount)
    ] = 0.5
    rule: Annotated[
        Literal["gain", "fitness", "majority"], make_parameter(description="what keeps one")
    ] = "gain"
    mark: Annotated[
        float,
        make_parameter("MARK", "the score that the last two rules ask for", parse=parse_amount),
    ] = 0.7
    swarm_iterations: Annotated[
        int, make_parameter("N", "of binary PSO; 0 for none", parse=parse_nonnegative_integer)
    ] = 5


_DEFAULT_SELECTION_OPTIONS = SelectionOptions()


def run_command(
    file: FileArgument,
    /,
    *,
    question_options: QuestionOptions = DEFAULT_QUESTION_OPTIONS,
    selection_options: SelectionOptions = _DEFAULT_SELECTION_OPTIONS,
    input_options: InputOptions = DEFAULT_INPUT_OPTIONS,
    as_json: JsonFlag = False,
) -> None:
    """Print the selection steps for `file`, and the holdout score of each feature subset."""
    settings = SelectionSettings(
        selection_options.threshold,
        selection_options.rule,
        selection_options.mark,
        selection_options.swarm_iterations,
    )
    table = read_input_table(file, input_options)
    question = ask(table, build_choices(question_options, table), seed=question_options.seed)
    run = create_run(table, question, seed=question_options.seed)
    selection = select(run, settings, ProgressPrinter())
    selection_fields = asdict(selection)
    data = {
        "selected": selection.selected_features,
        "verdict": selection.verdict(),
        "inputs": question.inputs,
        "steps": selection_fields["trials"],
        **{key: selection_fields[key] for key in ("profiles", "measures", "subsets", "settings")},
        "warnings": get_notices(run),
    }
    trial_rows = [
        [trial.input, f"{trial.fitness:.4f}", "kept" if trial.kept else "dropped"]
        for trial in selection.trials
    ]
    subset_rows = [
        [method, len(subset.inputs), f"{subset.roc_auc:.3f}", f"{subset.seconds:.1f}"]
        for method, subset in selection.subsets.items()
    ]
    paragraphs = [
        format_table(["input", "fitness", ""], trial_rows),
        format_table(["method", "inputs", "held-out roc_auc", "seconds"], subset_rows),
        selection.verdict(),
        *get_notices(run),
    ]
    print_result(data, "\n\n".join(paragraphs), as_json)
