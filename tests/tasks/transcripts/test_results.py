"""A recognizer's rate and errors in the Record, the reports and the commands that judge by them."""

import json
from pathlib import Path

import pytest
from support.cli import QUICK, write
from support.stand_ins import stand_in_tensorrt
from support.toy_speech import write_ctc, write_tones

# The model hears "AB C" in each clip, and the clips differ in length.
TRUTHS = ["AB C"] * 9 + ["AB CC", "AB", "BA AB C"]
SECONDS = [4 * 0.1 * (1 + number % 3) for number in range(len(TRUTHS))]


def clips(truths=TRUTHS, name="clips.json"):
    lines = []
    for number, truth in enumerate(truths):
        file = write_tones(f"clips/{number}.wav", "AB|C", SECONDS[number] / 4, rate=22050)
        lines.append(json.dumps({"audio_filepath": str(file), "text": truth}) + "\n")
    return write(name, "".join(lines))


def arguments(*flags, truths=TRUTHS):
    return write_ctc(), "--dataset", clips(truths), *QUICK, *flags


def test_each_clip_counts_once_in_the_rate(headroom):
    record = headroom.record("run", *arguments("--repeats", 2))
    speech = record["speech"]
    assert speech["clip_count"] == len(TRUTHS)
    assert speech["audio_s"] == pytest.approx(sum(SECONDS))
    assert speech["rtfx"] == pytest.approx(speech["audio_s"] / speech["work_s"])
    assert speech["rtf"] == pytest.approx(1 / speech["rtfx"])
    assert speech["first_audio_ms"] is speech["energy_per_audio_s_j"] is None
    works = [run["pipeline"]["work"] for run in record["runs"]]
    assert [work["amount"] for work in works] == pytest.approx([sum(SECONDS)] * 2)
    assert speech["work_s"] == pytest.approx(sum(work["duration_s"] for work in works) / 2)
    assert record["stages"][0]["name"] == "decode"
    assert record["quality"]["wer"] == 3 / 24
    low, high = record["quality"]["wer_ci"]
    assert low < 3 / 24 < high


def test_one_recording_with_no_transcript_is_timed_and_shown(headroom):
    file = write_tones("talk.wav", "CAB")
    flags = ("--dataset", file, *QUICK, "--predictions", "heard.json", "--out", "out")
    assert "talk.wav  CAB" in headroom("run", write_ctc(), *flags).stdout
    record = json.loads(Path("out/result.json").read_text())
    assert record["quality"] is None and record["speech"]["audio_s"] == pytest.approx(0.3)
    heard = json.loads(Path("heard.json").read_text())
    assert heard == {"audio_filepath": str(file.absolute()), "pred_text": "CAB"}


def test_a_second_of_audio_costs_the_pipelines_power_times_its_time(
    headroom, tmp_path, monkeypatch
):
    stand_in_tensorrt(tmp_path, monkeypatch, "rtx")
    flags = ("--device", "cuda", "--optimize", "tensorrt", "--precision", "fp32")
    speech = headroom.record("run", *arguments(*flags))["speech"]
    assert speech["energy_per_audio_s_j"] == pytest.approx(100 * speech["rtf"], rel=0.1)


def test_limits_take_the_rate_and_the_errors(headroom):
    limits = ("quality.wer<0.2", "quality.cer<0.01", "speech.rtfx>0.001")
    flags = [f"--require={limit}" for limit in limits]
    record = headroom.record("run", *arguments(*flags), code=1)
    assert [entry["met"] for entry in record["requirements"]] == [True, False, True]
    assert "nearest to 'rtx' is 'rtf" in headroom.refusal(
        "check", write_ctc(), "--require=speech.rtx>1"
    )


def test_reports_show_the_worst_words_and_keep_them_text(headroom):
    truths = ["<script>x</script> *b* | \x1b[2J C", *TRUTHS[1:9]]
    flags = ("--set", "model_wrapper.normalizer=none", "--out", "out")
    shown = headroom("run", *arguments(*flags, truths=truths)).stdout
    assert "Speed, RTFx" in shown and "Real-time factor, RTF" in shown
    assert "[<script>x</script> *b* |  [2J -> AB] C" in shown
    page = Path("out/report.html").read_text()
    assert "<script>" not in page and "<del>&#60;script&#62;x" in page and "<ins>AB</ins> C" in page
    assert (
        r"~~\<script\>x\</script\> \*b\* \|  \[2J~~ **AB** C" in Path("out/report.md").read_text()
    )


def changed(record, slower=1, more_errors=0):
    record = json.loads(json.dumps(record))
    for holder in (record, *record["runs"]):
        holder["pipeline"]["work"]["duration_s"] = 10 * slower
    errors = record["quality"]["sample_errors"]["errors"]
    errors[:] = [count + more_errors for count in errors]
    return record


def test_compare_judges_the_whole_pipeline_and_pairs_the_clips(headroom):
    record = headroom.record("run", *arguments())
    a = write("a.json", json.dumps(changed(record)))
    b = write("b.json", json.dumps(changed(record, slower=2, more_errors=1)))
    compared = headroom.record("compare", a, b)
    assert (compared["verdict"], compared["ratio"]) == ("slower", pytest.approx(2))
    answers = compared["sides"][1]["answers"]
    assert answers["error_change"] == 0.5
    # Unpaired, the interval would be as wide as that of the rate itself.
    assert 0.42 < answers["error_change_ci"][0] < 0.5 < answers["error_change_ci"][1] < 0.58
    assert "+50.0 points" in headroom("compare", a, b).stdout
    headroom("compare", a, b, "--fail-if-slower", "50%", code=1)

    fewer = headroom.record("run", *arguments(truths=TRUTHS[:5]))
    assert headroom.record("compare", a, write("b.json", json.dumps(fewer)))["verdict"] == "unclear"


def scenario():
    wrapper = {"type": "CTC", "parameters": {"model_path": str(write_ctc())}}
    dataset = {"type": "SpeechDataset", "parameters": {"dataset_root": str(clips())}}
    return write("ctc.json", json.dumps({"model_wrapper": wrapper, "dataset": dataset}))


def test_a_rerun_is_judged_by_the_rate_too(headroom):
    compared = headroom.record("compare", "--rerun", scenario(), scenario(), *QUICK, "--rounds", 2)
    [comparison] = compared["comparisons"]
    assert "second of audio" in comparison["basis"] and comparison["a_runs"] == 2


def test_a_baseline_holds_the_rate_and_takes_fewer_errors_as_better(headroom):
    suite = write("suite.yml", f"rows: [{scenario()}]")
    headroom("run", suite, *QUICK, "--out", "out")
    measured = Path("out/result.json").read_text()
    assert "RTFx" in Path("out/report.md").read_text()

    def reason(work=1000, wer=1, code=1):
        record = json.loads(measured)
        [row] = record["suite"]
        row["p50_ms"] *= 1000
        row["pipeline"]["work"]["duration_s"] *= work
        row["quality"]["value"] *= wer
        flags = ("--baseline", write("base.json", json.dumps(record)), "--out", "out")
        return headroom.record("run", suite, *QUICK, *flags, code=code)["suite"][0]["reason"]

    assert reason(wer=2, code=0) is None
    assert "at WER 12.5%" in reason(wer=0.5)
    assert "for a second of audio" in reason(work=0.001)


def test_tune_can_maximize_the_rate_under_a_limit_on_errors(headroom):
    space = ("--runtimes", "onnxruntime", "--precisions", "fp32", "--threads", "1,2", "--rounds", 1)
    goal = ("--objective", "speech.rtfx", "--require", "quality.wer<0.2")
    record = headroom.record("tune", scenario(), *space, *goal, *QUICK)
    search = record["search"]
    winner = next(one for one in search["candidates"] if one["name"] == search["winner"])
    assert search["maximize"] and winner["objective"] == pytest.approx(record["speech"]["rtfx"])
    assert record["quality"]["wer"] == 3 / 24
