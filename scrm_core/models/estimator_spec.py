"""The registry's entry type, and the hyperparameters that several entries share."""

from dataclasses import dataclass, field

from scrm_core.features.preprocessing import Layout
from scrm_core.features.resampling import Resampling
from scrm_core.models.hyperparameters import Hyperparameter, HyperparameterValue

UNLIMITED_ROWS = 0


@dataclass(frozen=True)
class EstimatorSpec:
    """The description of one trainable model type.

    Attributes:
        name: The model name in recipes and on the command line.
        description: One sentence shown to users.
        factory_path: The class or function that builds the estimator, as "module:name" relative to
            `scrm_core.models`. Empty for a voting ensemble.
        hyperparameters: Those that users may edit.
        loader_path: What builds a predictor from the stored bytes, where the factory's module is
            slow to import. It has the format of `factory_path`.
        layout: The feature layout that the preprocessor produces.
        fit_seconds: The time of one fit on 10,000 rows with the defaults, on two cores.
        evaluation_budget: The rows scored in about a third of a second, which is the budget of one
            local SHAP explanation.
        supports_refit: Whether a fit on more rows keeps the scale of the scores, so that the
            calibration remains valid.
        is_monotonic: Whether risk never rises with stock and never falls with demand.
        published_values: The study's hyperparameter values or, where it gives none, the library's
            or textbook's defaults.
        published_resampling: The study's resampling method.
        sequence_defaults: Overrides of the defaults for the sequence layout, where the cost of a
            row is proportional to its feature count.
        is_feature_extractor: Whether heads can be trained on its activations.
        optimizer: For a weighted vote, the key in `OPTIMIZERS` that fits the weights.
        components: For a head on a network, the network's spec and then the head's.
    """

    name: str
    description: str
    factory_path: str
    hyperparameters: tuple[Hyperparameter, ...] = ()
    loader_path: str = ""
    layout: Layout = "wide"
    fit_seconds: float = 0.1
    evaluation_budget: int = 40_000
    supports_refit: bool = True
    is_monotonic: bool = False
    published_values: dict[str, HyperparameterValue] = field(default_factory=dict)
    published_resampling: Resampling = "none"
    sequence_defaults: dict[str, HyperparameterValue] = field(default_factory=dict)
    is_feature_extractor: bool = False
    optimizer: str | None = None
    components: tuple[EstimatorSpec, EstimatorSpec] | None = None


COVER_RATIOS = Hyperparameter(
    "cover", "Derive cover ratios", True, "Add stock-to-demand ratios as inputs."
)


def define_row_budget(default: int) -> Hyperparameter:
    """Return the `row_budget` hyperparameter: the maximum number of training rows."""
    help_text = "Train on at most this many rows, keeping the rare classes whole. 0 means all rows."
    return Hyperparameter(
        "row_budget",
        "Row budget",
        default,
        help_text,
        (UNLIMITED_ROWS, 10_000_000),
        search_values=(3 * default,),
    )


def define_leaf_rows(default: int) -> Hyperparameter:
    """Return the `leaf_rows` hyperparameter: the minimum number of rows in a leaf."""
    help_text = "Larger leaves give smoother, more cautious risks."
    return Hyperparameter(
        "leaf_rows",
        "Fewest rows in a leaf",
        default,
        help_text,
        (1, 10_000),
        search_values=make_search_grid(default),
    )


def define_l2(default: float) -> Hyperparameter:
    """Return the `l2` hyperparameter: the strength of the L2 penalty."""
    help_text = "Higher is more cautious."
    return Hyperparameter(
        "l2",
        "L2 penalty",
        default,
        help_text,
        (0.001, 1000),
        search_values=make_search_grid(default, 5),
    )


def define_learning_rate(default: float, *, is_tunable: bool = True) -> Hyperparameter:
    """Return the `learning_rate` hyperparameter, with search values only if `is_tunable`."""
    help_text = "Lower learns more slowly and more finely."
    search_values = make_search_grid(default) if is_tunable else ()
    return Hyperparameter(
        "learning_rate",
        "Learning rate",
        default,
        help_text,
        (0.0001, 1),
        search_values=search_values,
    )


def define_scaling() -> Hyperparameter:
    """Return the `scaling` hyperparameter: quantile or min-max."""
    help_text = "Min-max squeezes heavy-tailed quantities into a sliver near zero."
    return Hyperparameter(
        "scaling", "Scaling", "quantile", help_text, options=("quantile", "min-max")
    )


def make_search_grid(center: float, ratio: float = 2) -> tuple[HyperparameterValue, ...]:
    """Return two values on each side of `center`, spaced geometrically by `ratio`."""
    values = (center * ratio**power for power in (-2, -1, 1, 2))
    return tuple(
        max(1, round(value)) if isinstance(center, int) else round(value, 6) for value in values
    )
