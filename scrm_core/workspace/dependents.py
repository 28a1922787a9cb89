"""The data that depends on a table, run or dataset, for the confirmation of its deletion."""

from scrm_core.formatting import format_count, format_list
from scrm_core.workspace.catalog import CatalogEntry
from scrm_core.workspace.workspace import Workspace


def describe_dependents(workspace: Workspace, entry: CatalogEntry) -> list[str]:
    """Return one sentence for each consequence of deleting `entry`."""
    record_store, is_table = workspace.get_record_store(entry), entry.kind == "table"
    dependent_counts = {
        "model": len(workspace.runs.list_model_entries(entry)),
        "version": len(workspace.datasets.list_versions(entry)),
        "planning policy": record_store.plan_policy.load() is not None,
        "forecast": bool(is_table and workspace.forecasts.find_for_table(entry)),
        "order plan": record_store.plan_settings.load() is not None,
        "worklist": bool(entry.metadata.get("listed")),
        "later file": len(record_store.scoring_files.list_entries()),
        "marked item": len({annotation.key for annotation in record_store.annotations.list_all()}),
        "scenario": len(record_store.scenarios.list_all()),
        "study result": len(record_store.study_results.list_all()),
        "unfinished job": sum(job.is_active for job in workspace.jobs.list_for_owner(entry)),
    }
    phrases = [
        format_count(int(item_count), item_name)
        for item_name, item_count in dependent_counts.items()
        if item_count
    ]
    sentences = [f"This also deletes its {format_list(phrases, len(phrases))}."] if phrases else []
    if not is_table:
        return sentences
    for table in workspace.tables.list_entries():
        if (
            plan := workspace.get_record_store(table).plan_settings.load()
        ) and plan.source == entry.id:
            sentences.append(
                f"The orders of {table.name} take their stock from it, and will need another."
            )
    # A run that records no table id is matched by the table's name.
    run_names = [
        run.name
        for run in workspace.runs.list_entries()
        if (run.metadata.get("table_id") or run.metadata["table"]) in (entry.id, entry.name)
    ]
    if run_names:
        sentences.append(
            f"Runs trained on it keep their own copy of its rows: {format_list(run_names, 20)}."
        )
    return sentences
