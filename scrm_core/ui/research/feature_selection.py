"""The Lab page's feature selection: its settings and results."""

import pandas as pd
import streamlit as st

from scrm_core.evaluation.metrics import METRICS
from scrm_core.formatting import format_p_value
from scrm_core.models.recipe import make_recipe
from scrm_core.research.charts import feature_selection as charts
from scrm_core.research.lab.apso import RULE_TITLES
from scrm_core.research.lab.metric_weights import compute_metric_weights
from scrm_core.research.lab.selection_result import (
    ALL_FEATURES,
    APSO,
    Selection,
    SelectionSettings,
    restrict_features,
)
from scrm_core.ui.components import job_progress, sidebar
from scrm_core.ui.components.display import render_chart, render_headline, render_section
from scrm_core.ui.state import cache
from scrm_core.ui.state.cache import StoredRun
from scrm_core.workspace.jobs.tasks import SelectFeaturesTask, TrainTask

_TAB_TITLES = ("Weights and steps", "The seven classifiers", "Each input")


def render_feature_selection(stored_run: StoredRun) -> None:
    """Render the form that starts feature selection for `stored_run`, and the last result."""
    workspace = cache.get_workspace()
    selection = workspace.get_record_store(stored_run.entry).selection.load()
    render_headline(
        selection.verdict()
        if selection
        else "Find the few inputs that are enough. It takes about a minute."
    )
    if not job_progress.render_jobs(
        stored_run.entry, lambda task: isinstance(task, SelectFeaturesTask)
    ):
        with st.expander("Select again", not selection) if selection else st.container():
            if settings := _render_settings_form(
                selection.settings if selection else SelectionSettings()
            ):
                job_progress.submit_job(stored_run.entry, SelectFeaturesTask(settings))
    if not selection:
        return
    _render_subsets(selection)
    help_text = "A new run on the same split, with the default model."
    if st.button(
        "Train on the selected inputs", type="primary", icon=":material/play_arrow:", help=help_text
    ):
        entry = workspace.runs.add(
            restrict_features(stored_run.run, selection.selected_features),
            f"{stored_run.entry.name} (selected)",
        )
        workspace.jobs.submit(entry, TrainTask((make_recipe(),)))
        sidebar.set_selection("run", entry.id)
        st.switch_page("pages/summary.py")

    steps_tab, classifiers_tab, features_tab = st.tabs(
        _TAB_TITLES, on_change="rerun", key="selection view"
    )
    if steps_tab.open:
        left_column, right_column = steps_tab.columns(2, gap="large")
        with left_column:
            threshold = selection.settings.threshold
            render_section(
                "Six weights per input",
                f"As ranks. Strong has six above {threshold:g}, and weak four or five. "
                f"The best {charts.MAX_PLOTTED_FEATURES} at most are drawn.",
            )
            render_chart(charts.plot_feature_weights(selection), "Six weights per input")
        with right_column:
            render_section(
                "The steps", f"An input is kept if: {RULE_TITLES[selection.settings.rule].lower()}."
            )
            render_chart(charts.plot_trials(selection.trials), "Forward steps")
    if classifiers_tab.open:
        with classifiers_tab:
            _render_classifier_scores(selection)
    if features_tab.open:
        with features_tab:
            _render_feature_profiles(selection, stored_run)


def _render_settings_form(defaults: SelectionSettings) -> SelectionSettings | None:
    with st.form("selection", border=False):
        with st.container(horizontal=True):
            help_text = (
                "Weights are ranks, so 0.5 rejects about half the inputs. Lower queues more."
            )
            threshold = st.number_input(
                "Weight threshold", 0.0, 0.95, defaults.threshold, 0.05, help=help_text
            )
            rules = list(RULE_TITLES)
            help_text = "The last two are the study's; they need a mark."
            rule = st.selectbox(
                "Keep an input if",
                rules,
                rules.index(defaults.rule),
                RULE_TITLES.__getitem__,
                help=help_text,
            )
            min_score = st.number_input(
                "Mark", 0.0, 0.99, defaults.mark, 0.01, help="A score to exceed."
            )
            help_text = "With ten agents. Each takes a few seconds; 0 leaves binary PSO out."
            iteration_count = st.number_input(
                "Binary PSO iterations", 0, 80, defaults.swarm_iterations, help=help_text
            )
        is_submitted = st.form_submit_button(
            "Select inputs", type="primary", help="Start APSO with these settings."
        )
    return SelectionSettings(threshold, rule, min_score, iteration_count) if is_submitted else None


def _render_subsets(selection: Selection) -> None:
    rows = [
        {
            "Method": title,
            "Inputs": len(subset.inputs),
            "Held-out ROC AUC": f"{subset.roc_auc:.3f}",
            "Held-out PR AUC": f"{subset.pr_auc:.3f}",
            "Fitness": f"{subset.fitness:.3f}",
            "Seconds to choose": round(subset.seconds, 1),
            "Which": "All" if title == ALL_FEATURES else ", ".join(subset.inputs),
        }
        for title, subset in selection.subsets.items()
    ]
    st.dataframe(
        rows,
        hide_index=True,
        row_height=62,
        column_config={"Which": st.column_config.Column(width=360)},
    )
    st.caption(
        f"Inputs were judged on {selection.rows:,} training rows, one per order. Each subset "
        "was then given to boosting, and scored once on the test rows."
    )


def _render_classifier_scores(selection: Selection) -> None:
    weights = compute_metric_weights()
    table = pd.DataFrame(selection.measures).T
    table["Score"] = table @ pd.Series(weights) / sum(weights.values())
    column_titles = {
        name: f"{METRICS[name].title} × {weight:g}" for name, weight in weights.items()
    }
    render_section(
        f"The selected inputs' fitness is {selection.subsets[APSO].fitness:.3f}, the lowest score.",
        "A score is the weighted mean of six measures, over five folds. A measure weighs as "
        "much as the share of eight changes to a confusion matrix that alter it.",
    )
    st.dataframe(table.rename(columns=column_titles).map("{:.3f}".format).rename_axis("Classifier"))
    render_section("Each classifier's score at every step")
    trial_rows = [
        {"Input": trial.input, "Kept": trial.kept, **trial.scores} for trial in selection.trials
    ]
    column_config = dict.fromkeys(selection.measures, st.column_config.NumberColumn(format="%.3f"))
    st.dataframe(trial_rows, hide_index=True, column_config=column_config)


def _render_feature_profiles(selection: Selection, stored_run: StoredRun) -> None:
    profiles = dict(
        sorted(selection.profiles.items(), key=lambda item: item[1].df - item[1].chi_square)
    )
    left_column, right_column = st.columns(2, gap="large")
    test_rows = [
        {
            "Input": name,
            "Grade": profile.grade,
            "Selected": name in selection.selected_features,
            "Chi-square": profile.chi_square,
            "df": profile.df,
            "p": format_p_value(profile.p),
        }
        for name, profile in profiles.items()
    ]
    column_config = {"Chi-square": st.column_config.NumberColumn(format="%,.1f")}
    left_column.dataframe(test_rows, hide_index=True, height=480, column_config=column_config)
    with right_column:
        name = st.selectbox(
            "Distribution by class of", list(profiles), help="In the training rows."
        )
        render_chart(
            charts.plot_class_distributions(profiles[name], stored_run.run.question.classes),
            "Distribution by class",
        )
