"""The files of one version of a dataset: a Parquet file per frame, and `dataset.json`."""

from dataclasses import field, fields, make_dataclass
from pathlib import Path
from typing import Any, get_type_hints

import pandas as pd

from scrm_core.erp.dataset import Dataset
from scrm_core.workspace.serialization import read_json, write_json

_MANIFEST_FILE = "dataset.json"
_FIELD_TYPES = get_type_hints(Dataset)
_FRAME_NAMES = [name for name, field_type in _FIELD_TYPES.items() if field_type is pd.DataFrame]
# Every field of `Dataset` that is not a frame, with its default.
_DatasetManifest: Any = make_dataclass(
    "DatasetManifest",
    [
        (
            source_field.name,
            _FIELD_TYPES[source_field.name],
            field(default=source_field.default, default_factory=source_field.default_factory),
        )
        for source_field in fields(Dataset)
        if source_field.name not in _FRAME_NAMES
    ],
    kw_only=True,
)


def write_dataset(directory: Path, dataset: Dataset) -> None:
    """Write every field of `dataset` into `directory`."""
    values = {name: getattr(dataset, name) for name in _FIELD_TYPES}
    for name in _FRAME_NAMES:
        values.pop(name).to_parquet(directory / f"{name}.parquet")
    write_json(directory / _MANIFEST_FILE, _DatasetManifest(**values))


def load_dataset(directory: Path) -> Dataset:
    """Load the dataset that `write_dataset` wrote into `directory`."""
    values = vars(read_json(directory / _MANIFEST_FILE, _DatasetManifest))
    values.update({name: load_frame(directory, name) for name in _FRAME_NAMES})
    return Dataset(**values)


def load_frame(directory: Path, field_name: str) -> pd.DataFrame:
    """Load only the frame `field_name` of the dataset in `directory`."""
    return pd.read_parquet(directory / f"{field_name}.parquet")
