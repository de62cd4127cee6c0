"""Fits the cost model to the published figures, and judges it on families that it has not seen."""

import argparse
import collections
import csv
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import timm
import yaml
from common import HEADROOM, ROOT, Scoreboard, json_output
from gpu_prediction import TABLE
from published_figures import (
    DECODERS,
    describe_platform,
    family_of,
    read_rows,
    times_tensorrt,
    token_bytes,
)
from published_models import graph_of
from scipy.optimize import least_squares

COSTS = ROOT / "src/analysis/estimate/costs.yml"
GRAPHS = ROOT / "build/published-graphs"
HEADING = """\
# The constants of the cost model, which `./dev bench prediction --write` fits to published.tsv,
# and Hopper's to bench/gpu_figures.tsv. A count of cycles is of the GPU's clock, and `overlap` is a
# share. Each other one multiplies a time at the device's peak.
"""
# A constant stays near its value here unless the figures say otherwise.
KERNEL_PRIORS = {
    "arithmetic": 1.4,
    "depthwise": 8.0,
    "tensors": 1.5,
    "weights": 1.2,
    "launch_cycles": 1e4,
}
# A large GPU runs branches side by side, and TensorRT-RTX has no kernels for a few channels. The
# Jetsons' figures, which are nearly all of chains in TensorRT itself, show neither.
HOPPER_PRIORS = KERNEL_PRIORS | {"narrow": 30.0, "overlap": 0.5}
TOKEN_PRIORS = {
    "token_bytes": 1.2,
    "token_arithmetic": 6.0,
    "layer_cycles": 5e4,
    "expert_layer_cycles": 1.5e5,
}
PROMPT_PRIORS = {"prompt_arithmetic": 3.0, "expert_prompt_arithmetic": 8.0}
PRIOR_WEIGHT = 0.3

Costs = dict[str, float]


@dataclass
class Figure:
    row: dict[str, str]
    ms: float
    predict: Callable[[Costs], float]
    # These are the ends of Headroom's range, as shares of its expected time.
    likely: tuple[float, float] = (1, 1)

    @property
    def group(self) -> tuple[str, str]:
        return self.row["architecture"], family_of(self.row["model"])


def graph_figure(row: dict[str, str], graph: Path, shipped: dict[str, Costs] | None) -> Figure:
    precision = row["precision"] or ("int8" if "MLPerf" in row["runtime"] else "fp16")
    terms = json_output(ROOT / "build/bin/kernel_terms", graph, row["board"], precision)
    arithmetic, depthwise, narrow, tensors, weights = np.array([own for own, _ in terms]).T
    ms_per_cycle = 1e-3 / describe_platform(row["board"])["gpu_clock_mhz"]

    def predict(costs: Costs) -> float:
        computing = costs["arithmetic"] * arithmetic + costs["depthwise"] * depthwise
        computing += costs.get("narrow", costs["arithmetic"]) * narrow
        moving = costs["tensors"] * tensors + costs["weights"] * weights
        each = np.maximum(computing, moving) + costs["launch_cycles"] * ms_per_cycle
        if not costs.get("overlap"):
            return float(each.sum())
        ends: list[float] = []
        for ms, (_, sources) in zip(each, terms, strict=True):
            ends.append(ms + max((ends[source] for source in sources), default=0))
        return float(each.sum() - costs["overlap"] * (each.sum() - max(ends)))

    flags = ("--platform", row["board"], "--precision", precision, "--json")
    line = json_output(HEADROOM, "explain", graph, *flags)["estimates"][0]
    if shipped and not np.isclose(predict(shipped[row["architecture"]]), line["expected_ms"]):
        sys.exit(f"this formula is not the one that Headroom uses for {graph.name}")
    low, high = np.array(line["likely_ms"]) / line["expected_ms"]
    value = float(row["value"])
    return Figure(
        row, value if row["metric"] == "latency_ms" else 1e3 / value, predict, (low, high)
    )


def hopper_figures(shipped: dict[str, Costs] | None) -> list[Figure]:
    figures = []
    with TABLE.open() as stream:
        for row in csv.DictReader(stream, delimiter="\t"):
            size = "x".join(map(str, timm.models.get_pretrained_cfg(row["model"]).input_size))
            row |= {"architecture": "hopper", "precision": "fp16", "metric": "latency_ms"}
            if graph := graph_of(f"timm_{row['model']}", size, GRAPHS):
                figures.append(graph_figure(row | {"value": row["latency_ms"]}, graph, shipped))
    return figures


def language_figure(row: dict[str, str]) -> Figure:
    model, board = DECODERS[row["model"]], describe_platform(row["board"])
    operations = 2 * (model.attention_weights + model.inner_weights + model.output_weights)
    memory_ms = token_bytes(row) / board["bandwidth_gb_per_s"] / 1e6
    kind = "expert_" if model.active_experts else ""

    def predict(costs: Costs) -> float:
        if row["metric"] == "prefill_tps":
            peak = board["peak_tops"]["fp16"] * 1e9
            return float(costs[f"{kind}prompt_arithmetic"] * operations / peak)
        computing = costs["token_arithmetic"] * operations / board["peak_tops"]["fp32"] / 1e9
        launching = model.layers * costs[f"{kind}layer_cycles"] / board["gpu_clock_mhz"] / 1e3
        return float(max(costs["token_bytes"] * memory_ms, computing) + launching)

    return Figure(row, 1e3 / float(row["value"]), predict)


def fit(figures: list[Figure], priors: Costs) -> Costs:
    """A large family counts by the root of its size, and an outlier by about its distance."""
    if not figures:
        return priors
    sizes = collections.Counter(figure.group for figure in figures)
    weights = np.array([sizes[figure.group] ** -0.5 for figure in figures])
    weights, start = np.sqrt(weights / weights.mean()), np.log(list(priors.values()))

    def costs_at(logarithms: np.ndarray) -> Costs:
        return dict(zip(priors, np.exp(logarithms).tolist(), strict=True))

    def residuals(logarithms: np.ndarray) -> np.ndarray:
        costs = costs_at(logarithms)
        errors = np.log([figure.predict(costs) / figure.ms for figure in figures])
        softened = errors / (1 + (errors / 0.15) ** 2) ** 0.25
        return np.concatenate([weights * softened, PRIOR_WEIGHT * (logarithms - start)])

    return costs_at(least_squares(residuals, start, xtol=1e-4, ftol=1e-4).x)


def predict_unseen(figures: list[Figure], priors: Costs) -> np.ndarray:
    """Returns each prediction over its figure, from a fit that saw nothing of that family."""
    costs = {
        group: fit([f for f in figures if f.group[0] == group[0] and f.group != group], priors)
        for group in {figure.group for figure in figures}
    }
    return np.array([figure.predict(costs[figure.group]) / figure.ms for figure in figures])


def judge_graphs(figures: list[Figure], board: Scoreboard) -> None:
    ratios = predict_unseen(figures, KERNEL_PRIORS)
    errors = 100 * abs(ratios - 1)
    architectures, families = np.array([figure.group for figure in figures]).T
    recent = architectures != "xavier"
    others = recent & ~np.char.startswith(families, "yolo")
    board.show("TensorRT figures of Orin and Thor", recent.sum(), f"{others.sum()} are not YOLO")
    board.at_most("  Median error, %", np.median(errors[recent]), 12)
    board.at_most("  Error at p90, %", np.quantile(errors[recent], 0.9), 30)
    board.at_most("  Median error where it is not YOLO, %", np.median(errors[others]), 20)
    low, high = np.array([figure.likely for figure in figures]).T
    inside = (low * ratios <= 1) & (high * ratios >= 1)
    board.at_least("  Inside the 80% range, %", 100 * inside[recent].mean(), 75)
    board.at_most("  Inside the 80% range, %", 100 * inside[recent].mean(), 90)
    board.show("  Inside it where it is not YOLO, %", 100 * inside[others].mean())
    board.at_most("  Median ratio of its ends", np.median((high / low)[recent]), 1.8)
    for family in sorted(set(families[recent])):
        own = recent & (families == family)
        board.show(f"  {family}, predicted over published", np.median(ratios[own]), f"{own.sum()}")
    remark = f"{(~recent).sum()} figures, {100 * inside[~recent].mean():.0f}% inside"
    board.show("Xavier, median error, %", np.median(errors[~recent]), remark)


def judge_tokens(decoding: list[Figure], prompts: list[Figure], board: Scoreboard) -> None:
    errors = 100 * abs(1 / predict_unseen(decoding, TOKEN_PRIORS) - 1)
    board.at_most(f"Median error of {len(errors)} decoding rates, %", np.median(errors), 15)
    board.show("  At p90, %", np.quantile(errors, 0.9))
    own = errors[[figure.row["runtime"] == "llama.cpp" for figure in decoding]]
    board.show(f"  Median of the {len(own)} in llama.cpp, %", np.median(own))
    errors = 100 * abs(1 / predict_unseen(prompts, PROMPT_PRIORS) - 1)
    board.show(f"Median error of {len(errors)} prefill rates, %", np.median(errors))


def write_costs(sets: list[tuple[list[Figure], Costs]], hopper: list[Figure]) -> None:
    fitted = {
        architecture: {
            name: float(f"{value:.4g}")
            for figures, priors in sets
            for name, value in fit(
                [f for f in figures if f.group[0] == architecture], priors
            ).items()
        }
        for architecture in ("xavier", "orin", "thor")
    }
    # No figure is of a language model on Xavier, whose layers must cost more as its launches do.
    for name in ("layer_cycles", "expert_layer_cycles"):
        slowness = fitted["xavier"]["launch_cycles"] / fitted["orin"]["launch_cycles"]
        fitted["xavier"][name] = round(fitted["orin"][name] * slowness, -2)
    for own in fitted.values():
        own |= {"narrow": own["arithmetic"], "overlap": 0.0}
    fitted["hopper"] = {name: float(f"{v:.4g}") for name, v in fit(hopper, HOPPER_PRIORS).items()}
    COSTS.write_text(HEADING + yaml.safe_dump(fitted, sort_keys=False))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="store the constants in costs.yml")
    options, board, rows = parser.parse_args(), Scoreboard(), read_rows()
    shipped = None if options.write else yaml.safe_load(COSTS.read_text())
    GRAPHS.mkdir(exist_ok=True)
    graphs = [
        graph_figure(row, graph, shipped)
        for row in filter(times_tensorrt, rows)
        if (graph := graph_of(row["model"], row["input"], GRAPHS))
    ]
    # A server's throughput has its prompts in it.
    rates = [
        language_figure(row)
        for row in rows
        if row["model"] in DECODERS and row["precision"] and row["includes"] != "end to end"
    ]
    decoding = [figure for figure in rates if figure.row["metric"] == "decode_tps"]
    # GGUF has no format in which Thor's tensor cores compute in four bits.
    prompts = [
        figure
        for figure in rates
        if figure.row["metric"] == "prefill_tps"
        and figure.row["precision"] != "nvfp4"
        and figure.row["input"].partition("depth=")[2] in ("", "0")
    ]
    hopper = hopper_figures(shipped)
    if options.write:
        sets = [(graphs, KERNEL_PRIORS), (decoding, TOKEN_PRIORS), (prompts, PROMPT_PRIORS)]
        write_costs(sets, hopper)
    errors = 100 * abs(predict_unseen(hopper, HOPPER_PRIORS) - 1)
    board.show(f"Median error of {len(errors)} figures of an H100, %", np.median(errors))
    judge_graphs(graphs, board)
    judge_tokens(decoding, prompts, board)
    return 0 if board.all_met else 1


if __name__ == "__main__":
    sys.exit(main())
