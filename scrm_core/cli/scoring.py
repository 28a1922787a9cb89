"""Loading of the run that a command names, and scoring of its input file."""

from dataclasses import replace

from scrm_core.cli.option_conversion import read_input_table
from scrm_core.cli.options import InputOptions, PolicyOptions
from scrm_core.decisions.input_gaps import describe_input_gaps
from scrm_core.decisions.policy import Policy
from scrm_core.decisions.worklist import Worklist, build_worklist
from scrm_core.errors import QuestionError
from scrm_core.runs.run import Run
from scrm_core.schema.lookup import find_column, find_name
from scrm_core.tables.table import Table
from scrm_core.workspace.workspace import Workspace


def load_run(name_or_id: str) -> Run:
    """Load the run `name_or_id` from the default workspace, or raise `WorkspaceError`."""
    runs = Workspace().runs
    return runs.open(runs.find(name_or_id))


def score_input_file(
    run: Run,
    file: str,
    input_options: InputOptions,
    policy_options: PolicyOptions,
    model_name: str | None,
    class_name: str | None,
    base_policy: Policy | None = None,
) -> Worklist:
    """Read `file` with the column rules of `run`, and return its scored worklist.

    Args:
        model_name: The model to use, or None for the run's default.
        class_name: The class whose risk is computed, or None for the run's default.
        base_policy: The policy that `policy_options` overrides, or None for the default.
    """
    table = read_input_table(file, input_options, run.table.rules)
    worklist = build_worklist(run, table, model_name, class_name)
    return replace(worklist, policy=build_policy(policy_options, table, run, base_policy))


def build_policy(
    options: PolicyOptions, table: Table, run: Run | None = None, base_policy: Policy | None = None
) -> Policy:
    """Return `base_policy`, or the default policy, with the overrides in `options`.

    Raises:
        QuestionError: A cost is neither a number nor a numeric column of `table`, or a lever is
            not a non-date feature of `run`.
    """

    def parse_cost(text: str | None) -> float | str | None:
        try:
            return None if text is None else float(text)
        except ValueError:
            column = find_column(table, str(text))
        if table.get_kind(column) != "number":
            raise QuestionError(f"{column} does not hold numbers, so it cannot be a cost.")
        return column

    feature_names = (
        [feature.name for feature in run.encoder.inputs if feature.kind != "date"] if run else []
    )
    miss_cost, action_cost = parse_cost(options.miss_cost), parse_cost(options.action_cost)
    levers = tuple(find_name(name, feature_names, "No lever can be") for name in options.lever)
    policy = base_policy or Policy()
    return replace(
        policy,
        miss_cost=policy.miss_cost if miss_cost is None else miss_cost,
        action_cost=policy.action_cost if action_cost is None else action_cost,
        capacity=policy.capacity if options.capacity is None else options.capacity,
        pack=policy.pack if options.pack is None else options.pack,
        minimum=policy.minimum if options.minimum is None else options.minimum,
        levers=levers or policy.levers,
    )


def collect_notes(worklist: Worklist) -> list[str]:
    """Return the notes on the row scope, input gaps, parsing and exposure of `worklist`."""
    input_gaps = describe_input_gaps(worklist.run, worklist.frame)
    return [*worklist.scope_notes, *input_gaps, *map(str, worklist.notes), *worklist.exposure.notes]
