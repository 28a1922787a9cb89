import numpy as np
import pandas as pd
import pytest

from scrm_core.errors import QuestionError
from scrm_core.questions.asking import ask
from scrm_core.questions.outcomes import has_outcomes, labels_of
from scrm_core.questions.question import Choices
from scrm_core.questions.split import LEFT_OUT, OPEN
from tests.synthetic_data import make_synthetic_table


@pytest.fixture
def make_target_table(make_table, rng):
    """A factory of tables whose target column `name` has the given `class_counts`."""

    def build_table(class_counts, name="y"):
        target = [label for label, row_count in class_counts.items() for _ in range(row_count)]
        return make_table({"x": rng.normal(size=len(target)), name: target})

    return build_table


@pytest.mark.parametrize(
    ("name", "class_counts", "expected_classes", "expected_positive"),
    [
        ("y", {"Yes": 70, "No": 30}, ("No", "Yes"), "Yes"),
        ("y", {"Late": 70, "On time": 30}, ("On time", "Late"), "Late"),
        ("y", {"Late": 70, "Not late": 30}, ("Not late", "Late"), "Late"),
        ("y", {"Apple": 30, "Pear": 70}, ("Pear", "Apple"), "Apple"),
        ("On time", {"Yes": 85, "No": 15}, ("Yes", "No"), "No"),
        ("On time", {"Yes": 15, "No": 85}, ("Yes", "No"), "No"),
        ("OTIF", {1: 50, 0: 50}, ("1", "0"), "0"),
        ("is_in_stock", {True: 40, False: 60}, ("True", "False"), "False"),
        ("Passed (yes/no)", {"Y": 40, "N": 60}, ("Y", "N"), "N"),
        ("SLA met", {"Yes": 20, "No": 50, "Partly": 30}, ("No", "Partly", "Yes"), "No"),
        ("Not late", {"Yes": 40, "No": 60}, ("Yes", "No"), "No"),
        ("Not on time", {"Yes": 60, "No": 40}, ("No", "Yes"), "Yes"),
        ("Delivered late", {"Yes": 60, "No": 40}, ("No", "Yes"), "Yes"),
        ("OTIF level", {"High": 50, "Low": 50}, ("High", "Low"), "Low"),
        ("y", {"High": 50, "Low": 20, "Medium": 30}, ("Low", "Medium", "High"), "High"),
        ("Risk level", {1: 20, 2: 30, 10: 50}, ("1", "2", "10"), "10"),
    ],
)
def test_ask_infers_adverse_class_as_positive(
    make_target_table, name, class_counts, expected_classes, expected_positive
):
    question = ask(make_target_table(class_counts, name), Choices(target=name))
    assert (question.classes, question.positive) == (expected_classes, expected_positive)


def test_positive_choice_ignores_case_and_spacing(make_target_table):
    table = make_target_table({"Late": 70, "On time": 30})
    assert ask(table, Choices(target=" Y", positive="ontime")).classes == ("Late", "On time")
    with pytest.raises(QuestionError, match="Nearest in spelling: Late"):
        ask(table, Choices(target="y", positive="lat"))


def test_blank_is_negative_class_of_tick_column(make_target_table):
    table = make_target_table({"x": 20, None: 80})
    assert labels_of(table, ask(table, Choices(target="y"))).tolist() == [1] * 20 + [0] * 80


@pytest.mark.parametrize(
    ("name", "code", "is_code_adverse"),
    [
        ("Returned", "R", True),
        ("y", "7", True),
        ("On time", "L", True),
        ("On time", "No", True),
        ("On time", "x", False),
        ("Passed", "P", False),
        ("Inspection", "OK", False),
    ],
)
@pytest.mark.parametrize("code_count", [20, 70])
def test_single_code_and_blank_form_binary_target(
    make_target_table, name, code, is_code_adverse, code_count
):
    table = make_target_table({code: code_count, None: 100 - code_count}, name)
    expected = (np.arange(100) < code_count) == is_code_adverse
    assert labels_of(table, ask(table, Choices(target=name))).tolist() == expected.tolist()


def test_ask_rejects_single_no_under_adverse_header(make_target_table):
    with pytest.raises(QuestionError, match="only one class"):
        ask(make_target_table({"No": 80, None: 20}, "Late"), Choices(target="Late"))


@pytest.mark.parametrize(("positive", "expected"), [(None, "0"), ("1", "1")])
def test_note_names_positive_class_under_favorable_header(make_target_table, positive, expected):
    table = make_target_table({1: 60, 0: 40}, "Reached.on.Time_Y.N")
    question = ask(table, Choices(positive=positive))
    assert question.positive == expected
    assert f'Reached.on.Time_Y.N is "{expected}"' in question.notes[0]


def test_blanks_are_open_and_rare_class_is_left_out(make_target_table):
    table = make_target_table({"a": 30, "b": 20, "odd": 3, None: 4})
    question = ask(table, Choices(target="y"))
    assert labels_of(table, question).tolist() == [0] * 30 + [1] * 20 + [LEFT_OUT] * 3 + [OPEN] * 4
    assert any('"odd" (3 rows)' in note for note in question.notes)


def test_second_table_is_labeled_with_training_classes(make_table, rng):
    training_table = make_table(
        {"y": list("abc") * 30}, site=["N", "S"] * 45, x=rng.normal(size=90)
    )
    question = ask(training_table, Choices(target="y", where=("site != S",)))
    scoring_table = make_table({"Y ": ["C", "new", None, "a"]}, site=["N", "N", "N", "E"])
    assert labels_of(scoring_table, question).tolist() == [2, LEFT_OUT, OPEN, 0]
    assert (labels_of(training_table, question)[1::2] == LEFT_OUT).all()
    with pytest.raises(QuestionError, match='no column "y"'):
        labels_of(make_table({"site": ["N", "E"]}), question)


@pytest.mark.parametrize(
    ("class_counts", "message"),
    [
        ({"Yes": 100}, "only one class"),
        ({"Yes": 12, "No": 12}, "known for 24 rows"),
        ({"Yes": 4, "No": 100}, 'too few examples of "Yes"'),
        ({index / 7: 1 for index in range(100)}, "continuous number"),
        ({f"kind {index}": 20 for index in range(31)}, "at most 30 classes"),
    ],
)
def test_ask_rejects_unlearnable_target(make_target_table, class_counts, message):
    with pytest.raises(QuestionError, match=message):
        ask(make_target_table(class_counts), Choices(target="y"))


def test_lateness_compares_calendar_days(make_table, make_dates):
    due_dates = pd.Series(make_dates(np.arange(80)))
    offsets = pd.to_timedelta([23, 24, -5, 48] * 20, unit="h")
    table = make_table({"due": due_dates, "came": due_dates + offsets})
    question = ask(table, Choices(actual="came", promised="due"))
    assert labels_of(table, question).tolist() == [0, 1, 0, 1] * 20
    assert question.inputs == ("due",)


def test_stockout_labels_match_reference_implementation(make_table, snapshots, rng):
    is_discontinued = (snapshots["Article"] == "A3") & (snapshots["Week"] > "2024-05-01")
    frame = snapshots[~is_discontinued].sample(frac=1, random_state=1).reset_index(drop=True)
    table = make_table(frame)
    expected = pd.Series(0, index=frame.index)
    for _, item_frame in frame.groupby(["Article", "Depot"]):
        weeks, stock = item_frame["Week"].to_numpy(), item_frame["Closing stock"].to_numpy()
        for row_index, week, on_hand in zip(item_frame.index, weeks, stock, strict=True):
            horizon_end = week + np.timedelta64(14, "D")
            if horizon_end > frame["Week"].max():
                expected[row_index] = OPEN
            elif on_hand > 0 and (stock[(weeks > week) & (weeks <= horizon_end)] <= 0).any():
                expected[row_index] = 1
            elif on_hand <= 0 or weeks.max() < horizon_end:
                expected[row_index] = LEFT_OUT
    question = ask(table, Choices(stock="closing stock", within_days=14))
    assert question.items == ("Article", "Depot")
    assert labels_of(table, question).tolist() == expected.tolist()
    assert "Closing stock" in question.inputs


def test_stockout_target_requires_dated_snapshots_within_horizon(make_table, snapshots):
    with pytest.raises(QuestionError, match="7 days apart"):
        ask(make_table(snapshots), Choices(stock="Closing stock", within_days=3))
    with pytest.raises(QuestionError, match="date of its snapshot"):
        ask(make_table(snapshots.drop(columns="Week")), Choices(stock="Closing stock"))


def test_has_outcomes_is_false_only_for_absent_or_blank_target(make_table):
    question = ask(make_table(make_synthetic_table()), Choices("outcome"))
    assert has_outcomes(make_table(make_synthetic_table(seed=1)), question)
    assert has_outcomes(make_table(make_synthetic_table(class_count=3)), question)
    assert not has_outcomes(make_table(make_synthetic_table().drop(columns="outcome")), question)
    assert not has_outcomes(make_table(make_synthetic_table().assign(outcome=None)), question)
