"""The Drivers page: global feature importance and risk factors."""

import streamlit as st

from scrm_core.charts.explanations import plot_beeswarm, plot_dependence, plot_importance
from scrm_core.explanations.reason_codes import format_trend
from scrm_core.formatting import format_list, format_p_value, format_percent
from scrm_core.ui.components import sidebar
from scrm_core.ui.components.display import render_chart, render_heading, render_section
from scrm_core.ui.state import worklists
from scrm_core.ui.training import feature_importance

MAX_PLOTTED_FEATURES = 12

stored_run = sidebar.select_trained_run("Drivers")
run = stored_run.run
global_importance = feature_importance.get_global_importance(
    stored_run, sidebar.select_model(stored_run)
)
class_index = run.get_class_index(sidebar.select_class(stored_run))
mean_importance = global_importance.compute_importance(class_index)
top_feature, *next_features = mean_importance.index[:3]

next_features_text = f", followed by {format_list(next_features)}" if next_features else ""
render_heading(
    "Drivers",
    f"{top_feature} matters most "
    f"({format_trend(global_importance, top_feature, class_index)}){next_features_text}.",
    run,
)

left_column, right_column = st.columns(2, gap="large")
with left_column:
    render_section(
        "How much each input matters", "How far it moves a row's risk, up or down, on average."
    )
    render_chart(plot_importance(mean_importance.head(MAX_PLOTTED_FEATURES)), "SHAP importance")
with right_column:
    render_section(
        "Which way it pushes", "Each dot is a row. To the right, the input raised its risk."
    )
    render_chart(
        plot_beeswarm(
            global_importance, list(mean_importance.index[:MAX_PLOTTED_FEATURES]), class_index
        ),
        "SHAP beeswarm",
    )

feature_name = st.selectbox(
    "Look closer at",
    list(mean_importance.index),
    help="Every input, from the most important down.",
    width=360,
)
render_section(
    f"{feature_name}: {format_trend(global_importance, feature_name, class_index)}",
    "Above zero, that value raised a row's risk.",
)
render_chart(plot_dependence(global_importance, feature_name, class_index), "SHAP dependence")
st.caption(
    f"SHAP values of {len(global_importance.matrix):,} training rows. Risky rows are "
    "over-represented among the dots so that you can see them; the averages correct for "
    "that. These are patterns that the model found, which need not be causes."
)

factors_expander = st.expander(
    "What raises and lowers it, and what to do", on_change="rerun", key="factors"
)
if factors_expander.open:
    factors = worklists.get_risk_factors(stored_run, class_index)
    factor_table = {
        "Factor": factors["factor"],
        "Raises it": factors["worst"]
        + ": "
        + factors["worst_rate"].map(format_percent).astype("str"),
        "Lowers it": factors["best"]
        + ": "
        + factors["best_rate"].map(format_percent).astype("str"),
        "What to do": factors["advice"],
        "Chi-square": factors["chi_square"].map("{:,.1f}".format),
        "Degrees of freedom": factors["df"],
        "p": factors["p"].map(format_p_value),
    }
    factors_expander.dataframe(factor_table, hide_index=True, height="content")
    factors_expander.caption(
        "How often it happened in the training rows, counting one row per order, with no model. "
        "A difference counts as real if p is under 0.05 divided by the number of factors."
    )
