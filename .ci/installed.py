"""Trains, saves and loads a model in an environment that has simplednn and its required dependencies alone."""

import importlib
import importlib.metadata
import sys
from pathlib import Path

import numpy as np

import simplednn
import simplednn.nlp
from simplednn.layers import LSTM, Bidirectional, Dense, Embedding, Sequential

package = Path(simplednn.__file__).parent
assert package.is_relative_to(sys.prefix) and (package / "py.typed").exists(), package
assert importlib.metadata.version("simplednn") == simplednn.__version__

simplednn.seed(0)
x, y = [[1, 2, 3], [4], [3, 2]], [[0, 1, 2], [1], [2, 0]]
model = Sequential(Embedding(5, 8), Bidirectional(LSTM(8, 8)), Dense(16, 3))
trainer = simplednn.Trainer(model, simplednn.losses.SoftmaxCrossEntropy(), simplednn.optimizers.Adam(0.05))
trainer.fit(x, y, epochs=50)
simplednn.save(model, "model.safetensors")
scores = simplednn.load("model.safetensors")(x)
assert [rows.argmax(axis=1).tolist() for rows in scores] == y
assert all(map(np.array_equal, scores, model(x), strict=True))

tagger = simplednn.nlp.Tagger(epochs=30).fit([["a", "b"], ["b"]], [["A", "B"], ["B"]])
assert tagger.predict([["a", "b"]]) == [["A", "B"]]

interop = importlib.import_module("simplednn.interop")
uses = {
    "sklearn": lambda: importlib.import_module("simplednn.sklearn"),
    "spacy": lambda: importlib.import_module("simplednn.interop.spacy"),
    "dask": lambda: importlib.import_module("simplednn.interop.dask"),
    "onnx": lambda: interop.to_onnx(model),
    "torch": lambda: interop.from_torch(None),
}
for extra, use in uses.items():
    try:
        use()
    except ModuleNotFoundError as error:
        assert f'pip install ".[{extra}]"' in str(error), error
    else:
        sys.exit(f"the extra '{extra}' is installed, so this environment shows nothing")

print(f"{Path(sys.prefix).name}: works with numpy {np.__version__} and numba {importlib.metadata.version('numba')}")
