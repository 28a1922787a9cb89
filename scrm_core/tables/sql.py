"""Read a table with one validated SELECT, on a connection that cannot write."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote, quote_plus

import pandas as pd
import sqlalchemy as sa

from scrm_core.errors import ReadError
from scrm_core.tables import limits
from scrm_core.tables.reading import read_table
from scrm_core.tables.sql_validation import SelectStatement, make_validation_error, parse_select
from scrm_core.tables.table import ReadOptions, Table

# DDL commits implicitly on MySQL, MariaDB and Oracle, which ends a read-only transaction.
_MYSQL_READ_ONLY = ("SET SESSION TRANSACTION READ ONLY", "START TRANSACTION READ ONLY")
_READ_ONLY_STATEMENTS = {
    "sqlite": ("PRAGMA query_only = ON",),
    "postgresql": (
        "SET TRANSACTION READ ONLY",
        "SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY",
        # The server must end each string literal where the validator did.
        "SET standard_conforming_strings = on",
    ),
    "mysql": _MYSQL_READ_ONLY,
    "mariadb": _MYSQL_READ_ONLY,
    "oracle": ("SET TRANSACTION READ ONLY",),
}
_DEFAULT_DRIVERS = {"postgresql": "psycopg", "mysql": "pymysql", "mariadb": "pymysql"}
_DRIVER_EXTRAS = {"psycopg": "postgres", "pymysql": "mysql"}
# A read-only transaction does not stop native code, such as pg_terminate_backend or dblink_exec.
# PostgreSQL marks all of it volatile, along with the harmless functions that are exempted here.
_POSTGRESQL_SIDE_EFFECT_FUNCTIONS = """
    SELECT lower(proname) FROM pg_catalog.pg_proc
    JOIN pg_catalog.pg_language ON pg_language.oid = prolang
    WHERE provolatile = 'v' AND lanname IN ('internal', 'c')
    AND prorettype <> 'tsm_handler'::regtype
    AND proname !~ '^(random|gen_random_|uuid|clock_timestamp$|timeofday$|pg_.*_size$)'
"""
_FILE_PRIVILEGE_QUERY = (
    "SELECT count(*) FROM information_schema.user_privileges WHERE privilege_type = 'FILE'"
)
_FILE_ACCESS_QUERIES = {
    "postgresql": "SELECT has_function_privilege('pg_read_file(text)', 'execute')",
    "mysql": _FILE_PRIVILEGE_QUERY,
    "mariadb": _FILE_PRIVILEGE_QUERY,
}


def read_query(
    url: str,
    query: str,
    options: ReadOptions | None = None,
    *,
    name: str | None = None,
    for_visitor: bool = False,
) -> Table:
    """Run one SELECT on a read-only connection, and type its result as `read_table` does.

    Args:
        url: A SQLAlchemy URL for SQLite, PostgreSQL, MySQL, MariaDB or Oracle.
        query: One SELECT statement, in that database's dialect.
        options: Overrides for typing the result's columns.
        name: The table's name; by default it is derived from the database's.
        for_visitor: Whether to reject an account that can read files on the database server.

    Returns:
        The result as a table, with notes on what was converted.

    Raises:
        AmbiguousError: A text column has several valid interpretations, and `options` selects none.
        ReadError: `url` or `query` is invalid, the driver is missing, the server reports an error,
            or the result is empty or exceeds the size limit.
    """
    default_name, frame = fetch_query(url, query, for_visitor=for_visitor)
    return read_table(frame, options, name=name or default_name)


def fetch_query(url: str, query: str, *, for_visitor: bool = False) -> tuple[str, pd.DataFrame]:
    """Return a table name and the untyped result. See `read_query` for arguments and errors."""
    parsed_url = _parse_url(url)
    statement = parse_select(query, parsed_url.get_backend_name())
    try:
        with _connect_read_only(parsed_url) as connection:
            _restrict_file_access(connection, for_visitor)
            _validate_for_server(connection, statement)
            frame = _fetch_frame(connection, statement.sql)
    except ImportError as error:
        extra = _DRIVER_EXTRAS.get(str(error.name))
        remedy = f" Install SCRM with its extra: pip install '.[{extra}]'." if extra else ""
        raise ReadError(f"The database driver '{error.name}' is not installed.{remedy}") from None
    except sa.exc.SQLAlchemyError as error:
        # The driver's own error may quote the password, so it is not chained.
        cause = _redact_passwords(str(getattr(error, "orig", error)), parsed_url)
        raise ReadError(
            f"The query failed: {cause.splitlines()[0]}. Check the address and the query."
        ) from None
    return f"Query on {Path(parsed_url.database or 'a database').name}", frame


def _parse_url(url: str) -> sa.URL:
    format_hint = "Write it as postgresql://user:password@host/database or sqlite:///stock.db."
    try:
        parsed_url = sa.make_url(url.strip().replace("postgres://", "postgresql://", 1))
    except sa.exc.ArgumentError, ValueError:
        raise ReadError(f"That is not a database address. {format_hint}") from None
    if "@" in f"{parsed_url.host}{parsed_url.database}" and parsed_url.password:
        raise ReadError("Write an @ inside a password as %40.")
    if parsed_url.get_backend_name() not in _READ_ONLY_STATEMENTS:
        raise ReadError(f"SCRM cannot open this kind of database read-only. {format_hint}")
    if driver := _DEFAULT_DRIVERS.get(parsed_url.drivername):
        return parsed_url.set(drivername=f"{parsed_url.drivername}+{driver}")
    if parsed_url.get_backend_name() == "sqlite":
        path = Path(parsed_url.database or "")
        if not path.is_file():
            raise ReadError(f"There is no SQLite file at '{path}'. Check the address.")
        return parsed_url.set(database=path.resolve().as_uri(), query={"mode": "ro", "uri": "true"})
    return parsed_url


@contextmanager
def _connect_read_only(parsed_url: sa.URL) -> Iterator[sa.Connection]:
    """Open a connection that rolls back on exit, so that nothing is ever committed."""
    backend = parsed_url.get_backend_name()
    with sa.create_engine(parsed_url, poolclass=sa.NullPool).connect() as connection:
        if backend == "oracle" and (connection.dialect.server_version_info or ()) >= (23,):
            connection.exec_driver_sql("ALTER SESSION SET READ_ONLY = TRUE")
        for sql in _READ_ONLY_STATEMENTS[backend]:
            connection.exec_driver_sql(sql)
        yield connection


def _validate_for_server(connection: sa.Connection, statement: SelectStatement) -> None:
    """Run the checks that depend on the server's catalog or settings."""
    backend = connection.dialect.name
    if backend == "postgresql":
        result = connection.exec_driver_sql(_POSTGRESQL_SIDE_EFFECT_FUNCTIONS)
        statement.reject_functions(result.scalars().all())
    elif backend in ("mysql", "mariadb") and re.search(r"""\\['"]""", statement.sql):
        # In these modes the server ends a quoted token where the validator read an escape.
        sql_mode = connection.exec_driver_sql("SELECT @@sql_mode").scalar_one()
        if match := re.search("NO_BACKSLASH_ESCAPES|ANSI_QUOTES", sql_mode):
            raise make_validation_error(
                f"a backslash before a quote is ambiguous with sql_mode {match[0]}",
                "Double the quote to escape it, and write a backslash as CHAR(92).",
            )


def _fetch_frame(connection: sa.Connection, sql: str) -> pd.DataFrame:
    streaming_connection = connection.execution_options(stream_results=True, no_parameters=True)
    with streaming_connection.exec_driver_sql(sql) as result:
        names = list(result.keys())
        rows: list[tuple[object, ...]] = []
        try:
            limits.check_column_count(len(names))
            for batch in result.partitions(10_000):
                rows += map(tuple, batch)
                limits.check_query_size(len(rows) * len(names))
        except ReadError:
            _discard_unread_rows(connection)
            raise
    return pd.DataFrame(rows, columns=names, dtype=object)


def _discard_unread_rows(connection: sa.Connection) -> None:
    """Abort the result: PyMySQL otherwise downloads all rows on close, with no public opt-out."""
    if connection.dialect.driver == "pymysql":
        driver_connection: Any = connection.connection.driver_connection
        driver_connection._result.unbuffered_active = False
        connection.invalidate()


def _restrict_file_access(connection: sa.Connection, for_visitor: bool) -> None:
    """Guard against file access from SQL: ATTACH, VACUUM INTO, pg_read_file and LOAD_FILE."""
    backend = connection.dialect.name
    if backend == "sqlite":
        driver_connection: Any = connection.connection.driver_connection
        driver_connection.set_authorizer(lambda action, *_: int(action == sqlite3.SQLITE_ATTACH))
    elif (
        for_visitor
        and backend in _FILE_ACCESS_QUERIES
        and connection.scalar(sa.text(_FILE_ACCESS_QUERIES[backend]))
    ):
        raise ReadError(
            "This connection's account can read files on the database server, so visitors cannot "
            "use it. Ask whoever runs this dashboard to give it a plain account."
        )


def _redact_passwords(text: str, parsed_url: sa.URL) -> str:
    secrets = [parsed_url.password] if parsed_url.password else []
    for key, values in parsed_url.normalized_query.items():
        if "pass" in key.lower() or "pwd" in key.lower():
            secrets += values
    for secret in secrets:
        for encoded_secret in (secret, quote(secret, safe=""), quote_plus(secret)):
            text = text.replace(encoded_secret, "***")
    return text
