"""One study's tab: its problem, its method diagram, and the results of its replication."""

import json
from itertools import pairwise, product

import plotly.io
import streamlit as st

from scrm_core.research.studies.registry import STUDIES
from scrm_core.research.studies.results import SIMULATED_DATA_CAVEAT, StudyResult
from scrm_core.tables.demos.registry import DEMOS, format_simulated_name
from scrm_core.ui.components import job_progress
from scrm_core.ui.components.display import (
    escape_markdown,
    render_chart,
    render_headline,
    render_section,
    render_simulated_badge,
)
from scrm_core.ui.state import cache
from scrm_core.workspace.demos import find_demo, get_or_add_demo
from scrm_core.workspace.jobs.tasks import ReplicateStudyTask

_DEMO_OPTION = "demo"
_GRAPHVIZ_STYLE = """rankdir=LR; bgcolor=transparent; nodesep=0.08; ranksep=0.3; \
edge [color="#8A929B"];
node [shape=box, style="rounded,filled", color="#1D6FB0", fontcolor=white, fontname=Helvetica,
fontsize=13, height=0.3];"""


def render_study(study_name: str) -> None:
    """Render the study `study_name`, a button that replicates it, and its stored result."""
    spec, workspace = STUDIES[study_name], cache.get_workspace()
    render_headline(spec.problem)
    st.graphviz_chart(
        _build_method_graph(spec.stages), alt=" Then: ".join(map(", ".join, spec.stages))
    )
    demo_entry = find_demo(workspace, spec.demo_name)
    other_entries = {
        entry.id: entry for entry in workspace.tables.list_entries() if entry != demo_entry
    }
    options = {_DEMO_OPTION: format_simulated_name(DEMOS[spec.demo_name][0])} | {
        entry_id: entry.name for entry_id, entry in other_entries.items()
    }
    with st.container(horizontal=True, vertical_alignment="bottom"):
        selected = st.selectbox(
            "Run it on",
            list(options),
            format_func=options.__getitem__,
            key=f"table of {study_name}",
            persist_state="session",
            help="The matching demo, or a table of yours with its outcome from the Data page.",
            width=300,
        )
        button_slot = st.empty()
        if selected == _DEMO_OPTION or cache.load_table(other_entries[selected]).simulated:
            render_simulated_badge(SIMULATED_DATA_CAVEAT)
        st.caption(escape_markdown(f"{spec.authors}. {spec.budget} It takes under 30 seconds."))
    entry, task = other_entries.get(selected, demo_entry), ReplicateStudyTask(study_name)
    active_jobs = entry and job_progress.render_jobs(entry, lambda job_task: job_task == task)
    help_text = "Once as it was published, and once without its leaks. No model is kept."
    if button_slot.button(
        "Run the study",
        type="primary",
        icon=":material/play_arrow:",
        disabled=bool(active_jobs),
        help=help_text,
    ):
        job_progress.submit_job(entry or get_or_add_demo(workspace, spec.demo_name), task)
    if result := entry and workspace.get_record_store(entry).study_results.find(study_name):
        _render_result(result, spec.protocol)


def _render_result(result: StudyResult, protocol: str) -> None:
    left_column, right_column = st.columns([3, 2], gap="large")
    left_column.table(result.table())
    with right_column:
        render_section("Why they differ")
        st.markdown(escape_markdown(result.why))
        st.caption(escape_markdown(protocol))
        st.info(escape_markdown(result.caveat), icon=":material/science:")
    st.caption(
        "The charts that the study shows, from our leak-free run unless a title says otherwise."
    )
    for start in range(0, len(result.exhibits), 2):
        for column, study_figure in zip(
            st.columns(2, gap="large"), result.exhibits[start : start + 2], strict=False
        ):
            with column:
                render_section(study_figure.title)
                render_chart(
                    plotly.io.from_json(study_figure.figure, skip_invalid=True), study_figure.title
                )


def _build_method_graph(stages: tuple[tuple[str, ...], ...]) -> str:
    """Return Graphviz DOT source that links each node of a stage to each node of the next."""
    edges = (edge for stage, next_stage in pairwise(stages) for edge in product(stage, next_stage))
    edge_statements = (
        " -> ".join(json.dumps(node, ensure_ascii=False) for node in edge) for edge in edges
    )
    return f"digraph {{ {_GRAPHVIZ_STYLE} {'; '.join(edge_statements)} }}"
