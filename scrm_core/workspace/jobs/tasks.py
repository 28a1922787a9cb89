"""The task types of a job, as serializable values that can be stored and retried.

The `kind` field of each identifies its type in stored JSON.
"""

from dataclasses import dataclass
from typing import Literal

from scrm_core.forecasting.series import SeriesChoices
from scrm_core.models.recipe import Recipe
from scrm_core.research.lab.selection_result import SelectionSettings


@dataclass(frozen=True)
class TrainTask:
    """Train one model for each of `recipes`, and add it to the run."""

    recipes: tuple[Recipe, ...]
    kind: Literal["Training"] = "Training"


@dataclass(frozen=True)
class SelectFeaturesTask:
    """Run feature selection with `settings` on the run's rows."""

    settings: SelectionSettings
    kind: Literal["The selection"] = "The selection"


@dataclass(frozen=True)
class RebuildModelTask:
    """Retrain a stored model that fails to load. `model` is the id of its entry."""

    model: str
    kind: Literal["Rebuilding"] = "Rebuilding"


@dataclass(frozen=True)
class ForecastTask:
    """Forecast the series that `choices` defines on the table."""

    choices: SeriesChoices
    kind: Literal["The forecast"] = "The forecast"


@dataclass(frozen=True)
class ReplicateStudyTask:
    """Replicate the published study named `study` on the table."""

    study: str
    kind: Literal["The study"] = "The study"


Task = TrainTask | SelectFeaturesTask | RebuildModelTask | ForecastTask | ReplicateStudyTask
"""The first three belong to a run, and the others to a table."""
