"""Build small exports from text, and read values back from a dataset."""

import io
from datetime import date
from textwrap import dedent

import pandas as pd

from scrm_core.erp.loading import read_dataset
from scrm_core.erp.options import DatasetOptions
from scrm_core.erp.sources import Source

TODAY = date(2027, 1, 4)


def make_source(name, text, **attributes):
    """Return CSV `text` as a source of text cells. Its first data row has the number 1."""
    frame = pd.read_csv(io.StringIO(dedent(text).strip()), dtype="str", keep_default_na=False)
    return Source(frame, name=name, **attributes)


def read_sources(*sources, as_of=None, **options):
    sources = [make_source("stock", s) if isinstance(s, str) else s for s in sources]
    return read_dataset(sources, DatasetOptions(**options), as_of=as_of, today=TODAY)


def get_values(dataset, *columns):
    """Return `columns` of the positions by "ITEM" or "ITEM@LOCATION", with None for NaN."""
    frame = dataset.positions.round(6).astype(object)
    frame = frame.where(frame.notna(), None)
    keys = (frame["item"] + "@" + frame["location"]).str.removesuffix("@")
    rows = frame[list(columns)].itertuples(index=False, name=None)
    return {key: row if len(row) > 1 else row[0] for key, row in zip(keys, rows, strict=True)}


def get_issues(dataset, code, *columns):
    """Return `columns`, by default item and quantity, of each issue with `code`, sorted."""
    frame = dataset.issues.loc[
        dataset.issues["code"] == code, list(columns or ("item", "quantity"))
    ]
    frame = frame.sort_values(list(frame)).astype(object)
    return list(frame.where(frame.notna(), None).itertuples(index=False, name=None))
