"""The risk of a delivery when its promise is extended or shortened.

The promise is confounded: difficult orders get long promises, so a model that is given a longer one
may predict a higher risk. These functions make the risk of lateness non-increasing in the promise.
"""

import re

import numpy as np
import pandas as pd

from scrm_core.arrays import FloatArray
from scrm_core.decisions.late_delivery import compute_lateness, predict_risk_with_delay
from scrm_core.decisions.worklist import Worklist
from scrm_core.schema import keywords
from scrm_core.tables.normalization import normalize_name

PROMISE_SEMANTIC_TYPES = ("promised days", "promised date")

_LATE_PATTERN = re.compile(r"\b(late|delay(ed)?|overdue)\b")
# Targets whose probability a longer promise can causally increase.
_UNRELATED_TARGET_PATTERN = re.compile(r"\b(cancel|return|refund|fraud|damage|defect|reject|churn)")
_EXTENSION_GRID_DAYS = (*range(1, 15), 21, 28, 42, 56, 90)


def is_lateness_risk(worklist: Worklist) -> bool:
    """Return whether the watched class represents a missed promise."""
    if worklist.stock:
        return False
    if compute_lateness(worklist.training_statistics):
        return worklist.class_index == 1
    question = worklist.run.question
    target_name, class_name = question.outcome, question.classes[worklist.class_index]
    if keywords.matches_keywords(class_name, _LATE_PATTERN):
        return not keywords.matches_keywords(class_name, keywords.NEGATION)
    if not worklist.run.has_two_classes or _UNRELATED_TARGET_PATTERN.search(
        normalize_name(f"{target_name} {class_name}")
    ):
        return False
    description = target_name if keywords.matches_keywords(class_name, keywords.YES) else class_name
    is_negated = keywords.matches_keywords(description, keywords.NEGATION)
    is_on_time = keywords.matches_keywords(description, keywords.FAVORABLE) and not is_negated
    return worklist.class_index == 1 and not is_on_time


def predict_risk(
    worklist: Worklist, frame: pd.DataFrame, delay_days: FloatArray, extension_days: FloatArray
) -> FloatArray:
    """Predict the risk of `frame` with later deliveries and longer promises.

    Args:
        worklist: Supplies the model and the training rows.
        frame: Typed features, with the promises before the extension.
        delay_days: Per row, how many days later the delivery is.
        extension_days: Per row, how many days longer the promise is; negative if shorter. All zero
            unless `is_lateness_risk(worklist)`.
    """
    if not extension_days.any() or compute_lateness(worklist.training_statistics):
        return predict_risk_with_delay(worklist, frame, delay_days - extension_days)
    # Without actual delivery times, take the model's running minimum over longer promises and its
    # running maximum over shorter ones. The grid is fixed, so the result is monotonic across calls.
    risk = worklist.predict_risk(frame).copy()
    for sign, combine in ((1, np.minimum), (-1, np.maximum)):
        for days in _EXTENSION_GRID_DAYS:
            indices = np.flatnonzero(sign * extension_days >= days)
            if not len(indices):
                break
            extended_frame = _extend_promises(worklist, frame.iloc[indices], sign * days)
            risk[indices] = combine(risk[indices], worklist.predict_risk(extended_frame))
    return risk


def _extend_promises(worklist: Worklist, frame: pd.DataFrame, days: int) -> pd.DataFrame:
    extended_columns = {}
    for name, meaning in worklist.training_statistics.meanings.items():
        if meaning.sense == "promised date":
            extended_columns[name] = frame[name] + pd.Timedelta(days=days)
        elif meaning.sense == "promised days":
            extended_columns[name] = frame[name] + days / (meaning.days or 1)
    return frame.assign(**extended_columns)
