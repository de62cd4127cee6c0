"""Compares show_tokens with Hugging Face's own tokenizers.

reference_tokens.py SHOW_TOKENS hub REPOSITORY   the repository's, as transformers loads it
reference_tokens.py SHOW_TOKENS made             small ones, with every step that those lack
"""

# ruff: noqa: RUF001

import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, processors, trainers
from tokenizers import normalizers as norm
from tokenizers import pre_tokenizers as pre

TEXTS = [
    "",
    " ",
    "Hello, world! It's 3.14 o'clock, and I don't know what they've done... ",
    "  Two  spaces,\ta tab\nand\r\nlines.\n\n",
    "Café déjà vu, cafe\u0301 nai\u0308ve, Ångström, São Paulo, İstanbul, STRAßE, ΟΔΥΣΣΕΥΣ",
    "北京是中国的首都。東京タワーへ行きました！한국어 텍스트",
    "Привет, мир! مرحبا بالعالم नमस्ते दुनिया สวัสดีครับ שלום",
    "I 😀 it 👍🏽, 👨‍👩‍👧 🇯🇵 ❤️ \U0001fae8",
    "ﬁne ① ½ Ｆｕｌｌ ｶﾞ ™ x² — “quoted” ‘too’ …",
    "soft\u00adhyphen zero\u200bwidth no\u00a0break \ufeffbom \x00nul\x07 \ufffd \ue000 a\u2028b",
    "[CLS] a [MASK] b[SEP] <s> c <mask> d</s> <|endoftext|> <|en|> <extra_id_0> e <unk>",
    "un" + "believ" * 30 + "able https://example.org/a_b?c=1&d=2 $12,345.67 #tag @name a▁b",
    "The quick brown fox jumps over the lazy dog. " * 20,
]


def cases():
    """Returns texts, mixtures of their parts, and pairs, with the most tokens of each."""
    chance = random.Random(0)
    parts = [text[at : at + chance.randint(1, 12)] for text in TEXTS for at in range(len(text))]
    texts = TEXTS + ["".join(chance.sample(parts[:800], 5)) for _ in range(300)]
    pairs = [[*chance.sample(texts[2:], 2), chance.randint(9, 60)] for _ in range(60)]
    return [[text, None, 128] for text in texts] + pairs


def differences(program, tokenizer, *files):
    asked = cases()
    lines = "".join(json.dumps(case) + "\n" for case in asked).encode()
    answers = subprocess.check_output([program, *files], input=lines).splitlines()
    tokenizer.no_padding()
    for (text, pair, most), line in zip(asked, answers, strict=True):
        tokenizer.enable_truncation(most)
        theirs, ours = tokenizer.encode(text, pair), json.loads(line)
        expected = {
            "ids": theirs.ids,
            "types": theirs.type_ids,
            "starts": [start for start, _ in theirs.offsets],
            "ends": [end for _, end in theirs.offsets],
            "words": [-1 if word is None else word for word in theirs.word_ids],
            "text": tokenizer.decode(theirs.ids),
            "whole_text": tokenizer.decode(theirs.ids, skip_special_tokens=False),
        }
        for key, value in expected.items():
            if ours[key] != value:
                yield {"of": key, "text": [text, pair], "ours": ours[key], "theirs": value}
                break


def of_hub(program, name):
    from huggingface_hub import snapshot_download

    folder = Path(snapshot_download(name, allow_patterns=["*.json", "*.txt"]))
    if (folder / "tokenizer.json").exists():
        file = folder / "tokenizer.json"
        return differences(program, Tokenizer.from_file(str(file)), file)
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(folder).backend_tokenizer
    return differences(program, tokenizer, folder / "vocab.txt", folder / "tokenizer_config.json")


def recipes():
    """Yields a model, a normalizer, a pre-tokenizer and a decoder."""
    llama = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    yield (
        models.BPE(unk_token="<unk>", fuse_unk=True, byte_fallback=True),
        norm.Sequence([norm.Prepend("▁"), norm.Replace(" ", "▁")]),
        None,
        decoders.Sequence([*llama, decoders.Strip(" ", 1, 0)]),
    )
    qwen = r"(?i:'s|'t|'re)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+"
    split = [pre.Split(Regex(qwen), "isolated"), pre.ByteLevel(False, use_regex=False)]
    yield models.BPE(ignore_merges=True), norm.NFC(), pre.Sequence(split), decoders.ByteLevel()
    yield (
        models.BPE(unk_token="<unk>", end_of_word_suffix="</w>"),
        norm.Sequence([norm.NFKD(), norm.StripAccents(), norm.Lowercase(), norm.Strip()]),
        pre.Sequence([pre.Whitespace(), pre.Digits()]),
        decoders.BPEDecoder(),
    )
    yield (
        models.Unigram(),
        norm.Sequence([norm.Nmt(), norm.NFKD(), norm.Replace(Regex(" {2,}"), " ")]),
        pre.Metaspace(prepend_scheme="first", split=False),
        decoders.Metaspace(prepend_scheme="first"),
    )
    for behavior in ("removed", "merged_with_previous", "merged_with_next", "contiguous"):
        split = [pre.CharDelimiterSplit(" "), pre.Punctuation(behavior)]
        yield models.WordLevel(unk_token="<unk>"), norm.NFD(), pre.Sequence(split), None


def of_made(program):
    for model, normalizer, pre_tokenizer, decoder in recipes():
        tokenizer = Tokenizer(model)
        tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, pre_tokenizer
        tokenizer.decoder = decoder
        special = ["<unk>", "<s>", "</s>"]
        trainer = model.get_trainer()
        if isinstance(model, models.Unigram):
            trainer = trainers.UnigramTrainer(unk_token="<unk>", vocab_size=300)
        trainer.special_tokens, trainer.show_progress = special, False
        if getattr(model, "end_of_word_suffix", None):
            trainer.end_of_word_suffix = model.end_of_word_suffix
        if getattr(model, "ignore_merges", False):
            trainer.initial_alphabet = pre.ByteLevel.alphabet()
        tokenizer.train_from_iterator(TEXTS[:6] + TEXTS[11:], trainer)
        if getattr(model, "byte_fallback", False):
            described = json.loads(tokenizer.to_str())
            vocabulary = described["model"]["vocab"]
            vocabulary |= {f"<0x{byte:02X}>": len(vocabulary) + byte for byte in range(256)}
            tokenizer = Tokenizer.from_str(json.dumps(described))
        tokenizer.add_special_tokens([AddedToken("<mask>", lstrip=True, rstrip=True)])
        tokenizer.add_tokens([AddedToken("it", single_word=True, normalized=False), "Привет"])
        tokenizer.post_processor = processors.TemplateProcessing(
            "<s> $A", "<s> $A </s> $B:1 </s>:2", [(t, tokenizer.token_to_id(t)) for t in special]
        )
        with tempfile.NamedTemporaryFile(suffix=".json") as file:
            tokenizer.save(file.name)
            for found in differences(program, tokenizer, file.name):
                yield found | {"model": type(model).__name__, "normalizer": str(normalizer)}


if __name__ == "__main__":
    program, kind, *names = sys.argv[1:]
    print(json.dumps(list({"hub": of_hub, "made": of_made}[kind](program, *names))))
