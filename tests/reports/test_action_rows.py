from datetime import date

import numpy as np
import pandas as pd

from scrm_core.decisions.action_list import build_action_list
from scrm_core.reports.action_rows import describe_actions
from scrm_core.reports.worklist_export import build_export_frame


def test_describe_actions_appends_refill_with_or_without_action():
    actions = pd.DataFrame(
        {
            "kind": ["order", None, None],
            "action": ["Order 5", "Watch", "Accept"],
            "refill": [1200, 30, np.nan],
        }
    )
    assert describe_actions(actions).tolist() == [
        "Order 5; order 1,200 more to refill",
        "Watch; order 30 to refill",
        "Accept",
    ]


def test_columns_are_snake_case_until_export(stock_worklist):
    action_list = build_action_list(stock_worklist).with_annotations({}, date(2024, 1, 1), "file")
    row_indices = stock_worklist.ranked[:3]
    for frame in (action_list.table, action_list.get_detailed_rows(row_indices)):
        assert frame.columns.str.fullmatch("[a-z_]+").all()
    titles = build_export_frame(action_list, row_indices).columns
    assert titles[:5].tolist() == ["Id", "Name", "Risk", "Band", "Money at risk"]
    assert titles.str.match("[A-Z]").all()
