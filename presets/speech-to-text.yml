Whisper:
  summary: OpenAI's Whisper of any size, or a model that was fine-tuned or distilled from it.
  task: whisper
  defaults:
    architecture: whisper

CTC:
  summary: A speech recognizer that spells out a waveform, such as wav2vec2, HuBERT or WavLM.
  task: ctc
  defaults:
    architecture: ctc
