"""The controls that build a scenario from a preset, a segment and custom changes."""

from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from scrm_core.decisions.action_list import FACETS
from scrm_core.decisions.column_changes import OPERATOR_LABELS, Change, make_change
from scrm_core.decisions.scenario_presets import ScenarioPreset, build_presets
from scrm_core.decisions.scenarios import Scenario
from scrm_core.formatting import format_number
from scrm_core.ui.components.display import escape_markdown
from scrm_core.ui.state.worklists import WorklistContext

_CUSTOM_TITLE = "My own changes"
_MAX_LABEL_OPTIONS = 2000


def render_scenario_form(context: WorklistContext) -> Scenario | None:
    """Render the scenario controls; return the scenario, or None if it still needs a segment."""
    presets = build_presets(context.worklist)
    titles = [*presets, _CUSTOM_TITLE]
    help_text = "Start from a common case. You can narrow it, and add changes of your own."
    title = st.pills(
        "What happens",
        titles,
        default=titles[0],
        required=True,
        help=help_text,
        **_get_widget_options(context, "preset"),
    )
    preset = presets.get(title)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        scenario = (
            preset.build_scenario(_select_magnitude(context, preset)) if preset else Scenario()
        )
        segment = _select_segment(context, preset)
    preset_label_columns = {
        change.column for change in scenario.changes if isinstance(change.value, str)
    }
    changes = (*scenario.changes, *_select_custom_changes(context, title, preset_label_columns))
    if preset and preset.needs_segment and not segment:
        return None
    return replace(scenario, changes=changes, segment=segment)


def _get_widget_options(context: WorklistContext, name: str) -> dict[str, Any]:
    return {
        "key": f"what if {name} {context.stored_run.entry.id} {context.source_id}",
        "persist_state": "session",
    }


def _select_magnitude(context: WorklistContext, preset: ScenarioPreset) -> float | str:
    if not preset.prompt:
        return preset.default
    widget_options: dict[str, Any] = {"width": 280} | _get_widget_options(
        context, f"size {preset.title}"
    )
    if isinstance(preset.default, str):
        return str(
            st.selectbox(preset.prompt, preset.options, help="The new mode.", **widget_options)
        )
    help_text = "How big the change is."
    return float(
        st.select_slider(
            preset.prompt, preset.options, preset.default, help=help_text, **widget_options
        )
    )


def _select_segment(
    context: WorklistContext, preset: ScenarioPreset | None
) -> dict[str, tuple[str, ...]]:
    worklist, title = context.worklist, preset.title if preset else _CUSTOM_TITLE
    facets = [
        worklist.schema.find_column(worklist.frame, semantic_type) for semantic_type in FACETS
    ]
    categorical_columns = [
        feature.name for feature in worklist.run.encoder.inputs if feature.is_categorical
    ]
    columns = list(
        dict.fromkeys(
            filter(None, [preset and preset.segment_column, *facets, *categorical_columns])
        )
    )
    if not columns:
        return {}
    help_text = "The column by which to choose the rows that it happens to."
    column = st.selectbox(
        "To rows whose",
        columns,
        help=help_text,
        width=220,
        **_get_widget_options(context, f"by {title}"),
    )
    losses = pd.Series(worklist.at_risk).groupby(worklist.frame[column].array, observed=True).sum()
    labels = list(map(str, losses.nlargest(_MAX_LABEL_OPTIONS).index))
    selected_labels = st.multiselect(
        "is",
        labels,
        labels[:1] if preset and preset.needs_segment else None,
        placeholder="Anything: all rows",
        select_all=False,
        help="Those with the most at risk come first.",
        **_get_widget_options(context, f"labels {title} {column}"),
    )
    return {column: tuple(selected_labels)} if selected_labels else {}


def _select_custom_changes(
    context: WorklistContext, title: str, excluded_columns: set[str]
) -> list[Change]:
    run = context.worklist.run
    ranked_columns = context.worklist.trained_model.global_importance.compute_importance(
        context.worklist.class_index
    ).index
    column_names = st.multiselect(
        "Columns to change" if title == _CUSTOM_TITLE else "And also change",
        [name for name in ranked_columns if name not in excluded_columns],
        placeholder="Choose columns",
        select_all=False,
        help="Columns that go together, such as forecasts over several windows, move together.",
        **_get_widget_options(context, f"columns {title}"),
    )
    changes = []
    for name in column_names:
        feature = run.encoder.get_feature(name)
        get_widget_options = partial(_get_widget_options, context)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            if feature.is_categorical:
                labels = feature.labels[:_MAX_LABEL_OPTIONS]
                help_text = "Labels that the model has met."
                label = st.selectbox(
                    escape_markdown(f"{name} set to"),
                    labels,
                    help=help_text,
                    width=300,
                    **get_widget_options(f"to {name}"),
                )
                changes.append(make_change(run, name, "=", label))
                continue
            operators = list(OPERATOR_LABELS)[: 2 if feature.kind == "date" else None]
            operator = st.selectbox(
                escape_markdown(name),
                operators,
                format_func=OPERATOR_LABELS.__getitem__,
                help="How it changes.",
                width=220,
                **get_widget_options(f"sign {name}"),
            )
            unit = "days" if feature.kind == "date" else feature.unit
            typical_value_text = (
                ""
                if unit == "days"
                else f"A usual value is "
                f"{format_number(context.worklist.training_statistics.get_median(name))}."
            )
            value = st.number_input(
                "Factor" if operator == "*=" else (unit or "amount").capitalize(),
                value=1.0,
                step=0.1 if operator == "*=" else 1.0,
                format="%g",
                help=typical_value_text or "In days.",
                width=200,
                **get_widget_options(f"value {name}"),
            )
        changes.append(make_change(run, name, operator, value))
    return changes
