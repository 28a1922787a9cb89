"""Replication of Salamai et al. (2022): a recurrent forecaster tuned by a whale optimizer."""

from dataclasses import replace

import numpy as np

from scrm_core.errors import QuestionError
from scrm_core.evaluation import statistical_tests
from scrm_core.forecasting.aggregation import build_demand
from scrm_core.forecasting.sales_lines import extract_sales_lines, suggest_choices
from scrm_core.questions.question import Choices
from scrm_core.research.charts import forecasts, optimizers
from scrm_core.research.forecast_study import TUNED_MODEL_NAME, run_study
from scrm_core.research.studies.registry import ComputeBudget, StageCallback
from scrm_core.research.studies.results import ReplicatedMetric, StudyResult, serialize_figures
from scrm_core.schema.meanings import suggest_meanings
from scrm_core.tables.table import Table

_EXPLANATION = (
    "Under the study's protocol the network learns from periods on both sides of each one that "
    "tests it, and the optimiser sees the answers. The published pair for the tuned network is "
    "impossible, since RMSE is never below MAE. Errors are in standard deviations of the series."
)


def replicate_study(
    table: Table, choices: Choices | None, budget: ComputeBudget, seed: int, on_stage: StageCallback
) -> StudyResult:
    """Forecast the last `budget.rows` periods of total sales under both protocols.

    The columns are inferred from `table`; `choices` is unused.

    Raises:
        QuestionError: If `table` has no sales over time, or too few periods.
    """
    if not (series_choices := suggest_choices(table)):
        raise QuestionError("This study needs sales over time: a date and a quantity in each row.")
    price_columns = [
        name for name, meaning in suggest_meanings(table).items() if meaning.sense == "unit value"
    ]
    series_choices = replace(
        series_choices,
        every=extract_sales_lines(table, series_choices).granularity,
        price=next(iter(price_columns), None),
    )
    demand = build_demand(table, series_choices)
    dates = demand.get_dates()[-budget.rows :]
    demand = replace(demand, values=demand.values[:, -budget.rows :], start_date=dates[0].date())
    on_stage("the networks, as published", 0.2)
    published_study = run_study(demand, seed, as_published=True)
    on_stage("the networks, leak-free", 0.6)
    leak_free_study = run_study(demand, seed)
    demand_std = float(np.nansum(demand.values, axis=0).std()) or 1.0
    metrics_by_protocol = (
        published_study.accuracy / demand_std,
        leak_free_study.accuracy / demand_std,
    )
    naive_name = next(
        name for name in leak_free_study.predictions.columns if "naive" in name.lower()
    )
    published_values = (
        ("RMSE", TUNED_MODEL_NAME, "0.000035"),
        ("MAE", TUNED_MODEL_NAME, "0.000222"),
        ("RMSE", "BRNN", "0.016952"),
        ("MAE", "BRNN", "0.005118"),
        ("RMSE", naive_name, "–"),
    )
    results = tuple(
        ReplicatedMetric(
            f"{metric}, {name}", value, *(metrics[metric][name] for metrics in metrics_by_protocol)
        )
        for metric, name, value in published_values
    )
    comparison = next(iter(leak_free_study.comparisons.values()))
    residuals, unit = (
        statistical_tests.compute_residuals(comparison.final_objectives),
        "revenue" if series_choices.price else "units",
    )
    figures = {
        "The test periods": forecasts.plot_study_predictions(
            leak_free_study, ["BRNN", TUNED_MODEL_NAME, naive_name], unit
        ),
        "Convergence": optimizers.plot_convergence(comparison),
        "RMSE by optimiser": optimizers.plot_gap_boxes(comparison),
        "Histogram of the runs": optimizers.plot_gap_histograms(comparison),
        "Residuals": optimizers.plot_residuals(residuals),
        "QQ plot": optimizers.plot_normal_quantiles(residuals),
    }
    return StudyResult("sales", results, _EXPLANATION, serialize_figures(figures))
