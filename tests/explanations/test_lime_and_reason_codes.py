import numpy as np
import pandas as pd
import pytest

import scrm_core
from scrm_core import Meaning
from scrm_core.explanations.reason_codes import (
    Agreement,
    compute_agreement,
    format_situation,
    format_trend,
)
from scrm_core.features.encoding import FeatureEncoder, FeatureSpec
from tests.synthetic_data import make_synthetic_table

STOCK_ENCODER = FeatureEncoder(
    (
        FeatureSpec("inv", "number", meaning=Meaning("on hand")),
        FeatureSpec("transit", "number", meaning=Meaning("in transit")),
        FeatureSpec("f6", "number", meaning=Meaning("forecast", "months", 6)),
        FeatureSpec("f3", "number", meaning=Meaning("forecast", "months", 3)),
        FeatureSpec("sold", "number", meaning=Meaning("sales", "months", 1)),
    )
)


@pytest.fixture(scope="module")
def run():
    """A logistic regression on synthetic data with known effects."""
    return scrm_core.train(make_synthetic_table(3000), scrm_core.Choices("outcome"), ["logistic"])


@pytest.mark.parametrize("sample_nearby", [True, False])
def test_lime_recovers_synthetic_effects_and_signs(run, sample_nearby):
    row = run.table.frame.head(1).assign(pressure=-1.5, route="north", **{"qty, kg": np.nan})
    explanation = run.build_explainer(run.get_model().load_final_model()).explain_with_lime(
        row, 1, sample_nearby=sample_nearby
    )
    assert list(explanation.contributions)[:2] == ["pressure", "route"]
    assert explanation.contributions["pressure"] < -0.2 < 0.05 < explanation.contributions["route"]
    assert abs(explanation.contributions["a:b"]) < 0.03
    assert 0.3 < explanation.fit <= 1


def test_format_trend_names_the_direction_of_higher_risk(run):
    global_importance = run.get_model().global_importance
    assert format_trend(global_importance, "pressure", 1) == "more raises the risk"
    assert format_trend(global_importance, "pressure", 0) == "less raises the risk"
    assert format_trend(global_importance, "route", 1) == "north raises the risk"


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ((1, 0, 200, 111, 9), "1 on hand against 111 forecast for the next 3 months"),
        ((2, 1500, 0, 0, 9), "2 on hand and 1,500 in transit against 9 sold in the last month"),
        ((np.nan, 0, 5, 4, 3), "f3 is 4 and inv is missing"),
    ],
)
def test_format_situation_uses_original_units(values, expected):
    row = pd.DataFrame([values], columns=STOCK_ENCODER.names, dtype=float)
    assert format_situation(row, STOCK_ENCODER, {"f3": 0.3, "inv": 0.2, "sold": 0.1}) == expected


def test_agreement_requires_equal_signs_and_ignores_negligible_effects():
    shap_contributions = {"a": 0.4, "b": -0.2, "c": 0.1, "d": 0.001}
    assert compute_agreement(
        shap_contributions, {"b": 0.3, "a": 0.2, "c": 0.1, "d": 0.1}
    ) == Agreement(2, 3)
