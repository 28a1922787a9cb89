import pandas as pd
import pytest

import scrm_core
from scrm_core.tables.demos.stock import simulate_stock
from tests.purchase_orders import make_purchase_orders


def test_commands_count_only_open_rows_within_the_filter(run_command, tmp_path):
    frame, states = make_purchase_orders()
    input_path, output_path = tmp_path / "orders.csv", tmp_path / "out.csv"
    frame.to_csv(input_path, index=False)
    run_name = run_command("train", input_path, "--model", "logistic", "--where", "Site = North")[
        "run"
    ]
    is_in_scope = states.isin(["overdue", "not due"]) & (frame["Site"] == "North")

    report_result = run_command("report", run_name, input_path, "--out", tmp_path / "report.html")
    whatif_result = run_command("whatif", run_name, input_path, "--change", "Quantity*=2")
    worklist_result = run_command("worklist", input_path, "--run", run_name, "--out", output_path)
    assert (
        report_result["rows"]
        == whatif_result["rows"]
        == sum(worklist_result["bands"].values())
        == is_in_scope.sum()
    )
    assert report_result["at_risk"] == pytest.approx(whatif_result["at_risk_before"])
    assert len(whatif_result["most_affected"]) == 10
    assert is_in_scope[whatif_result["most_affected"]].all()
    for result in (report_result, whatif_result, worklist_result):
        assert f"{(frame['Site'] == 'South').sum()} rows outside" in " ".join(result["notes"])
        assert "Site = North" in " ".join(result["warnings"])
    assert run_command("score", run_name, input_path, "--out", output_path)["rows"] == len(frame)


def test_recommend_reports_row_numbers_of_the_file(run_command, stock_run, tmp_path):
    scrm_core.Workspace().runs.add(stock_run, "stock")
    frame = simulate_stock(3000, seed=7)
    frame.loc[1000:, "backorder"] = None
    input_path, output_path = tmp_path / "stock.csv", tmp_path / "out.csv"
    frame.to_csv(input_path, index=False)
    run_command("recommend", "stock", input_path, "--out", output_path)
    actions = pd.read_csv(output_path)
    assert len(actions) > 0
    assert frame["sku"][actions["row"]].tolist() == actions["id"].tolist()
