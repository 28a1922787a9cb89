"""Settings and results of a feature selection. The field names are part of the stored format."""

from dataclasses import dataclass, replace

from scrm_core.errors import QuestionError
from scrm_core.features.encoding import FeatureEncoder
from scrm_core.formatting import format_count, format_list
from scrm_core.questions.question import Role
from scrm_core.research.lab.apso import RULE_TITLES, AcceptanceRule, Trial
from scrm_core.runs.run import Run

APSO, BINARY_PSO, ALL_FEATURES = "APSO", "Binary PSO", "All inputs"
EXCLUSION_REASON = "Left out by feature selection."


@dataclass(frozen=True)
class SelectionSettings:
    """Options for `select`.

    Attributes:
        threshold: The normalized rank, in [0, 1), that a filter weight must exceed to count
            towards a feature's grade.
        rule: When to accept a feature: "gain" if it raises the fitness, "fitness" if the fitness
            exceeds `mark`, or "majority" if 80% of the classifiers, or their mean, exceed `mark`.
        mark: The score threshold, in [0, 1), of the rules "fitness" and "majority".
        swarm_iterations: Iterations of binary PSO with ten agents, for comparison. 0 skips it.

    Raises:
        QuestionError: If `threshold` or `mark` is out of range, or `rule` is unknown.
    """

    threshold: float = 0.5
    rule: AcceptanceRule = "gain"
    mark: float = 0.7
    swarm_iterations: int = 5

    def __post_init__(self) -> None:
        if not (0 <= self.threshold < 1 and 0 <= self.mark < 1):
            raise QuestionError("The threshold and the mark lie from 0 up to, but not at, 1.")
        if self.rule not in RULE_TITLES:
            raise QuestionError(f"The rule is one of {format_list(RULE_TITLES)}, not {self.rule}.")


@dataclass(frozen=True)
class FeatureProfile:
    """The association between one feature and the target.

    Attributes:
        weights: The six filter weights by name, as normalized ranks from 0 to 1.
        grade: "strong", "weak" or "rejected".
        chi_square: The chi-square statistic of `counts`.
        df: Its degrees of freedom.
        p: Its p-value.
        counts: Per bin or category, the row count of each class.
    """

    weights: dict[str, float]
    grade: str
    chi_square: float
    df: int
    p: float
    counts: dict[str, list[int]]


@dataclass(frozen=True)
class SubsetResult:
    """A subset of features with its scores.

    Attributes:
        inputs: The feature names.
        fitness: The lowest cross-validated score among the seven classifiers.
        seconds: Time taken to select the subset.
        roc_auc: Test ROC AUC of gradient boosting trained on the subset.
        pr_auc: Test PR AUC of the same model.
    """

    inputs: tuple[str, ...]
    fitness: float
    seconds: float
    roc_auc: float
    pr_auc: float


@dataclass(frozen=True)
class Selection:
    """The result of `select`.

    Attributes:
        settings: The settings used.
        rows: Number of rows on which subsets were cross-validated.
        profiles: Each feature's profile, by name.
        trials: APSO's trials, in order.
        measures: Cross-validated metrics of the selected features, by classifier and metric.
        subsets: The results by method: `APSO`, `BINARY_PSO` if it ran, and `ALL_FEATURES`.
    """

    settings: SelectionSettings
    rows: int
    profiles: dict[str, FeatureProfile]
    trials: tuple[Trial, ...]
    measures: dict[str, dict[str, float]]
    subsets: dict[str, SubsetResult]

    @property
    def selected_features(self) -> tuple[str, ...]:
        """The names of the features that APSO selected, in order of acceptance."""
        return self.subsets[APSO].inputs

    def verdict(self) -> str:
        """Return text that names the selected features and their effect on the test ROC AUC."""
        subset, full_set = self.subsets[APSO], self.subsets[ALL_FEATURES]
        size_text = f"{len(subset.inputs)} of {format_count(len(full_set.inputs), 'input')}"
        auc_loss = round(full_set.roc_auc - subset.roc_auc, 3)
        effect_text = (
            "costs nothing"
            if not auc_loss
            else f"{'costs' if auc_loss > 0 else 'gains'} {abs(auc_loss):.3f}"
        )
        return (
            f"APSO keeps {size_text}: {format_list(subset.inputs, 6)}. On held-out rows the cut "
            f"{effect_text} in ROC AUC ({subset.roc_auc:.3f} against {full_set.roc_auc:.3f})."
        )


def restrict_features(run: Run, feature_names: tuple[str, ...]) -> Run:
    """Return a copy of `run` with the same split, no models, and only `feature_names`."""
    question = run.question
    dropped_names = [name for name in question.inputs if name not in feature_names]
    roles: dict[str, Role] = {
        name: "excluded" for name in dropped_names if question.roles[name] == "input"
    }
    question = replace(
        question,
        inputs=tuple(name for name in question.inputs if name in feature_names),
        roles=question.roles | roles,
        reasons=question.reasons | dict.fromkeys(dropped_names, EXCLUSION_REASON),
    )
    encoder = FeatureEncoder(tuple(map(run.encoder.get_feature, question.inputs)))
    return replace(run, question=question, encoder=encoder, models={})
