import numpy as np

from simplednn.autodiff import GraphLayer
from simplednn.simplemath import ops
from tests.layer_cases import Case, rows, several, vectors


def gated():
    return GraphLayer.from_function(lambda x, w, b: 0.1 * x[:, :3] * ops.sigmoid(x @ w + b), 4, w=np.ones((4, 3)), b=0)


def joined():
    return GraphLayer.from_function(lambda a, b: ops.append(ops.softmax(a), b * b, axis=1), (3, 2))


CASES = [Case("GraphLayer", gated, vectors(4)), Case("GraphLayer of two", joined, several(rows(3), rows(2)))]
