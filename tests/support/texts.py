"""A classifier of texts that sums its words' moods, and reviews for it."""

import json

import numpy as np
from support.cli import write
from support.models import write_model

GOOD, BAD = ["good", "great", "lovely"], ["bad", "dull", "awful"]
VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *GOOD, *BAD, "a", "film", "##s", ",", "!"]


def write_text_model(folder="moods"):
    """The padding is gloomy, so a wrong mask makes every text negative."""
    moods = np.random.default_rng(0).normal(0, 0.02, (len(VOCABULARY), 4))
    moods[4:7, 0], moods[7:10, 0], moods[0, 0] = 1, -1, -9
    graph = """(int64[N,T] input_ids, int64[N,T] attention_mask) => (float[N,2] logits) {
        words = Gather(moods, input_ids)  kept = Cast<to=1>(attention_mask)
        column = Unsqueeze(kept, last)  seen = Mul(words, column)
        total = ReduceSum<keepdims=0>(seen, along)  logits = MatMul(total, head) }"""
    head = np.float32([[-1, 1], [0.1, 0.2], [0.2, 0.1], [0.1, 0.1]])
    write(f"{folder}/vocab.txt", "\n".join(VOCABULARY) + "\n")
    write(f"{folder}/config.json", json.dumps({"id2label": {"0": "negative", "1": "positive"}}))
    axes = {"last": np.array([2]), "along": np.array([1])}
    return write_model(f"{folder}/model.onnx", graph, moods=np.float32(moods), head=head, **axes)


def reviews(count=40):
    """Returns texts and labels. Every tenth label contradicts its text."""
    rows = []
    for number in range(count):
        word = (BAD, GOOD)[number % 2][number % 3]
        is_positive = (number % 2 == 1) != (number % 10 == 9)
        rows.append((f"A {word.upper()}, {word} Film{'s' * (number % 2)}!", is_positive))
    return [(text, "positive" if is_positive else "negative") for text, is_positive in rows]


def write_reviews(path="reviews.csv", count=40):
    return write(path, "text,label\n" + "".join(f'"{a}",{b}\n' for a, b in reviews(count)))
