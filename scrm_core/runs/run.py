"""The `Run` class: a question, its fixed data split, and the models trained on it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from scrm_core.arrays import FloatArray, IntArray
from scrm_core.errors import ModelError, QuestionError
from scrm_core.explanations.background import sample_reference_rows
from scrm_core.explanations.explainer import Explainer
from scrm_core.explanations.global_importance import GlobalImportance
from scrm_core.features.encoding import FeatureEncoder
from scrm_core.features.monotonicity import infer_shortage_sign
from scrm_core.formatting import format_list
from scrm_core.models.callbacks import EpochMetrics
from scrm_core.models.model import Model
from scrm_core.models.recipe import Recipe
from scrm_core.questions.question import Question
from scrm_core.questions.split import Fold, Split
from scrm_core.tables.normalization import normalize_label
from scrm_core.tables.table import Table

_RARE_EVENT_RATE = 0.2
_MAX_ROWS_FOR_SHORTAGE_SIGN = 50_000


@dataclass(frozen=True)
class ModelMetadata:
    """Metadata that is available without loading a model. The field names are stored.

    Attributes:
        name: The model's unique name within its run.
        recipe: The recipe as requested, before any hyperparameter search.
        seconds: Training time.
        validation: ROC AUC, PR AUC and Brier score on the validation rows. Model selection uses
            only these.
        steps: Losses per epoch or boosting round on the first fold.
        notes: Display text about the fit, such as the row budget applied.
        rebuilt: The date on which the model was retrained from `recipe` because it failed to load.
    """

    name: str
    recipe: Recipe
    seconds: float
    validation: dict[str, float]
    steps: tuple[EpochMetrics, ...]
    notes: tuple[str, ...]
    rebuilt: date | None = None


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """A trained model with its predictions. Stored models are loaded on first use.

    Attributes:
        metadata: Name, recipe and validation metrics.
        validation_probabilities: Out of fold, for `Run.validation_indices`, shape (rows, classes).
        test_probabilities: For the test rows, shape (rows, classes).
        global_importance: The final model's feature attributions on a sample of rows.
        load_tested_model: Returns the model that produced `test_probabilities`.
        load_final_model: Returns the model for new rows: the tested model, or a refit on all
            labeled rows.
        load_networks: Returns, per fold, the uncalibrated network that this model is or uses as a
            feature extractor, so that later heads can reuse it. Empty for other models.
    """

    metadata: ModelMetadata
    validation_probabilities: FloatArray
    test_probabilities: FloatArray
    global_importance: GlobalImportance
    load_tested_model: Callable[[], Model]
    load_final_model: Callable[[], Model]
    load_networks: Callable[[], list[Model]] = list


@dataclass(frozen=True, eq=False)
class Run:
    """A question about a table, its fixed data split, and the models trained on it.

    Attributes:
        table: All rows, including those of a separate test table.
        question: The target, its classes and the features.
        labels: Class index of each row of `table`; negative where the row is unlabeled.
        split: Development and test row indices, and the validation folds.
        encoder: The feature encoder, fitted on the development rows.
        seed: Random seed of the split and of training.
        models: The trained models by name.
    """

    table: Table
    question: Question
    labels: IntArray
    split: Split
    encoder: FeatureEncoder
    seed: int
    models: dict[str, TrainedModel] = field(default_factory=dict)

    @property
    def folds(self) -> tuple[Fold, ...]:
        """The training and validation row indices of each fold."""
        return self.split.folds

    @property
    def validation_indices(self) -> IntArray:
        """The validation row indices of all folds, concatenated in fold order."""
        return self.split.validation

    @property
    def has_two_classes(self) -> bool:
        """Whether the target has exactly two classes."""
        return len(self.question.classes) == 2

    @cached_property
    def selection_metric(self) -> str:
        """The metric that ranks the models: "pr_auc" for an event rate under 20%, else "roc_auc".

        ROC AUC is insensitive to false positives when the event is rare.
        """
        is_rare = (
            self.has_two_classes and self.labels[self.split.development].mean() < _RARE_EVENT_RATE
        )
        return "pr_auc" if is_rare else "roc_auc"

    @property
    def ranking(self) -> list[str]:
        """The model names, in descending order of validation score."""
        metric = self.selection_metric
        return sorted(self.models, key=lambda name: -self.models[name].metadata.validation[metric])

    @cached_property
    def shortage_sign(self) -> int:
        """The sign of the stock features' monotonic constraints, or 0 if there are none."""
        row_indices = self.folds[0].train
        row_indices = row_indices[:: 1 + len(row_indices) // _MAX_ROWS_FOR_SHORTAGE_SIGN]
        matrix = self.encoder.encode(self.get_rows(row_indices))
        return infer_shortage_sign(matrix, self.labels[row_indices], self.encoder, self.question)

    @property
    def default_model_name(self) -> str:
        """The name of the best model; for stock data, of the best monotonic model, if any."""
        monotonic_names = [
            name for name in self.ranking if self.models[name].metadata.recipe.spec.is_monotonic
        ]
        return (monotonic_names if monotonic_names and self.shortage_sign else self.ranking)[0]

    def count_rows_by_class(self, row_indices: IntArray) -> IntArray:
        """Count the rows of each class among `row_indices`, which must all be labeled."""
        return np.bincount(self.labels[row_indices], minlength=len(self.question.classes))

    def get_class_index(self, name: str | None = None) -> int:
        """Return the index of the class `name`; by default, of the positive class.

        Raises:
            QuestionError: If no class matches `name`.
        """
        keys = [normalize_label(class_name) for class_name in self.question.classes]
        if (key := normalize_label(name or self.question.positive)) not in keys:
            raise QuestionError(
                f"There is no class {name}. The classes are {format_list(self.question.classes)}."
            )
        return keys.index(key)

    def get_model(self, name: str | None = None) -> TrainedModel:
        """Return the model `name`, ignoring case; by default, `default_model`.

        Raises:
            ModelError: If the run has no models, or none called `name`.
        """
        if not self.models:
            raise ModelError("This run has no trained model yet. Train one first.")
        if (key := (name or self.default_model_name).strip().lower()) not in self.models:
            raise ModelError(
                f"This run has no model {name}. It has {format_list(self.models, 50)}."
            )
        return self.models[key]

    def with_model(self, trained_model: TrainedModel) -> Run:
        """Return a copy of the run with `trained_model` added, replacing one of the same name."""
        return replace(self, models={**self.models, trained_model.metadata.name: trained_model})

    def get_rows(self, row_indices: IntArray) -> pd.DataFrame:
        """Return the table's rows at the positions `row_indices`."""
        return self.table.frame.iloc[row_indices]

    def build_explainer(self, model: Model) -> Explainer:
        """Return an explainer for `model`, with background rows from the development set."""
        return Explainer(model, *self._background)

    @cached_property
    def _background(self) -> tuple[FloatArray, FloatArray]:
        development_indices = self.split.development
        sample_indices, weights = sample_reference_rows(self.labels[development_indices], self.seed)
        return self.encoder.encode(self.get_rows(development_indices[sample_indices])), weights
