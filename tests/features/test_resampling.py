import numpy as np
import pytest

from scrm_core.features.encoding import FeatureEncoder, FeatureSpec
from scrm_core.features.resampling import resample
from scrm_core.features.sampling import sample_stratified

ENCODER = FeatureEncoder(
    (
        FeatureSpec("quantity", "number"),
        FeatureSpec("flag", "flag", ("No", "Yes")),
        FeatureSpec("site", "category", ("a", "b", "c")),
    )
)


def make_imbalanced_data(minority_count, majority_count, class_separation=1.0):
    """Return an encoded matrix for `ENCODER`, and its binary labels."""
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1], [majority_count, minority_count])
    row_count = len(labels)
    quantity = np.where(
        rng.random(row_count) < 0.1, np.nan, rng.normal(100 + class_separation * labels)
    )
    return np.c_[quantity, rng.integers(2, size=row_count), rng.integers(3, size=row_count)], labels


@pytest.mark.parametrize("method", ["smote", "adasyn"])
@pytest.mark.parametrize(
    "data_parameters", [(60, 600, 1), (5, 600, 1), (60, 600, 1000), (480, 520, 1)], ids=str
)
def test_oversampling_balances_classes_with_valid_rows(method, data_parameters):
    matrix, labels = make_imbalanced_data(*data_parameters)
    result = resample(matrix, labels, ENCODER, method, "quantile", 0)
    class_counts = np.bincount(result.labels)
    assert class_counts[1] == pytest.approx(class_counts[0], rel=0.1)
    np.testing.assert_array_equal(result.matrix[: len(matrix)], matrix)
    synthetic_matrix = result.matrix[len(matrix) :]
    assert set(synthetic_matrix[:, 1]) <= {0, 1}
    assert set(synthetic_matrix[:, 2]) <= {0, 1, 2}
    assert np.nanmin(matrix[:, 0]) <= np.nanmin(synthetic_matrix[:, 0]) <= np.nanmax(matrix[:, 0])


def test_adasyn_reports_fallback_to_smote():
    matrix, labels = make_imbalanced_data(490, 510)
    assert "SMOTE" in resample(matrix, labels, ENCODER, "adasyn", "quantile", 0).note


def test_weights_and_undersampling_balance_classes():
    matrix, labels = make_imbalanced_data(60, 600)
    weighted_result = resample(matrix, labels, ENCODER, "weights", "quantile", 0)
    np.testing.assert_allclose(np.bincount(labels, weighted_result.weights), [330, 330])
    undersampled_result = resample(matrix, labels, ENCODER, "under", "quantile", 0)
    assert np.bincount(undersampled_result.labels).tolist() == [60, 60]


def test_sample_stratified_retains_rare_classes():
    labels = np.repeat([0, 1, 2], [5000, 40, 3000])
    assert np.bincount(labels[sample_stratified(labels, 1000, 0)]).tolist() == [480, 40, 480]
