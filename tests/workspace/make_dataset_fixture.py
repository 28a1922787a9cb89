"""Write the fixture of stored datasets, once, when the current format is released.

Run `python -m tests.workspace.make_dataset_fixture`. It fails if a stored field of a dataset has
only its default value. The data is made up, and the values are chosen to cover the format.
"""

import json
import shutil
import tempfile
from datetime import date
from pathlib import Path

import pandas as pd

from scrm_core import DatasetOptions, PlanPolicy, ReadOptions, Source, Workspace, read_table
from scrm_core.workspace.migrations import FORMAT_VERSION
from tests.workspace.make_fixture import FIXTURE_DIRECTORY, find_default_only_fields
from tests.workspace.snapshot import load_contents, take_snapshot

_OPTIONS = DatasetOptions(
    meanings={"stock:Xq": "on_hand"},
    units={"Lead time": "weeks"},
    tables={"stock.csv": "stock"},
    where=("stock:Warehouse != Scrap",),
    duplicates="keep",
    issues="positive",
    past_orders="open",
    stock_sources="add",
    decimal="point",
    dates="day-first",
    short_rows="pad",
)
_POLICY = PlanPolicy(
    shortage_cost=4,
    holding_rate=0.2,
    holding_cost=0.1,
    order_cost=15,
    service=0.9,
    review_days=14,
    lead_days=10,
    within_days=21,
    budget=500,
)
_STOCK_TEMPLATE = """Stock report
SKU,Warehouse,Xq,Remark,Forecast 2025-04,Forecast 2025-05,Forecast 2025-06
007,North,{on_hand},a,300,310,320
008,North,5,b,30,30,30
008,Scrap,9,c,0,0,0
"""
_ITEMS = {
    "SKU": ["007", "008"],
    "Supplier": ["Alder", "Birch"],
    "Lead time": [2, 3],
    "Unit cost": ["€2.50", "€4.00"],
}
_ORDERS = {
    "PO number": ["P1"],
    "SKU": ["007"],
    "Order date": ["2025-02-20"],
    "Due date": ["2025-03-20"],
    "Ordered quantity": [50],
    "Received quantity": [10],
}


def build_sales(start_date, end_date):
    days = pd.date_range(start_date, end_date).strftime("%Y-%m-%d")
    return pd.DataFrame({"SKU": "007", "Warehouse": "North", "Date": days, "Units sold": 10})


def add_dataset(workspace, directory):
    """Store the dataset "weekly": a version with an inferred date, and one with a stated date."""
    stock_path, workbook_path = directory / "stock.csv", directory / "activity.xlsx"
    stock_path.write_text(_STOCK_TEMPLATE.format(on_hand=100))
    with pd.ExcelWriter(workbook_path) as writer:
        build_sales("2025-02-24", "2025-03-02").to_excel(writer, sheet_name="Sales", index=False)
        pd.DataFrame(_ORDERS).to_excel(writer, sheet_name="Orders", index=False)
    sources = [
        Source(stock_path, options=ReadOptions(header_row=2)),
        Source(read_table(pd.DataFrame(_ITEMS), name="Query on erp"), "items"),
        workbook_path,
    ]
    entry = workspace.datasets.save("weekly", sources, _OPTIONS)
    workspace.get_record_store(entry).plan_policy.save(_POLICY)
    stock_path.write_text(_STOCK_TEMPLATE.format(on_hand=30))
    sources = [stock_path, build_sales("2025-03-03", "2025-03-12")]
    workspace.datasets.save("weekly", sources, as_of=date(2025, 3, 10))


def write_fixture():
    """Write the archive into `FIXTURE_DIRECTORY`, with `expected.json`."""
    with tempfile.TemporaryDirectory() as directory:
        workspace = Workspace(Path(directory, "home"))
        add_dataset(workspace, Path(directory))
        # The complete fixture of format 1 covers `ReadOptions`.
        uncovered_fields = [
            name
            for name in find_default_only_fields(load_contents(workspace))
            if not name.startswith("ReadOptions.")
        ]
        assert not uncovered_fields, uncovered_fields
        (workspace.home / "expected.json").write_text(json.dumps(take_snapshot(workspace)))
        archive_path = FIXTURE_DIRECTORY / f"format-{FORMAT_VERSION}-datasets"
        shutil.make_archive(str(archive_path), "xztar", workspace.home)


if __name__ == "__main__":
    write_fixture()
