"""Answers a file of JSON with jiwer's rates, or with the words of Whisper's own normalizers."""

import json
import sys
from pathlib import Path


def rates(sets):
    import jiwer

    sides = [[list(side) for side in zip(*pairs, strict=True)] for pairs in sets]
    return [(jiwer.wer(*both), jiwer.cer(*both)) for both in sides]


def spellings(_=None):
    from huggingface_hub import hf_hub_download

    return json.loads(Path(hf_hub_download("openai/whisper-tiny", "normalizer.json")).read_text())


def english(texts):
    from transformers.models.whisper.english_normalizer import EnglishTextNormalizer

    normalize = EnglishTextNormalizer(spellings())
    return [" ".join(normalize(text).split()) for text in texts]


def basic(texts):
    from transformers.models.whisper.english_normalizer import BasicTextNormalizer

    return [" ".join(BasicTextNormalizer()(text).split()) for text in texts]


answer = {each.__name__: each for each in (rates, spellings, english, basic)}[sys.argv[1]]
print(json.dumps(answer(json.loads(Path(sys.argv[2]).read_text()))))
