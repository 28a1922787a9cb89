import csv
import io

import pandas as pd

import scrm_core
from scrm_core.reports.csv_export import format_csv


def test_format_csv_escapes_formula_text():
    cells = ["=1+1", "@SUM(A1)", "+A1", "-2+3", " =A1", "-99", "-1,5", "-", "plain"]
    header, *records = csv.reader(
        io.StringIO(format_csv(pd.DataFrame({"=name": cells, "n": -1.0})))
    )
    assert header == ["'=name", "n"]
    assert [record[0] for record in records] == [*("'" + cell for cell in cells[:5]), *cells[5:]]
    assert records[0][1] == "-1"


def test_score_renames_colliding_risk_column(stock_run):
    frame = stock_run.table.frame.head(3).assign(risk=["a", "b", "c"])
    scored_frame = scrm_core.score(stock_run, frame)
    assert scored_frame["risk (file)"].tolist() == ["a", "b", "c"]
    assert scored_frame["risk"].between(0, 1).all()


def test_unseen_label_is_scored_and_flagged(stock_run):
    scored_frame = scrm_core.score(
        stock_run, stock_run.table.frame.head(2).assign(site=["Oslo", "lyon"])
    )
    assert scored_frame["unseen"].tolist() == ["site", ""]
    assert scored_frame["risk"].notna().all()
    assert scored_frame["warning"].str.contains("Simulated").all()
