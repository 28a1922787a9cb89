"""The sign of the monotonic constraints between stock and the positive class."""

import re

import numpy as np
lazy from scipy.stats import mannwhitneyu

from scrm_core.arrays import FloatArray, IntArray
from scrm_core.features.encoding import FeatureEncoder
from scrm_core.features.engineering import compute_cover_ratios, has_cover_features
from scrm_core.questions.question import Question
from scrm_core.schema.keywords import YES, matches_keywords
from scrm_core.tables.normalization import normalize_name

_SHORTAGE_PATTERN = re.compile(
    r"\b(back ?order\w*|stock ?out\w*|short\w*|out of stock|oos|runs out)\b"
)
_SIGNIFICANCE_LEVEL = 1e-4


def infer_shortage_sign(
    matrix: FloatArray, labels: IntArray, encoder: FeatureEncoder, question: Question
) -> int:
    """Infer whether the positive class is a shortage.

    The reverse is a target such as "excess stock", or "No" as the positive class. It is inferred
    only if the names do not indicate a shortage, and a one-sided Mann-Whitney U test shows that
    positive rows hold more stock.

    Returns:
        +1 for a shortage, -1 for the reverse, or 0 if the target is not binary or `encoder` has no
        on-hand or in-transit feature.
    """
    supply_indices = encoder.get_indices("on hand", "in transit")
    if len(question.classes) != 2 or not supply_indices:
        return 0
    if _SHORTAGE_PATTERN.search(normalize_name(question.outcome)) and matches_keywords(
        question.positive, YES
    ):
        return 1
    stock = (
        next(compute_cover_ratios(matrix, encoder))
        if has_cover_features(encoder)
        else matrix[:, supply_indices[0]]
    )
    stock = np.nan_to_num(stock)
    test_result = mannwhitneyu(stock[labels == 1], stock[labels == 0], alternative="greater")
    return -1 if test_result.pvalue < _SIGNIFICANCE_LEVEL else 1
