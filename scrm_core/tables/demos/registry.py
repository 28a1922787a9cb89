"""The registry of demo tables, which are parsed like uploads and flagged as simulated."""

from collections.abc import Callable
from dataclasses import replace

import pandas as pd

from scrm_core.errors import ReadError
from scrm_core.formatting import format_list
from scrm_core.tables.demos.deliveries import simulate_deliveries
from scrm_core.tables.demos.shipments import simulate_shipments
from scrm_core.tables.demos.stock import simulate_sales, simulate_stock
from scrm_core.tables.demos.suppliers import simulate_suppliers
from scrm_core.tables.reading import read_table
from scrm_core.tables.table import Table

DEMOS: dict[str, tuple[str, Callable[..., pd.DataFrame]]] = {
    "stock": ("Distributor stock", simulate_stock),
    "sales": ("Distributor sales", simulate_sales),
    "deliveries": ("Late deliveries", simulate_deliveries),
    "shipments": ("Shipment exports", simulate_shipments),
    "suppliers": ("Supplier risks", simulate_suppliers),
}


def format_simulated_name(title: str) -> str:
    """Return the table name of the demo with `title`."""
    return f"{title} (simulated)"


def demo_table(name: str = "stock", *, rows: int | None = None, seed: int = 0) -> Table:
    """Simulate a demo table.

    Args:
        name: "stock", "sales", "deliveries", "shipments" or "suppliers".
        rows: The number of rows, or for "sales" the number of items. None uses the demo's default.
        seed: The random seed.

    Returns:
        The parsed table, with `simulated` set and prices in euros.

    Raises:
        ReadError: `name` is not a demo.
    """
    if name not in DEMOS:
        raise ReadError(f"There is no demo called {name}. Choose from {format_list(DEMOS)}.")
    title, simulate = DEMOS[name]
    frame = simulate(rows, seed) if rows else simulate(seed=seed)
    table = read_table(frame, name=format_simulated_name(title))
    price_rules = {
        column: replace(rule, unit="€")
        for column, rule in table.rules.items()
        if "price" in column.lower()
    }
    return replace(table, rules=table.rules | price_rules, simulated=True)
