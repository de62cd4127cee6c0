"""Speaks sentences.txt with Piper into FOLDER/short, and a long recording into FOLDER/long."""

import sys
from pathlib import Path

import numpy as np
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

RATE = 16000
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
# With no noise, the clips are the same each time.
STEADY = SynthesisConfig(noise_scale=0, noise_w_scale=0)


def speak(voice, sentence):
    sound = np.concatenate([part.audio_float_array for part in voice.synthesize(sentence, STEADY)])
    return np.pad(0.8 * soxr.resample(sound, voice.config.sample_rate, RATE), RATE // 4)


def write_chapter(folder, chapter, clips):
    folder = folder / "1" / str(chapter)
    folder.mkdir(parents=True)
    lines = []
    for number, (sentence, sound) in enumerate(clips):
        name = f"1-{chapter}-{number:04}"
        soundfile.write(folder / f"{name}.flac", sound, RATE, "PCM_16")
        words = "".join(c for c in sentence.upper() if c.isalpha() or c in " '")
        lines.append(f"{name} {words}\n")
    (folder / f"1-{chapter}.trans.txt").write_text("".join(lines))


def main(folder):
    files = [hf_hub_download("rhasspy/piper-voices", VOICE + end) for end in ("", ".json")]
    voice = PiperVoice.load(*files)
    sentences = Path(__file__).with_name("sentences.txt").read_text().splitlines()
    clips = [(sentence, speak(voice, sentence)) for sentence in sentences]
    write_chapter(folder / "short", 1, clips)
    pause = np.zeros(RATE // 2, np.float32)
    sounds = [np.concatenate([sound, pause]) for _, sound in clips]
    count = np.searchsorted(np.cumsum([len(sound) for sound in sounds]), 88 * RATE) + 1
    write_chapter(
        folder / "long", 2, [(" ".join(sentences[:count]), np.concatenate(sounds[:count]))]
    )


main(Path(sys.argv[1]))
