"""reference_speech.py MODEL OPTIONS FILE...: prints transformers' transcripts as a JSON list."""

import json
import sys

import soundfile
import torch
from transformers import pipeline

recognize = pipeline("automatic-speech-recognition", sys.argv[1], device="cpu", dtype=torch.float32)
texts = []
for file in sys.argv[3:]:
    samples, rate = soundfile.read(file, dtype="float32")
    assert rate == recognize.feature_extractor.sampling_rate
    texts.append(recognize(samples, **json.loads(sys.argv[2]))["text"].strip())
print(json.dumps(texts))
