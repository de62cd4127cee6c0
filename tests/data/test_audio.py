"""Audio files of every kind give the same sound, or an error that names them."""

import os
from pathlib import Path

import numpy as np
import pytest
from support.cli import write
from support.datasets import read, refusal
from support.sounds import RATE, tone, write_wav
from support.videos import ffmpeg

pytestmark = pytest.mark.usefixtures("headroom")


def heard(file):
    """Returns the file's own rate, and its samples at 16 kHz."""
    [sample] = read("SpeechDataset", file, "heard")["samples"]
    return sample["rate"], np.fromfile("heard/0.f32", np.float32)


def encoded(name, flags="", rate=48000):
    write_wav("source.wav", tone(1, rate=rate), rate)
    ffmpeg(f"-y -i source.wav {flags} {name}")
    return Path(name)


@pytest.mark.parametrize(
    ("name", "flags", "rate", "tolerance"),
    [
        ("a.wav", "-c:a pcm_s16le", 16000, 1e-4),
        ("a.wav", "-c:a pcm_u8", 8000, 1e-2),
        ("a.wav", "-c:a pcm_mulaw", 8000, 2e-2),
        ("a.wav", "-c:a pcm_s24le", 96000, 1e-4),
        ("a.wav", "-c:a pcm_f32le", 22050, 1e-4),
        ("a.flac", "-sample_fmt s32", 44100, 1e-4),
        ("a.aiff", "", 11025, 1e-4),
        ("a.mp3", "-b:a 192k", 44100, 2e-2),
        ("a.ogg", "-c:a libvorbis", 32000, 2e-2),
        ("a.opus", "-c:a libopus", 48000, 2e-2),
    ],
)
def test_each_format_gives_the_tone_with_no_shift_in_time(name, flags, rate, tolerance):
    own_rate, samples = heard(encoded(name, flags, rate))
    assert (own_rate, len(samples)) == (rate, RATE)
    np.testing.assert_allclose(samples[800:-800], tone(1)[800:-800], atol=tolerance)


def test_channels_are_averaged():
    channels = np.stack([tone(0.1, 100 * number) for number in range(1, 7)], axis=1)
    _, samples = heard(write_wav("a.wav", channels))
    np.testing.assert_allclose(samples, channels.mean(axis=1), atol=1e-4)


def test_a_tone_above_the_new_rate_does_not_fold_back():
    _, samples = heard(write_wav("a.wav", tone(1, 9000, 48000), 48000))
    assert np.abs(samples[800:-800]).max() < 1e-4


def test_the_format_is_told_from_the_content():
    assert heard(encoded("a.flac").rename("A.WAV"))[0] == 48000


def test_a_wav_that_was_streamed_and_states_no_length_is_read_whole():
    write_wav("source.wav", tone(1))
    assert len(heard(write("a.wav", ffmpeg("-i source.wav -f wav -")))[1]) == RATE


def cut_short(name):
    whole = encoded(name).read_bytes()
    return write(name, whole[: len(whole) * 2 // 3])


def with_nan():
    file = encoded("a.wav", "-c:a pcm_f32le")
    return write(file, file.read_bytes()[:-4] + np.float32("nan").tobytes())


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: write("a.wav", "Words, and no sound at all."), "it is not WAV, FLAC, MP3"),
        (lambda: write("a.wav", b""), "it is not WAV, FLAC, MP3"),
        (lambda: write_wav("a.wav", np.zeros(0)), "it has no samples"),
        (lambda: write_wav("a.wav", tone(0.1), rate=10), "its rate is 10 Hz"),
        (with_nan, "NaN"),
        (lambda: cut_short("a.flac"), ""),
        (lambda: cut_short("a.wav"), "it is cut short"),
    ],
)
def test_a_broken_file_is_named(make, cause):
    file = make()
    message = refusal("SpeechDataset", file)
    assert message.startswith("cannot read the audio") and file.name in message and cause in message


def test_the_command_starts_without_the_libraries_for_audio(headroom):
    loaded = headroom("--version", env=os.environ | {"LD_DEBUG": "files"}).stderr
    assert "libc.so" in loaded
    assert not [name for name in ("sndfile", "soxr", "asound") if name in loaded]
