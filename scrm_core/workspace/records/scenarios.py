"""A run's saved scenarios."""

from dataclasses import replace

from scrm_core.decisions.scenarios import Scenario
from scrm_core.errors import WorkspaceError
from scrm_core.workspace.records.notes import NoteTable


class ScenarioRepository(NoteTable[Scenario]):
    """Scenarios under unique names."""

    def save(self, scenario: Scenario) -> None:
        """Store `scenario`. Raise `WorkspaceError` if its name is blank or already used."""
        name = " ".join(scenario.name.split())
        if not name or name in (saved_scenario.name for saved_scenario in self.list_all()):
            raise WorkspaceError("Give the scenario a name that no other has.")
        self._write(name, replace(scenario, name=name))

    def delete(self, name: str) -> None:
        """Delete the scenario called `name`, if it exists."""
        self._delete(name)
