"""reference_text.py TASK MODEL FILE: prints as JSON what the makers give for a sample file."""

import csv
import json
import sys
from pathlib import Path

from transformers import pipeline


def rows_in(file):
    with file.open() as lines:
        return list(csv.DictReader(lines, delimiter="\t"))


def classify(model, file):
    classifier = pipeline("text-classification", model, device="cpu")
    return [classifier(row["text"])[0]["label"] for row in rows_in(file)]


def tag(model, file):
    from seqeval.metrics import f1_score

    blocks = [block for block in file.read_text().split("\n\n") if "-DOCSTART-" not in block]
    sentences = [[line.split() for line in block.splitlines()] for block in blocks if block.strip()]
    tagger = pipeline("ner", model, device="cpu", aggregation_strategy="first")
    entities, answers = [], []
    for sentence in sentences:
        words = [word for word, _ in sentence]
        found = tagger(" ".join(words))
        entities.append(
            [(e["start"], e["end"], e["entity_group"], float(e["score"])) for e in found]
        )
        # As in training, a word has the tag of its first token.
        tokens = tagger.tokenizer(words, is_split_into_words=True, return_tensors="pt")
        best = tagger.model(**tokens).logits[0].argmax(1).tolist()
        firsts = (tokens.word_to_tokens(index).start for index in range(len(words)))
        answers.append([tagger.model.config.id2label[best[first]] for first in firsts])
    truths = [[tag for _, tag in sentence] for sentence in sentences]
    return {"entities": entities, "f1": f1_score(truths, answers)}


def embed(model, file):
    from scipy.stats import spearmanr
    from sentence_transformers import SentenceTransformer

    embedder, rows = SentenceTransformer(model, device="cpu"), rows_in(file)
    first, second = (embedder.encode([row[f"sentence{n}"] for row in rows]) for n in (1, 2))
    cosines = embedder.similarity_pairwise(first, second)
    spearman = spearmanr(cosines, [float(row["score"]) for row in rows]).statistic
    return {"embeddings": first.tolist(), "spearman": float(spearman)}


if __name__ == "__main__":
    task = {"classify": classify, "tag": tag, "embed": embed}[sys.argv[1]]
    print(json.dumps(task(sys.argv[2], Path(sys.argv[3]))))
