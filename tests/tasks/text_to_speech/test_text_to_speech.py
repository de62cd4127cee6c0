import base64
import json
import re
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from support.cli import QUICK, finding, finding_ids, write
from support.hub_models import serve_repository
from support.toy_speech import write_ctc
from support.toy_voice import (
    FRAME,
    RATE,
    echoed_ids,
    read_sound,
    write_config,
    write_echo,
    write_voice,
)

UNHEARD = "--set=model_wrapper.recognizer=none"


@pytest.fixture
def voice(headroom):
    return write_voice()


def speak(headroom, model, texts, *flags):
    """Returns the Record, and the file of each text."""
    shutil.rmtree("said", ignore_errors=True)
    dataset = texts if isinstance(texts, Path) else write("texts.txt", texts)
    record = headroom.quick(model, "--dataset", dataset, "--predictions", "said", UNHEARD, *flags)
    return record, sorted(Path("said").glob("*.wav"))


def spelling_echo():
    """The id of a letter is its code."""
    ids = {chr(code): [code] for code in range(32, 127) if chr(code) not in "_^$"}
    return write_config(write_echo(), ids | {"\u0301": [200, 201]}, phoneme_type="text")


def espeak_echo(**more):
    phonemes = " !,.?adehjlmnostwzðŋɐəɛɜɪɹʊʌˈː"  # noqa: RUF001
    ids = {phoneme: [3 + number] for number, phoneme in enumerate(phonemes)}
    return write_config(write_echo(), ids, **more), "___" + phonemes


def test_a_voice_needs_only_its_name(headroom, voice):
    result = headroom("run", voice, *QUICK, "--json", "--out", "out")
    assert "text-to-speech model of Piper's, so the preset is Piper" in result.stderr
    record = json.loads(result.stdout)
    assert record["quality"] is None and "--dataset" in record["outputs"]["unscored_reason"]
    assert record["outputs"]["count"] == 12
    sounds = record["outputs"]["sounds"]
    assert len(sounds) == 3 and base64.b64decode(sounds[0]["flac_base64"]).startswith(b"fLaC")
    page = Path("out/report.html").read_text()
    assert page.count("<audio controls") == 3 and "media-src data:" in page
    assert sounds[1]["caption"] in page


def test_the_rates_are_of_the_sound_that_was_made(headroom, voice):
    record, files = speak(headroom, voice, "AB\nABC CA\n")
    # A letter and the pause after it are a frame each, and the two ends are three.
    assert [len(read_sound(file)) for file in files] == [7 * FRAME, 15 * FRAME]
    assert np.abs(read_sound(files[0])).max() == pytest.approx(1, abs=1e-4)
    work, speech = record["pipeline"]["work"], record["speech"]
    assert work["amount"] == pytest.approx(22 * FRAME / RATE)
    assert speech["rtfx"] == pytest.approx(work["amount"] / work["duration_s"])
    assert speech["rtf"] == pytest.approx(1 / speech["rtfx"])
    assert speech["first_audio_ms"] > 0


def test_a_recognizer_scores_the_speech_and_the_saved_files_alike(headroom, voice):
    heard = f"--set=model_wrapper.recognizer={write_ctc()}"
    record, _ = speak(
        headroom, voice, "AB CA\nB D BC\nCC\n", heard, "--set=inference_loop.inference_limit=2"
    )
    quality = record["quality"]
    assert (quality["task"], quality["reference"]) == ("text_to_speech", "ctc/model.onnx")
    assert (quality["wer"], quality["count"], quality["dataset_count"]) == (0.2, 2, 3)
    assert quality["worst_transcripts"][0]["truth"] == "B D BC"
    again = headroom.quick("ctc/model.onnx", "--dataset", "said/manifest.jsonl")
    assert again["quality"]["metrics"] == quality["metrics"]


def test_compare_tells_a_voice_that_is_not_understood(headroom, voice):
    mumbler = write_voice("mumbler.onnx", tones={"A": 400, "B": 400, "C": 2400, " ": 5600})
    flags = ("--dataset", write("texts.txt", "AB CA\n" * 12), *QUICK)
    for model in (voice, mumbler):
        heard = f"--set=model_wrapper.recognizer={write_ctc()}"
        headroom("run", model, *flags, heard, "--out", model.stem)
    answers = headroom.record("compare", "voice", "mumbler")["sides"][1]["answers"]
    assert answers["error_change"] == 0.5


def test_only_a_recognizer_that_the_user_named_can_fail_the_run(headroom, voice):
    flags = ("--dataset", write("texts.txt", "AB\n"))
    record = headroom.quick(voice, *flags)
    assert record["quality"] is None and record["speech"]["rtfx"] > 0
    assert "whisper-base could not score it" in record["outputs"]["unscored_reason"]
    record = headroom.quick(voice, *flags, "--set=model_wrapper.recognizer=no.onnx", code=2)
    assert "no.onnx could not score it" in record["error"] and record["speech"]["rtfx"] > 0


def test_letters_are_decomposed_and_unknown_ones_passed_over(headroom):
    _, [file] = speak(headroom, spelling_echo(), "é中b")
    assert echoed_ids(file) == [[1, 0, ord("e"), 0, 200, 201, 0, ord("b"), 0, 2]]


@pytest.mark.parametrize("word", ["abcdef ", "abcdefg"])
def test_an_endless_sentence_is_split_and_loses_nothing(headroom, word):
    text = word * 400 + "z"
    parts = echoed_ids(speak(headroom, spelling_echo(), text)[1][0])
    assert len(parts) == 3 and max(map(len, parts)) <= 2048
    assert all(part[:2] == [1, 0] and part[-1] == 2 for part in parts)
    spelled = [bytes(part[2:-1:2]).decode() for part in parts]
    assert "".join(spelled) == text and spelled[0].endswith(" ") == word.endswith(" ")


def test_espeak_gives_sentences_with_their_marks(headroom, tools):
    model, phonemes = espeak_echo(espeak={"voice": "en"})
    record, [file] = speak(headroom, model, "Hello, world! Is it 10? Say [[ja]] then")
    spoken = ["".join(phonemes[one] for one in ids[2:-1:2]) for ids in echoed_ids(file)]
    # These are the phonemes that piper-tts gives.
    assert spoken[:2] == ["həlˈəʊ, wˈɜːld!", "ɪz ɪt tˈɛn?"]  # noqa: RUF001
    assert spoken[2:] == ["sˈeɪ ja ðˈɛn"]  # noqa: RUF001
    assert next(one for one in record["stages"] if one["name"] == "compute")["count"] > 2

    espeak_echo(espeak={"voice": "klingon-9"})
    assert "espeak-ng has no voice 'klingon-9'" in headroom.refusal("run", model)
    refusal = headroom.refusal("run", model, "--set=model_wrapper.espeak=texts.txt")
    assert "does not name a shared library" in refusal


@pytest.mark.converters
def test_espeak_needs_no_python(headroom, monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    model, _ = espeak_echo()
    assert "espeak-ng (GPL 3.0), 34 MB" in headroom("run", model, *QUICK).stderr
    assert "espeak-ng" not in headroom("run", model, *QUICK).stderr


def test_speakers_go_by_name_and_then_by_number(headroom):
    model = write_voice(speakers=["ann", "bob", "0"])

    def hum(*speaker):
        flags = [f"--set=model_wrapper.speaker={one}" for one in speaker]
        sound = read_sound(speak(headroom, model, "A", *flags)[1][0])
        return round(10 * sound.mean() / (1 - sound.mean()))

    assert [hum(), hum("bob"), hum(1), hum(0)] == [0, 1, 1, 2]
    refusal = headroom.refusal("run", model, "--set=model_wrapper.speaker=3")
    assert "from 0 to 2, or one of: 0, ann, bob" in refusal


@pytest.mark.parametrize(
    ("changes", "flags", "message"),
    [
        ({"phoneme_type": "pinyin"}, [], "of the type 'pinyin'"),
        ({"audio": {}}, [], "does not describe a Piper voice"),
        ({"audio": {"sample_rate": 0}}, [], "has the sample rate 0"),
        ({"phoneme_id_map": {"_": [0]}}, [], "lacks '^'"),
        ({"num_speakers": 2}, [], "with several speakers takes"),
        ({}, ["--set=model_wrapper.speaker=bob"], "has one speaker"),
        ({}, ["--batch", 2], "one sentence at a time"),
    ],
)
def test_mistakes_are_named(headroom, voice, changes, flags, message):
    write("voice.onnx.json", json.dumps(json.loads(Path("voice.onnx.json").read_text()) | changes))
    assert message in headroom.refusal("run", voice, *flags)


def test_a_table_from_a_spreadsheet_gives_the_same_texts(headroom):
    table = write("texts.csv", '\ufeffid;Text\r\n1;"a; b"\r\n\r\n2;c\r\n')
    found = [echoed_ids(file) for file in speak(headroom, spelling_echo(), table)[1]]
    assert found == [echoed_ids(file) for file in speak(headroom, "echo.onnx", "a; b\nc")[1]]


def test_a_voice_of_a_repository_is_named_by_its_stem(headroom, server, monkeypatch):
    write("voices/voices.json", "{}")
    for name in ("en_US-amy-low", "en_US-amy-medium"):
        Path(f"voices/en/{name}").mkdir(parents=True)
        write_voice(f"voices/en/{name}/{name}.onnx")
    home = serve_repository("voices", server, monkeypatch)
    texts = write("texts.txt", "AB")
    assert "en_US-amy-low, en_US-amy-medium" in headroom.refusal("run", home, "--dataset", texts)
    assert "the nearest is en_US-amy-low" in headroom.refusal("run", f"{home}/en_US-amy-lo")
    assert headroom.quick(f"{home}/en_US-amy-low")["name"] == "en_US-amy-low"
    server.files.clear()
    assert headroom.quick(f"{home}/en_US-amy-low")["outputs"]["count"] == 12


def test_fp16_passes_in_spite_of_the_noise_and_runs_by_its_path(headroom, voice):
    flags = ("--dataset", write("texts.txt", "AB CA\nB BC\nCAB\n"), "--precision", "fp16")
    heard = f"--set=model_wrapper.recognizer={write_ctc()}"
    loud = "--set=model_wrapper.noise_scale=2"
    record = headroom.record("optimize", voice, *flags, heard, loud, "--out", "out")
    fidelity = record["fidelity"]
    assert (fidelity["clear_count"], fidelity["changed_count"]) == (3, 0)
    assert fidelity["spectral_distance_db"] < 0.1 and fidelity["quality_change"] == 0
    assert "optimization-damage" not in finding_ids(record)
    Path("voice.onnx.json").unlink()
    assert headroom.quick("out/optimized.onnx")["outputs"]["count"] == 12

    # A model's own files cannot name a library to load.
    stored = Path("out/optimized.onnx.headroom/task.json")
    task = json.loads(stored.read_text())
    task["parameters"]["espeak"] = "own.so"
    write(stored, json.dumps(task))
    assert "may not set 'espeak'" in headroom.refusal("run", "out/optimized.onnx")


def test_a_voice_that_a_converter_garbles_is_damaged(headroom, voice):
    """FP16 cannot hold the faint tones, which the graph amplifies afterwards."""
    model = onnx.load(voice)
    waves = next(one for one in model.graph.initializer if one.name == "waves")
    tones = onnx.numpy_helper.to_array(waves)
    waves.CopyFrom(onnx.numpy_helper.from_array(np.float32(tones / 8 + 1000), "waves"))
    next(node for node in model.graph.node if node.op_type == "MatMul").output[0] = "lifted"
    model.graph.node.insert(2, onnx.helper.make_node("Sub", ["lifted", "lift"], ["tones"]))
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(1000), "lift"))
    onnx.save(model, voice)
    flags = ("--dataset", write("texts.txt", "AB CA\nB BC\nCAB\n"), "--precision", "fp16", UNHEARD)
    record = headroom.record("optimize", voice, *flags, code=1)
    evidence = finding(record, "optimization-damage")["evidence"]
    assert re.search(r"3 of 3 clear answers \(sounds\) change, the spectra lie [\d.]+ dB", evidence)


def test_nan_makes_the_result_invalid(headroom, voice):
    model = onnx.load(voice)
    rows = next(one for one in model.graph.initializer if one.name == "rows")
    broken = np.diag(np.float32([1, 1, 1, 1, 1, "nan", 1]))
    rows.CopyFrom(onnx.numpy_helper.from_array(broken, "rows"))
    onnx.save(model, voice)
    record = headroom.quick(voice, "--dataset", write("texts.txt", "AB\nAC\n"), UNHEARD, code=1)
    assert "nan-output" in finding_ids(record)
