"""A CTC speech recognizer of transformers, such as wav2vec2: a waveform of any length to scores."""

from adapters.protocol import CannotError
from adapters.torch_model import Flat, Model
from transformers import AutoModelForCTC

from families import Build
from families.parts import declare, pretrained

EXAMPLE_SAMPLES = 16000


def build(request: Build) -> Model:
    # Only training needs masked_spec_embed, which most checkpoints lack.
    model = pretrained(AutoModelForCTC, request.weights, (), may_lack="masked_spec_embed")
    if model.main_input_name != "input_values":
        raise CannotError(f"{type(model).__name__} takes a spectrogram, and not a waveform")
    waveform = declare("input_values", 1, EXAMPLE_SAMPLES) | {"shape": [1, -1]}
    return Model(Flat(model), [waveform])
