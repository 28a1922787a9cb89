"""The files of a trained model. Its predictions and metrics load without its estimator library."""

from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path

import numpy as np

from scrm_core.arrays import FloatArray
from scrm_core.explanations.global_importance import GlobalImportance
from scrm_core.features.encoding import FeatureEncoder
from scrm_core.models.model import Model
from scrm_core.models.serialization import ModelManifest, deserialize_model, serialize_model
from scrm_core.runs.run import ModelMetadata, TrainedModel
from scrm_core.workspace import serialization

_PROBE_ROW_COUNT = 8
_CHECKSUM_FILE = "sha256"

LoadErrorHandler = Callable[[Exception], TrainedModel]
"""A function that receives a model's load error, and either returns a rebuilt model or raises."""


def write_trained_model(directory: Path, trained_model: TrainedModel) -> None:
    """Write the metadata, predictions and fitted models of `trained_model` into `directory`."""
    importance = trained_model.global_importance
    serialization.write_json(directory / "record.json", trained_model.metadata)
    serialization.write_arrays(
        directory / "results.safetensors",
        validation=trained_model.validation_probabilities,
        test=trained_model.test_probabilities,
        driver_rows=importance.matrix,
        driver_weights=importance.weights,
        driver_values=importance.values,
    )
    models = {"tested": trained_model.load_tested_model()}
    if trained_model.load_final_model() is not trained_model.load_tested_model():
        models["final"] = trained_model.load_final_model()
    models |= {
        f"network {fold_index}": network
        for fold_index, network in enumerate(trained_model.load_networks())
    }
    for name, model in models.items():
        _write_model(directory / name, model, importance.matrix[:_PROBE_ROW_COUNT])
    serialization.write_json(directory / "models.json", list(models))


def read_trained_model(
    directory: Path, encoder: FeatureEncoder, on_load_error: LoadErrorHandler
) -> TrainedModel:
    """Load the trained model in `directory`. Its fitted models are loaded on first use.

    Args:
        encoder: The feature encoder of the model's run.
        on_load_error: Called with any error except `MemoryError`, whether it occurs now or on
            first use. Its result replaces whatever failed to load.
    """
    # Each library raises different exception types for an unreadable file.
    try:
        metadata = serialization.read_json(directory / "record.json", ModelMetadata)
        arrays = serialization.read_arrays(directory / "results.safetensors")
        model_names = serialization.read_json(directory / "models.json", list[str])
        importance = GlobalImportance(
            encoder, *(arrays[f"driver_{suffix}"] for suffix in ("rows", "weights", "values"))
        )
        predictions = arrays["validation"], arrays["test"]
    except MemoryError:
        raise
    except Exception as error:
        return on_load_error(error)

    def make_loader(
        name: str, select_model: Callable[[TrainedModel], Model]
    ) -> Callable[[], Model]:
        @cache
        def load_model() -> Model:
            try:
                return _read_model(directory / name, encoder)
            except MemoryError:
                raise
            except Exception as error:
                return select_model(on_load_error(error))

        return load_model

    def make_network_loader(fold_index: int) -> Callable[[], Model]:
        return make_loader(
            f"network {fold_index}", lambda rebuilt_model: rebuilt_model.load_networks()[fold_index]
        )

    load_tested_model = make_loader(
        "tested", lambda rebuilt_model: rebuilt_model.load_tested_model()
    )
    load_final_model = (
        make_loader("final", lambda rebuilt_model: rebuilt_model.load_final_model())
        if "final" in model_names
        else load_tested_model
    )
    network_loaders = [
        make_network_loader(fold_index)
        for fold_index in range(sum("network" in name for name in model_names))
    ]
    return TrainedModel(
        metadata,
        *predictions,
        importance,
        load_tested_model,
        load_final_model,
        lambda: [load_network() for load_network in network_loaders],
    )


def _write_model(directory: Path, model: Model, probe_matrix: FloatArray) -> None:
    manifest, estimator_files = serialize_model(model)
    directory.mkdir()
    serialization.write_json(directory / "parts.json", manifest)
    serialization.write_arrays(
        directory / "probes.safetensors",
        rows=probe_matrix,
        scores=model.scorer.compute_scores(probe_matrix),
    )
    for file_name, content in estimator_files.items():
        (directory / file_name).write_bytes(content)
    (directory / _CHECKSUM_FILE).write_text(_compute_checksum(_read_files(directory)))


def _read_model(directory: Path, encoder: FeatureEncoder) -> Model:
    """Load a model, verifying its checksum before and its scores on the probe rows after.

    Corrupt bytes can crash a library, and a later release may load a model but misinterpret it.
    """
    files = _read_files(directory)
    if _compute_checksum(files) != (directory / _CHECKSUM_FILE).read_text():
        raise ValueError(f"The files in directory={directory} do not match their checksum.")
    model = deserialize_model(
        serialization.read_json(directory / "parts.json", ModelManifest), files, encoder
    )
    probes = serialization.read_arrays(directory / "probes.safetensors")
    if not np.allclose(model.scorer.compute_scores(probes["rows"]), probes["scores"], atol=0.01):
        raise ValueError(f"The model in directory={directory} does not reproduce its probe scores.")
    return model


def _read_files(directory: Path) -> dict[str, bytes]:
    # Hidden files are skipped, because a file manager may create them.
    paths = (path for path in directory.glob("[!.]*") if path.name != _CHECKSUM_FILE)
    return {path.name: path.read_bytes() for path in sorted(paths, key=lambda path: path.name)}


def _compute_checksum(files: dict[str, bytes]) -> str:
    return sha256(b"".join(sha256(content).digest() for content in files.values())).hexdigest()
