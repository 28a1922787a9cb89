"""File upload, and the forms that resolve parsing errors and ambiguities."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

import streamlit as st
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.typing import UploadedFile

from scrm_core.errors import AmbiguousError, ReadError, ScrmError
from scrm_core.formatting import format_list
from scrm_core.tables.combining import find_unmatched_columns, stack_tables
from scrm_core.tables.reading import read_table
from scrm_core.tables.table import ColumnRule, ReadOptions, Table
from scrm_core.ui.components.display import escape_markdown

TableHandler = Callable[[Table, Path | None, ReadOptions], None]
FileInterceptor = Callable[[Sequence[Path], ReadOptions], bool]

_UPLOAD_IDS_KEY = "upload ids"
_AUTOMATIC_LABEL = "Automatic"
_READ_OPTION_LABELS: dict[str, tuple[str, dict[Any, str]]] = {
    "separator": ("Separator", {",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Bar"}),
    "decimal": ("Decimal mark", {"point": "Point: 1,234.5", "comma": "Comma: 1.234,5"}),
    "dates": (
        "Dates",
        {
            "day-first": "Day first: 31/12",
            "month-first": "Month first: 12/31",
            "year-first": "Year first: 26-12-31",
            "year-week": "Year and week: 202605",
            "year-month": "Year and month: 202605",
        },
    ),
    "short_rows": ("Rows with too few cells", {"pad": "Pad with blanks", "skip": "Skip"}),
}


def render_uploader(
    label: str,
    key_prefix: str,
    on_table: TableHandler,
    rules: Mapping[str, ColumnRule] | None = None,
    intercept_files: FileInterceptor | None = None,
) -> None:
    """Render a file uploader, parse the files and rerun the page on success.

    Files with the same columns are stacked. Files that fail stay in the uploader, so that they can
    be parsed again with other options.

    Args:
        label: The uploader's label.
        key_prefix: The prefix of the widget and session keys.
        on_table: Called with each table, its temporary source path (None if stacked) and its read
            options. A `ScrmError` that it raises is rendered.
        rules: Column rules of an earlier table, by which to parse the files.
        intercept_files: Called first, with the temporary paths and the read options. If it returns
            True, the files are not parsed as tables. Its errors are rendered like the parser's.
    """
    key = f"{key_prefix} {st.session_state.get(f'{key_prefix} uploads', 0)}"
    files = st.file_uploader(
        label,
        accept_multiple_files=True,
        key=key,
        help="CSV or other text (also gzipped or zipped), Excel, ODS, Parquet or JSON Lines. "
        "Drop several at once, in any order. They go no further than SCRM.",
    )
    if not files:
        return
    file_ids = {file.file_id for file in files}
    st.session_state.setdefault(_UPLOAD_IDS_KEY, set()).update(file_ids)
    # Read options apply only to this set of files.
    options_key = f"{key} {[file.file_id for file in files]}"
    options, new_options = st.session_state.get(options_key, ReadOptions()), None
    status_slot = st.empty()
    try:
        with status_slot.container(), tempfile.TemporaryDirectory() as directory:
            # A click starts another script run, and this one stops at its next element.
            st.button(
                "Cancel",
                key=f"cancel {key}",
                help="Stop reading, and remove the files.",
                on_click=_reset_uploader,
                args=(key_prefix, file_ids),
            )
            paths = [
                _write_upload(file, Path(directory, str(index))) for index, file in enumerate(files)
            ]
            if not (intercept_files and intercept_files(paths, options)):
                _parse_tables(paths, options, rules, on_table)
    except AmbiguousError as error:
        new_options = render_ambiguity_prompt(error, options)
    except ReadError as error:
        st.error(escape_markdown(error), icon=":material/error:")
        with st.expander("Tell SCRM how to read it"):
            new_options = render_read_options_form(options, (), options_key)
    except ScrmError as error:
        st.error(escape_markdown(error), icon=":material/error:")
    else:
        status_slot.empty()
        _reset_uploader(key_prefix, file_ids)
        st.rerun()
    status_slot.empty()
    if new_options:
        st.session_state[options_key] = new_options
        st.rerun()


def release_uploads(file_ids: set[str] | None = None) -> None:
    """Free the memory of the uploads in `file_ids`, or by default of all in this session.

    Streamlit itself frees an upload only through its delete button, or when the session ends.
    """
    session_file_ids = st.session_state.get(_UPLOAD_IDS_KEY, set())
    context = get_script_run_ctx()
    if context and isinstance(context.uploaded_file_mgr, MemoryUploadedFileManager):
        for file_id in file_ids or session_file_ids.copy():
            context.uploaded_file_mgr.remove_file(context.session_id, file_id)
            session_file_ids.discard(file_id)


def render_ambiguity_prompt(error: AmbiguousError, options: ReadOptions) -> ReadOptions | None:
    """Render a button per choice of `error`; return `options` with the clicked one, or None."""
    st.warning(escape_markdown(error), icon=":material/help:")
    with st.container(horizontal=True):
        clicked_values = [
            value
            for value, label in error.choices.items()
            if st.button(escape_markdown(label), help="Read the file this way.")
        ]
    overrides: dict[str, Any] = {error.option: clicked_values[0]} if clicked_values else {}
    return replace(options, **overrides) if overrides else None


def render_read_options_form(
    options: ReadOptions, sheet_names: Sequence[str], key: str
) -> ReadOptions | None:
    """Render a form that overrides the inferred read options.

    Args:
        options: The initial values.
        sheet_names: The workbook's sheets, the current one first.
        key: The suffix of the form's key.

    Returns:
        The new options, or None until the form is submitted. Selecting another sheet resets the
            options that the form does not show.
    """
    overrides: dict[str, Any] = {}
    with st.form(f"reading {key}", border=False):
        with st.container(horizontal=True):
            if len(sheet_names) > 1:
                overrides["sheet"] = st.selectbox(
                    "Sheet", sheet_names, help="Where the data is.", width=200
                )
            for name, (title, labels) in _READ_OPTION_LABELS.items():
                values = [None, *labels]
                current_value = getattr(options, name)
                overrides[name] = st.selectbox(
                    title,
                    values,
                    values.index(current_value) if current_value in values else 0,
                    format_func=({None: _AUTOMATIC_LABEL} | labels).__getitem__,
                    placeholder=_AUTOMATIC_LABEL,
                    help="Leave it automatic unless the preview looks wrong.",
                    width=200,
                )
            for name, title, help_text in (
                ("header_row", "Header row", "Counted from 1. Type 0 if there is no header."),
                ("footer_rows", "Rows to skip at the foot", "Type 0 to keep totals as rows."),
            ):
                value = getattr(options, name)
                overrides[name] = st.number_input(
                    title, 0, value=value, placeholder=_AUTOMATIC_LABEL, help=help_text, width=200
                )
            help_text = "Such as utf-8, cp1252 or shift_jis, if accents look wrong."
            encoding = st.text_input(
                "Encoding",
                options.encoding,
                placeholder=_AUTOMATIC_LABEL,
                help=help_text,
                width=200,
            )
            overrides["encoding"] = encoding or None
        help_text = "An unnamed first column that only numbers the rows is dropped otherwise."
        overrides["keep_index"] = st.checkbox(
            "Keep an unnamed index", options.keep_index, help=help_text
        )
        if not st.form_submit_button("Read again", help="If that fails, the table stays as it is."):
            return None
    is_other_sheet = len(sheet_names) > 1 and overrides["sheet"] != sheet_names[0]
    return replace(ReadOptions() if is_other_sheet else options, **overrides)


def _parse_tables(
    paths: Sequence[Path],
    options: ReadOptions,
    rules: Mapping[str, ColumnRule] | None,
    on_table: TableHandler,
) -> None:
    with st.spinner("Reading…"):
        tables = [read_table(path, options, rules=rules) for path in paths]
    # Two files with different columns are separate tables, such as training and scoring data.
    unmatched_columns = find_unmatched_columns(*tables) if len(tables) == 2 and not rules else []
    with st.spinner("Saving…"):
        if len(tables) > 1 and not unmatched_columns:
            on_table(stack_tables(tables), None, ReadOptions())
            return
        for table, path in zip(tables, paths, strict=True):
            on_table(table, path, options)
    if unmatched_columns:
        message = f"Kept as two tables: they differ in {format_list(unmatched_columns)}."
        st.toast(escape_markdown(message), duration="long")


def _reset_uploader(key_prefix: str, file_ids: set[str]) -> None:
    release_uploads(file_ids)
    count_key = f"{key_prefix} uploads"
    st.session_state[count_key] = st.session_state.get(count_key, 0) + 1


def _write_upload(file: UploadedFile, directory: Path) -> Path:
    """Write `file` into a new `directory`, using only the base name that the client sent."""
    directory.mkdir()
    path = directory / (PureWindowsPath(file.name).name.strip(". ")[-150:] or "upload")
    path.write_bytes(file.getbuffer())
    return path
