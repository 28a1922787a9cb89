import numpy as np
import pytest
from pydantic import TypeAdapter

from scrm_core.errors import QuestionError
from scrm_core.questions.asking import ask
from scrm_core.questions.question import Choices, Question
from scrm_core.questions.target_inference import suggest_target
from scrm_core.schema.meanings import Meaning

ROW_COUNT = 900


@pytest.fixture
def order_columns(rng, make_dates):
    order_indices = np.arange(ROW_COUNT) // 3
    order_days = rng.integers(400, size=ROW_COUNT)[order_indices]
    return {
        "Line id": np.arange(ROW_COUNT),
        "PO #": [f"P{index:05}" for index in order_indices],
        "Customer since": make_dates(-rng.integers(2000, size=ROW_COUNT)),
        "Created on": make_dates(order_days),
        "Need by": make_dates(order_days + rng.integers(5, 40, ROW_COUNT)),
        "Carrier id": rng.choice(["K1", "K2", "K3"], ROW_COUNT),
        "Contact": [f"buyer{index % 40}@example.com" for index in range(ROW_COUNT)],
        "Remarks": [
            f"please ring bell number {index} twice on arrival" for index in range(ROW_COUNT)
        ],
        "Currency": ["EUR"] * ROW_COUNT,
        "Pallets": rng.integers(15, size=ROW_COUNT),
        "Order quantity": rng.integers(1, 400, ROW_COUNT),
        "Is late": rng.choice(["Y", "N"], ROW_COUNT)[order_indices],
    }


def test_ask_infers_target_and_roles_of_order_lines(make_table, order_columns):
    question = ask(make_table(order_columns))
    assert question.outcome == "Is late"
    assert (question.get_column("time"), question.get_column("group")) == ("Created on", "PO #")
    assert (question.get_column("id"), question.search_by) == ("Line id", "PO #")
    assert set(question.reasons) == {"Line id", "PO #", "Contact", "Remarks", "Currency", "Is late"}
    assert question.inputs == tuple(name for name in order_columns if name not in question.reasons)


def test_ask_infers_time_group_and_id_without_header_keywords(make_table, order_columns):
    anonymous_columns = {
        f"c{index}": values for index, (name, values) in enumerate(order_columns.items())
    }
    question = ask(make_table(anonymous_columns), Choices(target="c11"))
    assert [question.get_column(role) for role in ("id", "group", "time")] == ["c0", "c1", "c3"]


def test_user_roles_override_suggestions(make_table, order_columns):
    roles = {"remarks": "input", "NEED BY": "time", "Pallets": "excluded", "Line id": "group"}
    question = ask(make_table(order_columns), Choices(roles=roles))
    assert (question.get_column("time"), question.get_column("group")) == ("Need by", "Line id")
    assert {"Remarks", "Need by"} <= set(question.inputs)
    assert "Pallets" not in question.inputs


def test_question_round_trips_through_json(make_table, order_columns):
    meanings = {"Order quantity": Meaning("sales", "weeks", 2), "Need by": None}
    question = ask(
        make_table(order_columns), Choices(where=("Carrier id != K3",), meanings=meanings)
    )
    adapter = TypeAdapter(Question)
    assert adapter.validate_json(adapter.dump_json(question)) == question
    assert question.meanings["Order quantity"].days == 14
    assert "Need by" not in question.meanings


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        (Choices(target="Is lat"), "Nearest in spelling: Is late"),
        (Choices(target="Is late", roles={"Is late": "input"}), "cannot be an input"),
        (Choices(actual="Need by"), "needs two columns"),
        (Choices(actual="Need by", promised="Pallets"), "cannot be compared"),
        (Choices(target="Is late", stock="Pallets"), "one outcome only"),
        (Choices(roles={"Carrier id": "time"}), "time order"),
        (Choices(where=("Pallets > 99",)), "no rows that meet"),
        (Choices(meanings={"Contact": Meaning("on hand")}), "cannot mean on hand"),
    ],
)
def test_ask_rejects_invalid_choices(make_table, order_columns, choices, message):
    with pytest.raises(QuestionError, match=message):
        ask(make_table(order_columns), choices)


def test_ask_rejects_table_without_features(make_table, order_columns):
    with pytest.raises(QuestionError, match="No column is left"):
        ask(make_table({name: order_columns[name] for name in ("Line id", "Currency", "Is late")}))


def test_ask_rejects_table_without_inferable_target(make_table, rng):
    table = make_table({"a": rng.normal(size=50), "b": rng.normal(size=50)})
    assert suggest_target(table) is None
    with pytest.raises(QuestionError, match="Choose the column to predict"):
        ask(table)


@pytest.mark.parametrize(
    ("order_header", "promised_header", "actual_header"),
    [
        ("Order date", "Promised date", "Delivered on"),
        ("Document Date", "Delivery Date", "GR Date"),
        ("etd", "eta", "ata"),
        ("po_created", "due_dt", "receipt_dt"),
        ("Order received", "Planned ship date", "Actual ship date"),
    ],
)
def test_suggest_target_recognizes_lateness_headers(
    make_table, rng, make_dates, order_header, promised_header, actual_header
):
    order_days = rng.integers(300, size=200)
    receipt_days = order_days + rng.integers(3, 14, 200)
    table = make_table(
        {
            order_header: make_dates(order_days),
            actual_header: make_dates(receipt_days),
            promised_header: make_dates(order_days + 10),
        }
    )
    assert suggest_target(table) == Choices(actual=actual_header, promised=promised_header)
    assert ask(table).get_column("time") == order_header


def test_suggest_target_recognizes_stock_snapshots(make_table, snapshots):
    assert suggest_target(make_table(snapshots)) == Choices(stock="Closing stock")
