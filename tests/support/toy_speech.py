"""Tiny speech recognizers with the real ones' inputs and outputs, which hear tones."""

import json
import wave
from pathlib import Path

import numpy as np
from support.cli import write
from support.models import write_model

RATE = 16000
# Each lies in another quarter of Whisper's 80 bins.
TONES = {"A": 400, "B": 1120, "C": 2400, "|": 5600}

WORDS = ["ant", "bee", "cat", "dog", "eel", "fox", "gnu", "hen", "jay", "koi", "owl", "pig"]
SPECIAL = ["endoftext", "startoftranscript", "en", "de", "translate", "transcribe", "notimestamps"]
END, START, ENGLISH, GERMAN, TRANSLATE, TRANSCRIBE, NO_TIMES = range(12, 19)
WIDTH, MAX_TOKENS, WINDOW_FRAMES = 8, 12, 100
RANDOM = np.random.default_rng(3)
SOUNDS, TOKENS, PLACES, READER = (
    np.float32(RANDOM.normal(0, 1, (rows, WIDTH))) for rows in (4, 19, 448, 19)
)
BANS = np.full((6, 19), -1e4, np.float32)
BANS[0, [ENGLISH, GERMAN]] = BANS[1:, :END] = BANS[2:5, END] = 0


def write_tones(path, letters, seconds=0.1, rate=RATE):
    """Each letter sounds for so long. Any other character is a silence."""
    time = np.arange(round(seconds * rate)) / rate
    parts = [np.sin(2 * np.pi * TONES.get(letter, 0) * time) for letter in letters]
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(np.int16(np.concatenate(parts) * 16000).tobytes())
    return Path(path)


def write_clips(clips, seconds):
    """Returns a table of the clips, which map letters to transcripts, and their files."""
    files = [write_tones(f"clips/{i}.wav", letters, seconds) for i, letters in enumerate(clips)]
    rows = [f"{file},{text}\n" for file, text in zip(files, clips.values(), strict=True)]
    return write("clips.csv", "path,text\n" + "".join(rows)), files


def write_ctc(length="T"):
    """A frame's token is the tone that sounds in it, or else the blank."""
    phases = 2 * np.pi * np.outer(list(TONES.values()), np.arange(400)) / RATE
    graph = f"""(float[1,{length}] input_values) => (float[1,F,5] logits) {{
        x = Unsqueeze(input_values, one)
        re = Conv<strides=[320]>(x, cosines)  im = Conv<strides=[320]>(x, sines)
        a = Mul(re, re)  b = Mul(im, im)  power = Add(a, b)  all = Pad(power, first, blank)
        logits = Transpose<perm=[0,2,1]>(all) }}"""
    write("ctc/vocab.json", json.dumps({token: i for i, token in enumerate(["<pad>", *TONES])}))
    config = {"architectures": ["Wav2Vec2ForCTC"], "conv_stride": [5, 64]}
    write("ctc/config.json", json.dumps(config))
    return write_model(
        "ctc/model.onnx",
        graph,
        one=np.int64([1]),
        cosines=np.float32(np.cos(phases) / 400)[:, None],
        sines=np.float32(np.sin(phases) / 400)[:, None],
        first=np.int64([0, 1, 0, 0, 0, 0]),
        blank=np.float32(0.1),
    )


def write_whisper():
    """Returns the encoder and the wrapper's parameters. Its window is one second."""
    generation = {
        "decoder_start_token_id": START,
        "eos_token_id": END,
        "no_timestamps_token_id": NO_TIMES,
        "lang_to_id": {"<|en|>": ENGLISH, "<|de|>": GERMAN},
        "task_to_id": {"translate": TRANSLATE, "transcribe": TRANSCRIBE},
        "max_length": MAX_TOKENS,
    }
    write("whisper/generation_config.json", json.dumps(generation))
    tokens = [f"Ġ{word}" for word in WORDS] + [f"<|{name}|>" for name in SPECIAL]
    model = {"type": "BPE", "vocab": {token: i for i, token in enumerate(tokens)}, "merges": []}
    write("whisper/tokenizer.json", json.dumps({"model": model, "decoder": {"type": "ByteLevel"}}))
    write("whisper/config.json", json.dumps({"architectures": ["WhisperForConditionalGeneration"]}))

    keys, values = f"float[1,1,{WIDTH},50]", f"float[1,1,50,{WIDTH}]"
    encoder = f"""(float[1,80,{WINDOW_FRAMES}] input_features) => ({keys} keys, {values} values) {{
        level = ReduceMean<axes=[2]>(input_features)  bin = ArgMax<axis=1>(level)
        quarter = Div(bin, twenty)  sound = Gather(sounds, quarter)  values = Expand(sound, frames)
        keys = Transpose<perm=[0,1,3,2]>(values) }}"""
    cache = f"float[S,1,{WIDTH}]"
    decoder = f"""(int32[R] tokens, int32[R] positions, int32[R,3] rules, bool[R,S] visible,
        {cache} past_keys, {cache} past_values, {keys} audio_keys, {values} audio_values)
        => (float[R,9] scores, int32[R,9] best, float[2,R,{WIDTH}] entries) {{
        key = Gather(embeddings, tokens)  place = Gather(places, positions)  value = Mul(key, place)
        column = Unsqueeze(positions, one)  is_earlier = LessOrEqual(positions, column)
        is_same = Equal(positions, column)  same = Cast<to=1>(is_same)  itself = EyeLike(same)
        up_to = Cast<to=1>(is_earlier)  before = Sub(up_to, same)  among = Add(before, itself)
        seen = Cast<to=1>(visible)  both = Add(past_keys, past_values)  past = Flatten(both)
        old = MatMul(seen, past)  own = Add(key, value)  new = MatMul(among, own)
        a = ReduceMean<axes=[0,1,3], keepdims=0>(audio_keys)
        b = ReduceMean<axes=[0,1,2], keepdims=0>(audio_values)
        sum = Sum(old, new, a, b)  state = Sin(sum)  logits = MatMul(state, reader)
        all = LogSoftmax(logits)  rule = Gather<axis=1>(rules, first)  ban = Gather(bans, rule)
        allowed = Add(all, ban)  scores, ids = TopK(allowed, nine)  best = Cast<to=6>(ids)
        k = Unsqueeze(key, zero)  v = Unsqueeze(value, zero)  entries = Concat<axis=0>(k, v) }}"""
    numbers = {"zero": [0], "one": [1], "nine": [9], "first": 0}
    write_model(
        "whisper/decoder.onnx",
        decoder,
        **{name: np.int64(value) for name, value in numbers.items()},
        embeddings=TOKENS,
        places=PLACES,
        reader=READER.T.copy(),
        bans=BANS,
    )
    frames = np.int64([1, 1, 50, WIDTH])
    file = write_model(
        "whisper/model.onnx", encoder, twenty=np.int64(20), sounds=SOUNDS, frames=frames
    )
    return file, {"graphs": {"decoder": "whisper/decoder.onnx"}}


def whisper_scores(letter, tokens, rule):
    """What the decoder gives after these tokens, worked out with no cache."""
    heard = 2 * SOUNDS[list(TONES).index(letter)]
    logits = READER @ np.sin(heard + (TOKENS[tokens] * (1 + PLACES[: len(tokens)])).sum(0))
    return logits - np.log(np.exp(logits).sum()) + BANS[rule]


def whisper_text(letter, beams=5, language=None, task=TRANSCRIBE, is_timed=False):
    """The text of one window, by the beam search of transformers."""
    language = language or whisper_scores(letter, [START], 0).argmax()
    prompt = [START, language, task] + ([] if is_timed else [NO_TIMES])
    running, finished = [(0.0, [])], []
    for length in range(1, MAX_TOKENS + 1):
        offers = [
            (score + gain, [*tokens, token])
            for score, tokens in running
            for token, gain in enumerate(
                whisper_scores(letter, prompt + tokens, 2 if tokens else 1)
            )
        ]
        offers = sorted(offers, reverse=True)[: 2 * beams]
        ended = [one for one in offers[:beams] if one[1][-1] == END or length == MAX_TOKENS]
        finished = sorted(finished + [(s / length, t) for s, t in ended], reverse=True)[:beams]
        running = [one for one in offers if one[1][-1] != END][:beams]
        if len(finished) == beams and running[0][0] / length <= finished[-1][0]:
            break
    return " ".join(WORDS[token] for token in finished[0][1] if token != END)
