"""Sensitivity analysis of one row: a control per adjustable feature, and its response curve."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from scrm_core.charts import risks
from scrm_core.decisions.sensitivity import (
    Lever,
    LeverValue,
    build_levers,
    compute_sensitivity,
    resolve_settings,
    update_settings,
)
from scrm_core.formatting import format_list, format_percent
from scrm_core.ui.components.display import escape_markdown, render_chart, render_headline
from scrm_core.ui.state.worklists import WorklistContext


def render_sensitivity(context: WorklistContext, row_index: int) -> None:
    """Render the controls and response curves of the worklist's row `row_index`."""
    if controls := build_levers(context.worklist, row_index):
        _render_controls_and_curves(context, row_index, controls)
    else:
        st.info("The model reads nothing here that could be set to another value.")


@st.fragment
def _render_controls_and_curves(
    context: WorklistContext, row_index: int, controls: list[Lever]
) -> None:
    worklist, headline_slot = context.worklist, st.empty()
    key_prefix = f"lever {context.key} {row_index} {st.session_state.get('lever resets', 0)}"
    # The stored overrides are the only state. Each control is rendered from the resolved value.
    overrides_key = f"{key_prefix} settings {[control.feature.name for control in controls]}"
    overrides = st.session_state.get(overrides_key, {})
    values = resolve_settings(worklist, row_index, controls, overrides)

    def store_override(name: str, value: LeverValue | None) -> None:
        stored_overrides = st.session_state.get(overrides_key, {})
        st.session_state[overrides_key] = update_settings(worklist, stored_overrides, name, value)

    for column, control in zip(st.columns(len(controls), gap="medium"), controls, strict=True):
        name = control.feature.name
        with column:
            _render_control(
                control, values[name], f"{key_prefix} {name}", partial(store_override, name)
            )
    response = compute_sensitivity(worklist, row_index, controls, overrides)

    title = worklist.row_keys.format_title(row_index)
    current_risk_text = format_percent(worklist.risk[row_index])
    with headline_slot:
        if any(values[control.feature.name] != control.current_value for control in controls):
            render_headline(
                "With these changes, "
                f"{title} goes from {current_risk_text} to {format_percent(response.risk)} risk."
            )
        else:
            render_headline(
                f"{title} is at {current_risk_text} risk. Move a control to see what changes it."
            )
    target_risk = float(worklist.band_assignment.target_risk[row_index])
    render_chart(
        risks.plot_response_curves(controls, response.curves, values, target_risk),
        "Response curves",
    )
    if response.out_of_range_columns:
        st.warning(
            escape_markdown(
                f"{format_list(response.out_of_range_columns)}: beyond anything that the model "
                f"learnt from."
            ),
            icon=":material/warning:",
        )
    legend_text = (
        f"Each curve moves one control. Actions aim for "
        f"the dotted line, {format_percent(target_risk)}."
    )
    st.caption(escape_markdown(" ".join([legend_text, *response.notes])))
    st.button("Back to today's values", on_click=_reset_controls, help="Undo every change above.")


def _render_control(
    control: Lever,
    value: LeverValue | None,
    key: str,
    on_select: Callable[[LeverValue | None], None],
) -> None:
    """Render one control.

    Options are identified by index, because a missing value and an unseen label are distinct.
    """
    feature, original_value = control.feature, control.current_value
    options: list[LeverValue | None] = list(control.get_options(value))
    if original_value not in options:
        options.insert(0, original_value)

    def format_option(index: int) -> str:
        value = options[index]
        unit = (feature.unit or "").removesuffix("s" * (value == 1))
        value_text = f"{value:,.10g} {unit}" if isinstance(value, float) else value
        return (
            str(value_text or "blank")
            if feature.is_categorical
            else escape_markdown(value_text or "blank")
        )

    widget: Any = st.selectbox if feature.is_categorical else st.select_slider
    # Assigning an unchanged value would undo key presses that are still in flight.
    if st.session_state.get(key) != options.index(value):
        st.session_state[key] = options.index(value)
    widget(
        escape_markdown(feature.name),
        range(len(options)),
        format_func=format_option,
        key=key,
        on_change=lambda: on_select(options[st.session_state[key]]),
        help=f"Today: {escape_markdown(feature.format_value(original_value))}.",
    )


def _reset_controls() -> None:
    st.session_state["lever resets"] = st.session_state.get("lever resets", 0) + 1
