import inspect
import pickle
import tomllib

import pytest

import simplednn
from simplednn.layers import Dense
from simplednn.nlp import Tagger, TextClassifier
from tests.support import ROOT, run_python

spacy = pytest.importorskip("spacy")

import simplednn.interop.spacy  # noqa: E402

SENTENCES = [text.split() for text in ["Ada Lovelace left London .", "Alan saw Ada .", "London saw Alan Turing ."]]
TAGS = {
    "entities": ["B-PER I-PER O B-LOC O", "B-PER O B-PER O", "B-LOC O B-PER I-PER O"],
    "words": ["PROPN PROPN VERB PROPN PUNCT", "PROPN VERB PROPN PUNCT", "PROPN VERB PROPN PROPN PUNCT"],
}
TEXTS = ["Ada Lovelace left London.", "", "Alan saw Ada.", " \n", "London saw  Alan\nTuring."]


@pytest.fixture(scope="module")
def models():
    small = {"word_size": 16, "character_size": 8, "hidden_size": 16, "dropout": 0, "epochs": 60, "random_state": 0}
    found = {
        name: Tagger(learning_rate=0.03, **small).fit(SENTENCES * 4, [line.split() for line in tags] * 4)
        for name, tags in TAGS.items()
    }
    return found | {"topics": TextClassifier(random_state=0).fit(["Ada left", "Alan saw"], [1, 2])}


@pytest.fixture
def pipeline(models, tmp_path):
    def build(*names, sets=None):
        nlp = spacy.blank("en")
        for name in names:
            simplednn.save(models[name], tmp_path / name)
            nlp.add_pipe("simplednn", name, config={"path": str(tmp_path / name), "sets": sets})
        return nlp

    return build


def entities(spans):
    return [(span.text, span.label_) for span in spans]


def annotations(docs):
    return [([token.tag_ for token in doc], entities(doc.ents), doc.cats) for doc in docs]


def test_it_sets_tags_entities_and_categories(pipeline, models):
    nlp = pipeline("words", "entities", "topics")
    doc = nlp(TEXTS[0])
    assert [token.tag_ for token in doc] == TAGS["words"][0].split()
    assert entities(doc.ents) == [("Ada Lovelace", "PER"), ("London", "LOC")]
    assert [token.ent_iob_ for token in doc] == list("BIOBO")
    assert doc.cats == dict(zip("12", models["topics"].predict_proba(TEXTS[:1])[0], strict=True))
    assert annotations(nlp.pipe(TEXTS, batch_size=2)) == annotations(map(nlp, TEXTS))


def test_white_space_is_kept_from_the_model(pipeline):
    doc = pipeline("words", sets="pos")(TEXTS[-1])
    assert [token.pos_ for token in doc] == ["PROPN", "VERB", "SPACE", "PROPN", "SPACE", "PROPN", "PUNCT"]
    doc = pipeline("entities", sets="spans")(TEXTS[-1])
    assert entities(doc.spans["entities"]) == [("London", "LOC"), ("Alan\nTuring", "PER")] and not doc.ents


def test_sentences_are_tagged_one_by_one(models, monkeypatch):
    nlp, seen, predict = spacy.blank("en"), [], Tagger.predict
    monkeypatch.setattr(Tagger, "predict", lambda self, x: predict(self, seen.extend(x) or x))
    nlp.add_pipe("sentencizer")
    nlp.add_pipe("simplednn").model = models["entities"]
    assert [span.text for span in nlp(f"{TEXTS[0]} {TEXTS[2]}").ents] == ["Ada Lovelace", "London", "Alan", "Ada"]
    assert seen == SENTENCES[:2]


def test_entities_that_are_there_stay(pipeline):
    nlp = pipeline("entities")
    nlp.add_pipe("entity_ruler", first=True).add_patterns([{"label": "NAME", "pattern": "Lovelace"}])
    assert entities(nlp(TEXTS[0]).ents) == [("Lovelace", "NAME"), ("London", "LOC")]


def test_a_saved_pipeline_needs_none_of_the_model_files(pipeline, models, tmp_path):
    nlp = pipeline(*models)
    expected = annotations(nlp.pipe(TEXTS))
    nlp.to_disk(tmp_path / "pipeline")
    for name in models:
        (tmp_path / name).unlink()
    from_bytes = spacy.util.get_lang_class("en").from_config(nlp.config).from_bytes(nlp.to_bytes())
    for copy in spacy.load(tmp_path / "pipeline"), from_bytes, pickle.loads(pickle.dumps(nlp)):
        assert annotations(copy.pipe(TEXTS)) == expected


def declare_entry_point(folder):
    """As installing the package does, so that the test also runs in a plain clone."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    ((name, target),) = project["entry-points"]["spacy_factories"].items()
    (record := folder / "simplednn-0.dist-info").mkdir()
    (record / "METADATA").write_text("Name: simplednn\nVersion: 0\n")
    (record / "entry_points.txt").write_text(f"[spacy_factories]\n{name} = {target}\n")


@pytest.mark.parametrize("method", ["fork", pytest.param("spawn", marks=pytest.mark.long)])
def test_a_program_that_imports_only_spacy_gets_the_serial_results_from_two_processes(
    method, pipeline, models, tmp_path
):
    nlp = pipeline(*models)
    nlp.to_disk(tmp_path / "pipeline")
    declare_entry_point(tmp_path)
    script = f"""
        import multiprocessing, sys, spacy
        multiprocessing.set_start_method({method!r})
        nlp = spacy.load(sys.argv[1])
        nlp("Ada saw London. " * 500)  # Our threads are running when the workers start.
        docs = nlp.pipe({TEXTS * 4}, n_process=2, batch_size=3)
        print([([t.tag_ for t in doc], [(s.text, s.label_) for s in doc.ents], doc.cats) for doc in docs])
    """
    printed = run_python(script, tmp_path / "pipeline", OMP_NUM_THREADS=2, PYTHONPATH=tmp_path)
    assert printed == str(annotations(nlp.pipe(TEXTS * 4)))


def test_spacy_can_look_at_every_attribute_of_a_component_without_a_model():
    """Its protocol checks read them in an order that changes with the hash seed."""
    assert dict(inspect.getmembers(spacy.blank("en").add_pipe("simplednn")))["model"] is None


def test_mistakes_are_named(pipeline, tmp_path):
    simplednn.save(Dense(2, 2), tmp_path / "layer")
    for config, error, message in [
        ({}, ValueError, "has no model"),
        ({"path": str(tmp_path / "missing")}, FileNotFoundError, "missing"),
        ({"path": str(tmp_path / "layer")}, ValueError, "Tagger or a TextClassifier, got Dense"),
    ]:
        nlp = spacy.blank("en")
        nlp.add_pipe("simplednn", config=config)
        with pytest.raises(error, match=message):
            nlp("text")
    with pytest.raises(ValueError, match=r"can set \['tag', 'pos'\], not 'ents'"):
        pipeline("words", sets="ents")("text")


def test_tokens_that_are_blocked_stay_so(pipeline):
    nlp = pipeline("entities")
    doc = nlp.make_doc(TEXTS[0])
    doc.set_ents([], blocked=[doc[3:4]], default="unmodified")
    assert entities(nlp(doc).ents) == [("Ada Lovelace", "PER")] and doc[3].ent_iob_ == "B"
