"""Global feature importance, refined in the background for models that are slow to explain."""

from concurrent.futures import Future, ThreadPoolExecutor

import streamlit as st

from scrm_core.explanations.global_importance import GlobalImportance
from scrm_core.ui.state import cache, preload
from scrm_core.ui.state.cache import StoredRun
from scrm_core.workspace.catalog import CatalogEntry

_REFINEMENT_EFFORT = 8
_executor = ThreadPoolExecutor(1, "drivers")


def get_global_importance(stored_run: StoredRun, model_name: str) -> GlobalImportance:
    """Return the best global importance available for `model_name`.

    If the stored estimate used few rows, start a refinement. Until that finishes, return the stored
    estimate and render a notice that reruns the page on completion.
    """
    initial_importance = stored_run.run.get_model(model_name).global_importance
    if not initial_importance.has_small_sample:
        return initial_importance
    model_entries = cache.get_workspace().runs.list_model_entries(stored_run.entry)
    future = _start_refinement(
        stored_run.entry, next(entry for entry in model_entries if entry.name == model_name)
    )
    if future.done():
        return future.result()
    _poll_refinement(future, len(initial_importance.matrix))
    return initial_importance


@cache.cached(40)
def _start_refinement(
    run_entry: CatalogEntry, model_entry: CatalogEntry
) -> Future[GlobalImportance]:
    run = cache.load_run_without_models(run_entry)
    trained_model = cache.load_model(run_entry, model_entry)

    def compute_importance() -> GlobalImportance:
        preload.import_recipe_modules(trained_model.metadata.recipe)
        return run.build_explainer(trained_model.load_final_model()).compute_global_importance(
            run.seed, budget_multiplier=_REFINEMENT_EFFORT
        )

    return _executor.submit(compute_importance)


@st.fragment(run_every=1)
def _poll_refinement(future: Future[GlobalImportance], row_count: int) -> None:
    if future.done():
        st.rerun()
    st.caption(
        f"A first picture, from {row_count:,} rows. It redraws when more have been worked out."
    )
