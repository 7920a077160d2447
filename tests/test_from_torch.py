import numpy as np
import pytest

import simplednn
from simplednn.interop import from_torch, pytorch
from simplednn.layers import Dense
from simplednn.losses import MSE
from simplednn.optimizers import SGD
from tests.support import assert_same, sequences, weights

torch = pytest.importorskip("torch")
nn = torch.nn


@pytest.fixture(autouse=True)
def _seeded_torch():
    torch.manual_seed(0)


def shaken(module):
    """In eval mode, with no weight or running statistic at its initial value."""
    for name, tensor in module.state_dict().items():
        if tensor.is_floating_point():
            tensor.uniform_(0.5, 2) if name.endswith("running_var") else tensor.normal_(0, 0.4)
    return module.eval()


def run(module, x):
    y = module(torch.tensor(x, dtype=None if np.asarray(x).dtype.kind == "i" else torch.float32))
    return (y[0] if type(y) is tuple else y).detach().numpy()


ACTIVATIONS = [getattr(nn, name)() for name in pytorch._ACTIVATIONS.keys() - {"Threshold", "Softmax", "LogSoftmax"}]
ACTIVATIONS += [nn.Threshold(0.3, -2), nn.Softmax(1), nn.LogSoftmax(-1), nn.ELU(2), nn.CELU(0.5), nn.GELU("tanh")]
ACTIVATIONS += [nn.LeakyReLU(0.3), nn.LeakyReLU(0), nn.Softplus(2, 3), nn.Softshrink(1.5)]


@pytest.mark.parametrize("activation", sorted(ACTIVATIONS, key=repr), ids=repr)
def test_activations(activation, rng):
    x = rng.normal(0, 5, (20, 6))
    layer, dy, given = from_torch(activation), rng.normal(size=x.shape), torch.tensor(x, requires_grad=True)
    assert_same(layer(x.astype(np.float32)), run(activation, x))
    activation(given).backward(torch.tensor(dy))
    assert_same(layer.backward(layer.forward(x)[1], dy), given.grad.numpy(), 1e-7)


FEED_FORWARD = {
    "linear": lambda: nn.Linear(6, 3),
    "no biases": lambda: nn.Sequential(nn.Linear(6, 5, bias=False), nn.LayerNorm(5, bias=False)),
    "norms": lambda: nn.Sequential(nn.BatchNorm1d(6, eps=0.1), nn.ReLU(), nn.LayerNorm(6, eps=0.2), nn.Dropout(0.3)),
    "plain norms": lambda: nn.Sequential(nn.BatchNorm1d(6, affine=False), nn.LayerNorm(6, elementwise_affine=False)),
    "batch statistics": lambda: nn.BatchNorm1d(6, track_running_stats=False),
    "nested": lambda: nn.Sequential(nn.Sequential(nn.Linear(6, 5), nn.ReLU()), nn.Tanh(), nn.Sequential()),
    "used twice": lambda: nn.Sequential(twice := nn.Linear(6, 6), nn.Tanh(), twice, nn.Sigmoid()),
}


@pytest.mark.parametrize("name", FEED_FORWARD)
def test_feed_forward_modules(name, rng, tmp_path):
    module, x = shaken(FEED_FORWARD[name]()), rng.normal(size=(9, 6))
    simplednn.save(from_torch(module), tmp_path / "file")
    assert_same(simplednn.load(tmp_path / "file")(x), run(module, x))


@pytest.mark.parametrize("kind", [nn.RNN, nn.LSTM, nn.GRU])
@pytest.mark.parametrize(
    "options",
    [{}, {"bias": False}, {"num_layers": 3, "dropout": 0.2}, {"num_layers": 2, "bidirectional": True}],
    ids=str,
)
def test_recurrent_modules_on_unequal_lengths(kind, options, rng):
    module, x = shaken(kind(5, 4, **options)), sequences(rng, 5)
    assert_same(from_torch(module)(x), [run(module, sequence) for sequence in x])


def test_an_embedding_before_a_relu_rnn(rng):
    module = shaken(nn.Sequential(nn.Embedding(9, 5, padding_idx=-1), nn.RNN(5, 4, 1, "relu", batch_first=True)))
    ids = rng.integers(9, size=(3, 7))
    assert_same(from_torch(module)(ids), run(module, ids))


def test_training_goes_on_as_in_pytorch(rng):
    module = nn.Sequential(
        nn.Embedding(9, 6, padding_idx=0),
        nn.Linear(6, 6).requires_grad_(False),
        nn.BatchNorm1d(6, momentum=0.3),
        twice := nn.Linear(6, 6),
        nn.Tanh(),
        twice,
        nn.LayerNorm(6, bias=False),
    ).double()
    model, x, y = from_torch(shaken(module)), np.arange(12) % 9, rng.normal(size=(12, 6))
    trainer, optimizer = simplednn.Trainer(model, MSE(), SGD(0.1)), torch.optim.SGD(module.parameters(), 0.1)
    for _ in range(3):
        trainer.step(x, y)
        optimizer.zero_grad()
        nn.functional.mse_loss(module.train()(torch.tensor(x)), torch.tensor(y)).backward()
        optimizer.step()
    assert_same(model(x), run(module.eval(), x), 1e-10)


def test_it_copies_the_weights_and_draws_no_random_numbers():
    expected, module = weights(Dense(2, 2)), nn.GRU(3, 3)
    simplednn.seed(0)
    model = from_torch(module)
    before = weights(model)
    shaken(module)
    assert weights(model).tolist() == before.tolist() and weights(Dense(2, 2)).tolist() == expected.tolist()


class Doubled(nn.Linear):
    def forward(self, x):
        return 2 * super().forward(x)


def hooked(module):
    module.register_forward_hook(lambda _, x, y: 2 * y)
    return module


def tied():
    module = nn.Sequential(nn.Embedding(4, 4), nn.Linear(4, 4))
    module[1].weight = module[0].weight
    return module


@pytest.mark.parametrize(
    ("module", "message"),
    [
        (nn.Sequential(nn.Linear(2, 2), nn.Sequential(nn.Conv1d(2, 2, 1))), r"Conv1d \(1\.0\)"),
        (Doubled(2, 2), "Doubled: its forward is code of its own"),
        (hooked(nn.Linear(2, 2)), "Linear: it has a hook"),
        (hooked(nn.Sequential(nn.ReLU())), "Sequential: it has a hook"),
        (nn.utils.parametrizations.weight_norm(nn.Linear(2, 2)), "ParametrizedLinear"),
        (nn.LazyLinear(2), "LazyLinear"),
        (tied(), r"Linear \(1\): its weight is tied"),
        (nn.Linear(2, 2).half(), "float16"),
        (nn.Linear(2, 2, device="meta"), "meta"),
        (nn.LSTM(2, 4, proj_size=2), "LSTM: proj_size=2"),
        (nn.Embedding(2, 2, max_norm=1), "Embedding: max_norm"),
        (nn.LayerNorm((2, 3)), "LayerNorm: normalized_shape"),
        (nn.Hardtanh(-2, 2), "Hardtanh: min_val"),
        (nn.PReLU(), "PReLU"),
        (nn.Softmax(0), "Softmax: dim=0"),
        (nn.Sequential(nn.Embedding(2, 2), nn.Softmax(1)), "dim=1"),
        (nn.Sequential(nn.Softmax(1), nn.GRU(2, 2)), "dim=1"),
        (nn.Sequential(nn.GRU(2, 2), nn.BatchNorm1d(2)), "BatchNorm1d"),
        (nn.Sequential(nn.BatchNorm1d(2), nn.GRU(2, 2)), "BatchNorm1d"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_carried_over_is_refused_by_name(module, message):
    with pytest.raises(ValueError, match=message):
        from_torch(module)


def test_a_state_dict_is_no_module():
    with pytest.raises(TypeError, match="torch.nn.Module, got OrderedDict"):
        from_torch(nn.Linear(2, 2).state_dict())


@pytest.mark.parametrize("last", [nn.Softmax(dim=1), nn.BatchNorm1d(3)])
def test_what_pytorch_would_apply_along_a_sequence_takes_rows_only(last):
    model = from_torch(nn.Sequential(nn.Linear(4, 3), last))
    assert model(np.ones((2, 4))).shape == (2, 3)
    with pytest.raises(ValueError, match="expected rows, got sequences"):
        model(np.ones((2, 3, 4)))
    with pytest.raises(ValueError, match="expected rows, got sequences"):
        from_torch(last)(np.ones((2, 3, 3)))


def test_weights_that_are_tied_within_a_module_are_refused():
    module = nn.GRU(2, 2, bidirectional=True)
    module.weight_ih_l0_reverse = module.weight_ih_l0
    with pytest.raises(ValueError, match="weight_ih_l0_reverse is tied"):
        from_torch(module)
