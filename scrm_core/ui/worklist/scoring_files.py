"""Scoring files: uploading them, reporting their data quality and evaluating past outcomes."""

from collections.abc import Callable, Mapping
from pathlib import Path

import streamlit as st

from scrm_core.decisions.open_rows import select_file_rows
from scrm_core.decisions.outcome_evaluation import (
    ACTED_ON,
    evaluate_outcomes,
    match_outcomes,
    read_listed_outcomes,
    score_for_evaluation,
)
from scrm_core.decisions.worklist import check_inputs
from scrm_core.formatting import format_count, format_list, format_number
from scrm_core.tables.table import ColumnRule, ReadOptions, Table
from scrm_core.ui.components import sidebar
from scrm_core.ui.components.display import (
    display_errors_inline,
    escape_markdown,
    render_parse_warnings,
    render_section,
)
from scrm_core.ui.components.upload import render_uploader
from scrm_core.ui.state import cache, worklists
from scrm_core.ui.state.worklists import WorklistContext
from scrm_core.workspace.records.store import RecordStore


def render_file_uploader(
    record_store: RecordStore,
    rules: Mapping[str, ColumnRule],
    validate: Callable[[Table], object],
    expanded: bool,
) -> None:
    """Render an expander that adds a scoring file from an upload or a stored table.

    Args:
        record_store: Stores the file.
        rules: The column rules of the original table, by which the file is parsed.
        validate: Called before the table is stored; rejects it by raising a `ScrmError`.
        expanded: Whether the expander is initially open.
    """
    table_entries = {entry.name: entry for entry in cache.get_workspace().tables.list_entries()}

    def store_file(
        table: Table, source: Path | None = None, options: ReadOptions | None = None
    ) -> None:
        validate(table)
        sidebar.set_selection(
            f"rows {record_store.owner.id}", record_store.scoring_files.add(table).id
        )

    key = f"add file {record_store.owner.id} {len(record_store.scoring_files.list_entries())}"
    with st.expander("Add this week's file", expanded, key=key, icon=":material/upload:"):
        left_column, right_column = st.columns(2, gap="medium")
        with left_column:
            render_uploader(
                "The same columns; it needs no outcome",
                f"rows {record_store.owner.id}",
                store_file,
                rules,
            )
        with right_column.container(horizontal=True, vertical_alignment="bottom"):
            help_text = (
                "Use this when the rows come from a query, or need a join on the Data page first."
            )
            table_name = st.selectbox(
                "Or a table from the Data page", list(table_entries), None, help=help_text
            )
            is_submitted = st.button(
                "Use it", disabled=table_name is None, help="Score that table's rows."
            )
        if is_submitted and table_name:
            with display_errors_inline():
                store_file(
                    cache.get_workspace().tables.read_with_rules(table_entries[table_name], rules)
                )
                st.rerun()


def render_run_file_uploader(context: WorklistContext, expanded: bool = False) -> None:
    """Render `render_file_uploader` for the run of `context`, validating against its question."""
    run = context.stored_run.run

    def check_file(table: Table) -> None:
        check_inputs(run, table)
        select_file_rows(table, run.question)

    render_file_uploader(context.record_store, run.table.rules, check_file, expanded)


def render_drift_warnings(context: WorklistContext) -> None:
    """Render a notice if the rows are the run's test rows, and a warning if they have drifted."""
    worklist = context.worklist
    if worklist.is_test_split:
        st.caption(
            "These are past rows that the model was tested on, shown as if they were new. "
            "To see today's risks, add this week's file."
        )
    if drifts := worklists.get_drifted_columns(context):
        drift_text = format_list((f"{drift.column} ({drift.description})" for drift in drifts), 4)
        st.warning(
            escape_markdown(
                f"These rows differ from those that the model learnt from, in {drift_text}. "
                "Check the units in the file. If the business has changed, train again on "
                "recent rows."
            ),
            icon=":material/warning:",
        )


def render_data_notes(context: WorklistContext) -> None:
    """Render notes on the missing, unknown and converted values in the worklist's rows."""
    worklist = context.worklist
    sentences = [*worklist.exposure.notes, *worklists.get_input_gaps(context)]
    if sentences:
        st.caption(escape_markdown(" ".join(sentences)))
    if worklist.notes:
        with st.expander(
            f"Reading this file left {format_count(len(worklist.notes), 'note')}", type="compact"
        ):
            render_parse_warnings(worklist.notes)


def render_outcome_evaluation(context: WorklistContext) -> None:
    """Render how a selected scoring file's risks compare with its outcomes.

    The outcomes come from an uploaded outcomes file, or else from the scoring file itself.
    """
    record_store = context.record_store
    file_entries = {
        file_entry.id: file_entry
        for file_entry in context.record_store.scoring_files.list_entries()
    }
    if not file_entries:
        st.info(
            "Add this week's file above. Once its outcomes are known, see here how its list did."
        )
        return
    default_entry = context.file and (
        record_store.scoring_files.find_previous(context.file) or context.file
    )
    selected_id = st.selectbox(
        "The list of",
        list(file_entries),
        list(file_entries).index(default_entry.id) if default_entry else 0,
        format_func=lambda entry_id: file_entries[entry_id].name,
        help="A file that you added earlier.",
        width=360,
    )
    file_entry, current_worklist = file_entries[selected_id], context.worklist
    class_name = current_worklist.run.question.classes[current_worklist.class_index]
    worklist = worklists.build_worklist_context(
        context.stored_run, current_worklist.trained_model.metadata.name, file_entry, class_name
    ).worklist
    if outcomes_entry := record_store.scoring_files.find_outcomes(file_entry):
        outcomes = match_outcomes(worklist, record_store.scoring_files.open(outcomes_entry))
    else:
        file_table = record_store.scoring_files.open(file_entry)
        worklist = score_for_evaluation(worklist, file_table)
        outcomes = read_listed_outcomes(worklist, file_table)  # type: ignore[assignment]
    if outcomes is not None:
        table = evaluate_outcomes(
            worklist, outcomes, record_store.annotations.list_all(), file_entry.created_at
        )
        high_band_counts = table.iloc[0].to_dict()
        acted_on_counts = table.loc[ACTED_ON].to_dict()
        row_name = worklist.schema.row_name
        render_section(
            f"Of {format_count(int(high_band_counts['Rows']), row_name)} at high risk that were "
            f"left "
            f"alone, {high_band_counts['Happened']:,.0f} became {worklist.event_name}; about "
            f"{format_number(round(high_band_counts['Expected']))} were expected.",
            f"Of {format_count(int(acted_on_counts['Rows']), row_name)} marked Done, "
            f"{acted_on_counts['Happened']:,.0f} did. They are counted apart, because an "
            "action that works makes the forecast look wrong. Bands follow today's costs.",
        )
        integer_column = st.column_config.NumberColumn(format="%,.0f")
        st.dataframe(
            table, column_config=dict.fromkeys(table.columns, integer_column), width="content"
        )

    def store_outcomes(table: Table, source: Path | None, options: ReadOptions) -> None:
        match_outcomes(worklist, table)
        record_store.scoring_files.add_outcomes(file_entry, table)

    required_columns = format_list(
        filter(None, [worklist.row_keys.id_column, worklist.run.question.outcome])
    )
    rules = worklist.run.table.rules
    render_uploader(
        escape_markdown(f"What happened: a file with {required_columns}"),
        f"outcomes {file_entry.id}",
        store_outcomes,
        rules,
    )
