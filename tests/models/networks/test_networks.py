import numpy as np
import pytest
import torch
from torch import nn

from scrm_core import make_recipe
from scrm_core.models.fitting import build_estimator
from scrm_core.models.networks.mlp import MLP
from scrm_core.models.networks.recurrent import BILSTM, GRU, LSTM, RecurrentLayer
from scrm_core.models.networks.tcn import TCN, CausalConvolution

PUBLISHED_ARCHITECTURES = {LSTM: (150, 200, 0.3), BILSTM: (300, 300, 0.3), GRU: (150, 300, 0.2)}


@pytest.mark.parametrize(("layout", "step_count"), [("published", 1), ("sequence", 16)])
@pytest.mark.parametrize("network_class", PUBLISHED_ARCHITECTURES)
def test_recurrent_layers_match_published_shapes(network_class, layout, step_count):
    first_size, second_size, dropout = PUBLISHED_ARCHITECTURES[network_class]
    network = network_class(layout=layout).build_layers(16, 2).eval()
    activations = torch.zeros(3, 16)
    shapes = []
    for layer in network:
        activations = layer(activations)
        shapes.append(tuple(activations.shape[1:]))
    assert shapes == [
        (step_count, 16),
        (step_count, first_size),
        (step_count, first_size),
        (second_size,),
        (second_size,),
        (2,),
    ]
    assert [layer.p for layer in network if isinstance(layer, nn.Dropout)] == [dropout, 0.2]


@pytest.mark.parametrize("bidirectional", [False, True])
@pytest.mark.parametrize("cell_type", [nn.LSTM, nn.GRU])
def test_single_step_fast_path_matches_torch(cell_type, bidirectional):
    torch.manual_seed(0)
    cells = cell_type(5, 7, batch_first=True, bidirectional=bidirectional)
    sequence = torch.randn(4, 1, 5)
    torch.testing.assert_close(
        RecurrentLayer(cells, final_state_only=False)(sequence), cells(sequence)[0]
    )


@pytest.mark.parametrize("network_class", PUBLISHED_ARCHITECTURES)
def test_recurrent_weights_update_only_in_sequence_layout(network_class):
    features = np.random.default_rng(0).normal(size=(64, 4))
    for layout, expect_update in (("sequence", True), ("published", False)):
        torch.manual_seed(0)
        initial_state = network_class(layout=layout).build_layers(4, 2).state_dict()
        estimator = network_class(layout=layout, epochs=1).fit(
            features, (features[:, 0] > 0).astype(int)
        )
        final_state = estimator.network_.state_dict()
        assert (
            not torch.equal(
                initial_state["1.cells.weight_hh_l0"], final_state["1.cells.weight_hh_l0"]
            )
        ) == expect_update
        assert not torch.equal(
            initial_state["1.cells.weight_ih_l0"], final_state["1.cells.weight_ih_l0"]
        )


def test_tcn_blocks_match_published_shapes():
    network = TCN().build_layers(16, 2)
    convolutions = [module for module in network.modules() if isinstance(module, CausalConvolution)]
    assert [module.dilation for module in convolutions] == [1, 1, 1, 2, 2, 4, 4, 8, 8]
    shapes = [(len(module.taps), *module.taps[0].shape) for module in convolutions]
    assert shapes == [(3, 175, 16), *[(3, 175, 175)] * 8]
    assert network[-1].weight.shape == (2, 175)


@pytest.mark.parametrize("step_count", [1, 3, 12])
def test_causal_convolution_matches_padded_weight_norm_conv1d(step_count):
    torch.manual_seed(0)
    convolution, sequence = CausalConvolution(5, 6, dilation=2), torch.randn(4, step_count, 5)
    reference = nn.utils.parametrizations.weight_norm(nn.Conv1d(5, 6, 3, dilation=2))
    reference.parametrizations.weight.original0.data = convolution.gain[:, None, None]
    reference.parametrizations.weight.original1.data = torch.stack(
        list(convolution.taps)[::-1], dim=2
    )
    reference.bias.data = convolution.bias
    expected = reference(nn.functional.pad(sequence.transpose(1, 2), (4, 0))).transpose(1, 2)
    torch.testing.assert_close(convolution(sequence), expected)


def test_tcn_is_causal():
    torch.manual_seed(0)
    blocks, features = TCN(layout="sequence").build_layers(20, 2)[:-2].eval(), torch.randn(2, 20)
    perturbed_features = features.clone()
    perturbed_features[:, 11] += 5
    is_step_changed = (blocks(features) != blocks(perturbed_features)).any(dim=2).any(dim=0)
    assert is_step_changed.tolist() == [False] * 11 + [True] * 9


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("lstm", (0.95, 64, 15, 0.001)),
        ("bilstm", (0.7, 16, 10, 0.1)),
        ("gru", (0.95, 32, 15, 0.0001)),
        ("tcn", (0.99, 256, 400, 0.0001)),
    ],
)
def test_published_effort_sets_published_hyperparameters(name, expected):
    network = build_estimator(make_recipe(name, effort="published"))
    assert (network.beta1, network.batch, network.epochs, network.weight_decay) == expected
    assert network.learning_rate == 0.001


def test_classic_mlp_has_one_sigmoid_layer_of_half_width():
    hidden_layer, activation, _ = MLP(classic=True).build_layers(200, 1)
    assert (hidden_layer.out_features, type(activation)) == (101, nn.Sigmoid)
