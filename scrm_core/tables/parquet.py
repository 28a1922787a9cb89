"""Read a Parquet file, or a directory of them with Hive (key=value) partitions as columns."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq

from scrm_core.errors import ReadError
from scrm_core.tables import limits


def read_parquet(source: bytes | Path) -> pd.DataFrame:
    """Read `source`: the bytes of a Parquet file, or the path of a file or directory.

    Raises:
        ReadError: A file is corrupt, the schemas are incompatible, the directory has no files, or
            the data exceeds a size limit.
    """
    with _translate_parquet_errors():
        if isinstance(source, Path):
            dataset = _open_dataset(source)
            _check_size([fragment.metadata for fragment in dataset.get_fragments()])
            return _to_frame(dataset.to_table())
        file = pq.ParquetFile(pa.BufferReader(source))
        limits.check_column_count(len(file.schema_arrow))
        _check_size([file.metadata])
        return _to_frame(file.read())


def iterate_parquet_chunks(path: Path, cells_per_chunk: int) -> Iterator[pd.DataFrame]:
    """Yield the rows at `path` in frames of about `cells_per_chunk` cells, whatever the file sizes.

    Raises:
        ReadError: A file is corrupt, the schemas are incompatible, the directory has no files, or
            there are too many columns.
    """
    with _translate_parquet_errors():
        dataset = _open_dataset(path)
        batches: list[pa.RecordBatch] = []
        rows_per_chunk = 1 + cells_per_chunk // max(len(dataset.schema), 1)
        # Scanning the whole dataset would read ahead of the consumer.
        for fragment in dataset.get_fragments():
            for row_group in fragment.split_by_row_group():
                for batch in row_group.to_batches(dataset.schema, batch_size=rows_per_chunk):
                    if sum(map(len, batches)) + len(batch) > rows_per_chunk:
                        yield _to_frame(pa.Table.from_batches(batches))
                        batches = []
                    batches.append(batch)
        yield _to_frame(pa.Table.from_batches(batches, dataset.schema))


def _open_dataset(path: Path) -> pa.dataset.Dataset:
    file_paths = pa.dataset.dataset(path, schema=pa.schema([])).files
    # Natural sort order: part.2 precedes part.10.
    file_paths.sort(
        key=lambda file_path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), file_path)
    )
    if not file_paths:
        raise ReadError(f"The folder {path.name} holds no Parquet files. Name a file instead.")
    schema = pa.unify_schemas(list(map(pq.read_schema, file_paths)), promote_options="permissive")
    directory_names = Path(file_paths[0]).relative_to(path).parent.parts
    # Read partition keys as text, so that a code keeps its leading zeros.
    partition_fields = [
        (directory_name.partition("=")[0], pa.string())
        for directory_name in directory_names
        if "=" in directory_name
    ]
    partition_fields = [
        partition_field
        for partition_field in partition_fields
        if partition_field[0] not in schema.names
    ]
    limits.check_column_count(len(schema) + len(partition_fields))
    return pa.dataset.dataset(
        file_paths,
        pa.unify_schemas([schema, pa.schema(partition_fields)]),
        partitioning=pa.dataset.partitioning(pa.schema(partition_fields), flavor="hive"),
        partition_base_dir=str(path),
    )


def _check_size(file_metadata: list[pq.FileMetaData]) -> None:
    row_groups = (
        metadata.row_group(index)
        for metadata in file_metadata
        for index in range(metadata.num_row_groups)
    )
    limits.check_unpacked_size(sum(row_group.total_byte_size for row_group in row_groups))
    # Parquet can hold millions of equal cells in a few bytes.
    limits.check_unpacked_size(
        sum(metadata.num_rows * metadata.num_columns for metadata in file_metadata) * 4
    )


def _to_frame(table: pa.Table) -> pd.DataFrame:
    # NumPy would convert integers with nulls to floats, and round long IDs.
    frame: pd.DataFrame = table.to_pandas(
        types_mapper=lambda arrow_type: (
            pd.ArrowDtype(arrow_type) if pa.types.is_integer(arrow_type) else None
        )
    )
    return frame


@contextmanager
def _translate_parquet_errors() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise  # ArrowMemoryError is also an ArrowException
    except pa.ArrowTypeError as error:
        raise ReadError(f"The Parquet files do not have one shape: {error}.") from error
    except (pa.ArrowException, OSError) as error:
        raise ReadError(
            "A Parquet file is damaged or was cut short, or the folder holds other kinds of file. "
            "Export it again."
        ) from error
