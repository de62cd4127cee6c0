"""Sound is cut into utterances, whether it comes from a file or from ALSA."""

from pathlib import Path

import numpy as np
import pytest
from support.cli import finding_ids, write
from support.flows import depth, flow, lines, node, nodes_of, pattern, read_lines
from support.sounds import RATE, as_pcm, read_wav, silence, tone, write_wav

# The breath at 1.5 s is too short to end an utterance.
SPOKEN = [(1.0, 1.5), (1.7, 2.2), (3.4, 3.8), (5.0, 6.0)]
# Each has a margin of 0.3 s on either side, as far as the sound goes.
UTTERANCES = [(0.7, 2.5), (3.1, 4.1), (4.7, 6.0)]


def conversation(rate=RATE, level=0.5):
    sound = silence(6, rate)
    for start, end in SPOKEN:
        sound[round(start * rate) : round(end * rate)] = tone(end - start, rate=rate, level=level)
    return sound


def recording(sound, rate=RATE, **parameters):
    return node("AudioFile", "in", path=str(write_wav("talk.wav", sound, rate)), **parameters)


def spans():
    return [(line["offset_s"], line["offset_s"] + line["duration_s"]) for line in read_lines("in")]


def microphone(monkeypatch, sound, **parameters):
    """ALSA's `file` device reads this sound."""
    raw = write("talk.raw", as_pcm(sound)).absolute()
    device = f'pcm.studio {{ type file slave.pcm {{ type null }} file /dev/null infile "{raw}" }}'
    monkeypatch.setenv("ALSA_CONFIG_PATH", str(write("alsa.conf", device).absolute()))
    return node("Microphone", "in", **{"device": "studio"} | parameters)


@pytest.mark.parametrize(
    ("rate", "level", "noise", "hum"),
    [(16000, 0.5, 0, 0), (44100, 0.01, 0.0003, 0), (8000, 0.3, 0.02, 0.1)],
)
def test_pauses_end_utterances_at_any_level_of_noise(headroom, rate, level, noise, hum):
    sound = conversation(rate, level) + tone(6, 50, rate, hum) + hum
    sound += np.random.default_rng(0).normal(0, noise, len(sound))
    headroom("flow", flow(recording(sound, rate), lines("in")))
    np.testing.assert_allclose(spans(), UTTERANCES, atol=0.05)


def test_speech_at_the_very_start_is_kept_and_a_click_is_not(headroom):
    sound = np.concatenate([tone(1), silence(1), tone(0.02), silence(1)])
    headroom("flow", flow(recording(sound), lines("in")))
    np.testing.assert_allclose(spans(), [(0, 1.3)], atol=0.05)


def test_speech_with_no_pause_is_cut_where_it_is_quiet_and_nothing_is_lost(headroom):
    sound = np.concatenate([tone(0.7), silence(0.1)] * 10)
    writer = node("AudioWriter", "out", "in", path="out.wav", gap=0)
    headroom("flow", flow(recording(sound, longest=3), lines("in"), writer))
    assert len(spans()) > 2
    for start, end in spans():
        assert end - start <= 3 and (start == 0 or start % 0.8 > 0.69)
    np.testing.assert_allclose(read_wav("out.wav")[0], sound, atol=1e-4)


def test_a_threshold_takes_the_place_of_the_background(headroom):
    file = flow(recording(tone(1)), lines("in"))
    assert "talk.wav has no sound that stands out" in headroom("flow", file, code=2).stderr
    headroom("flow", file, "--set", "in.threshold=-30")
    assert spans() == [(0, 1)]


def test_in_real_time_latency_counts_from_the_end_of_speech(headroom):
    sound = np.concatenate([silence(0.1), tone(0.2), silence(1.2)])
    record = headroom.record("flow", flow(recording(sound, realtime=True, pause=0.2), lines("in")))
    assert record["flow"]["live"] and record["flow"]["duration_s"] >= 1.5
    assert read_lines()[0]["latency_ms"] >= 200
    assert "source-silent" not in finding_ids(record)


def test_the_source_flag_knows_audio_and_an_earlier_file_is_kept(headroom):
    write_wav("talk.wav", conversation())
    write("out.flac", "earlier")
    writer = node("AudioWriter", "out", "in", path="out.flac")
    headroom("flow", flow(pattern(), writer), "--source", "talk.wav")
    assert Path("out.1.flac").read_text() == "earlier"
    headroom("flow", flow(pattern(), lines("in")), "--source", "out.flac")
    assert len(spans()) == len(UTTERANCES)


@pytest.mark.parametrize("channels", [1, 2])
def test_a_microphone_gives_what_was_said(headroom, monkeypatch, channels):
    sound = np.concatenate([conversation(), silence(1)])
    source = microphone(monkeypatch, sound.repeat(channels), channels=channels)
    writer = node("AudioWriter", "out", "in", path="out.wav")
    record = headroom.record("flow", flow(source, lines("in"), writer), "--frames", 3)
    np.testing.assert_allclose(spans(), [*UTTERANCES[:2], (4.7, 6.3)], atol=0.05)
    assert nodes_of(record)["out"]["dropped"] == 0
    start, end = (round(RATE * at) for at in spans()[0])
    np.testing.assert_allclose(read_wav("out.wav")[0][: end - start], sound[start:end], atol=1e-4)


def test_a_flow_in_which_nobody_speaks_ends_on_time(headroom, monkeypatch):
    file = flow(microphone(monkeypatch, silence(1)), lines("in"))
    assert "in: heard nothing" in headroom("flow", file, "--duration", 0.3, code=3).stderr


def test_a_missing_microphone_is_named_in_one_line(headroom, monkeypatch):
    file = flow(microphone(monkeypatch, silence(1), device="attic"), lines("in"))
    assert "cannot open the microphone 'attic'" in headroom.refusal("flow", file, code=3)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: depth("in"), "it takes a picture, and in gives sound"),
        (lambda: node("ROS2Publisher", "out", "in"), "it takes a picture, and in gives sound"),
        (lambda: node("TextWriter", "out", "in"), "it needs a model among its inputs"),
        (lambda: node("AudioWriter", "out", "in", path="a.mp3"), "must end in .wav or .flac"),
        (lambda: node("AudioWriter", "out", "in", path="talk.wav"), "talk.wav"),
    ],
)
def test_check_refuses_a_wrong_use_of_sound(headroom, make, cause):
    assert cause in headroom.refusal("check", flow(recording(tone(1)), make()))


def test_check_refuses_sinks_for_what_a_model_does_not_give(headroom):
    for sink, cause in [
        (node("TextWriter", "out", "depth"), "takes the text 'text', and depth gives depth"),
        (node("AudioWriter", "out", "depth", path="a.wav"), "takes sound, and depth gives depth"),
        (node("AudioWriter", "out", "in", path="a.wav"), "takes sound, and in gives a picture"),
    ]:
        assert cause in headroom.refusal("check", flow(pattern(), depth("in"), sink))
