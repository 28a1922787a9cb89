"""Pickle-free model serialization: JSON, plus LightGBM text, safetensors or skops."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

lazy import skops.io

from scrm_core.features.encoding import FeatureEncoder
from scrm_core.features.preprocessing import Preprocessor
from scrm_core.models.calibration import Calibration
from scrm_core.models.fitting import build_estimator
from scrm_core.models.model import Model, Scorer, VotingEnsemble, VotingWeights
from scrm_core.models.recipe import Recipe

# The types in the registry's estimators that skops does not trust by default. No others load.
_TRUSTED_TYPES = ["sklearn.tree._tree.Tree"]


@dataclass(frozen=True)
class ModelManifest:
    """The JSON-serializable part of a model: all but its estimators. The field names are stored.

    Attributes:
        recipe: Determines how the estimators are loaded.
        preparation: The preprocessor or, for a voting ensemble, its weights.
        calibration: Maps scores to probabilities.
        members: The manifests of a voting ensemble's members.
    """

    recipe: Recipe
    preparation: Preprocessor | VotingWeights
    calibration: Calibration
    members: tuple[ModelManifest, ...] = ()


def serialize_model(model: Model) -> tuple[ModelManifest, dict[str, bytes]]:
    """Return the manifest of `model` and its serialized estimators by name.

    The names are "estimator" and "head", prefixed by the member index in a voting ensemble.
    """
    scorer = model.scorer
    if isinstance(scorer, VotingEnsemble):
        member_manifests, member_blobs = zip(*map(serialize_model, scorer.members), strict=True)
        prefixed_blobs = {
            f"{index} {name}": blob
            for index, named_blobs in enumerate(member_blobs)
            for name, blob in named_blobs.items()
        }
        manifest = ModelManifest(
            model.recipe, scorer.voting_weights, model.calibration, member_manifests
        )
        return manifest, prefixed_blobs
    estimators = {"estimator": scorer.estimator, "head": scorer.head}
    blobs = {
        name: _dump_estimator(estimator)
        for name, estimator in estimators.items()
        if estimator is not None
    }
    return ModelManifest(model.recipe, scorer.preprocessor, model.calibration), blobs


def deserialize_model(
    manifest: ModelManifest, blobs: Mapping[str, bytes], encoder: FeatureEncoder
) -> Model:
    """Rebuild a model from the output of `serialize_model` and the run's `encoder`."""
    recipe = manifest.recipe
    if isinstance(manifest.preparation, VotingWeights):
        members = tuple(
            deserialize_model(member, _select_by_prefix(blobs, f"{index} "), encoder)
            for index, member in enumerate(manifest.members)
        )
        return Model(recipe, VotingEnsemble(members, manifest.preparation), manifest.calibration)
    estimator = _load_estimator(recipe.network_recipe or recipe, blobs["estimator"])
    head = (
        _load_estimator(recipe.classifier_recipe, blobs["head"]) if recipe.spec.components else None
    )
    return Model(
        recipe, Scorer(encoder, manifest.preparation, estimator, head), manifest.calibration
    )


def _select_by_prefix(blobs: Mapping[str, bytes], prefix: str) -> dict[str, bytes]:
    return {
        name.removeprefix(prefix): blob for name, blob in blobs.items() if name.startswith(prefix)
    }


def _dump_estimator(estimator: Any) -> bytes:
    if hasattr(estimator, "to_bytes"):
        return bytes(estimator.to_bytes())
    return bytes(skops.io.dumps(estimator))


def _load_estimator(recipe: Recipe, blob: bytes) -> Any:
    if recipe.spec.loader_path:
        return pkgutil.resolve_name(f"scrm_core.models.{recipe.spec.loader_path}")(blob)
    unfitted_estimator = build_estimator(recipe, row_count=1, feature_count=1)
    if hasattr(unfitted_estimator, "from_bytes"):
        return unfitted_estimator.from_bytes(blob)
    return skops.io.loads(blob, trusted=_TRUSTED_TYPES)
