"""wav2vec2 and Whisper, from their names alone, against transformers' pipeline in FP32."""

import hashlib
import json
import os
import shutil
from pathlib import Path

import pytest
from support.cli import ROOT
from support.clips import spoken_clips, transcripts_in
from support.references import run_reference

pytestmark = pytest.mark.reference

HERE = Path(__file__).parent
WAV2VEC2, TINY, BASE = "facebook/wav2vec2-base-960h", "openai/whisper-tiny", "openai/whisper-base"
ONCE = ("--iterations", 1, "--warm-up", 0)
OUTSIDE = {name: os.environ.get(name) for name in ("HF_ENDPOINT", "HEADROOM_CACHE_DIR")}


@pytest.fixture(scope="module")
def clips():
    return spoken_clips()


@pytest.fixture(autouse=True)
def hub(clips, tools, monkeypatch):
    """These tests download real models, and share their exports."""
    for name, value in OUTSIDE.items():
        monkeypatch.setenv(name, value) if value else monkeypatch.delenv(name)


def by_transformers(model, folder, **options):
    """The answers are kept in .env, since they take minutes."""
    script, files = HERE / "reference_speech.py", list(transcripts_in(folder))
    recipe = [script.read_bytes(), json.dumps([model, options]).encode()]
    digest = hashlib.sha256(b"".join(recipe + [file.read_bytes() for file in files]))
    kept = ROOT / ".env/transcripts" / f"{digest.hexdigest()[:16]}.json"
    if not kept.exists():
        texts = run_reference(script, model, json.dumps(options), *files)
        kept.parent.mkdir(exist_ok=True)
        kept.write_text(texts)
    return json.loads(kept.read_text())


def heard():
    return [json.loads(line)["pred_text"] for line in Path("heard.jsonl").read_text().splitlines()]


def by_headroom(compared, model, folder, *flags):
    flags = ("--dataset", folder, "--predictions", "heard.jsonl", *ONCE, *flags)
    record = compared(f"hf://{model}", *flags)
    return record, heard()


@pytest.mark.parametrize("model", [WAV2VEC2, TINY, BASE])
def test_49_of_50_transcripts_are_the_makers(compared, clips, model):
    expected = by_transformers(model, clips / "short")
    record, found = by_headroom(compared, model, clips / "short")
    differing = [pair for pair in zip(found, expected, strict=True) if pair[0] != pair[1]]
    assert len(found) == 50 and len(differing) <= 1, differing
    assert 0 <= record["quality"]["wer"] < 0.2 and record["speech"]["rtfx"] > 0


@pytest.mark.parametrize(
    ("model", "options", "flags"),
    [
        (WAV2VEC2, {"chunk_length_s": 30}, []),
        (TINY, {"return_timestamps": True}, []),
        (
            TINY,
            {"return_timestamps": True, "num_beams": 1, "language": "de", "task": "translate"},
            [f"--set=model_wrapper.{one}" for one in ("beams=1", "language=de", "task=translate")],
        ),
    ],
)
def test_a_long_recording_is_split_as_the_maker_splits_it(compared, clips, model, options, flags):
    expected = by_transformers(model, clips / "long", **options)
    assert by_headroom(compared, model, clips / "long", *flags)[1] == expected
    assert len(expected[0].split()) > 100


def test_an_english_whisper_with_128_bins_gives_the_makers_tokens(compared, clips):
    """Its weights are random, so any slip in the cache, the bans or the search changes its text."""
    run_reference(HERE / "reference_small_whisper.py", "small")
    Path("few").mkdir()
    files = [shutil.copy(file, "few") for file in list(transcripts_in(clips / "short"))[:4]]
    expected = json.loads(run_reference(HERE / "reference_speech.py", "small", "{}", *files))
    compared("small", "--dataset", "few", "--predictions", "heard.jsonl", *ONCE)
    assert heard() == expected and len(set(expected)) > 1


@pytest.mark.parametrize("precision", ["int8", "fp16"])
def test_a_lower_precision_keeps_the_words_and_runs_by_its_path(headroom, clips, precision):
    flags = ("--dataset", clips / "short", "--set=inference_loop.inference_limit=4")
    made = headroom.record("optimize", f"hf://{TINY}", "--precision", precision, "--out=o", *flags)
    fidelity = made["fidelity"]
    assert fidelity["answer_kind"] == "words" and fidelity["clear_count"] > 30
    assert fidelity["changed_count"] <= 2 and fidelity["non_finite_count"] == 0
    record = headroom.record("run", "o/optimized.onnx", *flags, *ONCE)
    assert record["quality"]["wer"] < 0.1
