"""The forecasting study of Salamai, Ageeli and El-kenawy (2022), on the total of all items.

Each model predicts the next period from the last 14. Departure from the paper: its random split
leaks future values, so here the split is chronological: 60% training, 20% validation and 20% test.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy
lazy from sklearn.ensemble import RandomForestRegressor
lazy from sklearn.linear_model import LinearRegression
lazy from sklearn.svm import SVR

from scrm_core.arrays import FloatArray
from scrm_core.errors import QuestionError
from scrm_core.forecasting.series import SEASON_LENGTHS, Demand
from scrm_core.models.voting import VotingLoss, normalize_weights
from scrm_core.optimizers.base import Problem
from scrm_core.optimizers.registry import OPTIMIZERS, OptimizationResult, minimize
from scrm_core.research.lab.optimizer_comparison import OptimizerComparison
lazy from scrm_core.research.forecast_networks import fit_brnn, fit_mlp

WINDOW_LENGTH, MIN_PERIODS, MAX_EPOCHS = 14, 45, 400
_WEIGHT_SEARCH_RADIUS = 0.5
_OPTIMIZER_NAMES = ("guided-woa", "pso", "woa", "ga")
TUNED_MODEL_NAME = f"BRNN tuned by {OPTIMIZERS[_OPTIMIZER_NAMES[0]][0]}"
_BLEND_MEMBERS = ("BRNN", "MLP", "SVR")


@dataclass(frozen=True, eq=False)
class ForecastStudy:
    """The result of `run_study`.

    Attributes:
        actual: Total demand in the test periods, indexed by date.
        predictions: One row per test period and one column per model, in units of demand.
        comparisons: The optimizer comparisons by title: tuning the output layer, then blending.
    """

    actual: pd.Series
    predictions: pd.DataFrame
    comparisons: dict[str, OptimizerComparison]

    @property
    def accuracy(self) -> pd.DataFrame:
        """Each model's test "RMSE", "MAE" and "Bias", in ascending order of RMSE."""
        errors = self.predictions.sub(self.actual, axis=0)
        metrics = {
            "RMSE": (errors**2).mean() ** 0.5,
            "MAE": errors.abs().mean(),
            "Bias": errors.mean(),
        }
        return pd.DataFrame(metrics).sort_values("RMSE")


def run_study(demand: Demand, seed: int = 0, *, as_published: bool = False) -> ForecastStudy:
    """Fit the study's models to total demand, and evaluate their one-step forecasts.

    Args:
        demand: The history. Items are summed, with unknown values as 0.
        seed: Random seed of the models, the optimizers and the random split.
        as_published: Use the paper's protocol, to measure the effect of its leakage: scale by the
            whole series, split at random, and tune on the test periods.

    Returns:
        The test predictions and the two optimizer comparisons.

    Raises:
        QuestionError: If `demand` has fewer than 45 periods.
    """
    total_demand = np.nansum(demand.values, axis=0)
    if len(total_demand) < MIN_PERIODS:
        raise QuestionError(
            f"The study's models need {MIN_PERIODS} periods, and this has {len(total_demand)}. "
            "Forecast by the day, or add history."
        )
    window_count = len(total_demand) - WINDOW_LENGTH
    train_indices, validation_indices, test_indices = np.split(
        np.arange(window_count), [window_count * 3 // 5, window_count * 4 // 5]
    )
    scaling_values = total_demand[: WINDOW_LENGTH + len(train_indices)]
    if as_published:
        train_indices, test_indices = np.split(
            np.random.default_rng(seed).permutation(window_count), [window_count * 4 // 5]
        )
        scaling_values, validation_indices, test_indices = (
            total_demand,
            np.sort(test_indices),
            np.sort(test_indices),
        )
    mean, std = scaling_values.mean(), scaling_values.std() or 1.0
    windows = np.lib.stride_tricks.sliding_window_view(
        (total_demand - mean) / std, WINDOW_LENGTH + 1
    )
    x, y = windows[:, :-1], windows[:, -1]

    states, output_weights = fit_brnn(x, y, train_indices, validation_indices, seed, MAX_EPOCHS)
    season_length = SEASON_LENGTHS[demand.frequency]
    predictions = {
        "BRNN": states @ output_weights,
        "MLP": fit_mlp(x, y, train_indices, validation_indices, seed, MAX_EPOCHS),
        "SVR": SVR().fit(x[train_indices], y[train_indices]).predict(x),
        "Random forest": RandomForestRegressor(random_state=seed)
        .fit(x[train_indices], y[train_indices])
        .predict(x),
        "Linear regression": LinearRegression().fit(x[train_indices], y[train_indices]).predict(x),
        "Seasonal naive" if season_length <= WINDOW_LENGTH else "Naive": x[
            :, -season_length if season_length <= WINDOW_LENGTH else -1
        ],
    }
    baseline_losses = {
        name: (y_pred[test_indices] - y[test_indices]) ** 2 for name, y_pred in predictions.items()
    }

    def run_optimizers(problem: Problem) -> dict[str, OptimizationResult]:
        return {
            title: minimize(optimizer, problem, seed=seed)
            for title, optimizer in map(OPTIMIZERS.__getitem__, _OPTIMIZER_NAMES)
        }

    def compute_validation_rmse(weights: FloatArray) -> FloatArray:
        return np.asarray(
            np.sqrt(
                ((weights @ states[validation_indices].T - y[validation_indices]) ** 2).mean(
                    axis=-1
                )
            )
        )

    bounds = output_weights - _WEIGHT_SEARCH_RADIUS, output_weights + _WEIGHT_SEARCH_RADIUS
    optimal_weights = scipy.optimize.lsq_linear(
        states[validation_indices], y[validation_indices], bounds, method="bvls"
    ).x
    tuning_comparison = OptimizerComparison(
        run_optimizers(Problem(compute_validation_rmse, *bounds, initial_point=output_weights)),
        optimal_weights,
        float(compute_validation_rmse(optimal_weights)),
        lambda weights: (states[test_indices] @ weights - y[test_indices]) ** 2,
        test_indices // 7,
        baseline_losses,
    )
    member_predictions = np.array([predictions[name] for name in _BLEND_MEMBERS])
    member_errors = member_predictions[:, validation_indices] - y[validation_indices]
    blend_mse = VotingLoss(member_errors @ member_errors.T / len(validation_indices))
    blend_comparison = OptimizerComparison(
        run_optimizers(
            Problem(
                lambda weights: np.sqrt(blend_mse(weights)),
                np.zeros(3),
                np.ones(3),
                initial_point=np.eye(3)[0],
            )
        ),
        blend_mse.solve_exact_weights(),
        float(np.sqrt(blend_mse(blend_mse.solve_exact_weights()))),
        lambda weights: (
            (normalize_weights(weights) @ member_predictions[:, test_indices] - y[test_indices])
            ** 2
        ),
        test_indices // 7,
        baseline_losses,
        _BLEND_MEMBERS,
    )
    optimizer_title = OPTIMIZERS[_OPTIMIZER_NAMES[0]][0]
    predictions[TUNED_MODEL_NAME] = states @ tuning_comparison.median_solutions[optimizer_title]
    predictions[f"Blend by {optimizer_title}"] = (
        normalize_weights(blend_comparison.median_solutions[optimizer_title]) @ member_predictions
    )
    dates = demand.get_dates()[WINDOW_LENGTH:][test_indices]
    test_predictions = pd.DataFrame(
        {name: y_pred[test_indices] * std + mean for name, y_pred in predictions.items()}, dates
    )
    comparisons = {
        "Tuning the network's last layer": tuning_comparison,
        "Blending BRNN, MLP and SVR": blend_comparison,
    }
    return ForecastStudy(
        pd.Series(total_demand[WINDOW_LENGTH:][test_indices], dates),
        test_predictions.clip(lower=0),
        comparisons,
    )
