"""Headroom's tokens, offsets and decoded texts are those of Hugging Face's `tokenizers`."""

import json

import pytest
from support.cli import BUILD, ROOT
from support.references import run_reference

pytestmark = pytest.mark.converters


def differences(*arguments):
    script = ROOT / "tests/support/reference_tokens.py"
    return json.loads(run_reference(script, BUILD / "bin/show_tokens", *arguments))[:3]


@pytest.mark.parametrize(
    "repository",
    [
        "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
        "dslim/bert-base-NER",
        "sentence-transformers/all-MiniLM-L6-v2",
        "sentence-transformers/all-mpnet-base-v2",
        "google-bert/bert-base-multilingual-cased",
        "openai-community/gpt2",
        "openai/whisper-tiny",
        "FacebookAI/roberta-base",
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        "google-t5/t5-small",
        "FacebookAI/xlm-roberta-base",
    ],
)
def test_a_repositorys_tokenizer(repository):
    assert differences("hub", repository) == []


def test_the_steps_that_those_lack():
    assert differences("made") == []
