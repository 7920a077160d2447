"""Fills in the blanks of a text with a pretrained BERT. The first run downloads it (440 MB).

python examples/bert_fill_in.py "The capital of France is [MASK]."
"""

import argparse

from simplednn.layers import Activate
from simplednn.models import MaskedBert, load_tokenizer


def main(arguments: list[str] | None = None) -> list[str]:
    """The best word for each blank."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("text", help="with [MASK] for each blank")
    parser.add_argument("--model", default="google-bert/bert-base-uncased", help="a name on the hub, or a folder")
    options = parser.parse_args(arguments)

    tokenizer = load_tokenizer(options.model)
    encoding = tokenizer.encode(options.text)
    blanks = [place for place, token in enumerate(encoding.ids) if token == tokenizer.token_to_id("[MASK]")]
    if not blanks:
        parser.error("the text has no [MASK]")
    scores = MaskedBert.from_pretrained(options.model)(([encoding.ids], [blanks]))[0]
    for chances in Activate("softmax")(scores):
        print(", ".join(f"{tokenizer.id_to_token(i)} {chances[i]:.1%}" for i in chances.argsort()[::-1][:5]))
    return [tokenizer.id_to_token(i) for i in scores.argmax(axis=1)]


if __name__ == "__main__":
    main()
