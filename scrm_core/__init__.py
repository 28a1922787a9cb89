"""Supply-chain risk: what is at risk, why, and how far to trust the answer.

Each public name is imported on first use, so that commands start quickly.
"""

from scrm_core.openmp import limit_threads_if_unsafe
lazy from scrm_core.api import explain, score, score_to_file, train, worklist
lazy from scrm_core.decisions.budget import within_budget
lazy from scrm_core.decisions.column_changes import parse_change
lazy from scrm_core.decisions.order_backtest import replay
lazy from scrm_core.decisions.order_plan import PlanSettings
lazy from scrm_core.decisions.plan_policy import PlanPolicy
lazy from scrm_core.decisions.planning_run import PlanningRun, plan
lazy from scrm_core.decisions.policy import Policy
lazy from scrm_core.decisions.recommendations import recommend
lazy from scrm_core.decisions.scenarios import Scenario, play
lazy from scrm_core.decisions.supply import supply_of
lazy from scrm_core.erp.dataset import Dataset
lazy from scrm_core.erp.loading import read_dataset
lazy from scrm_core.erp.options import DatasetOptions
lazy from scrm_core.erp.sources import Source
lazy from scrm_core.errors import (
    AmbiguousError,
    ModelError,
    QuestionError,
    ReadError,
    ScrmError,
    WorkspaceError,
)
lazy from scrm_core.forecasting.aggregation import build_demand
lazy from scrm_core.forecasting.forecast import forecast
lazy from scrm_core.forecasting.series import SeriesChoices
lazy from scrm_core.models.recipe import make_recipe
lazy from scrm_core.questions.asking import ask
lazy from scrm_core.questions.outcomes import labels_of
lazy from scrm_core.questions.question import Choices, Question
lazy from scrm_core.questions.split import Split
lazy from scrm_core.questions.splitting import make_split
lazy from scrm_core.reports.executive import report_html, report_workbook
lazy from scrm_core.reports.plan import Plan
lazy from scrm_core.reports.summary import Summary
lazy from scrm_core.research.forecast_study import run_study
lazy from scrm_core.research.lab.feature_selection import select
lazy from scrm_core.research.lab.optimizer_comparison import vote_contest
lazy from scrm_core.research.lab.selection_result import SelectionSettings
lazy from scrm_core.research.studies.registry import replay_study
lazy from scrm_core.runs.comparison import compare
lazy from scrm_core.runs.run import Run
lazy from scrm_core.schema.meanings import Meaning
lazy from scrm_core.tables.combining import join_tables, stack_tables
lazy from scrm_core.tables.demos.deliveries import simulate_deliveries
lazy from scrm_core.tables.demos.registry import demo_table
lazy from scrm_core.tables.demos.shipments import simulate_shipments
lazy from scrm_core.tables.demos.suppliers import simulate_suppliers
lazy from scrm_core.tables.reading import read_cells, read_table
lazy from scrm_core.tables.sql import read_query
lazy from scrm_core.tables.table import ReadOptions, Table
lazy from scrm_core.workspace.workspace import Workspace

__all__ = [
    "AmbiguousError",
    "Choices",
    "Dataset",
    "DatasetOptions",
    "Meaning",
    "ModelError",
    "Plan",
    "PlanPolicy",
    "PlanSettings",
    "PlanningRun",
    "Policy",
    "Question",
    "QuestionError",
    "ReadError",
    "ReadOptions",
    "Run",
    "Scenario",
    "ScrmError",
    "SelectionSettings",
    "SeriesChoices",
    "Source",
    "Split",
    "Summary",
    "Table",
    "Workspace",
    "WorkspaceError",
    "ask",
    "build_demand",
    "compare",
    "demo_table",
    "explain",
    "forecast",
    "join_tables",
    "labels_of",
    "make_recipe",
    "make_split",
    "parse_change",
    "plan",
    "play",
    "read_cells",
    "read_dataset",
    "read_query",
    "read_table",
    "recommend",
    "replay",
    "replay_study",
    "report_html",
    "report_workbook",
    "run_study",
    "score",
    "score_to_file",
    "select",
    "simulate_deliveries",
    "simulate_shipments",
    "simulate_suppliers",
    "stack_tables",
    "supply_of",
    "train",
    "vote_contest",
    "within_budget",
    "worklist",
]

limit_threads_if_unsafe()
