"""Tones and noise in WAV files, with nothing but NumPy."""

import wave
from pathlib import Path

import numpy as np

RATE = 16000


def tone(seconds, hz=440, rate=RATE, level=0.5):
    return level * np.sin(2 * np.pi * hz * np.arange(round(seconds * rate)) / rate)


def silence(seconds, rate=RATE):
    return np.zeros(round(seconds * rate))


def as_pcm(samples):
    return np.round(np.asarray(samples) * 32768).astype("<i2").tobytes()


def write_wav(path, samples, rate=RATE):
    """The samples have a column for each channel, if there are several."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((samples.shape[1] if samples.ndim > 1 else 1, 2, rate, 0, "NONE", ""))
        file.writeframes(as_pcm(samples))
    return Path(path)


def read_wav(path):
    with wave.open(str(path)) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), "<i2")
        return samples / 32768, file.getframerate()
