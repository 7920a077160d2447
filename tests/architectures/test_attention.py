"""Attention beside PyTorch's, and what finite differences cannot show."""

import numpy as np
import pytest

import simplednn
from simplednn.gradcheck import check_loss
from simplednn.layers import AttentionPool, MultiHeadAttention, Pointer, Positions, ScaledDotAttention, TransformerBlock
from simplednn.losses import PointerLoss
from tests.support import assert_same, flat, randomized, run_python, sequences

LENGTHS = (2, 37, 1, 16, 9)  # Below, at and above the width of a vector register.


def compare(torch, ours, theirs, x, rng, parameters=()):
    """Outputs and every gradient. `theirs` takes one example, and `parameters` are PyTorch's in the order of ours."""
    for mine, other in zip(ours.parameters().values(), parameters, strict=True):
        other.data = torch.tensor(mine.value.T.copy())
    inputs = [[torch.tensor(s, requires_grad=True) for s in part] for part in (x if type(x) is tuple else [x])]
    expected = [theirs(*example) for example in zip(*inputs, strict=True)]
    dy = [rng.normal(size=y.shape) for y in expected]
    sum((y * torch.tensor(d)).sum() for y, d in zip(expected, dy, strict=True)).backward()
    y, cache = ours.forward(x)
    assert_same(y, [e.detach().numpy() for e in expected], 1e-10)
    assert_same(ours.backward(cache, dy), [[s.grad.numpy() for s in part] for part in inputs], 1e-9)
    assert_same([p.grad.T for p in ours.parameters().values()], [p.grad.numpy() for p in parameters], 1e-9)


def future(torch, x, causal):
    return torch.ones(len(x), len(x), dtype=torch.bool).triu(1) if causal else None


@pytest.mark.parametrize("causal", [False, True])
def test_dot_product_attention_across_sequences(torch, causal, rng):
    def theirs(*parts):
        q, k, v = (part.unflatten(1, (3, -1)).transpose(0, 1) for part in parts)
        return torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=causal).transpose(0, 1).flatten(1)

    x = sequences(rng, 15, LENGTHS), sequences(rng, 15, LENGTHS[::-1]), sequences(rng, 6, LENGTHS[::-1])
    compare(torch, ScaledDotAttention(3, causal=causal), theirs, x, rng)


@pytest.mark.parametrize("causal", [False, True])
def test_multi_head_attention(torch, causal, rng):
    ours, x = randomized(MultiHeadAttention(12, 3, causal=causal, dtype=np.float64)), sequences(rng, 12, LENGTHS)
    module = torch.nn.MultiheadAttention(12, 3).double()

    def theirs(s):
        return module(s, s, s, attn_mask=future(torch, s, causal), average_attn_weights=False)

    compare(torch, ours, lambda s: theirs(s)[0], x, rng, list(module.parameters()))
    assert_same(ours.attention_weights(x), [theirs(torch.tensor(s))[1].detach().numpy() for s in x], 1e-10)


@pytest.mark.parametrize(("causal", "norm_first", "activation"), [(False, False, "gelu"), (True, True, "relu")])
def test_transformer_block(torch, causal, norm_first, activation, rng):
    ours = randomized(TransformerBlock(12, 3, 20, activation, causal=causal, norm_first=norm_first, dtype=np.float64))
    module = torch.nn.TransformerEncoderLayer(12, 3, 20, 0.0, activation, norm_first=norm_first).double()
    halves = ([module.self_attn], module.norm1), ([module.linear1, module.linear2], module.norm2)
    parts = [part for inner, norm in halves for part in ([norm, *inner] if norm_first else [*inner, norm])]
    parameters, x = [p for part in parts for p in part.parameters()], sequences(rng, 12, LENGTHS)
    compare(torch, ours, lambda s: module(s, future(torch, s, causal)), x, rng, parameters)
    seen = module.norm1(torch.tensor(x[1])) if norm_first else torch.tensor(x[1])
    expected = module.self_attn(seen, seen, seen, attn_mask=future(torch, seen, causal), average_attn_weights=False)[1]
    assert_same(ours.attention_weights(x)[1], expected.detach().numpy(), 1e-10)


def test_pool(torch, rng):
    keys, context = torch.nn.Linear(6, 5), torch.nn.Linear(5, 1, bias=False)
    ours, x = randomized(AttentionPool(6, 5, dtype=np.float64)), sequences(rng, 6, LENGTHS)
    parameters = [*keys.parameters(), context.weight]
    compare(torch, ours, lambda s: context(keys(s).tanh())[:, 0].softmax(0) @ s, x, rng, parameters)


def test_pointer(torch, rng):
    item, query, context = (torch.nn.Linear(*sizes) for sizes in [(6, 5), (4, 5, False), (5, 1, False)])
    ours, x = randomized(Pointer(6, 4, 5, dtype=np.float64)), (sequences(rng, 6), sequences(rng, 4, (3, 1, 2, 3)))
    parameters = [*item.parameters(), query.weight, context.weight]
    compare(torch, ours, lambda s, q: context((item(s) + query(q)[:, None]).tanh()), x, rng, parameters)
    for scores, places, weights in zip(ours(x), ours.predict(x), ours.attention_weights(x), strict=True):
        assert places.tolist() == [s.argmax() for s in scores]
        assert_same(weights, torch.tensor(np.array(scores)).softmax(1).numpy(), 1e-12)


def test_pointer_loss(torch, rng):
    scores, places, weights = (
        [[100 * s for s in sequences(rng, 1)], sequences(rng, 1, [4])],
        [[1, 3, 0, 0], [2]],
        [2, 3],
    )
    expected = [
        weight * torch.nn.functional.cross_entropy(torch.tensor(s[:, 0]), torch.tensor(place)).item()
        for steps, right, weight in zip(scores, places, weights, strict=True)
        for s, place in zip(steps, right, strict=True)
    ]
    assert PointerLoss()(scores, places, weights)[:2] == pytest.approx((sum(expected), 4 * 2 + 3))


def test_pointer_loss_gradient_and_targets(rng):
    assert check_loss(PointerLoss(), sequences(rng, 1), [1, 4, 0, 2])
    with pytest.raises(ValueError, match="target 2 is no place among 2 items"):
        PointerLoss()(sequences(rng, 1), [2, 4, 0, 2])
    with pytest.raises(ValueError, match="one score per item"):
        PointerLoss()(sequences(rng, 2), [1, 4, 0, 2])


def test_positions():
    y = Positions()([np.zeros((1, 5)), np.ones((700, 5))])
    slow, slower = 699 / 10000 ** (2 / 5), 699 / 10000 ** (4 / 5)
    assert y[0].tolist() == [[0, 1, 0, 1, 0]]
    assert_same(y[1][699] - 1, np.array([np.sin(699), np.cos(699), np.sin(slow), np.cos(slow), np.sin(slower)]), 1e-10)


def test_huge_scores_do_not_overflow():
    x = [np.array([[1e4], [-1e4]], np.float32)]
    assert ScaledDotAttention()((x, x, x))[0].tolist() == x[0].tolist()


def test_a_query_without_keys_gives_zeros():
    keys = [np.ones((0, 2)), np.ones((3, 2))]
    assert flat(ScaledDotAttention()(([np.ones((1, 2))] * 2, keys, keys))).tolist() == pytest.approx([0, 0, 1, 1])


def test_the_number_of_threads_changes_nothing(rng):
    layer, x, results = MultiHeadAttention(32, 4), sequences(rng, 32, [90, 0, 3, 150, 41]), []
    threads = simplednn.get_num_threads()
    try:
        for count in 1, 2:
            simplednn.set_num_threads(count)
            y, cache = layer.forward(x)
            results.append([y, layer.backward(cache, x)])
    finally:
        simplednn.set_num_threads(threads)
    assert_same(*results, 0)


def test_the_plain_loops_compute_what_the_kernels_do():
    script = """
    import numpy as np
    from simplednn.layers import ScaledDotAttention
    rng, layer = np.random.default_rng(0), ScaledDotAttention(2, causal=True)
    q, k, v = ([rng.normal(size=(n, 4)) for n in lengths] for lengths in [(3, 2, 5), (4, 0, 2), (4, 0, 2)])
    y, cache = layer.forward((q, k, v))
    print(*np.concatenate([rows for part in (y, *layer.backward(cache, q)) for rows in part]).ravel())
    """
    plain, compiled = (np.array(run_python(script, NUMBA_DISABLE_JIT=off).split(), float) for off in (1, 0))
    assert_same(plain, compiled, 1e-12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: TransformerBlock(10, 3), "3 heads cannot share 10 features"),
        (lambda: MultiHeadAttention(10, 3), "give key_size and value_size"),
        (lambda: TransformerBlock(4, 2)(np.ones((3, 4))), "expected a batch of sequences"),
        (lambda: TransformerBlock(4, 2).advance(np.ones((1, 3, 4))), "needs whole sequences"),
        (lambda: ScaledDotAttention(2)((np.ones((1, 2, 3)),) * 3), "among 2 heads"),
        (lambda: ScaledDotAttention()((np.ones((1, 2, 3)), *[np.ones((1, 2, 4))] * 2)), "of one size"),
        (lambda: ScaledDotAttention()((*[np.ones((1, 2, 4))] * 2, np.ones((1, 3, 4)))), "in the keys but 3"),
        (lambda: Pointer(2, 2, 3)((np.ones((2, 2, 2)), np.ones((1, 2, 2)))), "2 sequences of items but 1"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
