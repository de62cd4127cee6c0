"""Encoders of text, from their names alone, against their makers' pipelines in FP32."""

import json
from pathlib import Path

import numpy as np
import pytest
from support.references import run_reference

pytestmark = pytest.mark.reference

HERE = Path(__file__).parent
ONCE = ("--iterations", 1, "--warm-up", 0, "--skip-original")


@pytest.fixture
def both(headroom, tools, monkeypatch):
    """Returns Headroom's Record, and the makers' answers."""
    monkeypatch.delenv("HF_ENDPOINT")

    def run(task, model, sample, *flags):
        file = HERE / "samples" / sample
        expected = json.loads(run_reference(HERE / "reference_text.py", task, model, file))
        return headroom.record("run", f"hf://{model}", "--dataset", file, *ONCE, *flags), expected

    return run


def test_distilbert_gives_the_same_classes(both):
    model = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    record, expected = both("classify", model, "reviews.tsv")
    names = [one["name"].upper() for one in record["quality"]["classes"]]
    assert [names[label] for label in record["quality"]["predictions"]["predicted"]] == expected
    assert len(expected) == 40 and record["quality"]["top1"] > 0.8


def test_bert_finds_the_same_entities_and_has_seqevals_f1(both):
    flags = ("--predictions", "found.jsonl")
    record, expected = both("tag", "dslim/bert-base-NER", "entities.conll", *flags)
    lines = Path("found.jsonl").read_text().splitlines()
    for line, theirs in zip(lines, expected["entities"], strict=True):
        ours = json.loads(line)["entities"]
        assert [[one["start"], one["end"], one["class"]] for one in ours] == [e[:3] for e in theirs]
        assert [one["score"] for one in ours] == pytest.approx([e[3] for e in theirs], abs=1e-4)
    count = sum(map(len, expected["entities"]))
    print(f"{count} entities agree; F1 {expected['f1']:.4f}")
    assert count > 40 and record["quality"]["f1"] == pytest.approx(expected["f1"], abs=1e-9)


def test_minilm_gives_the_same_embeddings(both):
    model = "sentence-transformers/all-MiniLM-L6-v2"
    record, expected = both("embed", model, "pairs.tsv", "--predictions", "saved")
    theirs = np.array(expected["embeddings"])
    ours = np.array([np.load(f"saved/row {row + 1}.npy") for row in range(len(theirs))])
    # The model normalizes, so these products are cosines if Headroom does too.
    cosines = (ours * theirs).sum(1)
    print(f"least cosine {cosines.min():.7f}; Spearman {expected['spearman']:.4f}")
    assert cosines == pytest.approx(1, abs=1e-4)
    assert record["quality"]["spearman"] == pytest.approx(expected["spearman"], abs=1e-6)
