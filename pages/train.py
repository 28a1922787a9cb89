"""The Train page: choose models, start training and show its progress."""

import pandas as pd
import streamlit as st

from scrm_core.formatting import format_count, format_duration, format_list
from scrm_core.runs.batch_training import assign_model_names, estimate_training_seconds
from scrm_core.runs.notices import format_rebuild_notice
from scrm_core.ui.components import job_progress, sidebar
from scrm_core.ui.components.display import escape_markdown, render_heading, render_section
from scrm_core.ui.state import cache
from scrm_core.ui.training import model_form
from scrm_core.ui.training.run_selector import select_run
from scrm_core.workspace.jobs.tasks import TrainTask

WORKER_START_SECONDS = 3

run_handle = select_run()
run, heading_container = run_handle.run, st.container()
run_entry = run_handle.stored_run and run_handle.stored_run.entry
active_jobs = (
    job_progress.render_jobs(run_entry, lambda task: isinstance(task, TrainTask))
    if run_entry
    else []
)

objective = f"predict {run.question.outcome} from {format_count(len(run.question.inputs), 'input')}"
if active_jobs:
    headline = f"Training models to {objective}."
elif run.models:
    headline = f"Ready: {format_count(len(run.models), 'model')} to {objective}."
else:
    headline = f"Choose models to {objective}, or keep the default."
row_count = len(run.split.development)
with heading_container:
    render_heading("Train", headline, run)
    st.caption(
        escape_markdown(f"{format_count(row_count, 'row')} to learn from. {run.split.reason}")
    )

if run.models and run_handle.stored_run:
    with st.container(horizontal=True):
        for label, page in (("See what is at risk", "summary"), ("Compare the models", "compare")):
            if st.button(
                label, type="primary" if page == "summary" else "secondary", help="For this run."
            ):
                sidebar.set_selection("run", run_handle.stored_run.entry.id)
                st.switch_page(f"pages/{page}.py")

selected_recipes = model_form.select_recipes(list(run.models))
queued_recipes = [
    recipe for job in active_jobs if isinstance(job.task, TrainTask) for recipe in job.task.recipes
]
new_recipes = [
    recipe
    for recipe in assign_model_names(run, selected_recipes).values()
    if recipe not in queued_recipes
]
base_recipes = [recipe.network_recipe or recipe for recipe in new_recipes]
budget_labels = {
    f"{recipe.model} {recipe.row_budget:,}": 0
    for recipe in base_recipes
    if (recipe.row_budget or row_count) < row_count
}
if budget_labels:
    st.caption(f"Row budgets, which keep the rare classes whole: {format_list(budget_labels, 20)}.")
label = f"Train {format_count(len(new_recipes), 'model')}" if new_recipes else "Train"
with st.container(horizontal=True, vertical_alignment="center"):
    is_submitted = st.button(
        label,
        type="primary",
        icon=":material/play_arrow:",
        disabled=not new_recipes,
        help="The models chosen above that this run lacks.",
    )
    if new_recipes:
        estimated_seconds = WORKER_START_SECONDS + sum(estimate_training_seconds(run, new_recipes))
        st.caption(f"It will take about {format_duration(estimated_seconds)} on two cores.")
        if (quota := cache.get_workspace().quota) and estimated_seconds > quota.job_timeout_seconds:
            st.caption(
                f"Here a job stops after {format_duration(quota.job_timeout_seconds)}; Retry does "
                f"the rest."
            )
if not new_recipes and not active_jobs:
    st.caption("Pick another model, or change a setting, to train more.")
if is_submitted:
    entry = run_handle.get_or_create_entry()
    sidebar.set_selection("run", entry.id)
    job_progress.submit_job(entry, TrainTask(tuple(new_recipes)))

if run.models:
    render_section("Trained so far")
    model_metadata = [run.models[name].metadata for name in run.ranking]
    model_table = pd.DataFrame(
        {
            "Model": metadata.name,
            "Settings": metadata.recipe.override_summary or "defaults",
            "Seconds": round(metadata.seconds, 1),
            "Notes": " ".join([*metadata.notes, format_rebuild_notice(metadata)]),
        }
        for metadata in model_metadata
    )
    st.dataframe(model_table, hide_index=True, height="content")
