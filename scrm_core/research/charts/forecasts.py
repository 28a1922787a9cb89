"""Charts of the forecasting study."""

import plotly.graph_objects as go

from scrm_core.charts.forecasts import make_line_trace
from scrm_core.charts.theme import GRAY, PALETTE, make_figure
from scrm_core.research.forecast_study import ForecastStudy


def plot_study_predictions(study: ForecastStudy, model_names: list[str], unit: str) -> go.Figure:
    """Plot actual demand and the predictions of `model_names` over the test periods, in `unit`."""
    traces = [make_line_trace("What happened", study.actual.index, study.actual, GRAY)]
    traces += [
        make_line_trace(name, study.actual.index, study.predictions[name], color)
        for name, color in zip(model_names, PALETTE, strict=False)
    ]
    return make_figure(traces, 360, showlegend=True, yaxis={"title": unit.capitalize()})
