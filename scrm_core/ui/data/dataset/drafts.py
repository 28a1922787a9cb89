"""The session's unsaved dataset or change, and its cancellable save in a background thread."""

import copy
import itertools
import shutil
import tempfile
import threading
import time
import weakref
from collections.abc import Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from types import EllipsisType

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from scrm_core.erp.dataset import Dataset
from scrm_core.erp.options import DatasetOptions
from scrm_core.erp.sources import Sheet, Source
from scrm_core.errors import AmbiguousError, ScrmError, WorkspaceError
from scrm_core.formatting import format_count, format_list
from scrm_core.ui.components.data_selection import set_data_selection
from scrm_core.ui.components.display import escape_markdown
from scrm_core.ui.state import cache
from scrm_core.workspace.catalog import CatalogEntry
from scrm_core.workspace.merging import merge_change
from scrm_core.workspace.quota import Quota
from scrm_core.workspace.workspace import Workspace

TAB_KEY = "dataset view"
_DRAFT_KEY, _SAVE_KEY, _REJECTION_KEY = "dataset draft", "dataset save", "dataset rejection"
_DEFAULT_NAME, _MAX_NAME_LENGTH = "Planning data", 110
_POLL_INTERVAL_SECONDS = 0.25
# The change may have been made far down the page. `st.bottom` would leave an empty bar behind.
_STATUS_CSS = """<style>[class*=st-key-save-status] {
  position: fixed; z-index: 1000000; bottom: 1.5rem; right: 3rem; width: min(46rem, 80vw);
  background: Canvas
}</style>"""
_save_semaphore = threading.BoundedSemaphore(4)


@dataclass(eq=False)
class Draft:
    """A new dataset, a refresh or a change of options that is not stored yet.

    Attributes:
        entry: The dataset to refresh or change, or None for a new one.
        base_options: The options of `entry` when the draft began.
        options: The options with the user's answers.
        as_of: The as-of date to set, None for the default, or `...` to keep the stored one.
        sheets: The sheets of the added sources. Without any, only the options change.
        unrelated_names: The sheets that do not resemble `entry`, until the user has decided.
        error: Why the last save failed.
        directory: Holds the added files. It is removed when the draft is garbage-collected.
    """

    entry: CatalogEntry | None = None
    base_options: DatasetOptions = field(default_factory=DatasetOptions)
    options: DatasetOptions = field(default_factory=DatasetOptions)
    as_of: date | EllipsisType | None = ...
    sheets: list[Sheet] = field(default_factory=list)
    unrelated_names: list[str] = field(default_factory=list)
    error: ScrmError | None = None
    directory: str = field(init=False, default_factory=tempfile.mkdtemp)

    def __post_init__(self) -> None:
        weakref.finalize(self, shutil.rmtree, self.directory, ignore_errors=True)

    @property
    def sources(self) -> list[Source]:
        """The distinct sources of `sheets`."""
        return list(dict.fromkeys(sheet.source for sheet in self.sheets))

    def add_sheets(self, sheets: Sequence[Sheet], quota: Quota | None) -> None:
        """Add `sheets` with a copy of their files, replacing earlier sources of the same name.

        Raises:
            WorkspaceError: The draft's sheets would exceed `quota`.
        """
        sources = list(dict.fromkeys(sheet.source for sheet in sheets))
        names = {source.name for source in sources}
        replaced_sources = [source for source in self.sources if source.name in names]
        kept_sheets = [sheet for sheet in self.sheets if sheet.source not in replaced_sources]
        check_size([*kept_sheets, *sheets], quota)
        for source in replaced_sources:
            self.remove_source(source)
        copies = {source: self._copy_source(source) for source in sources}
        self.sheets += [replace(sheet, source=copies[sheet.source]) for sheet in sheets]

    def remove_sheets(self, sheets: Sequence[Sheet]) -> None:
        """Remove `sheets`, and the question of whether they belong to the dataset."""
        self.sheets = [sheet for sheet in self.sheets if sheet not in sheets]
        names = {sheet.name for sheet in self.sheets}
        self.unrelated_names = [name for name in self.unrelated_names if name in names]

    def remove_source(self, source: Source) -> None:
        """Remove `source`, one of `sources`, and its file."""
        self.remove_sheets([sheet for sheet in self.sheets if sheet.source is source])
        if isinstance(source.content, Path):
            source.content.unlink()

    def _copy_source(self, source: Source) -> Source:
        if not isinstance(source.content, Path):
            return source
        path = shutil.copy(source.content, tempfile.mkdtemp(dir=self.directory))
        return replace(source, content=Path(path))


@dataclass(frozen=True)
class _Save:
    """A running save. The worker's commit and the user's cancellation race for `commit_lock`."""

    future: Future[CatalogEntry]
    commit_lock: threading.Lock
    start_event: threading.Event
    start_time: float


def check_size(sheets: Sequence[Sheet], quota: Quota | None) -> None:
    """Raise `WorkspaceError` if the files of `sheets`, or their unpacked cells, exceed `quota`."""
    if not quota:
        return
    paths = {sheet.source.content for sheet in sheets if isinstance(sheet.source.content, Path)}
    file_bytes = sum(path.stat().st_size for path in paths)
    cell_bytes = sum(sheet.cells.frame.memory_usage(deep=True).sum() for sheet in sheets)
    if max(cell_bytes, file_bytes) > quota.max_storage_megabytes * 2**20:
        raise WorkspaceError(
            f"Here a dataset may hold {quota.max_storage_megabytes} MB. Add fewer files."
        )


def get_draft() -> Draft | None:
    """Return the session's draft, if any."""
    draft: Draft | None = st.session_state.get(_DRAFT_KEY)
    return draft


def set_draft(draft: Draft | None) -> None:
    """Make `draft` the session's draft. None discards the current one."""
    st.session_state[_DRAFT_KEY] = draft


def start_save(draft: Draft) -> None:
    """Make `draft` the session's draft, and start storing it. See `wait_for_save`."""
    commit_lock, start_event = threading.Lock(), threading.Event()
    draft.error, draft.unrelated_names = None, []
    set_draft(draft)
    # In a shared pool, the saves that wait for one workspace's lock would occupy every thread.
    executor = ThreadPoolExecutor(1, "dataset")
    future = executor.submit(_store_draft, cache.get_workspace(), draft, commit_lock, start_event)
    executor.shutdown(wait=False)
    st.session_state[_SAVE_KEY] = _Save(future, commit_lock, start_event, time.monotonic())


def report_rejection(error: ScrmError) -> None:
    """Schedule showing why a change was rejected. See `wait_for_save`."""
    st.session_state[_REJECTION_KEY] = f"Nothing was changed. {error}"


def wait_for_save() -> None:
    """Wait for the save that `start_save` began, if any, showing its progress and a Cancel button.

    On success, select the dataset. Otherwise keep the draft with its error, unless it is a change
    of options that no answer can resolve. A rejected change is shown until the next script run.
    """
    st.html(_STATUS_CSS)
    slot = st.empty()  # Always present, so that the elements after it keep their positions.
    save: _Save | None = st.session_state.get(_SAVE_KEY)
    if save and (draft := get_draft()):
        is_finished = _wait_with_progress(
            save, draft, slot.container(border=True, key="save-status")
        )
        slot.empty()
        del st.session_state[_SAVE_KEY]
        _finish_save(draft, save.future if is_finished else None)
    if message := st.session_state.pop(_REJECTION_KEY, None):
        with slot.container(border=True, key="save-status-error", horizontal=True):
            st.error(escape_markdown(message), icon=":material/error:")
            st.button("Close", key="close rejection", help="Hide this message.")


def _finish_save(draft: Draft, future: Future[CatalogEntry] | None) -> None:
    """Apply the result of `future`, which is None if the save was cancelled."""
    try:
        entry = future.result() if future else None
    except ScrmError as error:
        # A copy has no traceback or cause, which would keep the reader's data in memory.
        draft.error = copy.copy(error)
        if not (draft.sheets or isinstance(error, AmbiguousError)):
            set_draft(None)
            report_rejection(error)
        return
    if entry or not draft.sheets:
        set_draft(None)
    if entry and draft.sheets:
        set_data_selection(entry)
        st.session_state[TAB_KEY] = "Mapping"
        if draft.entry:
            message = f"{entry.name} is refreshed. This is version {entry.metadata['version']}."
            st.toast(escape_markdown(message), icon=":material/check_circle:", duration="long")


def _wait_with_progress(save: _Save, draft: Draft, container: DeltaGenerator) -> bool:
    """Return True when `save` has ended, or False as soon as it is cancelled."""
    row = container.container(horizontal=True, vertical_alignment="center")
    progress_slot = row.empty()
    is_clicked = row.button("Cancel", key="cancel dataset save", help="Nothing is stored.")
    if is_clicked and save.commit_lock.acquire(blocking=False):
        return False
    row_count = sum(len(sheet.cells.frame) for sheet in draft.sheets)
    names = format_list((source.name for source in draft.sources), 4)
    reading_text = (
        f"Reading {format_count(row_count, 'row')} of {names}" if names else "Applying the change"
    )
    while True:
        fraction, stage = (
            (0.9, "Saving")
            if save.commit_lock.locked()
            else (0.4, reading_text)
            if save.start_event.is_set()
            else (0.1, "Waiting for your turn")
        )
        elapsed_seconds = time.monotonic() - save.start_time
        progress_slot.progress(fraction, escape_markdown(f"{stage}… {elapsed_seconds:.0f} s"))
        if wait([save.future], _POLL_INTERVAL_SECONDS).done:
            return True


def _store_draft(
    workspace: Workspace, draft: Draft, commit_lock: threading.Lock, start_event: threading.Event
) -> CatalogEntry:
    def check_cancellation(dataset: Dataset) -> None:
        if not commit_lock.acquire(blocking=False):
            raise CancelledError

    # A cancelled save may still be running when the draft is changed.
    datasets, sources, options = workspace.datasets, draft.sources, draft.options
    with datasets.acquire_lock(), _save_semaphore:
        if commit_lock.locked():
            raise CancelledError
        start_event.set()
        if not draft.entry:
            name = _choose_name(workspace, sources)
            return datasets.save(name, sources, options, validate=check_cancellation)
        if not (entry := datasets.find(draft.entry.id)):
            raise WorkspaceError(f"The dataset {draft.entry.name} has been deleted.")
        options = merge_change(draft.base_options, options, datasets.get_options(entry))
        if sources:
            return datasets.save(entry.name, sources, options, validate=check_cancellation)
        return datasets.update_options(
            entry, options, as_of=draft.as_of, validate=check_cancellation
        )


def _choose_name(workspace: Workspace, sources: Sequence[Source]) -> str:
    """Return an unused name, since saving under a used one would refresh that dataset."""
    name = sources[0].name[:_MAX_NAME_LENGTH] if len(sources) == 1 else _DEFAULT_NAME
    name = " ".join(name.split())
    used_names = {
        key
        for entry in (*workspace.datasets.list_entries(), *workspace.runs.list_entries())
        for key in (entry.name, entry.id)
    }
    candidates = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    return next(candidate for candidate in candidates if candidate not in used_names)
