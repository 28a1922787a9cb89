"""Notices that must be displayed with a run's results."""

from scrm_core.formatting import format_list
from scrm_core.runs.run import ModelMetadata, Run

SIMULATED_DATA_NOTICE = "Simulated data: these figures describe no real business."


def format_leakage_warning(run: Run) -> str | None:
    """Return a warning that names the leaking features of `run`, or None if it uses none."""
    if not (leaking_features := run.question.restored_leaks):
        return None
    return (
        f"This run reads {format_list(leaking_features)}, known only after the outcome, "
        "so its scores will not hold on new rows."
    )


def describe_filter(run: Run) -> str | None:
    """Return a sentence that states the run's filter, or None if it has none."""
    conditions = run.question.choices.where
    return f"This run covers only rows where {' and '.join(conditions)}." if conditions else None


def format_rebuild_notice(metadata: ModelMetadata) -> str:
    """Return a notice that the model was retrained after a load failure, or "" if it was not."""
    if not metadata.rebuilt:
        return ""
    return (
        f"The model {metadata.name} no longer loaded, and was rebuilt on {metadata.rebuilt} from "
        "its stored recipe, rows and seed. Its risks may differ slightly from before."
    )


def get_notices(run: Run) -> list[str]:
    """Return the notices that apply to `run`: simulated data, leakage and a row filter."""
    simulated_notice = SIMULATED_DATA_NOTICE if run.table.simulated else None
    return list(filter(None, [simulated_notice, format_leakage_warning(run), describe_filter(run)]))
