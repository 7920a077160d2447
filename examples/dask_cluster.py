"""Searches for a tagger's settings on a Dask cluster, then tags a corpus of many CoNLL-U files there with the best.

python examples/dask_cluster.py train.conllu corpus/ tagged/ [--scheduler ADDRESS]
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import dask
import joblib
from distributed import Client, LocalCluster
from sklearn.model_selection import GridSearchCV

from simplednn.interop.dask import Shared, share
from simplednn.nlp import Tagger, read_conllu, write_conllu

GRID = {"cell": ["lstm", "gru"], "dropout": [0.2, 0.4]}


def search(tokens: Any, tags: Any, epochs: int | None) -> GridSearchCV:
    """Runs where joblib is told to. With a `random_state`, a fit gives the same model on any worker."""
    tagger = Tagger(epochs=epochs, random_state=0, progress=False)
    return GridSearchCV(tagger, GRID, cv=2, error_score="raise").fit(tokens, tags)


def tag_file(source: Path, target: Path, tagger: Tagger | Shared) -> int:
    """The worker reads and writes the files itself, so the corpus never passes through the client."""
    tokens, _ = read_conllu(source)
    write_conllu(target, tagger.predict(tokens), source=source)
    return sum(map(len, tokens))


def run(client: Client, train: Path, corpus: Path, output: Path, epochs: int | None) -> GridSearchCV:
    sources = sorted(path for pattern in ("*.conllu", "*.conllu.gz") for path in corpus.resolve().glob(pattern))
    if not sources or output.resolve() == corpus.resolve():
        raise SystemExit(f"expected .conllu files in {corpus}, and another folder for the tagged ones")
    with joblib.parallel_config(backend="dask", client=client, n_jobs=-1):
        found = search(*read_conllu(train), epochs)
    print(f"best of {len(found.cv_results_['params'])}: {found.best_params_}, score {found.best_score_:.3f}")

    output.mkdir(parents=True, exist_ok=True)
    targets = [output.resolve() / source.name for source in sources]
    with share(client, found.best_estimator_) as tagger:
        counts = client.gather(client.map(tag_file, sources, targets, tagger=tagger))
    print(f"tagged {sum(counts):,} tokens in {len(counts)} files")
    return found


def main(arguments: Sequence[str] | None = None) -> GridSearchCV:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "train", "corpus", "output":
        parser.add_argument(name, type=Path)
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--scheduler", help="the address of a running cluster; by default a local one is started")
    parser.add_argument("--workers", type=int, help="of the local cluster; by default one for each core")
    options = parser.parse_args(arguments)
    job = options.train, options.corpus, options.output, options.epochs
    if options.scheduler:
        with Client(options.scheduler) as client:
            return run(client, *job)
    # By default Dask has workers hand freed memory back to the system at once, to fault it in again at the next step.
    with (
        dask.config.set({"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None}),
        LocalCluster(n_workers=options.workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as here,
        Client(here) as client,
    ):
        return run(client, *job)


if __name__ == "__main__":
    main()
