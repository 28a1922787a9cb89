"""One repository for each kind of record that belongs to a run, a table or a dataset."""

from dataclasses import dataclass, field

from scrm_core.decisions.annotations import Annotation
from scrm_core.decisions.order_plan import PlanSettings
from scrm_core.decisions.plan_policy import PlanPolicy
from scrm_core.decisions.policy import Policy
from scrm_core.decisions.scenarios import Scenario
from scrm_core.research.lab.selection_result import Selection
from scrm_core.research.studies.results import StudyResult
from scrm_core.workspace.catalog import Catalog, CatalogEntry
from scrm_core.workspace.records.notes import NoteLog, SingleNote
from scrm_core.workspace.records.scenarios import ScenarioRepository
from scrm_core.workspace.records.scoring_files import ScoringFileRepository
from scrm_core.workspace.records.study_results import StudyResultRepository


@dataclass(frozen=True)
class SavedPlanSettings:
    """The stored order plan settings of a sales table.

    Attributes:
        source: The source of the stock data: a table's id, "sheet NAME", or "" for none.
        settings: The service level and the other planning parameters.
    """

    source: str = ""
    settings: PlanSettings = field(default_factory=PlanSettings)


class RecordStore:
    """The records in `catalog` that belong to `owner`.

    Attributes:
        owner: The entry of a run, a table or a dataset.
        scoring_files: Later files, and their observed outcomes.
        policy: The costs and the capacity.
        scenarios: The saved scenarios.
        annotations: Every annotation ever made. Older ones record actions on earlier worklists.
        selection: The latest feature selection.
        study_results: The latest replication of each study.
        plan_settings: The settings of the order plan.
        plan_policy: The costs and rules under which a dataset is planned.
    """

    def __init__(self, catalog: Catalog, owner: CatalogEntry) -> None:
        self._catalog = catalog
        self.owner = owner
        self.scoring_files = ScoringFileRepository(catalog, owner)
        self.policy = SingleNote(catalog, owner.id, "policy", Policy)
        self.scenarios = ScenarioRepository(catalog, owner.id, "scenario", Scenario)
        self.annotations = NoteLog(catalog, owner.id, "mark", Annotation)
        self.selection = SingleNote(catalog, owner.id, "selection", Selection)
        self.study_results = StudyResultRepository(catalog, owner.id, "study", StudyResult)
        self.plan_settings = SingleNote(catalog, owner.id, "plan", SavedPlanSettings)
        self.plan_policy = SingleNote(catalog, owner.id, "plan_policy", PlanPolicy)

    def copy_decisions(self, source_entry: CatalogEntry) -> None:
        """Copy the policy, scenarios and annotations of the run `source_entry`."""
        query = """INSERT INTO notes SELECT NULL, ?, kind, name, body FROM notes
            WHERE owner = ? AND kind IN ('policy', 'scenario', 'mark') ORDER BY id"""
        with self._catalog.open_transaction() as connection:
            connection.execute(query, (self.owner.id, source_entry.id))
