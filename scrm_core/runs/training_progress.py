"""Progress reporting for the stages of one model's training."""

from collections.abc import Callable
from dataclasses import dataclass, field

from scrm_core.models.callbacks import EpochMetrics, StepCallback


@dataclass(frozen=True)
class TrainingProgress:
    """A snapshot of one model's training.

    Attributes:
        stage: Display text of the current stage.
        fraction: Completed fraction, from 0 to 1. All stages have equal weight.
        steps: Losses per epoch or boosting round so far.
    """

    stage: str
    fraction: float
    steps: tuple[EpochMetrics, ...]


TrainingProgressCallback = Callable[[TrainingProgress], None]


@dataclass
class StageReporter:
    """Converts the progress of consecutive stages to the progress of the whole training.

    Attributes:
        titles: Display text of every stage, in order.
        on_progress: The callback that receives each update.
        steps: The losses recorded so far.
    """

    titles: list[str]
    on_progress: TrainingProgressCallback
    steps: list[EpochMetrics] = field(default_factory=list)
    _next_stage_index: int = 0

    def start_stage(self, *, record_steps: bool = False) -> StepCallback:
        """Start the next stage and return its callback, which fills `steps` if `record_steps`."""
        stage_index = self._next_stage_index
        self._next_stage_index += 1

        def on_step(fraction: float, step: EpochMetrics | None) -> None:
            if step and record_steps:
                self.steps.append(step)
            self.on_progress(
                TrainingProgress(
                    self.titles[stage_index],
                    (stage_index + fraction) / len(self.titles),
                    tuple(self.steps),
                )
            )

        on_step(0, None)
        return on_step
