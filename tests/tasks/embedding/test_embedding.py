"""An embedder that looks each token's vector up, against NumPy's pooling of those vectors."""

import json
from pathlib import Path

import numpy as np
import pytest
from support.cli import QUICK, write
from support.texts import PAIRS, vectors_of, write_embedder, write_pairs

TEXTS = ["a good film", "ada met zoe in new york", "dull"]
POOLINGS = {
    "cls_token": lambda rows: rows[0],
    "max_tokens": lambda rows: rows.max(0),
    "mean_tokens": lambda rows: rows.mean(0),
    "mean_sqrt_len_tokens": lambda rows: rows.sum(0) / len(rows) ** 0.5,
    "weightedmean_tokens": lambda rows: np.average(rows, 0, np.arange(len(rows)) + 1),
    "lasttoken": lambda rows: rows[-1],
}


def embeddings(headroom, model, *flags):
    """The texts share a batch, so that two of them are padded."""
    dataset = write("texts.txt", "\n".join(TEXTS))
    headroom.quick(model, "--dataset", dataset, "--batch", 3, "--predictions", "saved", *flags)
    return [np.load(file) for file in sorted(Path("saved").glob("*.npy"))]


def unit(vector):
    return vector / np.linalg.norm(vector)


@pytest.mark.parametrize("pooling", POOLINGS)
def test_it_pools_as_its_files_say(headroom, pooling):
    found = embeddings(headroom, write_embedder(**{f"pooling_mode_{pooling}": True}))
    expected = [POOLINGS[pooling](vectors_of(text)) for text in TEXTS]
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_the_models_prompt_poolings_and_normalization_apply_together(headroom):
    model = write_embedder("Normalize", pooling_mode=["cls", "max"])
    prompts = {"prompts": {"query": "great , "}, "default_prompt_name": "query"}
    write("embedder/config_sentence_transformers.json", json.dumps(prompts))
    rows = [vectors_of(f"great , {text}") for text in TEXTS]
    expected = [unit(np.concatenate([one[0], one.max(0)])) for one in rows]
    np.testing.assert_allclose(embeddings(headroom, model), expected, atol=1e-6)


def test_pairs_are_scored_by_the_rank_of_their_cosine(headroom):
    record = headroom.quick(write_embedder(), "--dataset", write_pairs())
    assert record["scenario"]["model_wrapper"]["type"] == "TextEmbedder"
    cosines = [unit(vectors_of(a).mean(0)) @ unit(vectors_of(b).mean(0)) for a, b, _ in PAIRS]
    spearman = np.corrcoef(np.argsort(np.argsort(cosines)), [4, 2.5, 2.5, 0, 1])[0, 1]
    pearson = np.corrcoef(cosines, [score for *_, score in PAIRS])[0, 1]
    found = (record["quality"]["spearman"], record["quality"]["pearson"])
    assert found == pytest.approx((spearman, pearson), abs=1e-6)


def test_an_optimized_model_is_set_against_the_original_and_runs_by_its_path(headroom):
    flags = ("--dataset", write_pairs(), "--precision", "fp16", "--out", "out")
    assert (
        headroom.record("optimize", write_embedder("Normalize"), *flags)["fidelity"]["cosine"]
        > 0.9999
    )
    Path("embedder").rename("gone")
    expected = [unit(vectors_of(text).mean(0)) for text in TEXTS]
    np.testing.assert_allclose(embeddings(headroom, "out/optimized.onnx"), expected, atol=2e-3)


def test_a_graph_that_lacks_the_models_last_layers_is_refused(headroom):
    flags = ("--dataset", write_pairs(), *QUICK)
    assert "layers after its pooling" in headroom.refusal("run", write_embedder("Dense"), *flags)


def test_it_is_timed_at_each_length(headroom):
    record = headroom.quick(write_embedder(), "--shape", "sequence=32,128")
    assert [one["timing"]["axes"] for one in record["sweep"]] == [
        {"sequence": n} for n in (32, 128)
    ]
