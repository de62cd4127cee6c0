"""reference_small_whisper.py FOLDER: saves a small, random Whisper that knows English alone."""

import sys

import torch
import transformers

SOURCE = "openai/whisper-tiny"
torch.manual_seed(0)
sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 64}
parts = {f"{part}_{key}": size for part in ("encoder", "decoder") for key, size in sizes.items()}
config = transformers.WhisperConfig.from_pretrained(
    SOURCE, d_model=32, num_mel_bins=128, init_std=0.4, **parts
)
model = transformers.WhisperForConditionalGeneration(config)
generation = model.generation_config = transformers.GenerationConfig.from_pretrained(SOURCE)
del generation.lang_to_id, generation.task_to_id
generation.update(
    is_multilingual=False,
    max_length=16,
    forced_decoder_ids=[[1, generation.no_timestamps_token_id]],
)
model.save_pretrained(sys.argv[1])
transformers.AutoTokenizer.from_pretrained(SOURCE).save_pretrained(sys.argv[1])
transformers.WhisperFeatureExtractor(feature_size=128).save_pretrained(sys.argv[1])
