"""The results of the studies that were replicated on a table."""

from scrm_core.research.studies.results import StudyResult
from scrm_core.workspace.records.notes import NoteTable


class StudyResultRepository(NoteTable[StudyResult]):
    """The latest result of each study."""

    def find(self, study_name: str) -> StudyResult | None:
        """Return the result of the study `study_name`, if any."""
        return next((result for result in self.list_all() if result.study == study_name), None)

    def save(self, result: StudyResult) -> None:
        """Store `result`, replacing any earlier result of the same study."""
        self._write(result.study, result)
