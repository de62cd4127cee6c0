"""Saves what piper-tts makes of each line of a file: `VOICE TEXTS FOLDER [ids]`."""

import json
import sys
from pathlib import Path

import numpy as np
from piper import PiperVoice, SynthesisConfig

model, texts, folder, *only_ids = sys.argv[1:]
voice = PiperVoice.load(model)
lines = Path(texts).read_text().splitlines()
print(
    json.dumps(
        [[voice.phonemes_to_ids(one) for one in voice.phonemize(text) if one] for text in lines]
    )
)
for number, text in enumerate([] if only_ids else lines):
    chunks = voice.synthesize(text, SynthesisConfig(noise_scale=0, noise_w_scale=0))
    np.save(f"{folder}/{number}.npy", np.concatenate([one.audio_float_array for one in chunks]))
