"""Real voices, against piper-tts."""

import json
from pathlib import Path

import numpy as np
import pytest
from support.cli import ROOT, finding_ids, write
from support.references import run_reference
from support.toy_voice import echoed_ids, read_sound, write_echo

pytestmark = [pytest.mark.converters, pytest.mark.usefixtures("tools")]
HERE = Path(__file__).parent
VOICE = "hf://rhasspy/piper-voices/en_US-ljspeech-medium"
NO_NOISE = ("--set=model_wrapper.noise_scale=0", "--set=model_wrapper.noise_w_scale=0")
UNHEARD = ("--set=model_wrapper.recognizer=none", "--predictions", "said")


@pytest.fixture
def voice(headroom, monkeypatch):
    """The voice's file, in a cache that outlasts the test."""
    monkeypatch.delenv("HF_ENDPOINT")
    monkeypatch.setenv("HEADROOM_CACHE_DIR", str(ROOT / ".env/voices"))
    headroom.quick(VOICE, "--dataset", write("one.txt", "Hello."), UNHEARD[0])
    return next(ROOT.glob(".env/voices/downloads/**/en_US-ljspeech-medium.onnx"))


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"espeak": {"voice": "en-us"}, "vowel_clusters": [["a", "\u026a"], ["o", "ʊ"]]},
        {"espeak": {"voice": "de"}},
        {"espeak": {"voice": "fr"}},
        {"espeak": {"voice": "ru"}},
        {"phoneme_type": "text"},
    ],
)
def test_the_phoneme_ids_are_pipers(headroom, voice, changes):
    config = json.loads(Path(f"{voice}.json").read_text()) | changes
    config["phoneme_id_map"] |= {"a\u026a": [200], "oʊ": [201]}
    write("echo.onnx.json", json.dumps(config))
    texts = HERE / "texts.txt"
    headroom.quick(write_echo(), "--dataset", texts, *UNHEARD)
    expected = json.loads(
        run_reference(HERE / "piper_reference.py", "echo.onnx", texts, ".", "ids")
    )
    for file, sentences in zip(sorted(Path("said").glob("*.wav")), expected, strict=True):
        found = echoed_ids(file)
        # Headroom splits a sentence of over a minute, and Piper does not.
        if any(len(ids) > 2048 for ids in sentences):
            found, sentences = ([i for ids in one for i in ids[2:-1]] for one in (found, sentences))
        assert found == sentences


def test_without_noise_the_sound_is_pipers(headroom, voice):
    texts = write("texts.txt", "\n".join((HERE / "texts.txt").read_text().splitlines()[:4]))
    record = headroom.quick(VOICE, "--dataset", texts, *UNHEARD, *NO_NOISE)
    run_reference(HERE / "piper_reference.py", voice, texts, ".")
    for number in range(4):
        found, expected = read_sound(f"said/text-000{number + 1}.wav"), np.load(f"{number}.npy")
        assert found.shape == expected.shape
        # Two releases of ONNX Runtime round differently.
        print("The largest difference is", np.abs(found - expected).max())
        assert np.abs(found - expected).max() < 1e-3
    assert record["speech"]["first_audio_ms"] < record["pipeline"]["mean_ms"]


def test_whisper_understands_it_and_fp16_does_no_harm(headroom, voice):
    sentences = (ROOT / "tests/support/sentences.txt").read_text().splitlines()[:10]
    flags = ("--dataset", write("texts.txt", "\n".join(sentences)), "--precision", "fp16")
    record = headroom.quick(VOICE, *flags, "--skip-original")
    print(record["quality"]["metrics"], record["fidelity"])
    assert record["quality"]["reference"] == "hf://openai/whisper-base"
    assert record["quality"]["wer"] < 0.1
    assert record["fidelity"]["spectral_distance_db"] < 1.5
    assert "optimization-damage" not in finding_ids(record)
