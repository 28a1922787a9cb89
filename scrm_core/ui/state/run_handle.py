"""The run that a table's question maps to, whether stored or new."""

from dataclasses import dataclass

from scrm_core.runs.run import Run
from scrm_core.ui.state import cache
from scrm_core.ui.state.cache import StoredRun
from scrm_core.workspace.catalog import CatalogEntry
from scrm_core.workspace.runs import compute_run_fingerprint


@dataclass(frozen=True, eq=False)
class RunHandle:
    """A run that may not be stored yet.

    Attributes:
        run: The run.
        stored_run: Its stored form, or None until the first model is requested.
        origin: The fingerprint to store with a new run.
        table_id: The id of a new run's source table.
    """

    run: Run
    stored_run: StoredRun | None
    origin: str | None = None
    table_id: str | None = None

    def get_or_create_entry(self) -> CatalogEntry:
        """Return the run's catalog entry, storing the run first if it is new."""
        if self.stored_run:
            return self.stored_run.entry
        return cache.get_workspace().runs.add(self.run, origin=self.origin, table_id=self.table_id)


def get_run_handle(
    table_entry: CatalogEntry, seed: int = 0, test_entry: CatalogEntry | None = None
) -> RunHandle:
    """Return the stored run with the table's question, `seed` and `test_entry`, or a new one.

    Raises:
        QuestionError: If the table's choices do not define a valid question.
    """
    workspace = cache.get_workspace()
    draft_run = cache.build_draft_run(
        table_entry, workspace.tables.get_choices(table_entry), seed, test_entry
    )
    fingerprint = compute_run_fingerprint(draft_run, table_entry, test_entry)
    if matching_entry := next(
        (
            entry
            for entry in workspace.runs.list_entries()
            if entry.metadata["origin"] == fingerprint
        ),
        None,
    ):
        stored_run = cache.load_run(matching_entry)
        return RunHandle(stored_run.run, stored_run)
    return RunHandle(draft_run, None, fingerprint, table_entry.id)
