# Prints what is said into the default microphone, a line for each utterance.
# For a recording, add `--source talk.mp3`.
nodes:
  - name: microphone
    type: Microphone
    parameters: {wait: true}
  - name: whisper
    type: ModelRuntimeRunner
    inputs: microphone
    parameters:
      model_wrapper:
        type: Whisper
        parameters: {model_path: "hf://openai/whisper-tiny"}
  - type: TextWriter
    inputs: whisper
