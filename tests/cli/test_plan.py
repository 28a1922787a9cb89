"""`scrm plan`, on small files whose values are worked by hand."""

import dataclasses
import re
import shlex
import sqlite3
import sys
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

import pandas as pd
import pytest

from scrm_core import DatasetOptions, PlanPolicy, Workspace
from scrm_core.cli.main import main
from scrm_core.cli.plan_options import get_flag_name

AS_OF = date(2026, 3, 2)
PLAN_COLUMNS = [
    *("item", "location", "supplier", "on_hand", "on_order", "backorders", "daily_demand"),
    *("lead_time_days", "safety_stock", "stockout_probability", "stockout_date"),
    *("expected_shortage", "money_at_risk", "order_quantity", "order_value"),
    *("expedite_quantity", "transfer_quantity", "excess_quantity"),
]
FLAT_STOCK = (
    "SKU,Warehouse,On hand,Weekly demand,Lead time,Unit cost,Xpenalty\n"
    "007,North,20,70,2,4,9\n"
    "008,South,9000,70,2,4,8\n"
)
STOCK = "SKU,On hand\n007,20\n"


def format_sales(quantities=(10,) * 28):
    """Return one line for each of `quantities`, on consecutive days that end before `AS_OF`."""
    lines = [
        f"007,{AS_OF - timedelta(len(quantities) - index)},{quantity}\n"
        for index, quantity in enumerate(quantities)
    ]
    return "".join(["SKU,Date,Quantity\n", *lines])


def write_files(texts_by_name):
    for name, text in texts_by_name.items():
        Path(name).write_text(text, encoding="utf-8")
    return list(texts_by_name)


def read_output(path="plan.csv"):
    return pd.read_csv(path, dtype={"item": str}).set_index("item")


def build_arguments(*arguments):
    return ["plan", "--out", "plan.csv", "--as-of", str(AS_OF), *arguments]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files({"flat.csv": FLAT_STOCK})


@pytest.fixture
def run_plan(run_command):
    return lambda *arguments: run_command(*build_arguments(*arguments))


@pytest.fixture
def run_failing_plan(run_failing_command):
    return lambda *arguments: run_failing_command(*build_arguments(*arguments))


def test_four_tables_are_joined_and_reported_in_order(capsys):
    write_files(
        {
            "a.csv": "SKU,Supplier,Lead time (weeks),Unit cost,Colour\n007,Alder,2,4,red\n",
            "b.csv": "Stock report\nSKU,On hand,Blocked\n007,20,0\n,,\n",
            "c.csv": format_sales(),
            "d.csv": "PO number,SKU,Due date,Quantity,Status\n"
            "P1,007,2026-03-09,30,Open\nP2,007,2026-03-09,500,Cancelled\n",
        }
    )
    arguments = ["--purchase-orders", "d.csv", "c.csv", "--stock", "b.csv", "--items", "a.csv"]
    assert main(build_arguments(*arguments, "--issues", "issues.csv")) == 0
    assert list(pd.read_csv("plan.csv")) == PLAN_COLUMNS
    row = read_output().loc["007"]
    assert row[["supplier", "on_hand", "on_order", "lead_time_days"]].tolist() == [
        "Alder",
        20,
        30,
        14,
    ]
    assert row["daily_demand"] == pytest.approx(10, rel=0.05)
    issue = pd.read_csv("issues.csv").set_index("code").loc["cancelled_line"]
    assert issue[["source", "row", "quantity", "value"]].tolist() == ["d.csv", 3, 500, 2000]
    expected_patterns = [
        r"a\.csv: items, 1 row",
        r"lead_time_days +Lead time \(weeks\) +weeks +2",
        "Not used: Colour",
        "Skipped 1 row above the column names",
        r"date +Date +[\d-]+ \| [\d-]+ \| [\d-]+\n",
        "Cancelled lines +1 +500 +2,000",
        "Assumptions",
        r"Wrote 1 row to plan\.csv\.\n\S",
    ]
    assert re.search(".*".join(expected_patterns), capsys.readouterr().out, re.DOTALL)
    assert Workspace().datasets.list_entries() == []


DOUBLED_SALES = format_sales(range(1, 22)) + format_sales(range(1, 22)).partition("\n")[2]
# By option: the files, a text of the flag to paste, and a plan column with its expected value.
AMBIGUITIES = {
    "meanings": (
        {"s.csv": "SKU,Stock on hand,Current stock,Weekly demand\n007,20,35,70\n"},
        "Current stock",
        ("on_hand", 35),
    ),
    "units": (
        {"s.csv": "SKU,On hand,-Demand\n007,20,70\n"},
        "=week",
        ("daily_demand", 10),
    ),
    "units: factor": (
        {
            "flat.csv": "SKU,On hand,Unit,Weekly demand\n007,20,Each,70\n",
            "o.csv": "PO number,SKU,Due date,Quantity,Unit\nP1,007,2026-03-09,3,Bob's $box\n",
        },
        "NUMBER",
        ("on_order", 36),
    ),
    "tables": (
        {
            "flat.csv": "SKU,On hand,Weekly demand\n007,20,70\n",
            "it's $x=y.csv": "SKU,Order date,Supplier,Quantity\n007,2026-03-01,A,30\n",
        },
        "purchase_orders",
        ("on_order", 30),
    ),
    "duplicates": ({"s.csv": STOCK, "d.csv": DOUBLED_SALES}, "drop", ("on_hand", 20)),
    "issues": (
        {"s.csv": STOCK, "d.csv": format_sales([-20, 90] * 14)},
        "negative",
        ("daily_demand", 10),
    ),
    "past_orders": (
        {
            "flat.csv": FLAT_STOCK,
            "o.csv": "PO number,SKU,Due date,Quantity\n"
            + "".join(f"P{month},007,2025-{month:02}-15,30\n" for month in range(1, 13)),
        },
        "open",
        ("on_order", 360),
    ),
    "stock_sources": (
        {"a.csv": "SKU,On hand,Weekly demand\n007,5,70\n", "b.csv": STOCK},
        "add",
        ("on_hand", 25),
    ),
    "decimal": (
        {"s.csv": "SKU\tOn hand\tWeekly demand\n007\t1.234\t70\n"},
        "comma",
        ("on_hand", 1234),
    ),
    "dates": (
        {"s.csv": "SKU,Date,On hand,Weekly demand\n007,01/02/2026,5,70\n007,02/01/2026,8,70\n"},
        "day-first",
        ("on_hand", 5),
    ),
    "short_rows": (
        {"s.csv": "SKU,On hand,Weekly demand,Unit cost\n006,1,7,4\n007,20,70\n008,1,7,4\n"},
        "pad",
        ("on_hand", 20),
    ),
}


@pytest.mark.parametrize("case", AMBIGUITIES)
def test_suggested_flag_resolves_the_ambiguity(case, run_plan, run_failing_plan):
    texts_by_name, choice_text, (column, expected_value) = AMBIGUITIES[case]
    files = write_files(texts_by_name)
    message = run_failing_plan(*files)
    assert not Path("plan.csv").exists()
    suggestions = re.fullmatch(r".* Add (--.*?)(, with .*)?\n", message)[1].split(" or ")
    (suggestion,) = [text for text in suggestions if choice_text in text]
    option = case.partition(":")[0]
    assert suggestion.startswith(f"--{get_flag_name(option)}")
    assert run_plan(*files, *shlex.split(suggestion.replace("NUMBER", "12")))["options"][option]
    assert read_output().loc["007", column] == pytest.approx(expected_value, rel=0.2)


def test_second_date_format_is_resolved_by_column(run_plan, run_failing_plan):
    texts_by_name = {
        "s.csv": "SKU,Date,On hand\n007,01/02/2026,5\n007,02/01/2026,8\n",
        "d.csv": "SKU,Order date,Units sold\n007,202601,70\n007,202602,70\n007,202603,70\n",
    }
    arguments = [*write_files(texts_by_name), "--dates", "day-first"]
    assert "--date-order COLUMN=year-week or" in run_failing_plan(*arguments)
    run_plan(*arguments, "--date-order", "Order date=year-week")
    assert read_output().loc["007", "on_hand"] == 5


def test_every_option_and_policy_field_has_a_flag(capsys):
    assert main(["plan", "--help"]) == 0
    listed_flags = set(re.findall(r"^  --([\w-]+)", capsys.readouterr().out, re.MULTILINE))
    fields = (*dataclasses.fields(DatasetOptions), *dataclasses.fields(PlanPolicy))
    assert {get_flag_name(field.name) for field in fields} <= listed_flags
    assert {field.name for field in dataclasses.fields(DatasetOptions)} - {"where"} <= {
        *AMBIGUITIES
    }


def test_name_stores_refreshes_and_merges_only_the_given_flags(run_plan, run_command):
    first_flags = ["--unit", "Lead time=weeks", "--where", "Warehouse = North", "--service", "0.9"]
    run_plan("flat.csv", "--name", "weekly", *first_flags, "--holding-cost", "0.1")
    write_files({"next.csv": FLAT_STOCK.replace(",20,", ",15,")})
    data = run_plan("next.csv", "--name", "weekly", "--order-cost", "5", "--as-of", "2026-03-09")
    assert (data["name"], data["version"], data["as_of"]) == ("weekly", 2, "2026-03-09")
    assert PlanPolicy(**data["policy"]) == PlanPolicy(service=0.9, holding_cost=0.1, order_cost=5)
    assert read_output()[["on_hand", "lead_time_days"]].to_numpy().tolist() == [[15, 14]]

    Path("next.csv").unlink()
    replan_arguments = ["plan", "--out", "plan.csv", "--name", "weekly"]
    assert run_command(*replan_arguments) == data
    flags = ["--clear", "where", "--clear", "service", "--holding-rate", "0.3", "--order-cost", "0"]
    data = run_command(*replan_arguments, *flags)
    assert (data["version"], data["as_of"]) == (2, "2026-03-09")
    assert PlanPolicy(**data["policy"]) == PlanPolicy(holding_rate=0.3)
    assert read_output()["lead_time_days"].to_dict() == {"007": 14, "008": 14}

    listing = run_command("runs")
    assert listing["runs"] == []
    (summary,) = listing["datasets"]
    assert (summary["name"], summary["version"], summary["rows"]) == ("weekly", 2, 2)


def test_undo_deletes_one_version_and_accepts_no_other_change(run_command, run_failing_command):
    datasets = Workspace().datasets
    write_files({"wrong.csv": FLAT_STOCK.replace(",20,", ",15,")})
    datasets.save("weekly", "flat.csv", as_of=AS_OF)
    entry = datasets.save("weekly", "wrong.csv")
    arguments = ["plan", "--name", "weekly", "--undo"]
    for extra_arguments in (["flat.csv"], ["--budget", "0"], ["--out", "plan.csv"]):
        assert main([*arguments, *extra_arguments]) == 2
    assert (main(["plan", "--undo"]), main(["plan", "flat.csv"])) == (2, 2)
    expected_data = {"name": "weekly", "version": 1, "as_of": str(AS_OF), "rows": 2}
    assert run_command(*arguments) == expected_data
    assert datasets.open(entry).positions["on_hand"].tolist() == [20, 9000]
    assert "only one version" in run_failing_command(*arguments)
    assert "no dataset called absent" in run_failing_command(*arguments, "--name", "absent")


def test_cost_flag_takes_a_column_or_an_amount_and_each_replaces_the_other(run_plan):
    def load_costs():
        datasets = Workspace().datasets
        return datasets.open(datasets.find("weekly")).positions["shortage_cost"].dropna().tolist()

    run_plan("flat.csv", "--name", "weekly", "--shortage-cost", "xpenalty")
    assert load_costs() == [9, 8]
    assert run_plan("--name", "weekly", "--shortage-cost", "2.5")["policy"]["shortage_cost"] == 2.5
    assert load_costs() == []


def test_refresh_with_a_misspelt_or_ineffective_flag_stores_nothing(run_failing_plan):
    workspace = Workspace()
    entry = workspace.datasets.save("weekly", "flat.csv")
    for flag, value, expected_text in [
        ("--meaning", "Lead tme=unused", "Nearest in spelling: Lead time"),
        ("--unit", "Lead tme=weeks", "Nearest in spelling: Lead time"),
        ("--unit", "Xpenalty=weeks", '"Xpenalty" is not used'),
        ("--table", "flta.csv=stock", '"flta.csv"'),
    ]:
        message = run_failing_plan("flat.csv", "--name", "weekly", "--budget", "5", flag, value)
        assert expected_text in message
    assert workspace.datasets.list_entries() == [entry]
    assert workspace.get_record_store(entry).plan_policy.load() is None


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [
        ([], "at least one FILE"),
        ([""], "FILE argument is empty"),
        (["flat.csv", "--name", "caf\udce9"], "not valid UTF-8"),
        (["--name", "absent"], "no dataset called absent"),
        (["--name", "weekly", "--sheet", "Stock"], "need the files"),
        (["flat.csv", "--service", "95"], "at most 0.9999, not 95"),
        (["flat.csv", "--holding-rate", "0.2", "--holding-cost", "1"], "not both"),
        (["flat.csv", "--clear", "wher"], "Nearest in spelling: where"),
        (["flat.csv", "--table", "flat.csv=stok"], "Nearest in spelling: stock"),
        (["flat.csv", "--query", "SELECT 1"], "one URL as FILE"),
        (["sqlite:///erp.db"], "one URL as FILE"),
        (["flat.csv", "--out", "plan.pdf"], "cannot be written as .pdf"),
        (["flat.csv", "--name", "weekly", "--out", "absent/plan.csv"], "cannot be written"),
        (["--stock", "flat.csv", "--out", "./flat.csv"], "would replace your input"),
        (["flat.csv", "--issues", "flat.csv"], "would replace your input"),
        (["flat.csv", "--issues", "plan.csv"], "would replace your input"),
        (["sqlite:///erp.dat", "--query", "SELECT 1", "--out", "erp.dat"], "would replace your"),
    ],
)
def test_invalid_arguments_change_no_file(arguments, expected_text, run_failing_plan):
    write_files({"plan.csv": "previous plan"})
    assert expected_text in run_failing_plan(*arguments)
    contents = {path.name: path.read_text() for path in Path().iterdir() if path.is_file()}
    assert contents == {"flat.csv": FLAT_STOCK, "plan.csv": "previous plan"}
    assert Workspace().datasets.list_entries() == []


def test_queries_are_stored_as_results_without_the_url(run_plan):
    Path("secret-directory").mkdir()
    with closing(sqlite3.connect("secret-directory/erp.db")) as connection:
        connection.execute("CREATE TABLE stock AS SELECT '007' AS sku, 999 AS quantity")
    queries = ["stock:SELECT * FROM stock", "SELECT sku, 70 AS weekly_demand FROM stock"]
    url = "sqlite:///secret-directory/erp.db"
    run_plan(url, "--query", queries[0], "--query", queries[1], "--name", "weekly")
    assert read_output().loc["007", ["on_hand", "daily_demand"]].tolist() == pytest.approx(
        [999, 10]
    )
    stored_paths = list(filter(Path.is_file, Workspace().home.rglob("*")))
    assert sum(path.name == "frame.parquet" for path in stored_paths) == 2
    assert not any(b"secret" in path.read_bytes() for path in stored_paths)


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems reject such a file name.")
@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # The value overflows.
def test_latin_1_file_name_and_infinite_value_reach_the_workbook(run_plan):
    (file,) = write_files({"caf\udce9.csv": f"{FLAT_STOCK}009,North,-1e200,70,2,1e200,9\n"})
    data = run_plan(file, "--name", "weekly", "--out", "plan.xlsx")
    assert (data["mapping"][0]["name"], data["rows"]) == ("caf?.csv", 3)


def test_user_text_stays_text_in_every_output(capsys):
    items = ["007", "=1+1", "A\x1b[2JB"]
    rows = "".join(f"{item},-5,70\n" for item in items)
    (file,) = write_files({"s\x1b[31m.csv": f"SKU,On hand,Weekly demand\n{rows}"})
    assert main(build_arguments(file, "--issues", "issues.csv")) == 0
    output = capsys.readouterr().out
    assert "\x1b" not in output
    assert r"s\x1b[31m.csv: stock" in output
    assert {"007", "'=1+1"} <= set(read_output().index) & set(read_output("issues.csv").index)

    assert main(build_arguments(file, "--out", "plan.xlsx")) == 0
    sheets = pd.read_excel("plan.xlsx", sheet_name=None, dtype=object, engine="calamine")
    assert list(sheets) == ["Plan", "Mapping", "Data quality", "Issues", "About"]
    assert {"007", "=1+1"} <= set(sheets["Plan"]["item"]) & set(sheets["Issues"]["item"])
    assert sheets["Mapping"].set_index("field").loc["on_hand", "column"] == "On hand"
