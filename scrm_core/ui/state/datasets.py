"""The shared caches of dataset versions and their plans. A version's content never changes."""

from dataclasses import replace
from functools import partial

import pandas as pd

from scrm_core.decisions.plan_policy import PlanPolicy
from scrm_core.decisions.planning_run import PlanningRun, plan
from scrm_core.erp.dataset import Dataset
from scrm_core.reports.data_quality import summarize_issues
from scrm_core.ui.state import cache
from scrm_core.workspace.catalog import CatalogEntry
from scrm_core.workspace.serialization import to_json
from scrm_core.workspace.timed_calls import call_with_timeout


@cache.cached(2, "Opening the dataset…")
def load_dataset(version: CatalogEntry) -> Dataset:
    """Return the stored dataset `version`."""
    return cache.get_workspace().datasets.open(version)


@cache.cached(4)
def get_issue_summary(version: CatalogEntry) -> pd.DataFrame:
    """Return the totals of the data-quality issues of `version`, by issue code."""
    return summarize_issues(load_dataset(version).issues)


@cache.cached(2, "Planning…", cache.HASH_FUNCTIONS | {PlanPolicy: to_json})
def build_planning_run(version: CatalogEntry, policy: PlanPolicy) -> PlanningRun:
    """Return the plan of `version` under `policy`, computed within a visitor's timeout."""
    dataset = load_dataset(version)
    run = call_with_timeout(partial(plan, dataset, policy), cache.get_workspace().quota, "Planning")
    return replace(run, dataset=dataset)  # Another process returns a copy of the dataset.
