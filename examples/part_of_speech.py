"""Trains a part-of-speech tagger on a CoNLL-U file, saves it, and writes a copy of the test file with its tags.

python examples/part_of_speech.py TRAIN TEST --model tagger.safetensors --output tagged.conllu
"""

import argparse

from simplednn.nlp import Tagger, read_conllu, write_conllu


def main(arguments: list[str] | None = None) -> float:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("--model", help="where to save the tagger")
    parser.add_argument("--output", help="where to write the tagged copy of the test file")
    parser.add_argument("--epochs", type=int)
    options = parser.parse_args(arguments)
    train, (sentences, tags) = read_conllu(options.train), read_conllu(options.test)

    tagger = Tagger(epochs=options.epochs, random_state=0).fit(*train)
    if options.model:
        tagger.save(options.model)
    if options.output:
        write_conllu(options.output, tagger.predict(sentences), source=options.test)
    accuracy = tagger.score(sentences, tags)
    print(f"test accuracy {accuracy:.2%}")
    return accuracy


if __name__ == "__main__":
    main()
