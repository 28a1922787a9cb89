"""Factories of scikit-learn estimators.

Parameters are matched by name to the stored keys of `Recipe.settings`, except `row_count` and
`feature_count`, which give the shape of the training data.
"""

from typing import Any

from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

_MAX_NYSTROEM_COMPONENTS = 300


def build_logistic_regression(l2: float) -> Any:
    """Return a logistic regression with the penalty strength `l2`."""
    return LogisticRegression(C=1 / l2, solver="newton-cholesky")


def build_decision_tree(depth: int, leaf_rows: int) -> Any:
    """Return an entropy tree of at most `depth` levels and at least `leaf_rows` rows per leaf."""
    return DecisionTreeClassifier(criterion="entropy", max_depth=depth, min_samples_leaf=leaf_rows)


def build_random_forest(
    trees: int, leaf_rows: int, classic: bool, feature_count: int, row_count: int
) -> Any:
    """Return a random forest of `trees` trees, with at least `leaf_rows` rows per leaf.

    Each tree samples 60% of the rows, and each split tries √p of the p features. With `classic`,
    samples are full-size and each split tries ⌊log₂ p⌋ + 1 features.
    """
    return RandomForestClassifier(
        trees,
        criterion="entropy",
        min_samples_leaf=leaf_rows,
        max_features=feature_count.bit_length() if classic else "sqrt",
        max_samples=None if classic else round(0.6 * row_count),
        n_jobs=-1,
    )


def build_bagging(trees: int, leaf_rows: int) -> Any:
    """Return Breiman's bagging: `trees` trees on bootstrap samples, each using all features."""
    base_estimator = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=leaf_rows)
    return BaggingClassifier(base_estimator, trees)


def build_naive_bayes(smoothing: float) -> Any:
    """Return Gaussian naive Bayes, with `smoothing` as its `var_smoothing`."""
    return GaussianNB(var_smoothing=smoothing)


def build_knn(neighbours: int, row_count: int) -> Any:
    """Return a k-nearest-neighbors classifier, with k capped at a quarter of `row_count`."""
    return KNeighborsClassifier(min(neighbours, max(1, row_count // 4)), algorithm="brute")


def build_svm(kernel: str, c: float, row_count: int) -> Any:
    """Return an SVM. A nonlinear `kernel` uses the Nyström approximation, for fast scoring."""
    classifier_step = ("machine", LinearSVC(C=c, dual=False, tol=1e-3))
    if kernel == "linear":
        return Pipeline([classifier_step])
    return Pipeline(
        [
            ("kernel", Nystroem(kernel, n_components=min(_MAX_NYSTROEM_COMPONENTS, row_count))),
            classifier_step,
        ]
    )
