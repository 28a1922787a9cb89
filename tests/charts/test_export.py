import numpy as np
import pandas as pd
import plotly.io

from scrm_core import Run
from scrm_core.charts import explanations, metrics, model_grid, profiling
from scrm_core.charts.export import extract_chart_data


def test_extract_chart_data_unescapes_bar_labels():
    original_figure = explanations.plot_importance(pd.Series({"a <b> & c": 0.25, "lead time": 0.5}))
    for figure in (original_figure, plotly.io.from_json(original_figure.to_json())):
        assert extract_chart_data(figure).to_numpy().tolist() == [
            ["a <b> & c", 25],
            ["lead time", 50],
        ]


def test_extract_chart_data_returns_raw_values_of_rescaled_points(stock_run: Run):
    global_importance = stock_run.get_model().global_importance
    actual, expected = (
        extract_chart_data(explanations.plot_dependence(global_importance, "on_hand", 1)),
        global_importance.get_effects("on_hand", 1),
    )
    assert actual["Input"].tolist() == [f"on_hand = {value:,.0f}" for value in expected["value"]]
    np.testing.assert_allclose(actual.iloc[:, 1], 100 * expected["effect"])


def test_extract_chart_data_returns_one_row_per_heatmap_cell():
    scores = pd.DataFrame({"svm": [0.1, 0.2], "knn": [0.3, 0.4]}, ["gru", "tcn"])
    actual = extract_chart_data(model_grid.plot_heatmap(scores, "accuracy"))
    assert actual.pivot(index="Features from", columns="Classifier")["Value"]["knn"]["tcn"] == 0.4


def test_extract_chart_data_preserves_classes_of_confusion_matrix_and_donut():
    actual = extract_chart_data(
        metrics.plot_confusion_matrix(np.array([[6, 2], [1, 1]]), ["No", "Yes"])
    )
    assert actual["Actual"].str.split().str[0].tolist() == ["No", "No", "Yes", "Yes"]
    assert extract_chart_data(profiling.plot_class_balance(["No", "Yes"], [9, 1]))[
        "Value"
    ].tolist() == [9, 1]
