import pytest

from scrm_core.errors import ReadError
from scrm_core.tables.sql_validation import parse_select

ACCEPTED_QUERIES = {
    "postgresql": [
        "SELECT DISTINCT ON (sku) sku, qty::numeric FROM stock ORDER BY sku, day DESC NULLS LAST",
        "SELECT date_trunc('week', day), sum(n) FILTER (WHERE n > 0) FROM s GROUP BY ROLLUP (1)",
        "SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY qty), data->>'a', $$;$$ FROM s",
        "SELECT * FROM generate_series(now() - interval '1 year', now(), '1 day') AS d(day)",
        "SELECT * FROM a LEFT JOIN LATERAL (SELECT 1) b ON true WHERE x ILIKE ANY (ARRAY['a%'])",
        "WITH RECURSIVE b AS MATERIALIZED (SELECT 1 UNION ALL SELECT n + 1 FROM b) TABLE b",
        "SELECT substring(sku FROM 1 FOR 3), day AT TIME ZONE 'UTC' FROM s FETCH FIRST 5 ROWS ONLY",
        '(SELECT "into", t.update, comment FROM t) EXCEPT (SELECT 1, 2, 3)',
        "SELECT format('%s', sku), to_char(day, 'IYYY-IW'), date_part(unit, day) FROM s",
        "SELECT * FROM (VALUES (1, 'a')) AS v(id, name) WHERE name ~* '^a' AND id <> ALL('{2}')",
    ],
    "mariadb": [
        "SELECT `into`, IFNULL(qty, 0), DATE_FORMAT(day, '%Y-%m') FROM `s` # note\nLIMIT 5, 10",
        "SELECT GROUP_CONCAT(DISTINCT b ORDER BY b SEPARATOR ';') FROM s GROUP BY a WITH ROLLUP",
        "SELECT DATE_SUB(CURDATE(), INTERVAL 4 WEEK), TIMESTAMPDIFF(DAY, a, b), a DIV 2 FROM s",
        "SELECT SQL_NO_CACHE * FROM a FORCE INDEX (i) STRAIGHT_JOIN b ON a.id <=> b.id",
        "SELECT /*+ MAX_EXECUTION_TIME(1000) */ @n := @n + 1, TRUNCATE(price, 2) FROM s",
        "SELECT INSERT(sku, 1, 2, 'x'), CONVERT(name USING utf8mb4), 1--1, sleep FROM s",
        "SELECT * FROM s FOR SYSTEM_TIME AS OF TIMESTAMP '2026-01-01 00:00:00'",
        "SELECT ADDDATE(day, 3), DATE_ADD(day, INTERVAL n DAY), YEARWEEK(day, 3) FROM s",
        "SELECT * FROM s WHERE MATCH (name) AGAINST ('bolt' IN BOOLEAN MODE) AND a REGEXP '^x'",
    ],
    "oracle": [
        "SELECT NVL(n, 0), TRUNC(SYSDATE) - 7, DECODE(x, 1, 'a') FROM a, b WHERE a.id = b.id(+)",
        "SELECT LEVEL FROM bom START WITH parent IS NULL CONNECT BY PRIOR part = parent",
        "SELECT LISTAGG(a, ';') WITHIN GROUP (ORDER BY a) FROM s@erp MINUS SELECT 'a' FROM dual",
        "SELECT q'[it's;]', DBMS_LOB.SUBSTR(n), MAX(a) KEEP (DENSE_RANK LAST ORDER BY d) FROM s",
        "SELECT * FROM s PIVOT (SUM(qty) FOR site IN ('A', 'B')) WHERE ROWNUM <= 10",
    ],
    "sqlite": [
        "SELECT [on hand], strftime('%Y', day), julianday('now') FROM s WHERE sku GLOB 'A*'",
        "SELECT name FROM pragma_table_info('stock')",
    ],
}


@pytest.mark.parametrize(
    ("backend", "query"),
    [(backend, query) for backend, queries in ACCEPTED_QUERIES.items() for query in queries],
)
def test_parse_select_returns_query_without_final_semicolon(backend, query):
    assert parse_select(f"{query}; -- end", backend).sql == query


@pytest.mark.parametrize("backend", ["sqlite", "postgresql", "mysql", "mariadb", "oracle"])
@pytest.mark.parametrize(
    ("query", "expected_cause"),
    [
        ("/* SELECT */ drop table stock", "starts with DROP"),
        ("TRUNCATE TABLE stock", "starts with TRUNCATE"),
        ("CREATE TABLE copy AS SELECT * FROM stock", "starts with CREATE"),
        ("CALL clear_stock()", "starts with CALL"),
        ("EXPLAIN ANALYZE DELETE FROM stock", "starts with EXPLAIN"),
        ("SELECT 1; DROP TABLE stock", "more than one statement"),
        ("SELECT 1; SELECT 2", "more than one statement"),
        ("WITH old AS (DELETE FROM stock RETURNING *) SELECT * FROM old", "write"),
        ("WITH old AS (SELECT 1) UPDATE stock SET price = 0", "write"),
        ("SELECT * INTO copy FROM stock", "INTO"),
        ("SELECT * FROM (SELECT * FROM stock FOR UPDATE) s", "locks rows"),
        ("SELECT 1 /*!50000 , clear_stock() */", "comment"),
        ("SELECT 1 /*M! , clear_stock() */", "comment"),
        ("SELECT 1 {# , 2 #}", "comment"),
        ("SELECT 'open", "not closed"),
        ("SELECT *\nFROM stock WHERE (a = 1", "cannot be parsed.*line 2"),
        (" -- nothing\n;", "empty"),
        pytest.param(f"SELECT {'(' * 5000}1{')' * 5000}", "cannot be parsed", id="deep"),
    ],
)
def test_parse_select_names_the_cause_of_rejection(backend, query, expected_cause):
    with pytest.raises(ReadError, match=f"was not run: .*{expected_cause}"):
        parse_select(query, backend)


@pytest.mark.parametrize(
    ("backend", "expression"),
    [
        ("mariadb", "NEXTVAL(order_ids)"),
        ("mysql", "`get_lock` ('stock', 1)"),
        ("oracle", "order_ids.NEXTVAL"),
        ("oracle", "SYS.DBMS_PIPE.PURGE('orders')"),
        ("sqlite", "load_extension('extension')"),
    ],
)
def test_parse_select_rejects_functions_with_side_effects(backend, expression):
    with pytest.raises(ReadError, match="side effects"):
        parse_select(f"SELECT {expression} FROM stock", backend)
