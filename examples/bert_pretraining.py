"""Trains a small BERT from scratch to guess masked words, on the sentences of any CoNLL-U files.

python examples/bert_pretraining.py TRAIN TEST
"""

import argparse
import math

import numpy as np

import simplednn
from simplednn import Trainer
from simplednn.losses import SoftmaxCrossEntropy
from simplednn.models import Bert, MaskedBert, mask_words
from simplednn.nlp import Vocabulary, read_conllu
from simplednn.optimizers import Adam, CosineDecay, WarmUp

LONGEST = 64


def main(arguments: list[str] | None = None) -> tuple[float, float]:
    """The share of hidden test words that it guesses, and the share that the most frequent word would."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in "train", "test":
        parser.add_argument(name)
    parser.add_argument("--epochs", type=int, default=30)
    options = parser.parse_args(arguments)
    splits = [read_conllu(path)[0] for path in (options.train, options.test)]
    splits = [[[word.lower() for word in sentence[:LONGEST]] for sentence in split] for split in splits]
    vocabulary = Vocabulary(splits[0], max_words=4000)
    train, test = map(vocabulary.encode, splits)
    mask_id = vocabulary.add("[MASK]")
    masking = {"n_ids": len(vocabulary), "mask_id": mask_id, "special_ids": [vocabulary.NULL, vocabulary.UNKNOWN]}

    simplednn.seed(0)
    model = MaskedBert(Bert(len(vocabulary), 64, n_blocks=2, heads=4, max_length=LONGEST))
    steps = options.epochs * math.ceil(len(train) / 32)
    schedule = WarmUp(steps=math.ceil(steps / 20), then=CosineDecay(steps=steps))
    trainer = Trainer(model, SoftmaxCrossEntropy(), Adam(2e-3, schedule=schedule, clip_norm=1.0))
    for epoch in range(1, options.epochs + 1):
        history = trainer.fit(*mask_words(train, **masking), batch_size=32, progress=False)  # New masks each time.
        print(f"epoch {epoch}: loss {history['loss'][0]:.3f}")

    (changed, places), words = mask_words(test, **masking, seed=0)
    hidden = np.concatenate([ids[at] == mask_id for ids, at in zip(changed, places, strict=True)])
    guesses, right = model.predict((changed, places)).rows.argmax(axis=1)[hidden], words.rows[hidden]
    accuracy, baseline = float(np.mean(guesses == right)), float(np.mean(right == vocabulary.FIRST_WORD))
    print(f"{accuracy:.1%} of hidden test words are guessed; the most frequent word gets {baseline:.1%}")
    return accuracy, baseline


if __name__ == "__main__":
    main()
