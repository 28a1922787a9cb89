"""The comparison of optimizers, shown on the Lab and Demand pages."""

import streamlit as st

from scrm_core.evaluation import statistical_tests
from scrm_core.formatting import format_duration, format_list, format_p_value
from scrm_core.models.recipe import make_recipe
from scrm_core.models.registry import DEFAULT_VOTING_MEMBERS
from scrm_core.optimizers.registry import (
    DEFAULT_AGENT_COUNT,
    DEFAULT_ITERATION_COUNT,
    DEFAULT_RUN_COUNT,
)
from scrm_core.research.charts import optimizers as charts
from scrm_core.research.lab.optimizer_comparison import OptimizerComparison, vote_contest
from scrm_core.runs.batch_training import estimate_training_seconds
from scrm_core.ui.components import job_progress
from scrm_core.ui.components.display import (
    escape_markdown,
    render_chart,
    render_headline,
    render_section,
)
from scrm_core.ui.state import cache, preload
from scrm_core.ui.state.cache import StoredRun
from scrm_core.workspace.jobs.tasks import TrainTask

_TAB_TITLES = ("Convergence and weights", "Spread of the runs", "Tests", "Held-out rows")


def render_voting_comparison(stored_run: StoredRun) -> None:
    """Render the choice of ensemble members, and compare optimizers on their voting weights.

    Offers to train the voting ensemble, and its missing members, if `stored_run` lacks it.
    """
    run, headline_slot = stored_run.run, st.container()
    base_model_names = [
        name for name in run.ranking if not run.models[name].metadata.recipe.member_names
    ]
    member_names = st.multiselect(
        "Models that vote",
        list(dict.fromkeys([*DEFAULT_VOTING_MEMBERS, *base_model_names])),
        DEFAULT_VOTING_MEMBERS,
        select_all=False,
        key=f"members {stored_run.entry.id}",
        persist_state="session",
        help="The optimisers look for the weights with the least squared error on validation rows.",
    )
    voting_recipe = (
        make_recipe("vote-scdg", settings={"members": ",".join(member_names)})
        if len(member_names) > 1
        else None
    )
    active_jobs = job_progress.render_jobs(
        stored_run.entry, lambda task: isinstance(task, TrainTask)
    )
    untrained_names = [name for name in member_names if name not in run.models]
    if voting_recipe and not untrained_names:
        comparison = _compare_optimizers(stored_run, tuple(member_names))
        with headline_slot:
            render_headline(comparison.format_objective_verdict())
            st.markdown(escape_markdown(comparison.format_holdout_verdict()))
        render_comparison(comparison)
    else:
        with headline_slot:
            render_headline(
                f"The vote needs {format_list(untrained_names)} trained first."
                if voting_recipe
                else "Choose two or more models."
            )
    if (
        voting_recipe
        and not active_jobs
        and voting_recipe
        not in [trained_model.metadata.recipe for trained_model in run.models.values()]
    ):
        estimated_seconds = sum(
            estimate_training_seconds(run, [*map(make_recipe, untrained_names), voting_recipe])
        )
        label = "Train them, and their vote" if untrained_names else "Add this vote to the run"
        help_text = (
            "As the model vote-scdg, for every page. "
            f"It takes about {format_duration(estimated_seconds + 3)}."
        )
        if st.button(label, type="primary", icon=":material/play_arrow:", help=help_text):
            job_progress.submit_job(stored_run.entry, TrainTask((voting_recipe,)))


def render_comparison(comparison: OptimizerComparison) -> None:
    """Render the convergence, distribution, statistical test and holdout tabs of `comparison`."""
    convergence_tab, distribution_tab, tests_tab, holdout_tab = st.tabs(
        _TAB_TITLES, on_change="rerun", key="contest view"
    )
    number_column = st.column_config.NumberColumn(format="%.6f")
    if convergence_tab.open:
        left_column, *weight_columns = convergence_tab.columns(
            [3, 2] if comparison.member_names else 1, gap="large"
        )
        with left_column:
            render_section(
                "Convergence",
                f"{DEFAULT_RUN_COUNT} runs of {DEFAULT_AGENT_COUNT} agents and "
                f"{DEFAULT_AGENT_COUNT * (DEFAULT_ITERATION_COUNT + 1)} evaluations "
                "each. A band holds half the runs.",
            )
            render_chart(charts.plot_convergence(comparison), "Convergence")
        for column in weight_columns:
            with column:
                render_section("The weights found", "Each optimiser's middle run.")
                render_chart(charts.plot_member_weights(comparison.weights), "Weights found")
    if distribution_tab.open:
        left_column, right_column = distribution_tab.columns(2, gap="large")
        with left_column:
            render_chart(charts.plot_gap_boxes(comparison), "Box plots of the runs")
        with right_column:
            render_chart(charts.plot_gap_histograms(comparison), "Histograms of the runs")
        table = statistical_tests.summarize_runs(comparison.final_objectives).rename(
            columns=str.capitalize
        )
        distribution_tab.dataframe(
            table.rename_axis("Objective"),
            column_config=dict.fromkeys(table.columns, number_column),
        )
    if tests_tab.open:
        with tests_tab:
            _render_statistical_tests(comparison)
    if holdout_tab.open:
        column_titles = {
            "loss": "Squared error",
            "gap": f"Gap to {comparison.reference_name}",
            "margin": "95% margin",
        }
        table = comparison.holdout_summary.rename(columns=column_titles).rename_axis("Weights")
        holdout_tab.dataframe(
            table, column_config=dict.fromkeys(table.columns, number_column), height="content"
        )
        holdout_tab.caption(
            "A gap smaller than its margin could be chance. Nothing was chosen on these rows."
        )


def _render_statistical_tests(comparison: OptimizerComparison) -> None:
    reference_name = comparison.reference_name
    anova = statistical_tests.compute_anova(comparison.final_objectives)
    render_section(
        f"One-way ANOVA: F({anova.df_between}, {anova.df_within}) = {anova.f_statistic:.3g}, p "
        f"{format_p_value(anova.p_value)}.",
        "These tests tell optimisers apart by their own noise. A difference can be real and far "
        "too small to matter, and it says nothing about new rows.",
    )
    rank_sum_tests = statistical_tests.compute_rank_sum_tests(
        comparison.final_objectives, reference_name
    )
    verdicts = (
        rank_sum_tests["z"]
        .gt(0)
        .map({True: f"{reference_name} is lower", False: f"{reference_name} is higher"})
    )
    table = {
        f"Wilcoxon rank-sum against {reference_name}": rank_sum_tests.index,
        "z": rank_sum_tests["z"].round(2),
        "p": rank_sum_tests["p"].map(format_p_value),
        "p after Holm's correction": rank_sum_tests["corrected"].map(format_p_value),
        "At 5%": verdicts.where(rank_sum_tests["corrected"] < 0.05, "A tie"),
    }
    st.dataframe(table, hide_index=True)
    residuals = statistical_tests.compute_residuals(comparison.final_objectives)
    for column, title, plot in zip(
        st.columns(3),
        ("Residuals", "Heteroscedasticity", "QQ plot"),
        (charts.plot_residuals, charts.plot_heteroscedasticity, charts.plot_normal_quantiles),
        strict=True,
    ):
        with column:
            render_section(title)
            render_chart(plot(residuals), title)
    st.caption(
        "ANOVA assumes an even spread and dots on the QQ line. If not, go by the rank-sum tests."
    )


@cache.cached(4, "Running the optimisers…")
def _compare_optimizers(
    stored_run: StoredRun, member_names: tuple[str, ...]
) -> OptimizerComparison:
    preload.import_modules("statsmodels.stats.oneway")
    return vote_contest(stored_run.run, member_names)
