"""The input rows with their predictions appended."""

import pandas as pd

from scrm_core.decisions.worklist import Worklist
from scrm_core.runs.notices import get_notices


def build_scored_frame(
    worklist: Worklist,
    raw_frame: pd.DataFrame | None = None,
    *,
    always_include_unseen: bool = False,
) -> pd.DataFrame:
    """Return the rows of `worklist` with the columns `risk`, `predicted` and `band` appended.

    A multiclass run has one probability column per class instead of `risk`. The columns `unseen`
    and `warning` are added where they apply. An input column whose name collides gets the suffix "
    (file)".

    Args:
        worklist: The scored rows.
        raw_frame: The same rows before type conversion, to output instead of the typed rows.
        always_include_unseen: Add `unseen` even if it is empty, so that all chunks have the same
            columns.
    """
    question = worklist.run.question
    added_columns: dict[str, object] = {"risk": worklist.risk}
    if not worklist.run.has_two_classes:
        probability_columns = (f"probability {class_name}" for class_name in question.classes)
        added_columns = dict(zip(probability_columns, worklist.probabilities.T, strict=True))
    added_columns |= {"predicted": worklist.predicted, "band": worklist.bands}
    if always_include_unseen or (worklist.unseen_columns != "").any():
        added_columns["unseen"] = worklist.unseen_columns.to_numpy()
    if warnings := get_notices(worklist.run):
        added_columns["warning"] = " ".join(warnings)
    frame = worklist.frame if raw_frame is None else raw_frame
    new_names = {}
    for name in frame.columns.intersection(list(added_columns)):
        new_names[name] = name
        while new_names[name] in frame.columns:
            new_names[name] += " (file)"
    return pd.concat(
        [frame.rename(columns=new_names), pd.DataFrame(added_columns, frame.index)], axis=1
    )
