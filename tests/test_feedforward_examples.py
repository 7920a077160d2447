from examples import logic_gates, sparse_features, vector_average


def test_logic_gates():
    assert logic_gates.main() == {"AND": [0, 0, 0, 1], "OR": [0, 1, 1, 1], "XOR": [0, 1, 1, 0], "NOT": [1, 0]}


def test_vector_average():
    assert vector_average.main() > 0.99


def test_sparse_features():
    assert sparse_features.main() > 0.9  # Guessing gets 1 in 86.
