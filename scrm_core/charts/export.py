"""Extraction of a Plotly figure's data as a DataFrame."""

import base64
import html
import re
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

_COORDINATE_FIELDS = ("labels", "theta", "x", "y", "r", "values")


def extract_chart_data(figure: go.Figure) -> pd.DataFrame:
    """Return one row per point or heatmap cell of `figure`, using its axis titles and labels."""
    figure_spec = figure.to_dict()
    frames = [_extract_trace_data(trace, figure_spec["layout"]) for trace in figure_spec["data"]]
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()


def _extract_trace_data(trace: dict[str, Any], layout: dict[str, Any]) -> pd.DataFrame:
    # A trace with jittered or rescaled coordinates lists in "meta" the fields with the raw values.
    if field_titles := trace.get("meta"):
        return pd.DataFrame(
            {
                title: list(map(_strip_html, _decode_array(trace[field])))
                for field, title in field_titles.items()
            }
        )
    coordinates = {name: _decode_array(trace[name]) for name in _COORDINATE_FIELDS if name in trace}
    if "z" in trace:
        cells = _decode_array(trace["z"])
        row_indices, column_indices = np.indices(cells.shape).reshape(2, -1)
        coordinates = {
            name: coordinates[name][indices] if name in coordinates else indices
            for name, indices in (("y", row_indices), ("x", column_indices))
        }
        coordinates["z"] = cells.ravel()
        coordinates |= {"text": _decode_array(trace["text"]).ravel()} if "text" in trace else {}
    elif trace["type"] in ("bar", "scatter") and len(coordinates) == 1:
        ((value_axis, values),) = coordinates.items()
        coordinates = {
            "y" if value_axis == "x" else "x": np.arange(len(values)),
            value_axis: values,
        }
    columns: dict[str, Any] = {"Series": _strip_html(trace["name"])} if trace.get("name") else {}
    for name, values in coordinates.items():
        axis = layout.get(f"{name}axis{trace.get(f'{name}axis', ' ')[1:]}", {})
        tick_labels = dict(
            zip(_decode_array(axis.get("tickvals", ())), axis.get("ticktext", ()), strict=False)
        )
        # Only ticks at 0, 1, 2, ... are category labels. Other ticks format a numeric scale.
        if (
            tick_labels
            and list(tick_labels) == list(range(len(tick_labels)))
            and values.dtype.kind in "iuf"
        ):
            values = np.array(
                [tick_labels.get(np.round(value), value) for value in values], dtype=object
            )
        title = _strip_html(axis.get("title", {}).get("text")) or (
            "Label" if values.dtype.kind in "OU" else "Value"
        )
        columns[f"{title} ({name})" if title in columns else title] = list(map(_strip_html, values))
    return pd.DataFrame(columns)


def _decode_array(values: Any) -> Any:
    """Return `values` as an array. Plotly serializes a NumPy array as a dict with base64 data."""
    if not isinstance(values, dict):
        return np.asarray(values)
    flat_values = np.frombuffer(base64.b64decode(values["bdata"]), values["dtype"])
    return flat_values.reshape([int(size) for size in values.get("shape", "-1").split(",")])


def _strip_html(value: Any) -> Any:
    return (
        html.unescape(re.sub(r"<[^>]+>", " ", value)).strip() if isinstance(value, str) else value
    )
