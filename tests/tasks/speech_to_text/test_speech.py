"""Whisper's search and cache, and CTC's chunks, on tiny models that hear tones."""

import json
from pathlib import Path

import onnx
import pytest
from support import toy_speech
from support.cli import finding, finding_ids, runs_per_batch, write
from support.stand_ins import profiles_of, stand_in_tensorrt
from support.toy_speech import GERMAN, TRANSLATE, whisper_text, write_clips, write_tones

LETTERS = list(toy_speech.TONES)


def whisper(**parameters):
    model, graphs = toy_speech.write_whisper()
    wrapper = {"type": "Whisper", "parameters": {"model_path": str(model), **graphs, **parameters}}
    return write("whisper.json", json.dumps({"model_wrapper": wrapper}))


def transcribe(headroom, model, dataset, *flags):
    flags = (
        "--dataset",
        dataset,
        "--predictions",
        "heard.jsonl",
        "--set=runtime.threads=1",
        *flags,
    )
    record = headroom.quick(model, *flags)
    lines = Path("heard.jsonl").read_text().splitlines()
    return [json.loads(line)["pred_text"] for line in lines], record


@pytest.fixture
def tones(headroom):
    return write_clips({letter: whisper_text(letter) for letter in LETTERS}, 0.5)[0]


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("beams", [1, 3, 5])
def test_the_shared_cache_gives_the_text_of_a_search_with_none(
    headroom, tones, tmp_path, monkeypatch, device, beams
):
    if device == "cuda":
        stand_in_tensorrt(tmp_path, monkeypatch, "rtx")
    found, record = transcribe(headroom, whisper(beams=beams), tones, "--device", device)
    assert found == [whisper_text(letter, beams) for letter in LETTERS]
    assert (record["quality"]["wer"] == 0) == (beams == 5)
    assert record["speech"]["audio_s"] == 2
    assert runs_per_batch(record)["encoder"] == 1 and runs_per_batch(record)["decoder"] > 3
    assert ("replays a CUDA graph" in record["outputs"]["preprocessing"]) == (device == "cuda")
    assert "partial-model" not in finding_ids(record)


def test_the_language_is_detected_unless_it_is_named(headroom, tones):
    detected, record = transcribe(headroom, whisper(), tones)
    assert "5 beams; it detected 'de' in " in record["outputs"]["preprocessing"]
    named, record = transcribe(headroom, whisper(language="German", task="translate"), tones)
    assert named == [whisper_text(one, language=GERMAN, task=TRANSLATE) for one in LETTERS]
    assert named != detected and "translates 'de'" in record["outputs"]["preprocessing"]
    assert "it knows de, en" in headroom.refusal("run", whisper(language="Klingon"))


def test_a_long_recording_keeps_the_language_of_its_first_window(headroom):
    found, record = transcribe(headroom, whisper(), write_tones("long.wav", "ABC", seconds=1))
    language = toy_speech.whisper_scores("A", [toy_speech.START], 0).argmax()
    windows = [whisper_text(letter, language=language, is_timed=True) for letter in "ABC"]
    assert found == [" ".join(windows)]
    assert runs_per_batch(record)["encoder"] == 3


def test_a_text_that_is_cut_off_is_told_of(headroom, tones):
    found, record = transcribe(headroom, whisper(max_tokens=1), tones)
    assert [len(text.split()) for text in found] == [1] * 4
    assert "4 window(s) reached max_tokens" in record["outputs"]["preprocessing"]


def test_with_no_recording_the_encoders_time_is_called_a_part(headroom):
    record = headroom.quick(whisper())
    assert record["speech"] is None and record["pipeline"] is None
    assert "decoder" in finding(record, "partial-model")["evidence"]


def test_in_fp16_the_decoder_takes_its_cache_in_fp16(headroom, tones, tmp_path, monkeypatch):
    stand_in_tensorrt(tmp_path, monkeypatch, "rtx")
    found, record = transcribe(headroom, whisper(beams=1), tones, "--precision", "fp16")
    assert found == [whisper_text(letter, 1) for letter in LETTERS]
    fidelity = record["fidelity"]
    assert (fidelity["answer_kind"], fidelity["changed_count"]) == ("words", 0)
    assert fidelity["clear_count"] == len(" ".join(found).split())
    halved, engine = (step for step in record["optimization"] if step["graph"] == "decoder")
    types = [one.type.tensor_type.elem_type for one in onnx.load(halved["path"]).graph.input]
    assert types[4:6] == [onnx.TensorProto.FLOAT16] * 2
    assert profiles_of(engine, "visible") == [[[1, 32]] * 3, [[1, 1], [1, 32], [4, 32]]]


def test_with_no_recording_the_decoder_is_still_checked(headroom, tmp_path, monkeypatch):
    stand_in_tensorrt(tmp_path, monkeypatch, "rtx")
    record = headroom.quick(whisper(), "--optimize", "auto")
    assert record["fidelity"]["samples"] == "2 of the made-up sounds"
    assert any(one["name"].startswith("decoder:") for one in record["fidelity"]["outputs"])
    assert record["model"]["graphs"]["decoder"].endswith("in TensorRTRuntime")
    assert record["speech"] is None


def test_what_whisper_cannot_do_is_refused(headroom):
    assert "one recording at a time" in headroom.refusal("run", whisper(), "--batch", 2)
    model = whisper(graphs={"decoder": "whisper/model.onnx"})
    refusal = headroom("run", model, "--dataset", write_tones("a.wav", "A"), code=2).stderr
    assert "the decoder is not the one that Headroom exports" in refusal
    write("whisper/generation_config.json", '{"eos_token_id": 1}')
    assert "decoder_start_token_id" in headroom.refusal("run", model)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_ctc_spells_recordings_of_any_length_and_rate(headroom, tmp_path, monkeypatch, device):
    if device == "cuda":
        stand_in_tensorrt(tmp_path, monkeypatch, "rtx")
    write_tones("all/1.wav", "AAB.B|CA")
    write_tones("all/2.wav", "|CAB|", rate=44100)
    write_tones("all/3.wav", "...")
    write_tones("all/4.wav", ".", seconds=0.001)
    found, record = transcribe(headroom, toy_speech.write_ctc(), "all", "--device", device)
    assert found == ["ABB CA", "CAB", "", ""]
    assert record["scenario"]["model_wrapper"]["type"] == "CTC"
    if device == "cuda":
        ranges = profiles_of(record["optimization"][0], "input_values")
        assert (ranges[-1][0], ranges[-1][2]) == ([1, 800], [1, 480000])


@pytest.mark.parametrize(
    ("length", "flags"), [("T", ["--set=model_wrapper.chunk_s=1"]), (16000, [])]
)
def test_ctc_hears_each_sound_of_a_long_recording_once(headroom, length, flags):
    spoken = "AB.BC|CAAB|" * 4 + "C"
    model = toy_speech.write_ctc(length)
    found, record = transcribe(headroom, model, write_tones("long.wav", spoken), *flags)
    assert found == ["ABBC CAB " * 4 + "C"]
    assert runs_per_batch(record)["compute"] == 7


def test_a_ctc_vocabulary_that_does_not_fit_is_refused(headroom):
    model = toy_speech.write_ctc()
    for vocabulary, cause in [
        ({"eng": {"<pad>": 0}}, "does not map each token"),
        ({"[PAD]": 0}, "has no token '<pad>'"),
        ({"<pad>": 0} | {letter: ord(letter) for letter in "abcde"}, "scores 5 tokens"),
    ]:
        write("ctc/vocab.json", json.dumps(vocabulary))
        assert (
            cause in headroom("run", model, "--dataset", write_tones("a.wav", "A"), code=2).stderr
        )
