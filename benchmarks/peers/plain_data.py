"""Load the backorder files with pandas alone, for the peers."""

import pandas as pd


def load_backorders(path: str) -> tuple[pd.DataFrame, pd.Series]:
    """Return the features and the 0/1 target of the rows of `path` whose target is not missing."""
    frame = pd.read_csv(path, low_memory=False).dropna(subset="went_on_backorder")
    flag_columns = frame.select_dtypes(exclude="number").columns.drop("sku", errors="ignore")
    frame = frame.assign(**{name: (frame[name] == "Yes").astype(int) for name in flag_columns})
    return frame.drop(columns=["sku", "went_on_backorder"]), frame["went_on_backorder"]
