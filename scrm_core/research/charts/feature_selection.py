"""Charts of a feature selection."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from scrm_core.charts.theme import (
    BLUE,
    GRAY,
    ORANGE,
    PALETTE,
    compute_height,
    format_label,
    make_figure,
    make_heatmap_trace,
    make_row_axis,
)
from scrm_core.research.lab.apso import Trial
from scrm_core.research.lab.selection_result import FeatureProfile, Selection

MAX_PLOTTED_FEATURES = 40
_GRADE_ORDER = ("strong", "weak", "rejected")


def plot_feature_weights(selection: Selection) -> go.Figure:
    """Plot the six weights of the top `MAX_PLOTTED_FEATURES` features as a heatmap."""

    def get_sort_key(name: str) -> tuple[int, float]:
        profile = selection.profiles[name]
        return _GRADE_ORDER.index(profile.grade), -sum(profile.weights.values())

    names = sorted(selection.profiles, key=get_sort_key)[:MAX_PLOTTED_FEATURES]
    profiles = [selection.profiles[name] for name in names]
    heatmap_trace = make_heatmap_trace(
        [list(profile.weights.values()) for profile in profiles],
        11,
        zmin=0,
        zmax=1,
        x=[name.replace(" ", "<br>") for name in profiles[0].weights],
        texttemplate="%{z:.2f}",
    )
    labels = [f"{name} ({profile.grade})" for name, profile in zip(names, profiles, strict=True)]
    axes = {
        "xaxis": {"side": "top", "showgrid": False, "tickangle": -90},
        "yaxis": make_row_axis(labels),
    }
    return make_figure([heatmap_trace], 130 + 22 * len(names), **axes)


def plot_trials(trials: Sequence[Trial]) -> go.Figure:
    """Plot the fitness of each of `trials`, with the first at the top."""
    traces = []
    for is_kept, name, color in ((True, "Kept", ORANGE), (False, "Dropped", GRAY)):
        trial_indices = [index for index, trial in enumerate(trials) if trial.kept == is_kept]
        traces.append(
            {
                "type": "scatter",
                "mode": "lines+markers" if is_kept else "markers",
                "name": name,
                "x": [trials[index].fitness for index in trial_indices],
                "y": trial_indices,
                "marker": {"color": color, "size": 10 if is_kept else 7},
                "line": {"shape": "vh", "color": color},
                "hovertemplate": "%{x:.4f}",
            }
        )
    labels = [trial.input + f" (sweep {trial.sweep})" * (trial.sweep > 1) for trial in trials]
    axes = {
        "xaxis": {"title": "Fitness: the score of the weakest classifier"},
        "yaxis": make_row_axis(labels),
    }
    return make_figure(traces, 130 + 22 * len(trials), showlegend=True, **axes)


def plot_class_distributions(profile: FeatureProfile, classes: Sequence[str]) -> go.Figure:
    """Plot the distribution of each of `classes` over the bins or categories in `profile`."""
    counts = np.array(list(profile.counts.values()))
    colors = (BLUE, ORANGE) if len(classes) == 2 else PALETTE * 2
    traces = [
        {
            "type": "bar",
            "name": format_label(name),
            "y": row_counts / max(int(row_counts.sum()), 1),
            "customdata": row_counts,
            "marker": {"color": color},
            "hovertemplate": "%{y:.1%} (%{customdata:,} rows)",
        }
        for name, row_counts, color in zip(classes, counts.T, colors, strict=False)
    ]
    x_axis = {
        "tickvals": list(range(len(counts))),
        "ticktext": list(map(format_label, profile.counts)),
    }
    y_axis = {"title": "Share of the class", "tickformat": ".0%"}
    return make_figure(traces, compute_height(10), showlegend=True, xaxis=x_axis, yaxis=y_axis)
