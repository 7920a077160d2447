"""`Trainer.fit` on PyTorch's DataLoader, and on tensors."""

import copy

import numpy as np
import pytest

from simplednn import Trainer
from simplednn.layers import GRU, Concat, Dense, Embedding, Sequential
from simplednn.losses import MSE, SoftmaxCrossEntropy
from simplednn.optimizers import Adam
from tests.support import assert_same, weights

torch = pytest.importorskip("torch")
DataLoader, TensorDataset = torch.utils.data.DataLoader, torch.utils.data.TensorDataset


@pytest.fixture
def table(rng):
    x = rng.normal(size=(21, 4)).astype(np.float32)
    return x, x[:, :3].argmax(axis=1)


def classifier(*layers):
    return Trainer(Sequential(*layers or [Dense(4, 3)]), SoftmaxCrossEntropy(), Adam(0.05))


def assert_trains_like(trainer, loader, x, y, **options):
    other = copy.deepcopy(trainer)
    history = trainer.fit(loader, epochs=2, validation=loader)
    validation = x, y, options.get("sample_weight")
    expected = other.fit(x, y, epochs=2, batch_size=loader.batch_size, shuffle=False, validation=validation, **options)
    assert_same(weights(trainer.model), weights(other.model))
    assert_same(list(history.values()), list(expected.values()))


@pytest.mark.parametrize("size", [1, 4, 21])  # With 4, the last batch holds one example.
def test_a_loader_of_tensors(table, size):
    assert_trains_like(classifier(), DataLoader(TensorDataset(*map(torch.tensor, table)), size), *table)


def test_a_loader_of_arrays_numbers_and_weights(table):
    x, y, sample_weight = table[0], table[0][:, 0].tolist(), np.linspace(0, 2, 21)
    loader = DataLoader(list(zip(x, y, sample_weight, strict=True)), 4)
    assert_trains_like(Trainer(Dense(4, 1), MSE(), Adam(0.05)), loader, x, y, sample_weight=sample_weight)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_shuffling_in_a_worker_process(table):
    trainer = classifier()
    loader = DataLoader(TensorDataset(*map(torch.tensor, table)), 4, shuffle=True, num_workers=1)
    trainer.fit(loader, epochs=6)
    assert trainer.steps == 36 and trainer.evaluate(loader, metrics="accuracy")["accuracy"] > 0.8


@pytest.mark.parametrize("form", [list, torch.tensor])
def test_sequences_need_no_padding(form):
    x = [[1, 2, 3], [4], [2, 2], [0, 1, 2, 3], [3]]
    y = [[i % 3 for i in ids] for ids in x]
    examples = [(form(ids), form(tags)) for ids, tags in zip(x, y, strict=True)]
    loader = DataLoader(examples, 2, collate_fn=lambda batch: list(map(list, zip(*batch, strict=True))))
    assert_trains_like(classifier(Embedding(5, 4), GRU(4, 3)), loader, x, y)


def test_several_inputs(table):
    def collate(examples):
        a, b, y = torch.utils.data.default_collate(examples)
        return (a, b), y

    x, y = (table[0][:, :1], table[0][:, 1:]), table[1]
    loader = DataLoader(TensorDataset(*map(torch.tensor, (*x, y))), 4, collate_fn=collate)
    assert_trains_like(classifier(Concat(), Dense(4, 3)), loader, x, y)


def test_tensors_serve_as_arrays(table):
    trainer = classifier()
    other, (x, y) = copy.deepcopy(trainer), map(torch.tensor, table)
    assert trainer.fit(x, y, sample_weight=torch.ones(21)) == other.fit(*table, sample_weight=np.ones(21))
    assert_same(trainer.model(x.double().T.contiguous().T), other.model(table[0]))
    with pytest.raises(RuntimeError, match="detach"):
        trainer.model(x.requires_grad_())


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda x, y: DataLoader(TensorDataset(x, y), batch_size=None), "got one vector of 4"),
        (lambda x, y: DataLoader(TensorDataset(x), 4), r"stream of \(x, y\) batches"),
        (lambda x, y: DataLoader(x, 2), r"stream of \(x, y\) batches"),
        (lambda x, y: DataLoader([{"x": x[0], "y": y[0]}], 4), r"stream of \(x, y\) batches"),
        (lambda x, y: TensorDataset(x, y), r"stream of \(x, y\) batches"),
        (lambda x, y: x, r"expected targets y"),
        (lambda x, y: DataLoader(list(zip(x.tolist(), y, strict=True))[:4], 4), "collate_fn"),
        (lambda x, y: DataLoader([((x[0], x[1]), y[0])] * 2, 2), "collate_fn"),
    ],
)
def test_what_is_no_batch_is_refused(table, make, message):
    trainer = classifier()
    with pytest.raises(ValueError, match=message):
        trainer.fit(make(*map(torch.tensor, table)))
    assert trainer.steps == 0
