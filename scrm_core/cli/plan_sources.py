"""Conversion of the files and queries of `scrm plan` into sources."""

import re
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from scrm_core.cli.option_conversion import build_read_options
from scrm_core.cli.options import ReaderOptions
from scrm_core.cli.plan_options import SourceOptions
from scrm_core.erp.mapping import split_table_prefix
from scrm_core.erp.sources import Source, prefix_errors
from scrm_core.errors import ReadError
from scrm_core.schema.fields import TABLE_NAMES, TableName
from scrm_core.tables.table import ReadOptions
lazy from scrm_core.tables.sql import fetch_query

_URL_PATTERN = re.compile(r"\s*[\w+]{2,}://")


@dataclass(frozen=True)
class SourceArgument:
    """A path or a database URL from the command line, and the table that its flag states."""

    location: str
    table: TableName | None = None

    @property
    def is_url(self) -> bool:
        """Whether `location` is a database URL."""
        return bool(_URL_PATTERN.match(self.location))

    @property
    def local_path(self) -> str:
        """The path of the file or SQLite database that is read, or "" for a database server."""
        if self.is_url:
            return self.location.partition(":///")[2].partition("?")[0]
        return self.location


def list_source_arguments(files: Sequence[str], options: SourceOptions) -> list[SourceArgument]:
    """Return the bare `files` and the files in `options`. One given both ways is listed once."""
    stated_arguments = [
        SourceArgument(location, table)
        for table in TABLE_NAMES
        for location in getattr(options, table)
    ]
    stated_locations = {argument.location for argument in stated_arguments}
    bare_arguments = [SourceArgument(file) for file in files if file not in stated_locations]
    return list(dict.fromkeys(bare_arguments + stated_arguments))


def build_sources(
    arguments: Sequence[SourceArgument], queries: Sequence[str], reader_options: ReaderOptions
) -> list[Source]:
    """Return a source for each file in `arguments`, and for the result of each of `queries`.

    Raises:
        ReadError: There are queries and not exactly one URL, a URL with no query, or reader flags
            with no source; or a path is empty, or a query fails.
    """
    # These three are stored with the dataset instead, so that they apply to every refresh.
    source_options = replace(reader_options, decimal=None, dates=None, short_rows=None)
    read_options: ReadOptions | None = build_read_options(source_options)
    if read_options == ReadOptions():
        read_options = None
    elif not arguments:
        raise ReadError("Flags such as --sheet and --header-row need the files that they apply to.")
    databases = [argument for argument in arguments if argument.is_url]
    if len(databases) != bool(queries):
        raise ReadError(
            "A database is read with one URL as FILE, such as sqlite:///erp.db, and a --query for "
            "each table."
        )
    files = [argument for argument in arguments if not argument.is_url]
    name_counts = Counter(Path(file.location).name for file in files)
    sources = []
    for file in files:
        if not file.location:  # As a path, it would be the working directory.
            raise ReadError("A FILE argument is empty. Give the path of an export.")
        path = Path(file.location)
        name = path.name if name_counts[path.name] == 1 else file.location
        # A file name that is not UTF-8 has surrogates, which Arrow strings cannot hold.
        name = name.encode(errors="replace").decode()
        sources.append(Source(path, file.table, name, read_options))
    for number, prefixed_query in enumerate(queries, 1):
        table, query = split_table_prefix(prefixed_query)
        with prefix_errors(f"Query {number}"):
            name, frame = fetch_query(databases[0].location, query)
        # A stored --table refers to this name, so it follows the query's text and not its order.
        name = f"{name} ({zlib.crc32(query.encode(errors='replace')):08x})"
        sources.append(Source(frame, table or databases[0].table, name, read_options))
    return sources
