"""APSO's ordered forward selection (Hachaichi, Khedr and Idrees, 2024). It uses no swarm."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import pandas as pd

AcceptanceRule = Literal["gain", "fitness", "majority"]

RULE_TITLES: dict[AcceptanceRule, str] = {
    "gain": "It raises the fitness",
    "fitness": "The fitness passes a mark",
    "majority": "Most classifiers pass a mark",
}
_MIN_FITNESS_GAIN = 0.001
_MAJORITY_FRACTION = 0.8


@dataclass(frozen=True)
class Trial:
    """The evaluation of one feature added to those selected so far. The field names are stored.

    Attributes:
        sweep: Number of the pass over the candidates, from 1.
        input: Name of the feature.
        fitness: The minimum of `scores`.
        kept: Whether the feature was accepted.
        scores: Cross-validated score by classifier name.
    """

    sweep: int
    input: str
    fitness: float
    kept: bool
    scores: dict[str, float]


def run_forward_selection(
    candidates: Sequence[str],
    score_subset: Callable[[list[str]], pd.Series],
    rule: AcceptanceRule,
    score_threshold: float,
) -> Iterator[Trial]:
    """Accept the first candidate, then each that passes `rule`, until a pass adds none.

    Args:
        candidates: Feature names, in the order to evaluate them.
        score_subset: Maps a list of feature names to one score per classifier.
        rule: The acceptance rule; see `is_accepted`.
        score_threshold: The score to exceed under the rules "fitness" and "majority".

    Yields:
        One trial per evaluation.
    """
    selected_names: list[str] = []
    fitness, sweep, size_at_last_trial = 0.0, 0, dict.fromkeys(candidates, -1)
    # A candidate is evaluated again only if the selected subset has grown since its last trial.
    while any(
        size < len(selected_names)
        for name, size in size_at_last_trial.items()
        if name not in selected_names
    ):
        sweep += 1
        for name in candidates:
            if name in selected_names or size_at_last_trial[name] == len(selected_names):
                continue
            size_at_last_trial[name], scores = (
                len(selected_names),
                score_subset([*selected_names, name]),
            )
            is_kept = not selected_names or is_accepted(scores, fitness, rule, score_threshold)
            if is_kept:
                selected_names, fitness = [*selected_names, name], float(scores.min())
            scores_by_classifier = dict(zip(scores.index, scores.tolist(), strict=True))
            yield Trial(sweep, name, float(scores.min()), is_kept, scores_by_classifier)


def is_accepted(
    scores: pd.Series, previous_fitness: float, rule: AcceptanceRule, score_threshold: float
) -> bool:
    """Return whether a subset with these classifier `scores` passes `rule`.

    "gain" requires the minimum score to exceed `previous_fitness` by more than 0.001. "fitness"
    requires it to exceed `score_threshold`. "majority" requires 80% of the scores, or their mean,
    to exceed `score_threshold`.
    """
    if rule == "gain":
        return bool(scores.min() > previous_fitness + _MIN_FITNESS_GAIN)
    if rule == "fitness":
        return bool(scores.min() > score_threshold)
    return bool(
        (scores > score_threshold).mean() >= _MAJORITY_FRACTION or scores.mean() > score_threshold
    )
