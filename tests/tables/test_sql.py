import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

import pytest
import sqlalchemy as sa

from scrm_core.errors import ReadError
from scrm_core.tables import limits, sql
from scrm_core.tables.sql import read_query
from tests.conftest import wait_until

PASSWORD = "plum-tree-41"
STOCK_ROWS = [["007", 1.234], ["008", 2.125]]


def find_free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def execute_statements(url, *statements):
    url = url.replace("mariadb:", "mariadb+pymysql:")
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)


def read_rows(url, query):
    return read_query(url, query).frame.to_numpy().tolist()


@pytest.fixture(scope="module")
def postgres():
    initdb = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    if not initdb:
        pytest.skip_rows("PostgreSQL is not installed.")
    bin_directory = Path(initdb).resolve().parent
    user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
    port = find_free_port()
    with tempfile.TemporaryDirectory() as directory:
        if user:
            shutil.chown(directory, user)
        Path(directory, "password").write_text(PASSWORD)

        def run_program(program, *arguments):
            subprocess.run(
                [bin_directory / program, "-D", "data", *arguments],
                cwd=directory,
                user=user,
                check=True,
            )

        run_program("initdb", "-N", "-U", "planner", "-A", "scram-sha-256", "--pwfile", "password")
        run_program(
            "pg_ctl", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {directory}", "-w", "start"
        )
        yield f"postgresql+psycopg://planner:{PASSWORD}@127.0.0.1:{port}/postgres"
        run_program("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture(scope="module")
def mariadb():
    server = shutil.which("mariadbd") or shutil.which("mariadbd", path="/usr/sbin")
    installer = shutil.which("mariadb-install-db")
    if not server or not installer:
        pytest.skip_rows("MariaDB is not installed.")
    port = find_free_port()
    with tempfile.TemporaryDirectory() as directory:
        options = ["--no-defaults", f"--datadir={directory}/data", "--innodb-log-file-size=4M"]
        options += ["--user=root"] if os.geteuid() == 0 else []
        subprocess.run([installer, *options, "--skip-test-db"], check=True, capture_output=True)
        init_file, socket_file = Path(directory, "init.sql"), Path(directory, "socket")
        init_file.write_text(
            "CREATE DATABASE erp;\n"
            f"GRANT ALL ON *.* TO planner@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';\n"
            f"GRANT SELECT ON erp.* TO guest@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';\n"
        )
        options += ["--bind-address=127.0.0.1", f"--port={port}", "--skip-name-resolve"]
        options += [f"--socket={socket_file}", f"--init-file={init_file}"]
        with subprocess.Popen([server, *options]) as process:
            try:
                wait_until(lambda: socket_file.exists() or process.poll() is not None)
                yield f"mariadb://planner:{PASSWORD}@127.0.0.1:{port}/erp"
            finally:
                process.kill()


@pytest.fixture(scope="module")
def sqlite(tmp_path_factory):
    path = tmp_path_factory.mktemp("my data") / "stock.db"
    path.touch()
    return f"sqlite:///{path}"


@pytest.fixture
def url(request):
    """Return the URL of the database named by the parameter, with a new `stock` table."""
    database_url = request.getfixturevalue(request.param)
    execute_statements(
        database_url,
        "DROP TABLE IF EXISTS stock",
        "CREATE TABLE stock (sku text, price numeric(6, 3))",
        "INSERT INTO stock VALUES ('007', 1.234), ('008', 2.125)",
    )
    return database_url


def parametrize_databases(*names):
    return pytest.mark.parametrize("url", names or ("sqlite", "postgres", "mariadb"), indirect=True)


@parametrize_databases()
def test_read_query_returns_typed_table(url):
    table = read_query(url, "SELECT * FROM stock WHERE sku LIKE '0%';")
    assert table.frame.to_numpy().tolist() == STOCK_ROWS
    assert PASSWORD not in repr(table)


@parametrize_databases()
@pytest.mark.parametrize(
    "query",
    [
        "-- don't DROP; only read\nSELECT * /* DELETE; */ FROM stock ; -- end\n",
        "WITH copy AS (SELECT * FROM stock) SELECT * FROM copy WHERE sku <> '; INTO /*! :x'",
        "SELECT * FROM stock UNION SELECT * FROM stock ORDER BY 1 LIMIT 5;;",
        "SELECT REPLACE(sku, 'x', '') AS sku, MAX(price) OVER (PARTITION BY sku) AS top FROM stock",
    ],
)
def test_read_query_accepts_ordinary_selects(url, query):
    assert read_rows(url, query) == STOCK_ROWS


@parametrize_databases()
@pytest.mark.parametrize(
    "statement",
    [
        "DROP TABLE stock",
        "TRUNCATE TABLE stock",
        "ALTER TABLE stock DROP COLUMN price",
        "DELETE FROM stock RETURNING *",
        "SELECT 1; COMMIT; DELETE FROM stock; COMMIT",
    ],
)
def test_validator_and_connection_each_reject_writes(url, statement):
    with pytest.raises(ReadError, match="was not run"):
        read_query(url, statement)
    with (
        sql._connect_read_only(sql._parse_url(url)) as connection,
        pytest.raises(sa.exc.DBAPIError),
    ):
        connection.exec_driver_sql(statement)
    assert read_rows(url, "SELECT * FROM stock") == STOCK_ROWS


@parametrize_databases("mariadb")
def test_mariadb_stored_function_cannot_write_to_nontransactional_table(url):
    execute_statements(
        url,
        "ALTER TABLE stock ENGINE = MyISAM",
        "CREATE FUNCTION clear_stock() RETURNS int BEGIN DELETE FROM stock; RETURN 1; END",
    )
    with pytest.raises(ReadError, match="READ ONLY"):
        read_query(url, "SELECT clear_stock() AS result")
    assert read_rows(url, "SELECT * FROM stock") == STOCK_ROWS


@parametrize_databases("mariadb")
def test_mariadb_select_cannot_write_a_file(url, tmp_path):
    clause = f"INTO OUTFILE '{tmp_path}/stock.txt'"
    no_escapes_url = f"{url}?sql_mode=NO_BACKSLASH_ESCAPES"
    for database_url, query in (
        (url, f"SELECT * FROM stock {clause}"),
        (url, f"SELECT * FROM stock /*! {clause} */"),
        (no_escapes_url, f"SELECT 'a\\' {clause} -- '"),
    ):
        with pytest.raises(ReadError, match="was not run"):
            read_query(database_url, query)
    assert list(tmp_path.glob("*.txt")) == []
    assert read_rows(url, r"SELECT 'O\'Brien' AS buyer") == [["O'Brien"]]


@parametrize_databases("mariadb")
def test_plain_mysql_url_reads_mariadb_types(url):
    query = "SELECT DATE('2026-03-04') AS due, price, CAST(NULL AS signed) AS qty FROM stock"
    table = read_query(url.replace("mariadb:", "mysql:"), query)
    assert [table.get_kind("due"), table.get_kind("price")] == ["date", "number"]
    assert table.frame["due"].dt.month.tolist() == [3, 3]


@parametrize_databases("mariadb")
def test_mariadb_result_over_limit_is_rejected_without_download(url, monkeypatch):
    monkeypatch.setattr(limits, "MAX_QUERY_CELLS", 100)
    start_time = time.process_time()
    with pytest.raises(ReadError, match="more than 100 cells"):
        read_query(url, "SELECT seq FROM seq_1_to_20000000")
    assert time.process_time() - start_time < 3


@parametrize_databases("postgres")
@pytest.mark.parametrize(
    "call",
    [
        "pg_stat_reset()",
        "pg_catalog.PG_ADVISORY_LOCK(1)",
        "(1::bigint).pg_advisory_lock",
        "set_config('transaction_read_only', 'off', false)",
        "query_to_xml('SELECT pg_stat_reset()', true, true, '')",
    ],
)
def test_postgres_native_function_with_side_effects_is_rejected(url, call):
    with pytest.raises(ReadError, match=r"was not run.*side effects"):
        read_query(url, f"SELECT {call} AS result")


@parametrize_databases("postgres")
def test_postgres_stored_function_can_read_but_not_write(url):
    execute_statements(
        url,
        "CREATE FUNCTION count_stock() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM stock'",
        "CREATE FUNCTION clear_stock() RETURNS int LANGUAGE sql AS 'DELETE FROM stock RETURNING 1'",
    )
    with pytest.raises(ReadError, match="read-only transaction"):
        read_query(url, "SELECT clear_stock()")
    query = "SELECT count_stock() AS n FROM stock TABLESAMPLE system (100) ORDER BY random()"
    assert read_rows(url, query) == [[2], [2]]


@parametrize_databases("postgres", "mariadb")
def test_authentication_error_omits_password(url):
    with pytest.raises(ReadError, match=r"authentication|Access denied") as error_info:
        read_query(url.replace(PASSWORD, PASSWORD + "x"), "SELECT 1")
    assert PASSWORD not in "".join(traceback.format_exception(error_info.value))


@parametrize_databases("mariadb")
def test_missing_driver_error_names_the_extra(url, monkeypatch):
    monkeypatch.setitem(sys.modules, "pymysql", None)
    with pytest.raises(ReadError, match=r"\[mysql\]"):
        read_query(url, "SELECT 1")


@parametrize_databases("mariadb")
def test_mariadb_account_with_file_privilege_is_rejected_for_visitors(url):
    with pytest.raises(ReadError, match="can read files"):
        read_query(url, "SELECT * FROM stock", for_visitor=True)
    guest_url = url.replace("planner:", "guest:")
    assert len(read_query(guest_url, "SELECT * FROM stock", for_visitor=True).frame) == 2


def test_missing_sqlite_file_is_not_created(tmp_path):
    with pytest.raises(ReadError, match="no SQLite file"):
        read_query(f"sqlite:///{tmp_path}/absent.db", "SELECT 1")
    assert not (tmp_path / "absent.db").exists()


def test_postgres_account_with_file_access_is_rejected_for_visitors(postgres):
    with pytest.raises(ReadError, match="can read files"):
        read_query(postgres, "SELECT 1 AS one", for_visitor=True)
    with sa.create_engine(postgres, poolclass=sa.NullPool).begin() as connection:
        connection.exec_driver_sql(f"CREATE USER guest PASSWORD '{PASSWORD}'")
    guest_url = postgres.replace("planner:", "guest:")
    assert len(read_query(guest_url, "SELECT 1 AS one", for_visitor=True).frame) == 1
