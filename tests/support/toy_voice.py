"""Tiny voices with the inputs and outputs of Piper's."""

import json
import wave
from pathlib import Path

import numpy as np
from support.cli import write
from support.models import write_model

RATE, FRAME = 16000, 1600
# These are the tones that the toy recognizers hear as A, B, C and a space.
LETTERS = {"A": 400, "B": 1120, "C": 2400, " ": 5600}
MARKS = {"_": [0], "^": [1], "$": [2]}


def write_config(model, ids, **more):
    config = {"audio": {"sample_rate": RATE}, "espeak": {"voice": "en-us"}, "num_speakers": 1}
    write(f"{model}.json", json.dumps(config | {"phoneme_id_map": MARKS | ids} | more))
    return Path(model)


def write_voice(path="voice.onnx", speakers=(), tones=None):
    """Each letter is a tone under some noise. Each further speaker adds a louder hum."""
    time = np.arange(FRAME) / RATE
    pitches = [0, 0, 0, *(tones or LETTERS).values()]
    sid = ", int64[B] sid" if speakers else ""
    graph = f"""(int64[B,N] input, int64[B] input_lengths, float[3] scales{sid})
            => (float[B,1,1,T] output) {{
        chosen = Gather(rows, input)  tones = MatMul(chosen, waves)
        noise = RandomNormalLike(tones)  scale = Gather(scales, zero)  hiss = Mul(noise, scale)
        faint = Mul(hiss, hundredth)  voiced = Add(tones, faint)
        hum = Gather(hums, {"sid" if speakers else "zero"})  all = Add(voiced, hum)
        output = Reshape(all, flat) }}"""
    write_model(
        path,
        graph,
        rows=np.eye(len(pitches), dtype=np.float32),
        waves=np.float32(np.sin(2 * np.pi * np.outer(pitches, time))),
        hums=np.float32(np.outer(np.arange(max(len(speakers), 1)) / 10, np.ones(FRAME))),
        hundredth=np.float32(0.01),
        zero=np.int64(0),
        flat=np.int64([1, 1, 1, -1]),
    )
    return write_config(
        path,
        {letter: [3 + number] for number, letter in enumerate(LETTERS)},
        phoneme_type="text",
        num_speakers=max(len(speakers), 1),
        speaker_id_map={name: number for number, name in enumerate(speakers)},
    )


def write_echo(path="echo.onnx"):
    """Its sound is 255, and then the ids that it was given."""
    graph = """(int64[B,N] input, int64[B] input_lengths, float[3] scales) => (float[B,T] output) {
        ids = Cast<to=1>(input)  output = Concat<axis=1>(peak, ids) }"""
    return write_model(path, graph, peak=np.float32([[255]]))


def read_sound(file):
    with wave.open(str(file)) as sound:
        return np.frombuffer(sound.readframes(sound.getnframes()), np.int16) / 32767


def echoed_ids(file):
    """Returns a list for each sentence."""
    values = np.rint(read_sound(file) * 255).astype(int)
    return [part[1:].tolist() for part in np.split(values, np.flatnonzero(values == 255))[1:]]
