"""Storage of runs. Each has a copy of its rows, so deleting the source table does not affect it."""

import logging
from dataclasses import dataclass, replace
from datetime import date
from functools import cache, partial
from hashlib import sha256
from pathlib import Path

from filelock import FileLock

from scrm_core.errors import BrokenModelError, ModelError, WorkspaceError
from scrm_core.features.encoding import FeatureEncoder
from scrm_core.models.recipe import Recipe
from scrm_core.questions.question import Choices, Question
from scrm_core.questions.split import Fold, Split
from scrm_core.runs.batch_training import train_named_recipes
from scrm_core.runs.job_progress import ProgressCallback, ignore_progress
from scrm_core.runs.notices import format_rebuild_notice
from scrm_core.runs.run import Run, TrainedModel
from scrm_core.workspace import serialization
from scrm_core.workspace.catalog import Catalog, CatalogEntry, NewEntry
from scrm_core.workspace.models import read_trained_model, write_trained_model
from scrm_core.workspace.records.store import RecordStore

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _RunManifest:
    """The content of `run.json`.

    Attributes:
        coding: The feature encoder.
        method: The value of `Split.method`.
        reason: The value of `Split.reason`.
        folds: The number of cross-validation folds.
    """

    question: Question
    coding: FeatureEncoder
    seed: int
    method: str
    reason: str
    folds: int


def compute_run_fingerprint(
    run: Run, table_entry: CatalogEntry, test_entry: CatalogEntry | None = None
) -> str:
    """Return a digest that is equal for runs with the same question, seed and stored content.

    Args:
        table_entry: The stored table that `run` was created from.
        test_entry: The stored table of its test rows, if they are separate.
    """
    question_json = serialization.to_json(
        replace(run.question, choices=Choices(where=run.question.choices.where))
    )
    target_columns = (
        run.question.choices.actual,
        run.question.choices.promised,
        run.question.choices.stock,
    )
    return sha256(
        f"{table_entry.content_id} {test_entry and test_entry.content_id} {run.seed} "
        f"{target_columns} {question_json}".encode()
    ).hexdigest()


def _build_model_entry(trained_model: TrainedModel) -> NewEntry:
    # The recipe is also stored in the catalog, so that it survives corruption of the model's files.
    metadata = {"recipe": serialization.to_json(trained_model.metadata.recipe)}
    write_files = partial(write_trained_model, trained_model=trained_model)
    return NewEntry("model", trained_model.metadata.name, write_files, metadata)


class RunRepository:
    """The runs in `catalog`, and their models."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def list_entries(self) -> list[CatalogEntry]:
        """Return the entries of all runs, newest first."""
        return self._catalog.list_entries("run")

    def find(self, name_or_id: str) -> CatalogEntry:
        """Look up a stored run.

        Args:
            name_or_id: The run's exact name, or its id.

        Returns:
            The run's catalog entry, which `open` accepts.

        Raises:
            WorkspaceError: No run has that name or id.
        """
        if any(
            name_or_id in (entry.id, entry.name) for entry in self._catalog.list_entries("dataset")
        ):
            raise WorkspaceError(
                f"{name_or_id} is a planning dataset, not a model run. Use scrm plan --name."
            )
        return self._catalog.find("run", name_or_id)

    def validate_name(self, name: str) -> None:
        """Raise `WorkspaceError` if `name` is blank, too long, or the name of a dataset."""
        self._catalog.validate_name("run", name)

    def list_model_entries(self, entry: CatalogEntry) -> list[CatalogEntry]:
        """Return the model entries of the run `entry`, oldest first."""
        return self._catalog.list_entries("model", entry.id)[::-1]

    def add(
        self,
        run: Run,
        name: str | None = None,
        *,
        origin: str | None = None,
        table_id: str | None = None,
    ) -> CatalogEntry:
        """Store a run and its models atomically.

        A name refers to its latest run. An earlier run with that name is renamed to `NAME-1`,
        `NAME-2` and so on. If it has the same target, its policy, scenarios and annotations are
        copied to the new run.

        Args:
            run: The run to store, with a copy of its rows.
            name: Defaults to the table's name without its suffix. On a collision, the default gets
                a number instead of the earlier run if `run` has no model or has another target.
            origin: The result of `compute_run_fingerprint`, by which the dashboard finds the run.
            table_id: The id of the stored table that the rows came from.

        Returns:
            The catalog entry of the stored run.

        Raises:
            WorkspaceError: A dataset has `name`, the files cannot be written, or the quota is
                exceeded.
        """
        split = run.split

        def write_files(directory: Path) -> None:
            serialization.write_table(directory, run.table)
            manifest = _RunManifest(
                run.question, run.encoder, run.seed, split.method, split.reason, len(split.folds)
            )
            serialization.write_json(directory / "run.json", manifest)
            serialization.write_arrays(
                directory / "split.safetensors",
                labels=run.labels,
                development=split.development,
                test=split.test,
                clusters=split.clusters,
                **{f"train {index}": fold.train for index, fold in enumerate(split.folds)},
                **{
                    f"validation {index}": fold.validation for index, fold in enumerate(split.folds)
                },
            )

        metadata = {
            "table": run.table.name,
            "table_id": table_id,
            "origin": origin,
            "outcome": run.question.outcome,
            "rows": len(run.labels),
            "simulated": run.table.simulated,
        }
        file_name = run.table.name.removesuffix(".gz").removesuffix(".zip")
        default_name = (
            Path(file_name).stem if len(Path(file_name).suffix) <= len(".parquet") else file_name
        )
        previous_entry = next(
            (
                run_entry
                for run_entry in self.list_entries()
                if run_entry.name == (name or default_name)
            ),
            None,
        )
        is_retraining = bool(
            previous_entry
            and run.models
            and previous_entry.metadata["outcome"] == run.question.outcome
        )
        entry = self._catalog.add(
            NewEntry("run", name or default_name, write_files, metadata),
            children=list(map(_build_model_entry, run.models.values())),
            rename_existing=bool(name) or is_retraining,
        )
        if previous_entry and is_retraining:
            RecordStore(self._catalog, entry).copy_decisions(previous_entry)
        return entry

    def add_model(
        self, entry: CatalogEntry, trained_model: TrainedModel, replaced_id: str | None = None
    ) -> None:
        """Store `trained_model` under the run `entry`, and delete the model `replaced_id`."""
        self._catalog.add(
            _build_model_entry(trained_model), parent_id=entry.id, replaced_id=replaced_id
        )

    def open(self, entry: CatalogEntry) -> Run:
        """Load a stored run with all its models.

        A model that fails to load is retrained from its recipe when it is first needed.

        Args:
            entry: The run's catalog entry, from `add` or `find`.

        Returns:
            The run. Its estimators are loaded on first use.

        Raises:
            WorkspaceError: The run's table, question or split is missing or corrupt.
            ModelError: Retraining a model failed.
        """
        run = self.open_without_models(entry)
        for model_entry in self.list_model_entries(entry):
            run = run.with_model(self.open_model(model_entry, run.encoder))
        return run

    def open_without_models(self, entry: CatalogEntry) -> Run:
        """Load the table, question and split of the run `entry`, or raise `WorkspaceError`."""
        directory = self._catalog.get_entry_directory(entry.id)
        with serialization.translate_load_errors(f"run {entry.name}", "Delete it and train again."):
            manifest = serialization.read_json(directory / "run.json", _RunManifest)
            arrays = serialization.read_arrays(directory / "split.safetensors")
            table = serialization.load_table(directory)
        folds = tuple(
            Fold(arrays[f"train {index}"], arrays[f"validation {index}"])
            for index in range(manifest.folds)
        )
        split = Split(
            manifest.method,  # type: ignore[arg-type]
            manifest.reason,
            arrays["development"],
            arrays["test"],
            folds,
            arrays["clusters"],
        )
        return Run(
            table, manifest.question, arrays["labels"], split, manifest.coding, manifest.seed
        )

    def open_model(
        self, entry: CatalogEntry, encoder: FeatureEncoder, *, rebuild_on_error: bool = True
    ) -> TrainedModel:
        """Load the model `entry`. A load error may occur now, or on first use of an estimator.

        Args:
            encoder: The feature encoder of the model's run.
            rebuild_on_error: Whether to retrain the model if it fails to load.

        Raises:
            BrokenModelError: The model fails to load, and `rebuild_on_error` is false.
            ModelError: Retraining the model failed.
        """

        @cache
        def rebuild_and_open() -> TrainedModel:
            run_entry = self.find(str(entry.parent))
            self.rebuild_model(run_entry, entry.id)
            trained_model = self.open_model(
                self._catalog.find("model", entry.name, run_entry.id),
                encoder,
                rebuild_on_error=False,
            )
            _logger.warning("%s", format_rebuild_notice(trained_model.metadata))
            return trained_model

        def handle_load_error(error: Exception) -> TrainedModel:
            _logger.info("Failed to load the model with name=%s", entry.name, exc_info=error)
            if rebuild_on_error:
                return rebuild_and_open()
            raise BrokenModelError(
                f"The stored model {entry.name} no longer loads: its files are damaged, or a "
                "library has changed.",
                str(entry.parent),
                entry.id,
            ) from error

        return read_trained_model(
            self._catalog.get_entry_directory(entry.id), encoder, handle_load_error
        )

    def rebuild_model(
        self, entry: CatalogEntry, model_id: str, on_progress: ProgressCallback = ignore_progress
    ) -> None:
        """Retrain and replace the model `model_id` of the run `entry`, under a new id.

        Training uses the model's stored recipe, and the run's rows and seed.

        Raises:
            ModelError: Training failed.
        """
        with FileLock(self._catalog.directory / "rebuilding.lock", is_singleton=True):
            entries = self.list_model_entries(entry)
            model_entry = next(
                (candidate for candidate in entries if candidate.id == model_id), None
            )
            if not model_entry:
                return  # Another thread or process has already rebuilt it.
            recipe = serialization.from_json(model_entry.metadata["recipe"], Recipe)
            run = self.open_without_models(entry)
            for member in (
                candidate for candidate in entries if candidate.name in recipe.member_names
            ):
                run = run.with_model(self.open_model(member, run.encoder))
            trained_models, progress = train_named_recipes(
                run, {model_entry.name: recipe}, on_progress
            )
            if not trained_models:
                raise ModelError(progress.failure_message)
            metadata = replace(trained_models[0].metadata, rebuilt=date.today())
            self.add_model(
                entry, replace(trained_models[0], metadata=metadata), replaced_id=model_entry.id
            )
