"""Prediction from LightGBM's model text.

Typical models are scored without LightGBM or scikit-learn, which take longer to import than a
worklist takes to compute.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
lazy import lightgbm

from scrm_core.arrays import FloatArray
from scrm_core.models.quickscorer import MAX_LEAVES, QuickScorer, SplitCondition, Tree

TYPICAL_ROUND_COUNT = 300
# Above these limits, LightGBM's tree traversal is faster.
_MAX_QUICKSCORER_FEATURES, _MAX_QUICKSCORER_MASKS = 250, 200_000
# The bits of a node's decision_type.
_CATEGORICAL_BIT, _DEFAULT_LEFT_BIT, _MISSING_NAN_BIT = 1, 2, 8


class LightGBMPredictor:
    """Scores the trees in `model_text` with QuickScorer, or with LightGBM if they are too large.

    Attributes:
        tree_count: The number of trees, over all classes.
        output_count: 1 if binary, otherwise the number of classes.
        uses_quickscorer: False if scoring falls back to LightGBM.
    """

    def __init__(self, model_text: bytes) -> None:
        self._model_text = model_text
        header, *blocks = map(
            _parse_fields, model_text.decode().partition("end of trees")[0].split("Tree=")
        )
        self.tree_count, self.output_count = len(blocks), int(header["num_tree_per_iteration"])
        split_features = {feature for block in blocks for feature in block["split_feature"].split()}
        self.uses_quickscorer = max(
            int(block["num_leaves"]) for block in blocks
        ) <= MAX_LEAVES and len(split_features) <= min(
            _MAX_QUICKSCORER_FEATURES, _MAX_QUICKSCORER_MASKS // self.tree_count
        )
        self._compute_scores: Callable[[FloatArray], FloatArray]
        if self.uses_quickscorer:
            self._compute_scores = QuickScorer(
                list(map(_parse_tree, blocks)), self.output_count
            ).compute_scores
        else:
            self._compute_scores = partial(
                lightgbm.Booster(model_str=model_text.decode()).predict, raw_score=True
            )  # type: ignore[assignment]

    @property
    def scoring_cost(self) -> float:
        """The cost relative to a typical model: superlinear, as many trees exceed the CPU cache."""
        return math.pow(self.tree_count / TYPICAL_ROUND_COUNT, 1.5)

    def decision_function(self, features: FloatArray) -> FloatArray:
        """Return raw scores: shape (rows,) if binary, otherwise (rows, classes)."""
        scores = self._compute_scores(features)
        return np.ravel(scores) if self.output_count == 1 else scores

    def to_bytes(self) -> bytes:
        """Return the LightGBM model text."""
        return self._model_text


def _parse_fields(block: str) -> dict[str, str]:
    return dict(line.partition("=")[::2] for line in block.splitlines())


def _parse_tree(fields: dict[str, str]) -> Tree:
    def parse_integers(name: str) -> list[int]:
        return list(map(int, fields.get(name, "").split()))

    bitset_offsets = parse_integers("cat_boundaries")
    bitset_words = np.array(parse_integers("cat_threshold"), "<u4")

    def build_condition(feature: int, decision_type: int, threshold: float) -> SplitCondition:
        if decision_type & _CATEGORICAL_BIT:
            bitset = bitset_words[
                bitset_offsets[int(threshold)] : bitset_offsets[int(threshold) + 1]
            ].view(np.uint8)
            return SplitCondition(
                feature, np.flatnonzero(np.unpackbits(bitset, bitorder="little")), False
            )
        # If the feature had no missing values in training, LightGBM treats NaN as zero.
        return SplitCondition(
            feature,
            threshold,
            bool(decision_type & _DEFAULT_LEFT_BIT)
            if decision_type & _MISSING_NAN_BIT
            else threshold >= 0,
        )

    thresholds, leaf_values = (
        map(float, fields[name].split()) for name in ("threshold", "leaf_value")
    )
    conditions = list(
        map(
            build_condition,
            parse_integers("split_feature"),
            parse_integers("decision_type"),
            thresholds,
            strict=True,
        )
    )
    return Tree(
        conditions, parse_integers("left_child"), parse_integers("right_child"), list(leaf_values)
    )
