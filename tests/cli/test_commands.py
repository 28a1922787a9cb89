import pandas as pd
import pytest

from scrm_core import Workspace
from scrm_core.models.registry import ESTIMATOR_SPECS
from scrm_core.tables.demos.deliveries import simulate_deliveries
from scrm_core.tables.demos.stock import simulate_stock
from tests.synthetic_data import make_synthetic_table


def test_inspect_reports_kinds_roles_and_ranges(run_command, write_csv):
    frame = simulate_stock(3000)
    result = run_command(
        "inspect", write_csv(frame), "--exclude", "SITE", "--unit", "lead_time_weeks=days"
    )
    columns = {column["name"]: column for column in result["columns"]}
    assert (result["rows"], result["positives"]) == (3000, (frame["backorder"] == "Yes").sum())
    assert [columns[name]["role"] for name in ("sku", "backorder", "site", "on_hand")] == [
        "id", "outcome", "excluded", "input",
    ]  # fmt: skip
    lead_time = columns["lead_time_weeks"]
    assert (lead_time["kind"], lead_time["max"]) == ("number", frame["lead_time_weeks"].max())
    assert lead_time["missing"] == frame["lead_time_weeks"].isna().sum()
    assert lead_time["meaning"]["unit"] == "days"


def test_inspect_accepts_a_table_without_a_target(run_command, write_csv):
    frame = pd.DataFrame({"day": ["13/01/2024", "02/03/2024"], "weight": [1.5, 2.5]})
    result = run_command("inspect", write_csv(frame))
    assert "positives" not in result
    assert (result["columns"][0]["min"], result["columns"][0]["max"]) == (
        "2024-01-13",
        "2024-03-02",
    )


def test_train_score_and_explain_are_consistent(run_command, write_csv, tmp_path):
    train_result = run_command(
        "train",
        write_csv(make_synthetic_table()),
        "--target",
        "outcome",
        "--model",
        "boosting",
        "--model",
        "logistic",
    )
    assert train_result["best"] in train_result["models"]
    assert train_result["inputs"] == ["pressure", "route", "qty, kg", "a:b"]
    assert train_result["models"]["logistic"]["roc_auc"] > 0.8
    assert [run["name"] for run in run_command("runs")["runs"]] == [train_result["run"]]

    scoring_frame = (
        make_synthetic_table(30, seed=2)
        .drop(columns="outcome")
        .assign(code=[f"{index:04}" for index in range(30)])
    )
    reordered_frame = scoring_frame[scoring_frame.columns[::-1]].rename(columns=str.upper)
    input_path = write_csv(reordered_frame, "later.csv", sep=";", decimal=",")
    output_path = tmp_path / "out.csv"
    run_command("score", train_result["run"], input_path, "--out", output_path)
    scored_frame = pd.read_csv(output_path, dtype={"CODE": str})
    assert list(scored_frame.columns) == [*reordered_frame.columns, "risk", "predicted", "band"]
    assert scored_frame["CODE"].tolist() == scoring_frame["code"].tolist()
    run_command(
        "score", train_result["run"], write_csv(scoring_frame, "clean.csv"), "--out", output_path
    )
    assert pd.read_csv(output_path)["risk"].tolist() == pytest.approx(scored_frame["risk"].tolist())

    shap_result = run_command(
        "explain", train_result["run"], input_path, "--row", 4, "--method", "shap"
    )
    assert shap_result["risk"] == pytest.approx(scored_frame["risk"][4])
    assert shap_result["base"] + sum(shap_result["contributions"].values()) == pytest.approx(
        shap_result["risk"]
    )
    lime_result = run_command(
        "explain", train_result["run"], input_path, "--row", 4, "--method", "lime"
    )
    assert lime_result["risk"] == pytest.approx(shap_result["risk"])


def test_multiclass_score_writes_one_probability_per_class(run_command, write_csv, tmp_path):
    input_path = write_csv(make_synthetic_table(class_count=3))
    run_name = run_command("train", input_path, "--target", "outcome", "--set", "trees=150")["run"]
    run_command("score", run_name, input_path, "--out", tmp_path / "out.csv")
    scored_frame = pd.read_csv(tmp_path / "out.csv")
    assert "risk" not in scored_frame
    assert (scored_frame["predicted"] == scored_frame["outcome"]).mean() > 0.65
    explanation = run_command("explain", run_name, input_path, "--row", 0, "--class", "LOW")
    assert explanation["risk"] == pytest.approx(scored_frame["probability low"][0])


def test_including_a_leaking_column_adds_a_warning_to_the_run_and_its_exports(
    run_command, write_csv, tmp_path
):
    input_path = write_csv(simulate_deliveries(2000))
    default_result = run_command("train", input_path, "--model", "logistic")
    leaking_column = next(iter(default_result["leaks"]))
    assert leaking_column in default_result["excluded"]
    assert default_result["warnings"] == []
    leaking_result = run_command(
        "train", input_path, "--model", "logistic", "--include", leaking_column
    )
    run_command("score", leaking_result["run"], input_path, "--out", tmp_path / "out.csv")
    assert leaking_column in leaking_result["warnings"][0]
    assert (
        pd.read_csv(tmp_path / "out.csv")["warning"].str.contains(leaking_column, regex=False).all()
    )


def test_train_uses_a_feature_from_a_joined_file(run_command, write_csv):
    frame = make_synthetic_table().assign(sku=[f"A{index}" for index in range(1500)])
    left_path = write_csv(frame.drop(columns="pressure"))
    right_path = write_csv(frame[["sku", "pressure"]].iloc[::-1], "pressures.csv")
    result = run_command(
        "train", left_path, "--target", "outcome", "--join", right_path, "--model", "logistic"
    )
    assert next(iter(result["drivers"])) == "pressure"


def test_models_lists_the_registry(run_command):
    assert [model["name"] for model in run_command("models")["models"]] == list(ESTIMATOR_SPECS)


def test_invalid_input_reports_the_cause_and_stores_no_run(
    run_command, run_failing_command, write_csv, tmp_path
):
    valid_path = write_csv(make_synthetic_table())
    (tmp_path / "empty.csv").touch()
    (tmp_path / "scan.csv").write_bytes(b"%PDF-1.7\n\x00\x01\x02")
    single_class_path = write_csv(make_synthetic_table().assign(outcome="No"), "one.csv")
    assert "empty" in run_failing_command("train", tmp_path / "empty.csv")
    assert "PDF" in run_failing_command("train", tmp_path / "scan.csv")
    assert "nowhere.csv" in run_failing_command("train", tmp_path / "nowhere.csv")
    assert "outcome" in run_failing_command("train", valid_path, "--target", "outcom")
    assert "only" in run_failing_command("train", single_class_path, "--target", "outcome")
    assert "no model called" in run_failing_command("train", valid_path, "--model", "oracle")
    assert "depth" in run_failing_command("train", valid_path, "--set", "depth=3")
    assert "no run called" in run_failing_command(
        "score", "nothing", valid_path, "--out", tmp_path / "out.csv"
    )
    assert "SCRM_PASSWORD" in run_failing_command("--host", "0.0.0.0")
    assert run_command("runs")["runs"] == []


def test_failed_scoring_preserves_the_previous_output(
    run_command, run_failing_command, write_csv, tmp_path
):
    input_path, output_path = write_csv(make_synthetic_table()), tmp_path / "out.csv"
    run_name = run_command("train", input_path, "--target", "outcome", "--model", "logistic")["run"]
    output_path.write_text("last week's list")
    missing_column_path = write_csv(make_synthetic_table().drop(columns="route"), "lacking.csv")
    assert "lacks route" in run_failing_command(
        "score", run_name, missing_column_path, "--out", output_path
    )
    assert "replace your input" in run_failing_command(
        "score", run_name, input_path, "--out", input_path
    )
    assert "cannot be written" in run_failing_command(
        "score", run_name, input_path, "--out", tmp_path / "no" / "out.csv"
    )
    assert "no model forest" in run_failing_command(
        "score", run_name, input_path, "--out", output_path, "--model", "forest"
    )
    assert "1,500 rows" in run_failing_command("explain", run_name, input_path, "--row", 1500)
    assert output_path.read_text() == "last week's list"


def test_ambiguous_dates_error_names_the_option_to_add(run_command, run_failing_command, write_csv):
    input_path = write_csv(
        pd.DataFrame({"shipped": ["01/02/2024", "07/03/2024", "03/11/2024"], "n": [4, 5, 6]})
    )
    assert "--dates day-first or --dates month-first" in run_failing_command("inspect", input_path)
    assert (
        run_command("inspect", input_path, "--dates", "day-first")["columns"][0]["max"]
        == "2024-11-03"
    )


def test_whatif_recommend_worklist_and_report_are_consistent(
    run_command, stock_run, write_csv, tmp_path
):
    Workspace().runs.add(stock_run, "stock")
    frame = simulate_stock(3000, seed=7).drop(columns="backorder")
    input_path, output_path = write_csv(frame), tmp_path / "out.csv"
    run_command("score", "stock", input_path, "--out", output_path)
    scored_frame = pd.read_csv(output_path)

    change_result = run_command(
        "whatif", "stock", input_path, "--change", "LEAD_TIME_WEEKS+=2", "--where", "site=lyon"
    )
    assert change_result["expected_before"] == pytest.approx(scored_frame["risk"].sum())
    assert change_result["expected_after"] > change_result["expected_before"]
    assert change_result["rows_affected"] == (frame["site"] == "Lyon").sum()
    delay_result = run_command("whatif", "stock", input_path, "--delay", 14, "--where", "site=lyon")
    assert delay_result["expected_after"] == pytest.approx(change_result["expected_after"])

    run_command("recommend", "stock", input_path, "--out", output_path, "--top", 20)
    actions = pd.read_csv(output_path)
    assert list(actions.columns[:6]) == ["row", "lever", "from", "to", "risk", "new_risk"]
    assert len(actions) == 20
    assert actions["saves"].is_monotonic_decreasing
    for action in actions.itertuples():
        frame.loc[action.row, action.lever] = action.to
    run_command("score", "stock", write_csv(frame, "acted.csv"), "--out", output_path)
    assert pd.read_csv(output_path)["risk"][actions["row"]].tolist() == pytest.approx(
        actions["new_risk"].tolist()
    )
    assert (
        0
        < run_command("recommend", "stock", input_path, "--out", output_path, "--budget", 900)[
            "cost"
        ]
        <= 900
    )

    assert (
        run_command(
            "worklist", input_path, "--run", "stock", "--out", output_path, "--capacity", 7
        )["bands"]["high"]
        == 7
    )
    assert (
        "arithmetic alone"
        in run_command("worklist", input_path, "--out", output_path)["warnings"][0]
    )
    report_result = run_command("report", "stock", input_path, "--out", tmp_path / "report.html")
    assert report_result["at_risk"] == pytest.approx(change_result["at_risk_before"])
    run_command("report", "stock", "--out", tmp_path / "report.xlsx")
    assert "Worklist" in pd.read_excel(tmp_path / "report.xlsx", None, engine="calamine")


def test_decision_commands_report_the_cause_of_invalid_input(
    run_failing_command, stock_run, write_csv, tmp_path
):
    Workspace().runs.add(stock_run, "stock")
    input_path, output_path = write_csv(simulate_stock(200)), tmp_path / "out.csv"
    for change, expected_text in {
        "on_hand": "is not a change",
        "onhand_qty+=1": "no column",
        "on_hand+=many": "needs a number",
        "on_hand*=-1": "zero or more",
        "site+=1": "holds labels",
        "site=Oslo": "never held",
        "sku=A": "does not read sku",
    }.items():
        assert expected_text in run_failing_command(
            "whatif", "stock", input_path, "--change", change
        )
    assert "cannot be a cost" in run_failing_command(
        "recommend", "stock", input_path, "--out", output_path, "--miss-cost", "site"
    )
    assert "replace your input" in run_failing_command(
        "recommend", "stock", input_path, "--out", input_path
    )
    assert ".html or .xlsx" in run_failing_command(
        "report", "stock", "--out", tmp_path / "report.pdf"
    )
    assert "known as the item" in run_failing_command(
        "worklist", write_csv(make_synthetic_table(), "other.csv"), "--out", output_path
    )
    assert not output_path.exists()


def test_select_excludes_leaking_columns(run_command, write_csv):
    frame = make_synthetic_table(900)
    input_path = write_csv(frame.assign(twin=frame["outcome"].str.upper() + "!"))
    result = run_command("select", input_path, "--target", "outcome", "--swarm-iterations", 0)
    assert result["selected"] == [step["input"] for step in result["steps"] if step["kept"]]
    assert result["selected"][0] == "pressure"
    assert "twin" not in result["profiles"]


def test_forecast_writes_all_items_and_periods_and_an_order_proposal(
    run_command, run_failing_command, write_csv, tmp_path
):
    dates = pd.date_range("2024-01-01", "2024-06-30").repeat(2)
    input_path = write_csv(
        pd.DataFrame({"Day": dates.strftime("%d/%m/%Y"), "Part": ["007", "B"] * 182, "Qty": 3})
    )
    stock_path = write_csv(pd.DataFrame({"part": ["007"], "on hand": [4]}), "stock.csv")
    output_path = tmp_path / "out.csv"
    base_arguments = [
        input_path,
        "--item",
        "part",
        "--every",
        "week",
        "--horizon",
        3,
        "--out",
        output_path,
    ]
    order_arguments = ["--orders", tmp_path / "orders.xlsx", "--stock", stock_path]
    result = run_command(
        "forecast", *base_arguments, "--date", "day", "--quantity", "qty", *order_arguments
    )
    forecast_frame = pd.read_csv(output_path, dtype={"item": str})
    assert list(forecast_frame.columns[:5]) == ["item", "date", "forecast", "low", "high"]
    assert forecast_frame["item"].tolist() == ["007"] * 3 + ["B"] * 3
    assert forecast_frame["date"][:3].tolist() == ["2024-07-01", "2024-07-08", "2024-07-15"]
    assert forecast_frame["forecast"].tolist() == pytest.approx([21] * 6, rel=0.01)
    assert result["orders"].startswith("Order 1 item")
    assert "column of dates" in run_failing_command("forecast", *base_arguments)
    assert "does not hold dates" in run_failing_command(
        "forecast", *base_arguments, "--date", "qty", "--quantity", "qty"
    )
