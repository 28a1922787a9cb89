import numpy as np
import pandas as pd
import pytest

from scrm_core import Meaning, ScrmError
from scrm_core.features.encoding import FeatureEncoder, FeatureSpec
from scrm_core.features.engineering import derive_features


def derive_first_row(encoder, **columns):
    """Return the derived feature values of the first row of `columns`."""
    derived_features = derive_features(
        encoder.encode(pd.DataFrame(columns)), encoder, include_cover=True
    )
    return [float(feature.values[0]) for feature in derived_features]


def test_derive_features_adds_calendar_components_and_date_difference():
    encoder = FeatureEncoder(
        (FeatureSpec("ordered", "date", has_hours=True), FeatureSpec("due", "date"))
    )
    order_dates, due_dates = pd.to_datetime(["2024-03-01 18:00"]), pd.to_datetime(["2024-03-11"])
    actual = derive_first_row(encoder, ordered=order_dates, due=due_dates)
    assert actual[:3] == [2, 4, 18]  # March, Friday, 18:00
    assert actual[3:] == [2, 0, 9.25]  # March, Monday, and the difference in days


def test_lead_time_cover_uses_column_units():
    encoder = FeatureEncoder(
        (
            FeatureSpec("stock", "number", meaning=Meaning("on hand")),
            FeatureSpec("forecast", "number", meaning=Meaning("forecast", "weeks", 4)),
            FeatureSpec("lead", "number", meaning=Meaning("lead time", "days")),
        )
    )
    # 280 over four weeks is 10 a day, so 50 are needed within the lead time.
    assert derive_first_row(encoder, stock=[20.0], forecast=[280.0], lead=[5.0])[-1] == 20.5 / 50.5


def test_encoder_ignores_label_case_and_flags_unseen_labels():
    encoder = FeatureEncoder((FeatureSpec("site", "category", ("Lyon", "New York")),))
    frame = pd.DataFrame({"site": ["new  york", "Oslo", None]})
    np.testing.assert_array_equal(encoder.encode(frame)[:, 0], [1, np.nan, np.nan])
    assert encoder.find_unseen_labels(frame)["site"].tolist() == [False, True, False]


def test_encode_error_names_missing_column():
    with pytest.raises(ScrmError, match="lacks site"):
        FeatureEncoder((FeatureSpec("site", "number"),)).encode(pd.DataFrame({"other": [1.0]}))
