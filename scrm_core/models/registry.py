"""The specs of all trainable models. This module imports none of the estimators."""

from dataclasses import replace

from scrm_core.errors import ModelError
from scrm_core.formatting import format_list
from scrm_core.models.estimator_spec import (
    COVER_RATIOS,
    UNLIMITED_ROWS,
    EstimatorSpec,
    define_l2,
    define_leaf_rows,
    define_learning_rate,
    define_row_budget,
    define_scaling,
    make_search_grid,
)
from scrm_core.models.hyperparameters import Hyperparameter, HyperparameterValue
from scrm_core.models.networks.specs import NETWORK_SPECS
from scrm_core.optimizers.registry import OPTIMIZERS

HEAD_PREFIX = "head_"
"""The prefix of a head's hyperparameter names in the recipe of a network with a head."""

_PUBLISHED_PREPROCESSING: dict[str, HyperparameterValue] = {
    "cover": False,
    "row_budget": UNLIMITED_ROWS,
}
_PUBLISHED_MIN_MAX = _PUBLISHED_PREPROCESSING | {"scaling": "min-max"}


def _define_tree_count(default: int) -> Hyperparameter:
    help_text = "More trees are steadier and slower."
    return Hyperparameter(
        "trees",
        "Trees",
        default,
        help_text,
        (1, 2000),
        search_values=(2 * default,),
        cost_exponent=1,
    )


def _define_depth(default: int) -> Hyperparameter:
    help_text = "The most questions asked of a row."
    search_values = (default - 2, default + 2, default + 5)
    return Hyperparameter(
        "depth", "Depth", default, help_text, (1, 64), search_values=search_values, cost_exponent=1
    )


_CLASSICAL_SPECS = (
    EstimatorSpec(
        "boosting",
        "Boosted trees. Usually the best, and more stock never raises its risk.",
        "boosting:Boosting",
        (
            Hyperparameter(
                "trees",
                "Most trees",
                1000,
                "It stops when validation stalls.",
                (1, 10_000),
                search_values=(3000,),
            ),
            define_learning_rate(0.05),
            Hyperparameter(
                "leaves",
                "Leaves per tree",
                31,
                "More leaves find finer patterns.",
                (2, 512),
                search_values=make_search_grid(31),
            ),
            define_l2(10.0),
            COVER_RATIOS,
            define_row_budget(1_000_000),
        ),
        loader_path="lightgbm_predictor:LightGBMPredictor",
        layout="native",
        fit_seconds=0.2,
        is_monotonic=True,
        published_values=_PUBLISHED_PREPROCESSING
        | {"trees": 100, "learning_rate": 0.1, "leaves": 8, "l2": 0.001},
    ),
    EstimatorSpec(
        "logistic",
        "Logistic regression: one weight per input.",
        "sklearn_estimators:build_logistic_regression",
        (define_l2(1.0), define_scaling(), COVER_RATIOS, define_row_budget(300_000)),
        fit_seconds=0.04,
        published_values=_PUBLISHED_MIN_MAX,
    ),
    EstimatorSpec(
        "tree",
        "One decision tree.",
        "sklearn_estimators:build_decision_tree",
        (_define_depth(7), define_leaf_rows(20), COVER_RATIOS, define_row_budget(100_000)),
        published_values=_PUBLISHED_PREPROCESSING | {"depth": 64, "leaf_rows": 1},
    ),
    EstimatorSpec(
        "random-tree",
        "One unpruned tree that tries a few random inputs at each split.",
        "trees.random_tree:RandomTree",
        (define_leaf_rows(20), COVER_RATIOS, define_row_budget(50_000)),
        layout="compact",
        published_values=_PUBLISHED_PREPROCESSING | {"leaf_rows": 1},
    ),
    EstimatorSpec(
        "id3",
        "ID3: a tree with a branch for every value of a binned input.",
        "trees.id3:ID3",
        (
            Hyperparameter(
                "bins",
                "Bins",
                4,
                "Each number is cut into this many ranges.",
                (2, 100),
                search_values=(3, 6, 10),
            ),
            Hyperparameter(
                "labels",
                "Most labels",
                6,
                "Rarer labels share a branch.",
                (2, 250),
                search_values=(3, 12),
            ),
            Hyperparameter(
                "split_rows",
                "Fewest rows to split",
                150,
                "Smaller nodes stay leaves.",
                (2, 100_000),
                search_values=make_search_grid(150),
            ),
            COVER_RATIOS,
            define_row_budget(50_000),
        ),
        layout="native",
        published_values=_PUBLISHED_PREPROCESSING | {"bins": 10, "labels": 250, "split_rows": 2},
    ),
    EstimatorSpec(
        "lmt",
        "A logistic model tree: a small tree with a logistic model in each leaf.",
        "trees.lmt:LogisticModelTree",
        (
            _define_depth(4),
            Hyperparameter(
                "rounds",
                "Most rounds",
                150,
                "Of boosting at each node.",
                (1, 2000),
                search_values=(400,),
                cost_exponent=0.5,
            ),
            COVER_RATIOS,
            define_row_budget(8_000),
        ),
        fit_seconds=9,
        supports_refit=False,
        published_values=_PUBLISHED_PREPROCESSING | {"depth": 64, "rounds": 500},
    ),
    EstimatorSpec(
        "forest",
        "A random forest: many trees, averaged.",
        "sklearn_estimators:build_random_forest",
        (
            _define_tree_count(100),
            define_leaf_rows(5),
            Hyperparameter(
                "classic", "Classic", False, "Full samples, and log₂ p + 1 inputs per split."
            ),
            COVER_RATIOS,
            define_row_budget(60_000),
        ),
        fit_seconds=0.6,
        evaluation_budget=22_000,
        published_values=_PUBLISHED_PREPROCESSING | {"trees": 300, "leaf_rows": 1, "classic": True},
    ),
    EstimatorSpec(
        "bagging",
        "Bagging: full trees, each on its own resample of the rows, averaged.",
        "sklearn_estimators:build_bagging",
        (_define_tree_count(20), define_leaf_rows(10), COVER_RATIOS, define_row_budget(15_000)),
        layout="compact",
        fit_seconds=1.5,
        published_values=_PUBLISHED_PREPROCESSING | {"trees": 10, "leaf_rows": 1},
    ),
    EstimatorSpec(
        "naive-bayes",
        "Naive Bayes: treats every input as separate evidence.",
        "sklearn_estimators:build_naive_bayes",
        (
            Hyperparameter(
                "smoothing",
                "Smoothing",
                0.05,
                "Added to every variance.",
                (0.000001, 1),
                search_values=make_search_grid(0.05, 4),
            ),
            define_scaling(),
            COVER_RATIOS,
            define_row_budget(300_000),
        ),
        fit_seconds=0.03,
        published_values=_PUBLISHED_MIN_MAX | {"smoothing": 0.000001},
    ),
    EstimatorSpec(
        "knn",
        "Nearest neighbours: what happened to the most similar rows.",
        "sklearn_estimators:build_knn",
        (
            Hyperparameter(
                "neighbours",
                "Neighbours",
                40,
                "At most a quarter of the rows.",
                (1, 500),
                search_values=make_search_grid(40),
            ),
            define_scaling(),
            COVER_RATIOS,
            define_row_budget(8_000),
        ),
        layout="compact",
        fit_seconds=0.6,
        evaluation_budget=8_000,
        published_values=_PUBLISHED_MIN_MAX | {"neighbours": 1},
    ),
    EstimatorSpec(
        "svm",
        "A support-vector machine.",
        "sklearn_estimators:build_svm",
        (
            Hyperparameter(
                "kernel",
                "Kernel",
                "rbf",
                "The shape that the boundary between classes can take.",
                options=("rbf", "polynomial", "linear"),
                search_values=("polynomial", "linear"),
            ),
            Hyperparameter(
                "c",
                "C",
                1.0,
                "Higher fits the training rows more closely.",
                (0.001, 1000),
                search_values=make_search_grid(1.0, 4),
            ),
            define_scaling(),
            COVER_RATIOS,
            define_row_budget(30_000),
        ),
        fit_seconds=0.6,
        evaluation_budget=30_000,
        published_values=_PUBLISHED_MIN_MAX | {"kernel": "linear"},
    ),
)
DEFAULT_VOTING_MEMBERS = ("svm", "mlp", "knn", "forest")
_VOTING_HYPERPARAMETERS = (
    Hyperparameter(
        "members",
        "Members",
        ",".join(DEFAULT_VOTING_MEMBERS),
        "Those that the run lacks are trained.",
    ),
)
_VOTING_SPECS = (
    EstimatorSpec(
        "vote-majority",
        "Several models, with one vote each.",
        "",
        _VOTING_HYPERPARAMETERS,
        supports_refit=False,
    ),
    *(
        EstimatorSpec(
            f"vote-{name}",
            f"Several models, weighted by {title}.",
            "",
            _VOTING_HYPERPARAMETERS,
            supports_refit=False,
            optimizer=name,
        )
        for name, (title, _) in OPTIMIZERS.items()
    ),
)
STANDALONE_SPECS = {spec.name: spec for spec in (*_CLASSICAL_SPECS, *NETWORK_SPECS, *_VOTING_SPECS)}
EXTRACTOR_NAMES = [name for name, spec in STANDALONE_SPECS.items() if spec.is_feature_extractor]
HEAD_NAMES = ("random-tree", "forest", "knn", "mlp", "svm")
_HEAD_ROW_BUDGETS = {"knn": 2_000}


def _combine_specs(network: EstimatorSpec, head: EstimatorSpec) -> EstimatorSpec:
    """Return the spec of `head` trained on the features that `network` extracts.

    Those features are already scaled and far wider than most tables, so the head has no
    preprocessing hyperparameters and a smaller row budget.
    """
    retained_hyperparameters = [
        hyperparameter
        for hyperparameter in head.hyperparameters
        if hyperparameter.name not in ("cover", "scaling", "row_budget")
    ]
    head_hyperparameters = [
        replace(
            hyperparameter,
            name=HEAD_PREFIX + hyperparameter.name,
            title=f"{head.name}: {hyperparameter.title}",
        )
        for hyperparameter in (
            *retained_hyperparameters,
            define_row_budget(_HEAD_ROW_BUDGETS.get(head.name, 4_000)),
        )
    ]
    head_published_values = {
        HEAD_PREFIX + name: value for name, value in head.published_values.items()
    }
    return replace(
        network,
        name=f"{network.name}+{head.name}",
        description=f"{head.name} on the features that {network.name} has learnt.",
        hyperparameters=(*network.hyperparameters, *head_hyperparameters),
        published_values=network.published_values | head_published_values,
        is_feature_extractor=False,
        components=(network, head),
    )


_NETWORK_HEAD_SPECS = [
    _combine_specs(STANDALONE_SPECS[network], STANDALONE_SPECS[head])
    for network in EXTRACTOR_NAMES
    for head in HEAD_NAMES
]
ESTIMATOR_SPECS = STANDALONE_SPECS | {spec.name: spec for spec in _NETWORK_HEAD_SPECS}
DEFAULT_MODEL = "boosting"

_SHIPMENT_STUDY_NETWORKS = ("lstm", "bilstm", "gru", "tcn")
STUDY_MODEL_SETS = {
    "The shipment study": (
        "logistic",
        *HEAD_NAMES,
        *(
            name
            for network in _SHIPMENT_STUDY_NETWORKS
            for name in (network, *(f"{network}+{head}" for head in HEAD_NAMES))
        ),
    ),
    "The late-delivery study": ("tree", "forest", "naive-bayes", "lmt", "knn", "svm", "id3", "mlp"),
    "The voting study": (
        *DEFAULT_VOTING_MEMBERS,
        "bagging",
        *(f"vote-{name}" for name in ("majority", "scdg", "pso", "woa", "gwo", "ga")),
    ),
    "The backorder study": ("cnn", "tree", "forest", "svm", "boosting"),
}


def get_grid_model_name(network: str | None, head: str | None) -> str:
    """Return the model name of a cell in the network-by-head grid.

    With neither, the model is a softmax on the features, which is logistic regression.
    """
    return "+".join(filter(None, [network, head])) or "logistic"


def get_estimator_spec(name: str) -> EstimatorSpec:
    """Return the spec for `name`, ignoring case, whitespace and a "+softmax" suffix.

    Raises:
        ModelError: If no model has that name.
    """
    if spec := ESTIMATOR_SPECS.get("".join(name.split()).lower().removesuffix("+softmax")):
        return spec
    raise ModelError(
        f"There is no model called {name}. Choose from {format_list(STANDALONE_SPECS, 50)}; or "
        f"join one of "
        f"{format_list(EXTRACTOR_NAMES)} to one of {format_list(HEAD_NAMES)}, as in tcn+forest."
    )
