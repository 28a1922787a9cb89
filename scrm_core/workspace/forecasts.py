"""Storage of the latest forecast of each sales table."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from scrm_core.forecasting.forecast import Forecast
from scrm_core.forecasting.forecasters import FORECASTERS
from scrm_core.forecasting.series import Demand, SeriesChoices
from scrm_core.workspace import serialization
from scrm_core.workspace.catalog import Catalog, CatalogEntry, NewEntry


@dataclass(frozen=True)
class _ForecastMetadata:
    """The content of `demand.json`.

    Attributes:
        first: The date of the first period.
        forecasters: The forecaster names, in the order of the stored arrays' forecaster axis.
    """

    items: list[str]
    first: date
    as_of: date
    notes: tuple[str, ...]
    forecasters: list[str]


class ForecastRepository:
    """The forecasts in `catalog`. Each is a child entry of its sales table."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def find_for_table(self, table_entry: CatalogEntry) -> CatalogEntry | None:
        """Return the forecast that was made from the current content of `table_entry`, if any.

        A forecast that records no content id matches if it is newer than `table_entry`.
        """
        for entry in self._catalog.list_entries("forecast", table_entry.id):
            is_newer = entry.created_at > table_entry.created_at
            if (
                entry.metadata.get("table_content_id", is_newer and table_entry.content_id)
                == table_entry.content_id
            ):
                return entry
        return None

    def get_choices(self, entry: CatalogEntry) -> SeriesChoices:
        """Return the series choices that the forecast `entry` was made with."""
        return serialization.from_json(entry.metadata["choices"], SeriesChoices)

    def add(
        self, table_entry: CatalogEntry, choices: SeriesChoices, forecast: Forecast
    ) -> CatalogEntry:
        """Store `forecast` under `table_entry`, replacing that table's previous forecast."""
        demand = forecast.demand
        previous_entries = self._catalog.list_entries("forecast", table_entry.id)

        def write_files(directory: Path) -> None:
            serialization.write_json(
                directory / "demand.json",
                _ForecastMetadata(
                    demand.items, demand.start_date, demand.as_of, demand.notes, list(FORECASTERS)
                ),
            )
            arrays = {
                "values": demand.values,
                "tried": forecast.backtest_forecasts,
                "ahead": forecast.future_forecasts,
            }
            serialization.write_arrays(directory / "forecast.safetensors", **arrays)

        metadata = {
            "choices": serialization.to_json(choices),
            "table_content_id": table_entry.content_id,
        }
        replaced_id = previous_entries[0].id if previous_entries else None
        return self._catalog.add(
            NewEntry("forecast", table_entry.name, write_files, metadata),
            parent_id=table_entry.id,
            replaced_id=replaced_id,
        )

    def open(self, entry: CatalogEntry) -> Forecast:
        """Load the forecast `entry`. Raise `WorkspaceError` if its files are missing or corrupt."""
        directory = self._catalog.get_entry_directory(entry.id)
        with serialization.translate_load_errors(f"forecast of {entry.name}", "Forecast again."):
            metadata = serialization.read_json(directory / "demand.json", _ForecastMetadata)
            arrays = serialization.read_arrays(directory / "forecast.safetensors")
        frequency = self.get_choices(entry).every
        demand = Demand(
            metadata.items,
            metadata.first,
            frequency,
            arrays["values"],
            metadata.as_of,
            metadata.notes,
        )
        # A forecaster that was registered after the forecast was stored has index -1, and gets NaN.
        indices = pd.Index(metadata.forecasters).get_indexer(pd.Index(list(FORECASTERS)))
        backtest_forecasts, future_forecasts = (
            np.where(indices[:, None, None] < 0, np.nan, arrays[key][..., indices, :, :])
            for key in ("tried", "ahead")
        )
        return Forecast(demand, backtest_forecasts, future_forecasts)
