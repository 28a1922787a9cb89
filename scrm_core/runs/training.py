"""Training of one model: validate, calibrate, refit, test once, and compute feature importance."""

import time
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from scrm_core.arrays import FloatArray, IntArray
from scrm_core.evaluation.bootstrap import compute_ranking_metrics
from scrm_core.models.calibration import Calibration, fit_calibration, make_identity_calibration
from scrm_core.models.callbacks import EpochMetrics, ignore_step
from scrm_core.models.fitting import TrainingData, fit_scorer
from scrm_core.models.heads import HeadData, build_head_data, fit_head
from scrm_core.models.model import Model, Scorer, VotingEnsemble
from scrm_core.models.recipe import Recipe
from scrm_core.models.registry import HEAD_PREFIX
from scrm_core.models.tuning import search_hyperparameters
from scrm_core.runs.run import ModelMetadata, Run, TrainedModel
from scrm_core.runs.training_progress import StageReporter, TrainingProgressCallback
from scrm_core.runs.voting import fit_voting_weights


@dataclass(frozen=True, eq=False)
class _FitResult:
    """An uncalibrated fit. `recipe` includes the hyperparameters that a search selected."""

    recipe: Recipe
    tested_scorer: Scorer | VotingEnsemble
    final_scorer: Scorer | VotingEnsemble
    validation_scores: FloatArray
    test_scores: FloatArray
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class _FoldNetworks:
    """A network fitted on each fold, with the extracted features that all its heads share."""

    trainer: Trainer
    requested_recipe: Recipe
    tuned_recipe: Recipe
    scorers: list[Scorer]
    steps: tuple[EpochMetrics, ...]
    notes: tuple[str, ...]

    @cached_property
    def head_datasets(self) -> list[HeadData]:
        run, training_data = self.trainer.run, self.trainer.training_data
        pairs = zip(self.scorers, run.folds, strict=True)
        return [
            build_head_data(scorer, training_data, fold, run.split.clusters)
            for scorer, fold in pairs
        ]

    @cached_property
    def test_features(self) -> FloatArray:
        return self.scorers[0].extract_features(
            self.trainer.training_data.matrix[self.trainer.run.split.test]
        )


@dataclass(eq=False)
class Trainer:
    """Trains a run's models one at a time, caching only the latest network's features.

    Attributes:
        run: The run, including the models trained so far.
    """

    run: Run
    _cached_networks: _FoldNetworks | None = field(default=None, init=False)

    @cached_property
    def training_data(self) -> TrainingData:
        """The encoded features and labels of all the run's rows."""
        run = self.run
        matrix = run.encoder.encode(run.table.frame)
        return TrainingData(run.encoder, matrix, run.labels, run.shortage_sign, run.seed)

    def train_model(
        self, name: str, recipe: Recipe, on_progress: TrainingProgressCallback
    ) -> TrainedModel:
        """Train `recipe`, add the model to `run` as `name`, and return it.

        Raises:
            ModelError: If `recipe` is a voting ensemble with missing or too few members.
        """
        start_time, run = time.perf_counter(), self.run
        reporter = StageReporter(self._build_stage_titles(recipe), on_progress)
        networks = (
            self._get_or_fit_networks(recipe.network_recipe, reporter)
            if recipe.network_recipe
            else None
        )
        if recipe.member_names:
            fit = self._fit_ensemble(recipe, reporter)
        elif networks is None:
            fit = self._fit_standalone(recipe, reporter)
        elif recipe.spec.components:
            fit = self._fit_head(recipe, networks, reporter)
        else:
            fit = self._build_fit_result(
                networks.tuned_recipe, networks.scorers, [], networks.notes
            )

        labels = run.labels[run.validation_indices]
        if recipe.spec.optimizer:
            calibration = make_identity_calibration(fit.validation_scores)
        else:
            calibration = fit_calibration(fit.validation_scores, labels)
        validation_probabilities, test_probabilities = map(
            calibration.predict_proba, (fit.validation_scores, fit.test_scores)
        )
        tested_model = Model(fit.recipe, fit.tested_scorer, calibration)
        final_model = (
            tested_model
            if fit.final_scorer is fit.tested_scorer
            else Model(fit.recipe, fit.final_scorer, calibration)
        )
        elapsed_seconds = time.perf_counter() - start_time

        global_importance = run.build_explainer(final_model).compute_global_importance(
            run.seed, reporter.start_stage()
        )
        steps = networks.steps if networks else tuple(reporter.steps)
        metadata = ModelMetadata(
            name,
            recipe,
            elapsed_seconds,
            compute_ranking_metrics(validation_probabilities, labels),
            steps,
            fit.notes,
        )
        network_models = (
            [Model(networks.tuned_recipe, scorer, Calibration(())) for scorer in networks.scorers]
            if networks
            else []
        )
        trained_model = TrainedModel(
            metadata,
            validation_probabilities,
            test_probabilities,
            global_importance,
            lambda: tested_model,
            lambda: final_model,
            lambda: network_models,
        )
        self.run = run.with_model(trained_model)
        return trained_model

    def _build_stage_titles(self, recipe: Recipe) -> list[str]:
        if recipe.member_names:
            return ["weighing its members", "finding its drivers"]
        fold_count, titles = len(self.run.folds), []
        fold_suffixes = [
            f", fold {index + 1} of {fold_count}" * (fold_count > 1) for index in range(fold_count)
        ]
        search_titles = ["trying settings"] * bool(recipe.search_seconds)
        if not (recipe.network_recipe and self._find_model_with_network(recipe.network_recipe)):
            titles += [*search_titles, *(f"learning{suffix}" for suffix in fold_suffixes)]
        if recipe.spec.components:
            titles += [
                *search_titles,
                *(f"learning from the network{suffix}" for suffix in fold_suffixes),
            ]
        refit_titles = ["refitting with the validation rows", "refitting for new files"]
        return [
            *titles,
            *refit_titles[: len(self._get_refit_indices(recipe))],
            "finding its drivers",
        ]

    def _fit_ensemble(self, recipe: Recipe, reporter: StageReporter) -> _FitResult:
        reporter.start_stage()
        voting_fit = fit_voting_weights(self.run, recipe)
        members, weights = voting_fit.members, voting_fit.weights
        return _FitResult(
            recipe,
            VotingEnsemble(tuple(member.load_tested_model() for member in members), weights),
            VotingEnsemble(tuple(member.load_final_model() for member in members), weights),
            weights.compute_scores([member.validation_probabilities for member in members]),
            weights.compute_scores([member.test_probabilities for member in members]),
            (voting_fit.note,),
        )

    def _fit_standalone(self, recipe: Recipe, reporter: StageReporter) -> _FitResult:
        refit_indices = self._get_refit_indices(recipe)
        recipe, fold_scorers, notes = self._fit_folds(recipe, reporter)
        refit_recipe = _apply_early_stopping(recipe, fold_scorers)
        refit_scorers = [
            fit_scorer(refit_recipe, self.training_data, row_indices, None, reporter.start_stage())[
                0
            ]
            for row_indices in refit_indices
        ]
        return self._build_fit_result(recipe, fold_scorers, refit_scorers, notes)

    def _fit_folds(
        self, recipe: Recipe, reporter: StageReporter
    ) -> tuple[Recipe, list[Scorer], tuple[str, ...]]:
        training_data, first_fold, notes = self.training_data, self.run.folds[0], []

        def evaluate_candidate(candidate: Recipe) -> float:
            scorer, _ = fit_scorer(
                candidate, training_data, first_fold.train, first_fold.validation, ignore_step
            )
            return self._compute_validation_score(
                scorer.compute_scores(training_data.matrix[first_fold.validation])
            )

        if recipe.search_seconds:
            recipe, note = search_hyperparameters(
                recipe,
                evaluate_candidate,
                len(first_fold.train),
                self.run.seed,
                reporter.start_stage(),
            )
            notes.append(note)
        fits = [
            fit_scorer(
                recipe,
                training_data,
                fold.train,
                fold.validation,
                reporter.start_stage(record_steps=fold is first_fold),
            )
            for fold in self.run.folds
        ]
        return recipe, [scorer for scorer, _ in fits], (*notes, *fits[0][1])

    def _build_fit_result(
        self,
        recipe: Recipe,
        fold_scorers: list[Scorer],
        refit_scorers: list[Scorer],
        notes: tuple[str, ...],
    ) -> _FitResult:
        matrix, pairs = self.training_data.matrix, zip(fold_scorers, self.run.folds, strict=True)
        validation_scores = np.concatenate(
            [scorer.compute_scores(matrix[fold.validation]) for scorer, fold in pairs]
        )
        tested_scorer, final_scorer = (
            (refit_scorers or fold_scorers)[0],
            (refit_scorers or fold_scorers[:1])[-1],
        )
        return _FitResult(
            recipe,
            tested_scorer,
            final_scorer,
            validation_scores,
            tested_scorer.compute_scores(matrix[self.run.split.test]),
            notes,
        )

    def _find_model_with_network(self, network: Recipe) -> TrainedModel | None:
        return next(
            (
                model
                for model in self.run.models.values()
                if model.metadata.recipe.network_recipe == network
            ),
            None,
        )

    def _get_or_fit_networks(self, recipe: Recipe, reporter: StageReporter) -> _FoldNetworks:
        if not (source_model := self._find_model_with_network(recipe)):
            tuned_recipe, scorers, notes = self._fit_folds(recipe, reporter)
            self._cached_networks = _FoldNetworks(
                self, recipe, tuned_recipe, scorers, tuple(reporter.steps), notes
            )
        elif not self._cached_networks or self._cached_networks.requested_recipe != recipe:
            models, notes = (
                source_model.load_networks(),
                (f"Shares the network of {source_model.metadata.name}.",),
            )
            scorers = [model.scorer for model in models if isinstance(model.scorer, Scorer)]
            self._cached_networks = _FoldNetworks(
                self, recipe, models[0].recipe, scorers, source_model.metadata.steps, notes
            )
        return self._cached_networks

    def _fit_head(
        self, recipe: Recipe, networks: _FoldNetworks, reporter: StageReporter
    ) -> _FitResult:
        head_recipe, seed, first_dataset = (
            recipe.classifier_recipe,
            self.run.seed,
            networks.head_datasets[0],
        )
        notes = [*networks.notes, *first_dataset.notes]
        if head_recipe.search_seconds:
            head_recipe, note = search_hyperparameters(
                head_recipe,
                lambda candidate: self._compute_validation_score(
                    fit_head(candidate, first_dataset, seed)[1]
                ),
                len(first_dataset.labels),
                seed,
                reporter.start_stage(),
            )
            notes.append(note)
        fits = [
            fit_head(head_recipe, dataset, seed, reporter.start_stage())
            for dataset in networks.head_datasets
        ]
        scorer, validation_scores = fits[0][0], np.concatenate([scores for _, scores in fits])
        hyperparameters = networks.tuned_recipe.settings | {
            HEAD_PREFIX + name: value for name, value in head_recipe.settings.items()
        }
        test_scores = scorer.compute_head_scores(networks.test_features)
        return _FitResult(
            replace(recipe, settings=hyperparameters),
            scorer,
            scorer,
            validation_scores,
            test_scores,
            tuple(notes),
        )

    def _compute_validation_score(self, scores: FloatArray) -> float:
        """Return the selection metric of raw `scores` for the first fold's validation rows."""
        labels = self.run.labels[self.run.folds[0].validation]
        metrics = compute_ranking_metrics(
            fit_calibration(scores, labels).predict_proba(scores), labels
        )
        return metrics[self.run.selection_metric]

    def _get_refit_indices(self, recipe: Recipe) -> list[IntArray]:
        """Return the row indices to refit on: for the tested model, then for the final model.

        A refit that would exceed the row budget is omitted, because subsampling more rows would
        change the class fractions and invalidate the calibration. The rows of a separate test
        table are never trained on.
        """
        run = self.run
        if not recipe.spec.supports_refit:
            return []
        final_refits = [] if run.split.method == "file" else [np.flatnonzero(run.labels >= 0)]
        max_rows = recipe.row_budget or np.inf
        return [
            row_indices
            for row_indices in [run.split.development, *final_refits]
            if len(row_indices) <= max_rows
        ]


def _apply_early_stopping(recipe: Recipe, scorers: list[Scorer]) -> Recipe:
    """Return `recipe` with the hyperparameters set by early stopping, averaged over the folds."""
    fold_values = [getattr(scorer.estimator, "refit_hyperparameters_", {}) for scorer in scorers]
    mean_values = {
        name: round(np.mean([values[name] for values in fold_values])) for name in fold_values[0]
    }
    return replace(recipe, settings=recipe.settings | mean_values)
