"""Other tools' output. The samples are made up, in each tool's format."""

from support.cli import ROOT, write

SAMPLES = ROOT / "tests/analysis/logs/samples"
ORIN = ("--platform", "jetson_agx_orin_64gb")


def sample(name, *changes):
    """Its text, with each pair of `changes` replaced."""
    text = (SAMPLES / name).read_text()
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text


def explain(headroom, text, *flags):
    return headroom.record("explain", write("log", text), *flags)


def table(activities):
    return [(row["name"], row["calls"], round(row["total_ms"], 6)) for row in activities]


def nsys_table(rows, count="Instances"):
    """From (name, calls, total in ms)."""
    whole = sum(ms for _, _, ms in rows)
    lines = [f"Time (%),Total Time (ns),{count},Avg (ns),Name"]
    for name, calls, ms in rows:
        lines.append(
            f'{100 * ms / whole:.1f},{ms * 1e6:.0f},{calls},{ms * 1e6 / calls:.1f},"{name}"'
        )
    return "\n".join(lines) + "\n"
