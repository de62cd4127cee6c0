"""WER, CER and the normalizers, against fixed values and against their makers'."""

import json
import random
from pathlib import Path

import numpy as np
import pytest
from support.cli import ROOT, write
from support.references import run_reference
from support.scores import normalized, quality_of, score_sets

# Whisper's normalizer gives the same for each of these.
ENGLISH = {
    "Hello,  World! (laughs) [noise] <unk> Um, well.": "hello world well",
    "I won't, I can't, they'd've, he's been": "i will not i can not they would have he has been",
    "Mr. D'Arcy isn't gonna see Dr. Müller": "mister d arcy is not going to see doctor muller",
    "Œuvre, Straße, naïve": "oeuvre strasse naive",
    "one hundred and twenty-three thousand, four hundred": "123400",
    "1,000,000 or a million or 2.5 million": "1000000 or a 1000000 or 2500000",
    "nineteen sixty-five, the 1960s, the sixties": "1965 the 1960s the 60s",
    "the twenty-first, the 3rd and the hundredth": "the 21st the 3rd and the 100th",
    "room one oh one, double oh seven": "room 101007",
    "three point one four, minus five": "3.14 -5",
    "two and a half hours, an hour and a half": "2.5 hours an hour and a half",
    "twenty dollars and five cents, or $20.05": "$20.05 or $20.05",
    "fifty per cent or 50% or fifty percent": "50% or 50% or 50%",
    "$0.75 for an mp3": "¢75 for an mp 3",
    "No one knows the ones": "no one knows the ones",
    "The colourful neighbours organised a theatre programme": (
        "the colorful neighbors organized a theater program"
    ),
    "Surprise: we promise four hours of merchandise": (
        "surprise we promise 4 hours of merchandise"
    ),
}
# Here Whisper's loses a word or a sign, or takes two spellings of one thing for different.
ENGLISH_OF_OUR_OWN = {
    "I don\u2019t know": "i do not know",
    "well… no": "well no",
    "the ninth": "the 9th",
    "one dollar, one percent": "$1 1%",
    "my point and yours": "my point and yours",
    "two thousand million": "2000000000",
}
BASIC = {
    "Où est l'hôtel, s'il vous plaît ?": "où est l hôtel s il vous plaît",
    "¡Dos AN\u0303OS! (risas) 2": "dos años 2",
    "你好。世界": "你好 世界",
}


def reference(tmp_path, name, given=None):
    file = write(tmp_path / "given.json", json.dumps(given))
    return json.loads(run_reference(Path(__file__).with_name("reference_scores.py"), name, file))


def random_sets(count):
    """Texts of few different words, which have many alignments, and are sometimes empty."""
    draw = random.Random(18)
    vocabulary = ["a", "an", "the", "Cat,", "cats", "twenty", "two", "it's", "é", "猫", "um"]

    def text():
        return " ".join(draw.choices(vocabulary, k=draw.choice([0, 1, 2, 5, 9, 30])))

    def misheard(truth):
        return " ".join(word if draw.random() < 0.8 else text()[:6] for word in truth.split())

    truths = [["cat", *(text() for _ in range(draw.randrange(6)))] for _ in range(count)]
    return [[(one, draw.choice([text(), misheard(one)])) for one in each] for each in truths]


def distance(a, b):
    row = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        before, row = row, [i]
        for j, y in enumerate(b):
            row.append(min(before[j] + (x != y), before[j + 1] + 1, row[j] + 1))
    return row[-1]


def test_the_english_normalizer():
    cases = ENGLISH | ENGLISH_OF_OUR_OWN
    assert dict(zip(cases, normalized(cases), strict=True)) == cases


def test_the_basic_normalizer_keeps_accents_and_vowel_signs():
    cases = BASIC | {"नमस्ते, दुनिया।": "नमस्ते दुनिया"}
    assert normalized(cases, "basic") == list(cases.values())
    assert normalized([" Keep,\tIT  all "], "none") == ["Keep, IT all"]


def test_the_rates_are_sums_over_the_set_and_lower_is_better():
    quality = quality_of([("a b c d e f g h", "a b c d e f g h"), ("x y", "z"), ("", "hm")])
    assert (quality["wer"], quality["cer"]) == (3 / 10, 5 / 18)
    assert [metric["higher_is_better"] for metric in quality["metrics"]] == [False, False]
    assert quality["metrics"][0]["interval"] is None
    assert "english normalizer" in quality["method"]
    assert quality_of([("(music)", "la")]) is None


def test_the_rates_and_alignments_have_the_fewest_edits():
    for scored in score_sets(random_sets(200)):
        quality, texts = scored["quality"], scored["texts"]
        for key, units in (("wer", str.split), ("cer", list)):
            errors = sum(distance(units(truth), units(heard)) for truth, heard in texts)
            assert quality[key] == errors / sum(len(units(truth)) for truth, _ in texts)
        for worst in quality["worst_transcripts"]:
            sides = [[entry[side] for entry in worst["words"]] for side in ("truth", "predicted")]
            assert [" ".join(filter(None, side)) for side in sides] == texts[int(worst["sample"])]
            assert sum(map(str.__ne__, *sides)) == worst["error_count"] > 0


def test_the_worst_are_the_ten_with_the_most_errors():
    quality = quality_of([("a " * 20, "a " * kept) for kept in (5, 20, *range(6, 19), 0)])
    counts = [worst["error_count"] for worst in quality["worst_transcripts"]]
    assert counts == [20, *range(15, 6, -1)]


def test_the_interval_resamples_whole_clips():
    # All errors lie in a tenth of the clips, so words are far from independent.
    errors = np.array([10] * 20 + [0] * 180)
    quality = quality_of([("a " * 10, "a " * (10 - count)) for count in errors])
    resampled = np.random.default_rng(0).choice(errors, (20000, 200)).mean(axis=1) / 10
    assert quality["wer_ci"] == pytest.approx(np.quantile(resampled, [0.025, 0.975]), abs=0.006)
    assert quality_of([("a " * 10, "a " * 10)] * 30)["wer_ci"] == [0, 3 / 300]


@pytest.mark.converters
@pytest.mark.parametrize("normalizer", ["english", "basic", "none"])
def test_the_rates_equal_jiwers(tmp_path, normalizer):
    scored = score_sets(random_sets(1000), normalizer)
    theirs = reference(tmp_path, "rates", [each["texts"] for each in scored])
    assert [[each["quality"]["wer"], each["quality"]["cer"]] for each in scored] == theirs


@pytest.mark.converters
def test_the_normalizers_equal_whispers(tmp_path):
    sentences = (ROOT / "tests/support/sentences.txt").read_text().splitlines()
    english = [*ENGLISH, *sentences, *(ROOT / "examples/text.txt").read_text().splitlines()]
    assert normalized(english) == reference(tmp_path, "english", english)
    basic = [*BASIC, *sentences]
    assert normalized(basic, "basic") == reference(tmp_path, "basic", basic)


@pytest.mark.converters
def test_most_of_whispers_pairs_of_spellings_become_one_word(tmp_path):
    pairs = reference(tmp_path, "spellings")
    same = sum(map(str.__eq__, normalized(pairs), normalized(pairs.values())))
    print(f"{same} of {len(pairs)}")
    assert same > 0.92 * len(pairs)
