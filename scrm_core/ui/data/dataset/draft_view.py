"""The view of a draft: the one question that blocks it, and what has been added so far."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

import streamlit as st

from scrm_core.erp.loading import Requirement, list_missing_requirements
from scrm_core.erp.mapping import MappedSheet, SourceMapping
from scrm_core.erp.options import DatasetOptions, MissingFactorError
from scrm_core.errors import AmbiguousError, ReadError
from scrm_core.formatting import format_list
from scrm_core.ui.components.display import escape_markdown, render_headline
from scrm_core.ui.data.dataset import drafts, routing, table_shortcuts
from scrm_core.ui.data.dataset.drafts import Draft
from scrm_core.ui.data.dataset.mapping_editor import assign_field, render_mapping_editor

_REMEDIES: dict[Requirement, tuple[str, str]] = {
    "stock": ("Add a file with each item's quantity on hand.", "on_hand"),
    "demand": ("Add a file of sales, with an item, a date and a quantity.", "demand"),
}


def render_draft(draft: Draft) -> None:
    """Render the question or error of `draft`, and the mapping of its sources so far."""
    mapped_sheets = routing.map_provisionally(draft.sheets, draft.options, date.today())
    with st.container(border=True):
        if options := _render_question(draft, mapped_sheets):
            _save_with_options(draft, options)
            st.rerun()
        st.button(
            "Discard these files" if draft.sheets else "Discard the change",
            icon=":material/close:",
            type="tertiary",
            help="Nothing that is stored is changed.",
            on_click=drafts.set_draft,
            args=(None,),
        )
    if not draft.sheets:
        return
    mappings = [
        replace(mapped.describe({}, ()), source_index=draft.sources.index(mapped.sheet.source))
        for mapped in mapped_sheets
    ]

    def render_source_actions(mapping: SourceMapping, key: str) -> None:
        source = draft.sources[mapping.source_index]
        if use := table_shortcuts.select_table_use(mapping, key, len(mappings) == 1):
            table_shortcuts.request_table(source, mapping.name, draft.options, use)
        help_text = "Leave this file out."
        if st.button(
            "Remove", f"{key} remove", help_text, icon=":material/delete:", type="tertiary"
        ):
            draft.remove_source(source)
            drafts.set_draft(draft if draft.sheets else None)
            if draft.sheets and not draft.unrelated_names:
                drafts.start_save(draft)
            st.rerun()

    render_mapping_editor(
        mappings,
        draft.options,
        lambda options: _save_with_options(draft, options),
        render_source_actions,
    )


def _save_with_options(draft: Draft, options: DatasetOptions) -> None:
    draft.options = options
    if not draft.unrelated_names:
        drafts.start_save(draft)


def _render_question(draft: Draft, mapped_sheets: Sequence[MappedSheet]) -> DatasetOptions | None:
    """Render what blocks `draft`, and return the options to save it with once it is answered."""
    if draft.entry and draft.unrelated_names:
        return _ask_destination(draft, draft.entry.name)
    if isinstance(draft.error, MissingFactorError):
        return _ask_factor(draft.error, draft.options)
    if isinstance(draft.error, AmbiguousError):
        return _ask_choice(draft.error, draft.options)
    if isinstance(draft.error, ReadError):
        keyed_sheets = [mapped for mapped in mapped_sheets if "item" in mapped.columns]
        missing_requirements = list_missing_requirements(keyed_sheets)
        for mapped in mapped_sheets:
            is_needed = not mapped.sheet.is_optional or not set(missing_requirements) <= set(
                list_missing_requirements([mapped])
            )
            if is_needed and mapped.profiles and "item" not in mapped.columns:
                render_headline(f"Which column of {mapped.sheet.name} identifies the item?")
                return _ask_column("Item column", [mapped], "item", draft.options)
        is_mapped = all(mapped.profiles or mapped.sheet.is_optional for mapped in mapped_sheets)
        if missing_requirements and is_mapped and not draft.entry:
            return _ask_for_table(missing_requirements[0], mapped_sheets, draft.options)
    if draft.error:
        st.error(escape_markdown(draft.error), icon=":material/error:")
    else:
        render_headline("These files have not been read yet.")
    is_clicked = st.button("Read the files", type="primary", help="With the mapping below.")
    return draft.options if is_clicked else None


def _ask_destination(draft: Draft, dataset_name: str) -> DatasetOptions | None:
    render_headline(
        f"{dataset_name} has other columns or items than {format_list(draft.unrelated_names, 4)}. "
        "Do they belong together?"
    )
    with st.container(horizontal=True):
        is_refresh = st.button(
            escape_markdown(f"Add to {dataset_name}"), help="This makes a new version of it."
        )
        is_new = st.button("Start a new dataset", help="The open dataset stays as it is.")
    if is_new:
        draft.entry, draft.options = None, DatasetOptions()
    if not (is_refresh or is_new):
        return None
    draft.unrelated_names = []
    return draft.options


def _ask_choice(error: AmbiguousError, options: DatasetOptions) -> DatasetOptions | None:
    render_headline(str(error))
    with st.container(horizontal=True):
        answers = [
            answer
            for answer, label in error.choices.items()
            if st.button(escape_markdown(label), f"answer {answer}", "You can take it back later.")
        ]
    return options.with_answer(error.option, answers[0]) if answers else None


def _ask_factor(error: MissingFactorError, options: DatasetOptions) -> DatasetOptions | None:
    render_headline(str(error))
    with (
        st.form(f"factor {error.subject}", border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        factor = st.number_input(
            escape_markdown(f"One {error.subject} is"),
            min_value=0.0,
            value=None,
            format="%g",
            help="A number above 0.",
            width=200,
        )
        is_submitted = st.form_submit_button("Use this number", type="primary")
    if is_submitted and not factor:
        st.warning("Type a number above 0.")
    if not (is_submitted and factor):
        return None
    return options.with_answer(error.option, f"{error.subject}={factor!r}")


def _ask_for_table(
    requirement: Requirement, mapped_sheets: Sequence[MappedSheet], options: DatasetOptions
) -> DatasetOptions | None:
    remedy, field = _REMEDIES[requirement]
    render_headline(f"A plan also needs {requirement}. {remedy}")
    tables = ("items", "stock", "sales") if field == "on_hand" else ("items", "stock")
    candidates = [mapped for mapped in mapped_sheets if mapped.table in tables]
    return _ask_column(f"Or choose the column that holds {requirement}", candidates, field, options)


def _ask_column(
    label: str, mapped_sheets: Sequence[MappedSheet], field: str, options: DatasetOptions
) -> DatasetOptions | None:
    columns = {
        f"{header} in {mapped.sheet.name}: {', '.join(profile.samples[:3])}": (mapped, header)
        for mapped in mapped_sheets
        for header, profile in mapped.profiles.items()
        if profile.suits(field) and (field == "item" or header not in mapped.columns.values())
    }
    if not columns:
        return None
    selected = st.selectbox(
        label,
        list(columns),
        None,
        key=f"column for {field} {options}",
        placeholder="Choose a column",
        help="Each is shown with its first values.",
        width=560,
    )
    if not selected:
        return None
    mapped, header = columns[selected]
    mapping = mapped.describe({}, ())
    if field == "on_hand" and mapping.table == "items":
        mapping = replace(mapping, table="stock")
    # The new field could change the recognized table, to which its key is tied.
    options = replace(options, tables=options.tables | {mapping.name: mapping.table})
    return assign_field(options, mapping, header, field)
