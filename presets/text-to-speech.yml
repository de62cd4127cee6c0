Piper:
  summary: One of Piper's voices, such as hf://rhasspy/piper-voices/en_US-ljspeech-medium.
  task: text_to_speech
