"""`scrm train`: train models on a file, and store them as a run."""

import math
from dataclasses import asdict, dataclass
from typing import Annotated, Literal

from cyclopts import Group, Parameter

from scrm_core.cli.options import (
    DEFAULT_INPUT_OPTIONS,
    DEFAULT_QUESTION_OPTIONS,
    ClusterOption,
    FileArgument,
    InputOptions,
    JsonFlag,
    Pairs,
    QuestionOptions,
)
from scrm_core.cli.parameters import make_parameter, parse_pair, parse_positive_integer
from scrm_core.errors import ModelError
lazy from scrm_core.api import train
lazy from scrm_core.cli.option_conversion import (
    build_choices,
    build_secondary_read_options,
    read_input_table,
)
lazy from scrm_core.cli.output import ProgressPrinter, format_table, print_result
lazy from scrm_core.formatting import format_list
lazy from scrm_core.models.recipe import Recipe, make_recipe
lazy from scrm_core.models.registry import DEFAULT_MODEL, get_estimator_spec
lazy from scrm_core.runs.comparison import Comparison, compare
lazy from scrm_core.runs.notices import get_notices
lazy from scrm_core.tables.reading import read_table
lazy from scrm_core.workspace.workspace import Workspace

_PRINTED_METRICS = ("roc_auc", "pr_auc", "balanced_accuracy", "precision", "recall")


@Parameter(name="*", group=Group("Training", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    """The estimators and their hyperparameters, a separate test table, and the run's name."""

    model_names: Annotated[
        tuple[str, ...], make_parameter("NAME", "default: boosting", name="--model")
    ] = ()
    resample: Annotated[
        Literal["none", "weights", "under", "smote", "adasyn"] | None, make_parameter()
    ] = None
    effort: Annotated[Literal["quick", "thorough", "published"], make_parameter()] = "quick"
    search_seconds: Annotated[
        int, make_parameter("N", "per model, if thorough", parse=parse_positive_integer)
    ] = 60
    hyperparameters: Annotated[
        Pairs, make_parameter("[MODEL.]SETTING=VALUE", parse=parse_pair, name="--set")
    ] = ()
    test: Annotated[
        str | None, make_parameter("FILE", "test on this file, and learn from all of FILE")
    ] = None
    test_sheet: Annotated[str | None, make_parameter("SHEET")] = None
    name: Annotated[str | None, make_parameter("NAME", "the run's name; default: the file's")] = (
        None
    )


_DEFAULT_TRAINING_OPTIONS = TrainingOptions()


def run_command(
    file: FileArgument,
    /,
    *,
    question_options: QuestionOptions = DEFAULT_QUESTION_OPTIONS,
    training_options: TrainingOptions = _DEFAULT_TRAINING_OPTIONS,
    input_options: InputOptions = DEFAULT_INPUT_OPTIONS,
    cluster_address: ClusterOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Train on `file`, store the run, and print the test metrics of its models and baselines."""
    recipes = _build_recipes(training_options)
    workspace, progress_printer = Workspace(), ProgressPrinter()
    if training_options.name:
        workspace.runs.validate_name(training_options.name)
    table, test_table = read_input_table(file, input_options), None
    if training_options.test or training_options.test_sheet:
        read_options = build_secondary_read_options(input_options, training_options.test_sheet)
        test_table = read_table(training_options.test or file, read_options, rules=table.rules)
    choices = build_choices(question_options, table)
    run = train(
        table,
        choices,
        recipes,
        test=test_table,
        seed=question_options.seed,
        on_status=progress_printer,
        cluster=cluster_address,
    )
    old_names_by_id = {entry.id: entry.name for entry in workspace.runs.list_entries()}
    run_name = workspace.runs.add(run, training_options.name).name
    previous_run_name = next(
        (
            entry.name
            for entry in workspace.runs.list_entries()
            if old_names_by_id.get(entry.id) == run_name
        ),
        None,
    )

    comparison, question, split = compare(run), run.question, run.split
    results = _collect_results(comparison)
    exclusion_reasons = {
        column: reason
        for column, reason in question.reasons.items()
        if column != question.choices.target
    }
    notes = [*map(str, run.table.notes), *question.notes]
    data = {
        "run": run_name,
        "previous_run": previous_run_name,
        "best": comparison.best_name,
        "default_model": run.default_model_name,
        "verdict": comparison.verdict(),
        "outcome": question.outcome,
        "classes": question.classes,
        "split": split.method,
        "split_reason": split.reason,
        "training_rows": len(split.development),
        "test_rows": len(split.test),
        "inputs": question.inputs,
        "excluded": exclusion_reasons,
        "models": {name: results[name] for name in run.ranking},
        "yardsticks": {name: result for name, result in results.items() if name not in run.models},
        "drivers": run.get_model()
        .global_importance.compute_importance(run.get_class_index())
        .to_dict(),
        "leaks": question.leaks,
        "failed": progress_printer.latest.failures,
        "notes": notes,
        "warnings": get_notices(run),
    }
    metric_rows = [
        [
            name,
            *(
                "-" if result[metric] is None else f"{result[metric]:.3f}"
                for metric in _PRINTED_METRICS
            ),
        ]
        for name, result in results.items()
    ]
    lines = [
        f"Stored as run {run_name}. It predicts {question.outcome}. {split.reason}",
        *(
            [f"The earlier run of that name is now {previous_run_name}."]
            if previous_run_name
            else []
        ),
        *(f"Left out {column}: {reason}" for column, reason in exclusion_reasons.items()),
        "",
        format_table(["model", *_PRINTED_METRICS], metric_rows),
        "",
        comparison.verdict(),
        *filter(None, [progress_printer.latest.failure_message]),
        *notes,
        *get_notices(run),
    ]
    print_result(data, "\n".join(lines), as_json)


def _build_recipes(options: TrainingOptions) -> list[Recipe]:
    """Return one recipe per selected estimator.

    A hyperparameter without a prefix applies to every estimator that has it. With the prefix
    "MODEL." it applies to that estimator, and for a network also to its variants with a head.

    Raises:
        ModelError: An estimator is unknown, or a hyperparameter is invalid or applies to none.
    """
    recipes, unused_overrides = [], dict(options.hyperparameters)
    for spec in map(get_estimator_spec, options.model_names or [DEFAULT_MODEL]):
        prefixes = ["", *(f"{owner.name}." for owner in (spec, *(spec.components or ())[:1]))]
        names_by_key = {
            prefix + hyperparameter.name: hyperparameter.name
            for hyperparameter in spec.hyperparameters
            for prefix in prefixes
        }
        overrides = {
            names_by_key[key]: value
            for key, value in options.hyperparameters
            if key in names_by_key
        }
        unused_overrides = {
            key: value for key, value in unused_overrides.items() if key not in names_by_key
        }
        recipes.append(
            make_recipe(
                spec.name,
                resampling=options.resample,
                settings=overrides,
                effort=options.effort,
                search_seconds=options.search_seconds,
            )
        )
    if unused_overrides:
        raise ModelError(
            f"No chosen model has the setting {format_list(unused_overrides)}. See: scrm models"
        )
    return recipes


def _collect_results(comparison: Comparison) -> dict[str, dict[str, object]]:
    """Return the JSON fields of each model and baseline, by name. A NaN metric becomes None."""
    results = {}
    for name, candidate in comparison.candidates.items():
        metrics = candidate.metrics.compute_metrics(candidate.threshold)
        result: dict[str, object] = {
            metric: None if math.isnan(value) else value for metric, value in metrics.items()
        }
        if comparison.run.has_two_classes:
            result["threshold"] = candidate.threshold
        if trained_model := comparison.run.models.get(name):
            metadata = trained_model.metadata
            result |= {"seconds": metadata.seconds, "validation": metadata.validation}
            result |= {"recipe": asdict(metadata.recipe), "notes": metadata.notes}
        results[name] = result
    return results
