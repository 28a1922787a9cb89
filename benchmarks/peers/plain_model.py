"""Fit a tuned LightGBM model on the backorder files, for the peers that only explain."""

import pandas as pd
from lightgbm import LGBMClassifier
from plain_data import load_backorders

Dataset = tuple[pd.DataFrame, pd.Series]


def fit_model(train_path: str, test_path: str) -> tuple[LGBMClassifier, Dataset, Dataset]:
    """Return the model, the training set and the test set.

    Missing values are replaced by the training medians, because lime and dice-ml accept none.
    """
    (features, targets), (test_features, test_targets) = (
        load_backorders(train_path),
        load_backorders(test_path),
    )
    features, test_features = (
        frame.fillna(features.median()).astype(float) for frame in (features, test_features)
    )
    model = LGBMClassifier(
        n_estimators=300, learning_rate=0.04, reg_lambda=10, min_child_weight=1, verbose=-1
    )
    return model.fit(features, targets), (features, targets), (test_features, test_targets)
