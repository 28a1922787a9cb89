"""The registry entries of the networks. This module does not import torch."""

from scrm_core.models.estimator_spec import (
    COVER_RATIOS,
    UNLIMITED_ROWS,
    EstimatorSpec,
    define_learning_rate,
    define_row_budget,
    define_scaling,
    make_search_grid,
)
from scrm_core.models.hyperparameters import Hyperparameter, HyperparameterValue


def _define_training_hyperparameters(
    epochs: int, batch_size: int = 256
) -> tuple[Hyperparameter, ...]:
    epochs_help = "It stops when validation stalls."
    return (
        Hyperparameter(
            "epochs",
            "Most epochs",
            epochs,
            epochs_help,
            (1, 1000),
            search_values=(2 * epochs,),
            cost_exponent=1,
        ),
        Hyperparameter(
            "batch",
            "Batch size",
            batch_size,
            "Rows in each step.",
            (4, 65_536),
            search_values=(64, 128),
            cost_exponent=-0.75,
        ),
        Hyperparameter(
            "patience", "Patience", 5, "Epochs without gain before it stops.", (1, 1000)
        ),
        define_scaling(),
        COVER_RATIOS,
    )


def _define_optimizer_hyperparameters(decay: str) -> tuple[Hyperparameter, ...]:
    decay_help = "How the rate falls: to zero along a cosine, or by a tenth every five epochs."
    return (
        Hyperparameter(
            "beta1", "Adam's β₁", 0.9, "How much of the last steps each keeps.", (0, 0.999)
        ),
        Hyperparameter(
            "weight_decay",
            "L2 penalty",
            0.0,
            "Higher is more cautious.",
            (0, 1),
            search_values=(1e-5, 1e-4, 1e-3),
        ),
        Hyperparameter(
            "decay", "Rate decay", decay, decay_help, options=("none", "cosine", "steps")
        ),
    )


_DROPOUT = Hyperparameter(
    "dropout", "Dropout", 0.2, "Share of units muted.", (0, 0.9), search_values=(0.05, 0.1, 0.35)
)
_LAYOUT = Hyperparameter(
    "layout",
    "Layout",
    "published",
    "As published, a row is one step, and the network acts as a gated MLP. As a sequence it reads "
    "one input per step, which is far slower.",
    options=("published", "sequence"),
)
_PUBLISHED_PREPROCESSING: dict[str, HyperparameterValue] = {
    "scaling": "min-max",
    "cover": False,
    "row_budget": UNLIMITED_ROWS,
}


def _build_recurrent_spec(
    name: str,
    description: str,
    fit_seconds: float,
    evaluation_budget: int,
    **published_values: HyperparameterValue,
) -> EstimatorSpec:
    return EstimatorSpec(
        name,
        description,
        f"networks.recurrent:{name.upper()}",
        (
            _LAYOUT,
            define_learning_rate(0.01),
            *_define_training_hyperparameters(10),
            *_define_optimizer_hyperparameters("cosine"),
            define_row_budget(30_000),
        ),
        layout="compact",
        fit_seconds=fit_seconds,
        evaluation_budget=evaluation_budget,
        supports_refit=False,
        published_values={
            **_PUBLISHED_PREPROCESSING,
            "learning_rate": 0.001,
            "decay": "none",
            **published_values,
        },
        sequence_defaults={"epochs": 8, "batch": 64, "row_budget": 4000, "learning_rate": 0.003},
        is_feature_extractor=True,
    )


NETWORK_SPECS = (
    EstimatorSpec(
        "mlp",
        "A small neural network.",
        "networks.mlp:MLP",
        (
            Hyperparameter(
                "units",
                "Units",
                128,
                "The width of the first of two layers.",
                (4, 2048),
                search_values=make_search_grid(128),
            ),
            Hyperparameter(
                "classic", "Classic", False, "One sigmoid layer, trained with plain momentum."
            ),
            define_learning_rate(0.002),
            _DROPOUT,
            *_define_training_hyperparameters(50),
            define_row_budget(50_000),
        ),
        fit_seconds=1.5,
        supports_refit=False,
        published_values=_PUBLISHED_PREPROCESSING
        | {"classic": True, "learning_rate": 0.3, "epochs": 1000, "patience": 20, "batch": 32},
    ),
    EstimatorSpec(
        "cnn",
        "The convolutional network published for backorders.",
        "networks.cnn:CNN",
        (
            define_learning_rate(0.002),
            _DROPOUT,
            *_define_training_hyperparameters(20),
            Hyperparameter(
                "reads_all", "Read every input", True, "Pad so that pooling drops no input."
            ),
            define_row_budget(20_000),
        ),
        layout="compact",
        fit_seconds=4,
        evaluation_budget=16_000,
        supports_refit=False,
        published_values=_PUBLISHED_PREPROCESSING
        | {"epochs": 50, "learning_rate": 0.001, "reads_all": False},
        published_resampling="adasyn",
        is_feature_extractor=True,
    ),
    _build_recurrent_spec(
        "lstm",
        "Two LSTM layers, of 150 and 200 units.",
        1.8,
        30_000,
        beta1=0.95,
        batch=64,
        epochs=15,
        weight_decay=0.001,
    ),
    _build_recurrent_spec(
        "bilstm",
        "Two LSTM layers of 150 units in each direction.",
        3.6,
        18_000,
        beta1=0.7,
        batch=16,
        epochs=10,
        weight_decay=0.1,
    ),
    _build_recurrent_spec(
        "gru",
        "Two GRU layers, of 150 and 300 units.",
        2.2,
        25_000,
        beta1=0.95,
        batch=32,
        epochs=15,
        weight_decay=0.0001,
    ),
    EstimatorSpec(
        "tcn",
        "A temporal convolutional network: four gated residual blocks.",
        "networks.tcn:TCN",
        (
            _LAYOUT,
            define_learning_rate(0.001, is_tunable=False),
            *_define_training_hyperparameters(10),
            *_define_optimizer_hyperparameters("cosine"),
            define_row_budget(30_000),
        ),
        layout="compact",
        fit_seconds=5.5,
        evaluation_budget=16_000,
        supports_refit=False,
        published_values=_PUBLISHED_PREPROCESSING
        | {"beta1": 0.99, "epochs": 400, "weight_decay": 0.0001, "decay": "steps"},
        sequence_defaults={"epochs": 6, "batch": 64, "row_budget": 4000},
        is_feature_extractor=True,
    ),
)
