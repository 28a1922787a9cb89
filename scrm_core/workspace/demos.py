"""Storage of the simulated demo tables, and of runs trained on them."""

from scrm_core.api import train
from scrm_core.tables.demos.registry import DEMOS, demo_table, format_simulated_name
from scrm_core.workspace.catalog import CatalogEntry
from scrm_core.workspace.records.store import SavedPlanSettings
from scrm_core.workspace.runs import compute_run_fingerprint
from scrm_core.workspace.workspace import Workspace


def find_demo(workspace: Workspace, demo_name: str) -> CatalogEntry | None:
    """Return the stored table of `demo_name`, a key of `DEMOS`, or None if it is not stored."""
    table_name = format_simulated_name(DEMOS[demo_name][0])
    return next(
        (entry for entry in workspace.tables.list_entries() if entry.name == table_name), None
    )


def get_or_add_demo(workspace: Workspace, demo_name: str) -> CatalogEntry:
    """Return the stored table of `demo_name`, adding it first if necessary.

    Adding the sales demo also adds the stock demo, as the stock source of its order plan.
    """
    if existing_entry := find_demo(workspace, demo_name):
        return existing_entry
    entry = workspace.tables.add(demo_table(demo_name))
    if demo_name == "sales":
        workspace.get_record_store(entry).plan_settings.save(
            SavedPlanSettings(source=get_or_add_demo(workspace, "stock").id)
        )
    return entry


def train_demo(workspace: Workspace, demo_name: str) -> None:
    """Train the default model on the table of `demo_name`, and store the run."""
    entry = get_or_add_demo(workspace, demo_name)
    run = train(workspace.tables.open(entry))
    workspace.runs.add(run, origin=compute_run_fingerprint(run, entry), table_id=entry.id)
