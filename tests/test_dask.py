"""On a real cluster of two worker processes, on loopback."""

import os
import threading
from unittest import mock

import pytest

import simplednn
from simplednn.layers import Dense
from simplednn.nlp import Tagger, read_conllu

distributed = pytest.importorskip("distributed")
pytest.importorskip("sklearn")

from examples import dask_cluster  # noqa: E402
from simplednn.interop.dask import share  # noqa: E402

THREAD_VARIABLES = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"


@pytest.fixture(scope="module")
def client():
    with mock.patch.dict(os.environ):  # Dask sets its workers' variables in this process.
        for name in THREAD_VARIABLES:
            os.environ.pop(name, None)
        options = {"host": "127.0.0.1", "dashboard_address": None}
        cluster = distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options)
        with cluster, distributed.Client(cluster) as client:
            yield client


def write_corpus(path, rng, count):
    with open(path, "w", encoding="utf-8") as file:
        for _ in range(count):
            words = rng.integers(40, size=rng.integers(1, 9))
            for i, word in enumerate(words):
                tag = ("NOUN", "VERB", "ADJ")[(word + (i > 0 and words[i - 1] < 10)) % 3]
                file.write(f"{i + 1}\tw{word}\t_\t{tag}\t_\t_\t_\t_\t_\t_\n")
            file.write("\n")


def threads():
    from threadpoolctl import threadpool_info

    ours = sum(thread.name == "simplednn" for thread in threading.enumerate())
    return simplednn.get_num_threads(), ours, {pool["num_threads"] for pool in threadpool_info()}


def test_the_example_equals_the_serial_run_with_one_thread_for_each_worker(client, rng, tmp_path):
    train, corpus, output = tmp_path / "train.conllu", tmp_path / "corpus", tmp_path / "output"
    corpus.mkdir()
    for path in train, *[corpus / f"{i}.conllu" for i in range(6)]:
        write_corpus(path, rng, 100)
    serial = dask_cluster.search(*read_conllu(train), epochs=3)
    with distributed.get_task_stream(client) as stream:
        found = dask_cluster.main(
            [*map(str, (train, corpus, output)), "--epochs=3", "--scheduler", client.scheduler.address]
        )

    scores = [search.cv_results_["mean_test_score"].tolist() for search in (serial, found)]
    assert scores[0] == scores[1] and len(set(scores[0])) > 1
    for source in corpus.iterdir():
        dask_cluster.tag_file(source, tmp_path / "serial", serial.best_estimator_)
        assert (output / source.name).read_bytes() == (tmp_path / "serial").read_bytes() != source.read_bytes()
    for tagging in False, True:
        assert len({task["worker"] for task in stream.data if ("tag_file" in str(task["key"])) == tagging}) == 2
    assert list(client.run(threads).values()) == [(1, 0, {1})] * 2


class Witness:
    """Notes each process in which it is unpickled."""

    def __init__(self, log):
        self.log = log

    def __setstate__(self, state):
        vars(self).update(state)
        with open(self.log, "a") as file:
            print(os.getpid(), file=file)


def test_the_model_is_sent_once_to_each_worker(client, tmp_path):
    bag = pytest.importorskip("dask.bag")
    sentences = [["a", "b"], ["b"], ["b", "a", "c"]] * 20
    tagger = Tagger(epochs=5).fit(sentences, [[word.upper() for word in words] for words in sentences])
    tagger.witness = Witness(tmp_path / "log")
    with share(client, tagger) as shared:
        tags = bag.from_sequence(sentences, npartitions=20).map_partitions(shared.predict).compute(scheduler=client)
    assert tags == tagger.predict(sentences)
    assert sorted(map(int, tagger.witness.log.read_text().split())) == sorted(client.run(os.getpid).values())
    for use in lambda: shared.predict(sentences), client.submit(shared.predict, sentences).result:
        with pytest.raises(RuntimeError, match="only in tasks that run before"):
            use()


def test_sharing_caps_the_threads_of_workers_that_were_started_with_more(client):
    client.run(simplednn.set_num_threads, 4)
    with share(client, Dense(2, 2)):
        assert list(client.run(simplednn.get_num_threads).values()) == [1, 1]


@pytest.mark.long
def test_a_worker_that_joins_later_gets_the_model(client):
    model, before = Dense(2, 2), client.nthreads().keys()
    with share(client, model) as shared:
        client.cluster.scale(3)
        client.wait_for_workers(3, timeout=120)
        task = client.submit(shared.predict, [[1, 2]], workers=list(client.nthreads().keys() - before))
        assert task.result(timeout=120).tolist() == model([[1, 2]]).tolist()


def test_a_layer_takes_the_lazy_partitions_of_a_bag(client):
    model, rows = Dense(2, 2), pytest.importorskip("dask.bag").from_sequence([(1, 2), (3, 4)], npartitions=2).map(list)
    with share(client, model) as shared:
        found = rows.map_partitions(shared.predict).map(list).compute(scheduler=client)
    assert found == model([[1, 2], [3, 4]]).tolist()
