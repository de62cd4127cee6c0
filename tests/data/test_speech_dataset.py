"""Recordings and their transcripts, in the layouts in which people keep them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from support.cli import write
from support.datasets import read, refusal
from support.sounds import RATE, tone, write_wav

pytestmark = pytest.mark.usefixtures("headroom")
COMMON_VOICE = "client_id\tpath\tsentence_id\tsentence\tup_votes\tlocale\n"


def clips(*names):
    for name in names:
        write_wav(name, tone(0.1))


def pairs(root, **parameters):
    samples = read("SpeechDataset", root, **parameters)["samples"]
    return [(sample["name"], sample["text"]) for sample in samples]


def manifest(*entries):
    return write("set/manifest.json", "".join(json.dumps(entry) + "\n" for entry in entries))


def write_librispeech():
    clips("set/19/198/19-198-0.flac", "set/19/198/19-198-1.flac", "set/26/495/26-495-0.flac")
    write("set/19/198/19-198.trans.txt", "\ufeff19-198-1 IT'S B\r\n\r\n19-198-0\tA\r\n")
    write("set/26/495/26-495.trans.txt", "26-495-0 C C")
    write("set/SPEAKERS.TXT", b"; ID |SEX| NAME\n19 | F | Ren\xe9e\n")


def test_librispeech_is_read_from_any_level_and_from_its_archive():
    write_librispeech()
    assert pairs("set") == [
        ("19/198/19-198-0.flac", "A"),
        ("19/198/19-198-1.flac", "IT'S B"),
        ("26/495/26-495-0.flac", "C C"),
    ]
    assert pairs(shutil.make_archive("set", "gztar", base_dir="set")) == pairs("set")
    assert pairs("set/26/495") == pairs("set/26/495/26-495-0.flac") == [("26-495-0.flac", "C C")]


def test_librispeech_with_a_recording_or_a_line_too_few_is_refused():
    write_librispeech()
    Path("set/26/495/26-495-0.flac").rename("set/19/198/19-198-2.flac")
    assert "19-198-2.flac has no line in the .trans.txt" in refusal("SpeechDataset", "set")
    assert "trans.txt:1: there is no recording named 26-495-0" in refusal("SpeechDataset", "set/26")


def test_a_folder_needs_no_transcripts_and_takes_those_beside_its_files():
    clips("set/a.wav", "set/b.WAV", "set/more/c.wav", "set/._a.wav")
    write("set/notes.csv", "day,weather\n1,rain\n")
    assert pairs("set") == [("a.wav", None), ("b.WAV", None), ("more/c.wav", None)]
    write("set/b.txt", "Two\nlines.\n")
    assert pairs("set")[1] == ("b.WAV", "Two lines.")
    assert "has no WAV, FLAC, MP3" in refusal("SpeechDataset", write("none/a.txt", "").parent)


@pytest.mark.parametrize(
    "table",
    [
        'path,text\na.wav,"Well, ""é"""\nin/b.wav,B\n',
        '\ufeffMy clips\r\n\r\nTranscript;File Name\r\n"Well, ""é""";a.wav\r\nB;in\\b.wav\r\n;\r\n',
        'wav_filename,wav_filesize,transcript\na.wav,1,"Well, ""é"""\nin/b.wav,2,B',
        '"audio"\t"sentence"\n"a.wav"\t"Well, ""é"""\n"in/b.wav"\t"B"\n',
        'path\ttext\na.wav\t"Well, ""é"""\nin/b.wav\tB\n',
        'a.wav,"Well, ""é"""\nin/b.wav,B\n',
    ],
)
def test_a_table_is_read_by_itself_or_through_its_folder(table):
    clips("set/a.wav", "set/in/b.wav")
    file = write("set/metadata.csv", table)
    assert pairs(file) == pairs("set") == [("a.wav", 'Well, "é"'), ("in/b.wav", "B")]


def test_lj_speech_gives_its_normalized_column():
    clips("set/wavs/LJ1.wav", "set/wavs/LJ2.wav")
    write("set/metadata.csv", 'LJ1|"In 1469,|"In fourteen sixty-nine,\nLJ2|B|B\n')
    assert pairs("set") == [("LJ1", '"In fourteen sixty-nine,'), ("LJ2", "B")]


def test_common_voice_has_literal_quotes_and_its_test_list_is_taken():
    clips(*(f"cv/corpus/en/clips/{name}.mp3" for name in "abc"))
    rows = 'x\ta.mp3\t1\t"Never, he said.\t2\ten\nx\tb.mp3\t2\tNot "that" one."\t2\ten\n'
    write("cv/corpus/en/test.tsv", COMMON_VOICE + rows)
    train = write("cv/corpus/en/train.tsv", COMMON_VOICE + "x\tc.mp3\t3\tC\t2\ten\n")
    write("cv/corpus/en/clip_durations.tsv", "clip\tduration[ms]\na.mp3\t100\n")
    assert pairs("cv") == [("a.mp3", '"Never, he said.'), ("b.mp3", 'Not "that" one."')]
    assert "test.tsv" in read("SpeechDataset", "cv")["notes"][0]
    assert pairs(train) == [("c.mp3", "C")]
    Path("cv/corpus/en/test.tsv").rename("cv/corpus/en/dev.tsv")
    assert "several lists of recordings: dev.tsv, train.tsv" in refusal("SpeechDataset", "cv")


def test_other_columns_can_be_named():
    clips("a.wav")
    table = write("list.csv", "take,text,checked\na.wav,draft,final\n")
    assert "dataset.audio_column" in refusal("SpeechDataset", table)
    assert pairs(table, audio_column="Take", text_column="checked") == [("a.wav", "final")]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (b"a.wav,Well, no", "more cells than the first"),
        (b"a.wav", "fewer cells than the first"),
        (b"b.wav,B", "there is no file"),
        (b",B", "no audio file is named"),
        (b"a.wav,caf\xe9", "not UTF-8"),
    ],
)
@pytest.mark.parametrize("start", [b"path,text\na.wav,A\n", b"path,text,\na.wav,A,\n"])
def test_a_bad_row_is_refused_with_its_line(start, row, cause):
    clips("a.wav")
    message = refusal("SpeechDataset", write("list.csv", start + row))
    assert "list.csv:3:" in message and cause in message


def test_a_manifest_gives_parts_of_a_recording():
    ramp = np.arange(RATE) / 32768
    file = write_wav("set/long.wav", ramp)
    manifest(
        {"audio_filepath": "long.wav", "duration": 0.25, "text": "A"},
        {"audio_filepath": str(file.absolute()), "offset": 0.5, "duration": 0.125, "text": ""},
        {"audio_filepath": "long.wav", "offset": "0.75", "duration": None},
    )
    samples = read("SpeechDataset", "set", "heard")["samples"]
    assert [sample["text"] for sample in samples] == ["A", "", None]
    assert samples[2]["name"] == "long.wav at 0.75 s"
    for number, part in enumerate([ramp[:4000], ramp[8000:10000], ramp[12000:]]):
        np.testing.assert_array_equal(np.fromfile(f"heard/{number}.f32", np.float32), part)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"audio_filepath": "a.wav", "offset": -1}, ":1: the offset must be a number of seconds"),
        ({"audio_filepath": "a.wav", "duration": "long"}, ":1: the duration must be a number"),
        ({"audio_filepath": "a.wav", "text": 7}, ":1: 'text' must be a text"),
        ({"sound": "a.wav"}, ":1: the line lacks 'audio_filepath'"),
        (["a.wav"], ":1: JSON Lines has one whole JSON object"),
        ({"audio_filepath": "a.wav", "offset": 5}, "a.wav: it ends at 0.10 s, before the offset"),
    ],
)
def test_a_bad_line_of_a_manifest_is_refused(entry, cause):
    clips("set/a.wav")
    assert cause in refusal("SpeechDataset", manifest(entry))
