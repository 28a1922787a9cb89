"""The storage formats of the workspace: JSON, Parquet and safetensors, and no pickle."""

import json
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, TypeForm, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import TypeAdapter, ValidationError
lazy import pyarrow.parquet as pq

from scrm_core.errors import ScrmError, WorkspaceError
from scrm_core.tables.column import to_arrow
from scrm_core.tables.table import ColumnRule, ParseWarning, Table


@dataclass(frozen=True)
class _TableMetadata:
    """The content of `table.json`: every field of `Table` except its frame."""

    name: str
    rules: dict[str, ColumnRule]
    notes: tuple[ParseWarning, ...]
    sheets: tuple[str, ...]
    simulated: bool


@cache
def _get_type_adapter(value_type: Any) -> TypeAdapter[Any]:
    return TypeAdapter(value_type)


def to_json(value: object, value_type: Any = None) -> str:
    """Serialize `value` as `value_type`, which defaults to the type of `value`."""
    value_type = value_type or type(value)
    return json.dumps(_get_type_adapter(value_type).dump_python(value), default=date.isoformat)


def from_json[T](text: str, value_type: TypeForm[T]) -> T:
    """Parse `text` as `value_type`.

    Raises:
        WorkspaceError: A value is invalid, or a key is unknown. Ignoring the key would reset a
            renamed field to its default.
    """
    try:
        return cast(
            T,
            _get_type_adapter(cast(Hashable, value_type)).validate_python(
                json.loads(text), extra="forbid"
            ),
        )
    except ValidationError as error:
        first_error = error.errors()[0]
        field_path = ".".join(map(str, first_error["loc"]))
        raise WorkspaceError(
            f"The stored {error.title} record has an unknown or invalid field {field_path} "
            f"({first_error['msg']}). If a newer SCRM saved it, upgrade SCRM."
        ) from error


def write_json(path: Path, value: object) -> None:
    """Write `value` to `path` as JSON."""
    path.write_text(to_json(value), encoding="utf-8")


def read_json[T](path: Path, value_type: type[T]) -> T:
    """Read the JSON file `path` as `value_type`. See `from_json` for validation errors."""
    return from_json(path.read_text(encoding="utf-8"), value_type)


def write_arrays(path: Path, **arrays: NDArray[Any]) -> None:
    """Write `arrays` to the safetensors file `path`, under their keyword names."""
    contiguous_arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    path.write_bytes(safetensors.numpy.save(contiguous_arrays))


def read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    """Return the arrays in the safetensors file `path`, by name."""
    return safetensors.numpy.load(path.read_bytes())


def write_cells(path: Path, cells: pd.DataFrame) -> None:
    """Write the untyped `cells` of a `RawTable` to the Parquet file `path`."""
    pq.write_table(pa.table({name: to_arrow(cells[name]) for name in cells.columns}), path)


def write_table(directory: Path, table: Table) -> None:
    """Write `table` into `directory` as `rows.parquet` and `table.json`, without its index."""
    table.frame.to_parquet(directory / "rows.parquet", index=False)
    metadata = _TableMetadata(table.name, table.rules, table.notes, table.sheets, table.simulated)
    write_json(directory / "table.json", metadata)


@lru_cache(1000)
def read_rules(directory: Path) -> dict[str, ColumnRule]:
    """Return the column rules of the table in `directory`, without loading its rows.

    The result is cached, because a stored directory is immutable.
    """
    return read_json(directory / "table.json", _TableMetadata).rules


def load_table(directory: Path) -> Table:
    """Load the table that `write_table` wrote into `directory`."""
    metadata = read_json(directory / "table.json", _TableMetadata)
    frame = pd.read_parquet(directory / "rows.parquet")
    return Table(
        metadata.name, frame, metadata.rules, metadata.notes, metadata.sheets, metadata.simulated
    )


@contextmanager
def translate_load_errors(description: str, remedy: str) -> Iterator[None]:
    """Convert the library-specific exceptions for a corrupt file into `WorkspaceError`.

    `ScrmError` and `MemoryError` propagate unchanged.

    Args:
        description: The object being loaded, such as "run stock".
        remedy: A sentence that tells the user how to recover.
    """
    try:
        yield
    except ScrmError, MemoryError:
        raise
    except Exception as error:
        raise WorkspaceError(
            f"The stored {description} cannot be opened ({type(error).__name__}). {remedy}"
        ) from error
