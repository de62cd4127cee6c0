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


TAGS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
# The tagger gives each of these tokens its tag wherever it stands, and any other token O.
NAMES = {"ada": 1, "love": 2, "##lace": 0, "zoe": 1, "new": 3, "york": 4, "oslo": 3}
WORDS = [*VOCABULARY, "met", "in", ".", *NAMES]


def write_table_model(folder, table, **config):
    """Its output has the table's row for each token."""
    graph = f"""(int64[N,T] input_ids, int64[N,T] attention_mask)
        => (float[N,T,{table.shape[1]}] rows) {{ rows = Gather(table, input_ids) }}"""
    write(f"{folder}/vocab.txt", "\n".join(WORDS) + "\n")
    write(f"{folder}/config.json", json.dumps({"model_type": "bert", **config}))
    return write_model(f"{folder}/model.onnx", graph, table=np.float32(table))


def write_tagger():
    """It is surer of "##lace" than of any other token."""
    table = np.array(
        [np.eye(5)[NAMES.get(one, 0)] * (9 if one == "##lace" else 4) for one in WORDS]
    )
    config = {"architectures": ["BertForTokenClassification"], "id2label": dict(enumerate(TAGS))}
    return write_table_model("tagger", table, **config)


# Of four marked entities it finds three, and it takes the last "new" for a place.
TAGGED = [
    [("Ada", "B-PER"), ("Lovelace", "I-PER"), ("met", "O"), ("Zoë", "B-PER"), (".", "O")],
    [("Bob", "B-PER"), ("in", "O"), ("New", "B-LOC"), ("York", "I-LOC")],
    [("a", "O"), ("new", "O"), ("film", "O")],
]
SENTENCES = [" ".join(word for word, _ in words) for words in TAGGED]


def write_conll(path="names.conll"):
    lines = ("".join(f"{word} {tag}\n" for word, tag in words) for words in TAGGED)
    return write(path, "\n".join(lines))


VECTORS = np.random.default_rng(1).normal(size=(len(WORDS), 6)).astype(np.float32)
PAIRS = [
    ("a good film", "a good film !", 5),
    ("a good film", "a bad film", 3),
    ("ada met zoe", "zoe met ada in oslo", 3),
    ("dull , awful", "new york", 0.5),
    ("great", "a lovely film in new york", 1),
]


def write_embedder(*later_modules, **pooling):
    """It has the files of sentence-transformers."""
    modules = ["Transformer", "Pooling", *later_modules]
    listed = [
        {"type": f"sentence_transformers.models.{name}", "path": f"{index}_{name}"}
        for index, name in enumerate(modules)
    ]
    write("embedder/modules.json", json.dumps(listed))
    pooling = pooling or {"pooling_mode_mean_tokens": True}
    write("embedder/1_Pooling/config.json", json.dumps(pooling))
    return write_table_model("embedder", VECTORS, architectures=["BertModel"])


def vectors_of(text):
    """For a text whose words are tokens, with spaces between them."""
    return VECTORS[[WORDS.index(word) for word in ("[CLS]", *text.split(), "[SEP]")]]


def write_pairs(path="pairs.tsv"):
    rows = [("sentence1", "sentence2", "score"), *PAIRS]
    return write(path, "".join("\t".join(map(str, row)) + "\n" for row in rows))
