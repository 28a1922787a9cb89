"""Small exports, written as CSV text, for the tests of sales, orders and units."""

import io
from datetime import date

import pandas as pd

from scrm_core.erp.loading import read_dataset
from scrm_core.erp.options import DatasetOptions
from scrm_core.erp.sources import Source

AS_OF = date(2027, 1, 4)


def parse_csv(text):
    """Return the cells of indented CSV `text`, untyped."""
    lines = "\n".join(line.strip() for line in text.strip().splitlines())
    return pd.read_csv(io.StringIO(lines), dtype=str, keep_default_na=False)


def load_exports(*exports, stock=None, as_of=AS_OF, **options):
    """Read `exports`: CSV text, frames or sources. The default stock has the items A to L."""
    if stock is None:
        stock = pd.DataFrame({"Item": list("ABCDEFGHIJKL"), "On hand": 5, "Daily demand": 1})
    contents = [parse_csv(item) if isinstance(item, str) else item for item in (stock, *exports)]
    return read_dataset(contents, DatasetOptions(**options), as_of=as_of)


def make_source(export, **fields):
    return Source(parse_csv(export) if isinstance(export, str) else export, **fields)


def make_lines(start, end, items="AB", quantity=10, frequency="D"):
    """Return one sales line for each of `items` and each date from `start` to `end`."""
    days = pd.date_range(start, end, freq=frequency).strftime("%Y-%m-%d")
    index = pd.MultiIndex.from_product([days, list(items)], names=["Date", "Item"])
    return index.to_frame(index=False).assign(Quantity=quantity)


def sum_demand(dataset, table="sales"):
    """Return the units of each item in the `table` of `dataset`."""
    lines = getattr(dataset, table)
    items = dataset.positions["item"].to_numpy()[lines["position"]]
    return lines["quantity"].groupby(items).sum().to_dict()


def get_on_order(dataset):
    """Return the units on order of each item that has any."""
    totals = dataset.positions.groupby("item")["on_order"].sum()
    return totals[totals > 0].to_dict()


def list_issues(dataset, code):
    """Return the item and the quantity of each issue with `code`."""
    issues = dataset.issues[dataset.issues["code"] == code]
    return sorted(zip(issues["item"], issues["quantity"], strict=True))
