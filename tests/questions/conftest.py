import numpy as np
import pandas as pd
import pytest

from scrm_core.tables.reading import read_table


@pytest.fixture
def rng():
    """A seeded random generator."""
    return np.random.default_rng(7)


@pytest.fixture
def make_table():
    """A factory that parses a mapping of columns, plus keyword columns, into a `Table`."""
    return lambda columns, **extra_columns: read_table(pd.DataFrame({**columns, **extra_columns}))


@pytest.fixture
def make_dates():
    """A factory that converts day offsets from 2024-01-01 to dates."""
    return lambda days: np.datetime64("2024-01-01") + np.asarray(days).astype("m8[D]")


@pytest.fixture
def snapshots(rng, make_dates):
    """Forty weekly snapshots of thirty articles at two depots."""
    grid = pd.MultiIndex.from_product(
        [make_dates(7 * np.arange(40)), [f"A{index}" for index in range(30)], ["North", "South"]],
        names=["Week", "Article", "Depot"],
    ).to_frame(index=False)
    return grid.assign(**{"Closing stock": rng.normal(40, 25, len(grid)).round().clip(0)})
