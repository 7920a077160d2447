"""Fine-tunes a pretrained BERT to classify texts. The first run downloads it (90 MB).

python examples/bert_fine_tuning.py TRAIN DEV TEST

Each line of a file is a label and then a text.
"""

import argparse
import math

import simplednn
from simplednn import Trainer
from simplednn.layers import Dense, MeanPool, Sequential
from simplednn.losses import SoftmaxCrossEntropy
from simplednn.models import Bert, load_tokenizer
from simplednn.nlp import read_fasttext
from simplednn.optimizers import Adam, CosineDecay, WarmUp


def main(arguments: list[str] | None = None) -> float:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in "train", "dev", "test":
        parser.add_argument(name)
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2", help="on the hub, or a folder")
    parser.add_argument("--blocks", type=int, help="keep only so many of the first blocks")
    parser.add_argument("--epochs", type=int, default=2)
    options = parser.parse_args(arguments)
    splits = [read_fasttext(path, "") for path in (options.train, options.dev, options.test)]

    bert = Bert.from_pretrained(options.model, n_blocks=options.blocks)
    tokenizer = load_tokenizer(options.model, max_length=bert.max_length)
    classes = sorted({label for _, labels in splits for label in labels})
    train, dev, test = (
        ([encoding.ids for encoding in tokenizer.encode_batch(texts)], list(map(classes.index, labels)))
        for texts, labels in splits
    )

    simplednn.seed(0)
    model = Sequential(bert, MeanPool(), Dense(bert.size, len(classes)))
    steps = options.epochs * math.ceil(len(train[0]) / 32)
    schedule = WarmUp(steps=math.ceil(steps / 10), then=CosineDecay(steps=steps))
    trainer = Trainer(model, SoftmaxCrossEntropy(), Adam(1e-4, schedule=schedule, clip_norm=1.0))
    trainer.fit(*train, epochs=options.epochs, batch_size=32, validation=dev, metrics="accuracy", maximize="accuracy")
    accuracy = trainer.evaluate(*test, metrics="accuracy")["accuracy"]
    print(f"test accuracy {accuracy:.2%}")
    return accuracy


if __name__ == "__main__":
    main()
