"""A planner's annotations on items. They are keyed by id, so they also apply to later files."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

AnnotationStatus = Literal["To do", "Done", "Snoozed", "Dismissed"]

SNOOZE_DAYS = 7
DONE_DAYS = 28
"""Days after which "Done" reverts to "To do", so that an item still at risk is reviewed again."""


@dataclass(frozen=True)
class Annotation:
    """A planner's status, note and quantity for one item. The field names are stored.

    Attributes:
        key: The item's key; see `RowKeys.keys`.
        status: The status as it was set; see `get_status` for its expiry.
        note: Free text.
        quantity: Overrides the recommended quantity, in units.
        since: The day on which `status` was set.
        listed: The timestamp at which the file with the annotated list was added.
    """

    key: str
    status: AnnotationStatus = "To do"
    note: str = ""
    quantity: float | None = None
    since: date = date.min
    listed: float = 0

    def get_status(self, day: date) -> AnnotationStatus:
        """Return the status on `day`; "Snoozed" and "Done" revert to "To do" once they expire."""
        duration_days = {"Snoozed": SNOOZE_DAYS, "Done": DONE_DAYS}.get(self.status)
        return (
            "To do"
            if duration_days and day >= self.since + timedelta(duration_days)
            else self.status
        )


def get_latest_annotations(annotations: Sequence[Annotation]) -> dict[str, Annotation]:
    """Return the last annotation per key, given `annotations` in chronological order."""
    return {annotation.key: annotation for annotation in annotations}
