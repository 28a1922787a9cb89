"""Holdout evaluation: one calibrated fit on one fold. The model is never stored."""

from dataclasses import dataclass

from scrm_core.arrays import FloatArray
from scrm_core.models.calibration import fit_calibration
from scrm_core.models.callbacks import EpochMetrics
from scrm_core.models.fitting import TrainingData, fit_scorer
from scrm_core.models.model import Model
from scrm_core.models.recipe import Recipe
from scrm_core.questions.split import Split


@dataclass(frozen=True, eq=False)
class HoldoutResult:
    """A model fitted on one fold, with its predictions.

    Attributes:
        model: The calibrated model.
        validation_probabilities: For the fold's validation rows, shape (rows, classes).
        test_probabilities: For the test rows, shape (rows, classes).
        steps: Losses per epoch or boosting round; empty for other estimators.
    """

    model: Model
    validation_probabilities: FloatArray
    test_probabilities: FloatArray
    steps: list[EpochMetrics]


def evaluate_holdout(recipe: Recipe, training_data: TrainingData, split: Split) -> HoldoutResult:
    """Fit and calibrate `recipe` on the first fold of `split`, and predict the test rows."""
    fold, steps = split.folds[0], []

    def record_step(fraction: float, step: EpochMetrics | None) -> None:
        steps.extend([step] if step else [])

    scorer, _ = fit_scorer(recipe, training_data, fold.train, fold.validation, record_step)
    scores = scorer.compute_scores(training_data.matrix[fold.validation])
    model = Model(recipe, scorer, fit_calibration(scores, training_data.labels[fold.validation]))
    test_probabilities = model.predict_proba_encoded(training_data.matrix[split.test])
    return HoldoutResult(model, model.calibration.predict_proba(scores), test_probabilities, steps)
