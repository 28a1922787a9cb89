"""The view of a stored dataset: one sentence, and its tabs."""

from datetime import date
from types import EllipsisType

import streamlit as st

from scrm_core.erp.dataset import Dataset
from scrm_core.erp.mapping import SourceMapping
from scrm_core.erp.options import DatasetOptions
from scrm_core.formatting import format_count
from scrm_core.ui.components.display import render_headline
from scrm_core.ui.data.dataset import drafts, table_shortcuts
from scrm_core.ui.data.dataset.drafts import Draft
from scrm_core.ui.data.dataset.history_tab import render_history_tab
from scrm_core.ui.data.dataset.mapping_editor import render_mapping_editor
from scrm_core.ui.data.dataset.plan_tab import render_plan_tab
from scrm_core.ui.data.dataset.quality_tab import render_quality_tab
from scrm_core.ui.state import cache, datasets
from scrm_core.workspace.catalog import CatalogEntry


def render_dataset(entry: CatalogEntry) -> None:
    """Render the latest version of the dataset `entry`."""
    repository = cache.get_workspace().datasets
    version = repository.resolve_version(entry)
    dataset, issue_summary = datasets.load_dataset(version), datasets.get_issue_summary(version)
    check_count = int((issue_summary["treatment"] == "Check").sum())
    render_headline(format_dataset_headline(entry.name, dataset, check_count))

    def save_change(options: DatasetOptions, as_of: date | EllipsisType | None = ...) -> None:
        drafts.start_save(Draft(entry, dataset.options, options, as_of))

    def render_source_actions(mapping: SourceMapping, key: str) -> None:
        if use := table_shortcuts.select_table_use(mapping, key, len(dataset.mappings) == 1):
            source = repository.open_source(version, mapping.source_index)
            table_shortcuts.request_table(source, mapping.name, dataset.options, use)

    mapping_tab, quality_tab, plan_tab, history_tab = st.tabs(
        ["Mapping", "Data quality", "Plan", "History"], on_change="rerun", key=drafts.TAB_KEY
    )
    if mapping_tab.open:
        with mapping_tab:
            render_mapping_editor(
                dataset.mappings, dataset.options, save_change, render_source_actions
            )
    if quality_tab.open:
        with quality_tab:
            render_quality_tab(dataset, issue_summary)
    if plan_tab.open:
        with plan_tab:
            render_plan_tab(entry, version, save_change)
    if history_tab.open:
        with history_tab:
            render_history_tab(entry)


def format_dataset_headline(name: str, dataset: Dataset, check_count: int) -> str:
    """Describe `dataset` in one sentence, with `check_count` kinds of issue to check."""
    positions = dataset.positions
    size_text = format_count(positions["item"].nunique(), "item")
    if (location_count := positions["location"].nunique()) > 1:
        size_text += f" at {location_count:,} locations"
    check_text = f", with {format_count(check_count, 'issue')} to check" if check_count else ""
    filter_text = " after your filter" if dataset.options.where else ""
    return f"{name} has {size_text}{filter_text}, as of {dataset.as_of}{check_text}."
