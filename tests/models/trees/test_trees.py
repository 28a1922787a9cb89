from itertools import islice

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.tree import DecisionTreeClassifier

from scrm_core.models.trees.base import LEAF, find_best_splits
from scrm_core.models.trees.id3 import ID3, compute_information_gains
from scrm_core.models.trees.lmt import LogisticModelTree
from scrm_core.models.trees.logitboost import (
    compute_linear_scores,
    compute_softmax,
    iterate_logitboost,
)
from scrm_core.models.trees.random_tree import RandomTree

# Mode (0 air, 1 road, 2 sea), peak season (0 or 1), and whether it was late.
SHIPMENTS = np.array(
    [[0, 0, 0], [0, 1, 0], [1, 0, 0], [1, 0, 0], [1, 1, 1], [1, 1, 1], [2, 0, 1], [2, 1, 1]]
)


def test_id3_matches_hand_computed_tree():
    # H = 1 bit. Splitting on mode leaves only road impure: the gain is 1 - 4/8 = 0.5. Splitting on
    # season leaves two 3:1 halves: the gain is 0.189.
    features, is_late = SHIPMENTS[:, :2], SHIPMENTS[:, 2]
    assert compute_information_gains(features, is_late) / np.log(2) == pytest.approx(
        [0.5, 0.189], abs=1e-3
    )
    tree = ID3(categorical=(0,)).fit(features.astype(float), is_late)
    assert tree.nodes_["feature"].tolist() == [0, LEAF, 1, LEAF, LEAF, LEAF]
    test_features = np.array([[0, 1], [1, 0], [1, 1], [2, 0], [7, 0], [1, np.nan]])
    assert tree.predict_proba(test_features)[:, 1].tolist() == [0, 0, 1, 1, 0.5, 0.5]


def test_id3_stops_without_information_gain():
    exclusive_or = np.array([[0, 0], [0, 1], [1, 0], [1, 1.0]])
    assert ID3().fit(exclusive_or, np.array([0, 1, 1, 0])).nodes_["feature"].tolist() == [LEAF]


def test_find_best_splits_matches_scikit_learn():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(300, 4)).round(2)
    labels = np.digitize(features[:, 2] + rng.normal(size=300), [-1, 1])
    splits = find_best_splits(features, labels, 3, min_leaf_rows=1)
    stump = DecisionTreeClassifier(criterion="entropy", max_depth=1).fit(features, labels).tree_
    assert splits.gain.argmax() == stump.feature[0]
    assert splits.threshold[stump.feature[0]] == pytest.approx(stump.threshold[0], abs=1e-6)


def test_random_tree_samples_features_and_grows_pure_leaves():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(60, 16))
    labels = (features[:, 0] > 0).astype(int)
    trees = [RandomTree(random_state=seed).fit(features, labels) for seed in range(200)]
    # The one informative feature is among the ⌊log₂ 16⌋ + 1 = 5 candidates with probability 5/16.
    assert np.mean([tree.nodes_["feature"][0] == 0 for tree in trees]) == pytest.approx(
        5 / 16, abs=0.08
    )
    assert all((tree.predict(features) == labels).all() for tree in trees)


def test_random_tree_tries_more_features_until_one_has_gain():
    features, labels = np.zeros((20, 64)), np.arange(20) % 2
    features[:, 40] = labels
    assert RandomTree().fit(features, labels).nodes_["feature"][0] == 40


@pytest.mark.parametrize("class_count", [2, 3])
def test_logitboost_converges_to_logistic_regression(class_count):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(3000, 3))
    labels = np.digitize(
        features @ [0.6, -0.4, 0] + rng.logistic(size=3000), [0, 1][: class_count - 1]
    )
    *_, coefficients = islice(iterate_logitboost(np.zeros((class_count, 4)), features, labels), 150)
    expected = LogisticRegression(C=1e6).fit(features, labels).predict_proba(features)
    assert (
        np.abs(compute_softmax(compute_linear_scores(coefficients, features)).T - expected).max()
        < 0.002
    )


def test_lmt_outperforms_tree_and_logistic_on_piecewise_linear_data():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6000, 4))
    logits = np.where(x[:, 0] > 0, 1.5 + 2 * x[:, 1] + x[:, 2], -1.5 - 2 * x[:, 1] + x[:, 3])
    labels = (rng.random(6000) < expit(logits)).astype(int)

    def compute_holdout_loss(model):
        return log_loss(labels[2000:], model.fit(x[:2000], labels[:2000]).predict_proba(x[2000:]))

    best_tree_loss = min(
        compute_holdout_loss(DecisionTreeClassifier(min_samples_leaf=min_leaf_rows, random_state=0))
        for min_leaf_rows in (25, 50, 100, 200)
    )
    assert compute_holdout_loss(LogisticModelTree(depth=4)) < 0.95 * min(
        best_tree_loss, compute_holdout_loss(LogisticRegression())
    )


def test_lmt_is_pruned_to_root_on_linear_data():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1500, 3))
    labels = (rng.random(1500) < expit(x[:, 0] - 0.5 * x[:, 1])).astype(int)
    assert LogisticModelTree(depth=4).fit(x, labels).nodes_["feature"].tolist() == [LEAF]
