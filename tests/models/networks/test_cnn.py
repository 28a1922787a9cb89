import pytest
import torch

import scrm_core
from scrm_core.models.networks.cnn import CNN


def test_cnn_layers_match_published_shapes():
    network = CNN(reads_all=False).build_layers(21, 1).eval()
    assert sum(weights.numel() for weights in network.parameters()) == 23_009
    shapes, activations = [], torch.zeros(2, 21)
    for layer in network:
        activations = layer(activations)
        if isinstance(
            layer, torch.nn.Conv2d | torch.nn.MaxPool2d | torch.nn.Flatten | torch.nn.Linear
        ):
            shapes.append(tuple(activations.shape[1:]))
    assert shapes == [(32, 1, 20), (32, 1, 10), (64, 1, 9), (64, 1, 4), (256,), (64,), (32,), (1,)]


def find_unused_features(feature_count, reads_all):
    """Return the indices of the features whose gradient is zero in every row."""
    torch.manual_seed(0)
    features = torch.randn(64, feature_count, requires_grad=True)
    CNN(reads_all=reads_all).build_layers(feature_count, 1).eval()(features).sum().backward()
    return torch.nonzero(features.grad.abs().sum(dim=0) == 0).flatten().tolist()


@pytest.mark.parametrize("feature_count", [1, 6, 7, 8, 21, 22])
def test_cnn_with_reads_all_uses_every_feature(feature_count):
    assert find_unused_features(feature_count, reads_all=True) == []


def test_published_cnn_ignores_last_two_features():
    assert find_unused_features(21, reads_all=False) == [19, 20]


def test_published_cnn_recipe_trains_with_published_preprocessing(stock_table):
    recipe = scrm_core.make_recipe("cnn", effort="published")
    assert (recipe.resampling, recipe.settings["scaling"]) == ("adasyn", "min-max")
    assert recipe.override_summary == "as published"
    short_recipe = scrm_core.make_recipe("cnn", effort="published", settings={"epochs": 2})
    trained_model = scrm_core.train(stock_table.frame.head(3000), models=[short_recipe]).get_model()
    assert [step.number for step in trained_model.metadata.steps] == [1, 2]
    assert trained_model.test_probabilities[:, 1].mean() < 0.1
