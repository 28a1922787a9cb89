"""Progress of a long-running job, and the callbacks that receive it."""

from collections.abc import Callable
from dataclasses import dataclass, field

from scrm_core.models.callbacks import EpochMetrics


@dataclass(frozen=True)
class JobProgress:
    """A snapshot of a job's progress. The field names are part of the stored format.

    Attributes:
        model: Name of the model being trained, or the title of another kind of job.
        stage: Display text of the current stage.
        share: Completed fraction of the job, from 0 to 1.
        seconds_left: Estimated remaining time, or None if there is no estimate.
        steps: The current model's losses per epoch or boosting round.
        finished: Names of the models trained so far.
        failures: Error message by name, for the models that failed.
    """

    model: str = ""
    stage: str = "starting"
    share: float = 0.0
    seconds_left: float | None = None
    steps: tuple[EpochMetrics, ...] = ()
    finished: tuple[str, ...] = ()
    failures: dict[str, str] = field(default_factory=dict)

    @property
    def failure_message(self) -> str:
        """One message that lists all `failures`; empty if there are none."""
        return " ".join(
            f"{name} could not be trained: {message}" for name, message in self.failures.items()
        )


ProgressCallback = Callable[[JobProgress], None]


def ignore_progress(progress: JobProgress) -> None:
    """Discard `progress`. This is the default progress callback."""


@dataclass
class ProgressTracker:
    """A progress callback that forwards each update and retains the latest.

    Attributes:
        on_progress: The callback that receives each update.
        latest: The latest update. After the job, it lists the finished and failed models.
    """

    on_progress: ProgressCallback = ignore_progress
    latest: JobProgress = field(default_factory=JobProgress)

    def __call__(self, progress: JobProgress) -> None:
        """Retain `progress` and forward it."""
        self.latest = progress
        self.on_progress(progress)
