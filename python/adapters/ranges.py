"""Chooses the range of an activation from the values that calibration saw."""

import numpy as np

from adapters.protocol import Array

# The upper 16 bits of a float hold its sign, its exponent and seven bits of its fraction.
BINS = 1 << 16
PERCENTILE = 99.999
# An attention mask adds the lowest float, or -10,000 at the least, and no range should hold that.
MASKED_BELOW = -1e30


class Histogram:
    """Counts values by their upper bits, so that it needs no range beforehand."""

    def __init__(self) -> None:
        self.counts = np.zeros(BINS, np.int64)
        self.low = self.high = 0.0

    def add(self, tensor: Array) -> None:
        values = np.ascontiguousarray(tensor, np.float32).ravel()
        low, high = values.min(initial=0), values.max(initial=0)
        if not (low > MASKED_BELOW and np.isfinite(high)):
            values = values[(values > MASKED_BELOW) & np.isfinite(values)]
            low, high = values.min(initial=0), values.max(initial=0)
        self.low, self.high = min(self.low, float(low)), max(self.high, float(high))
        self.counts += np.bincount(values.view(np.uint16)[1::2], minlength=BINS)

    def bins(self) -> tuple[Array, Array]:
        """Returns the middle of each bin that is not empty, in rising order, and its count."""
        used = np.flatnonzero(self.counts)
        middles = (used.astype(np.uint32) << 16 | 0x8000).view(np.float32).astype(np.float64)
        order = np.argsort(middles)
        return middles[order].clip(self.low, self.high), self.counts[used][order]


def percentile_range(histogram: Histogram) -> tuple[float, float]:
    values, counts = histogram.bins()
    order = np.argsort(np.abs(values))
    place = np.searchsorted(np.cumsum(counts[order]), counts.sum() * PERCENTILE / 100)
    bound = abs(values[order[place]])
    return max(histogram.low, -bound), min(histogram.high, bound)


def least_error_range(histogram: Histogram, is_symmetric: bool) -> tuple[float, float]:
    """Weighs the squared error of clipping against that of rounding."""
    values, counts = histogram.bins()

    def error(low: Array, high: Array) -> Array:
        width = 2 * np.maximum(-low, high) if is_symmetric else high - low
        clipped = values.clip(low[:, None], high[:, None])
        # A value that is nearer to 0 than the step's noise, as after a ReLU, loses only itself.
        rounding = np.minimum(np.square(clipped), np.square(width / 255)[:, None] / 12)
        return np.asarray((np.square(values - clipped) + rounding) @ counts)

    shares = np.geomspace(1, 1 / 32, 64)
    low, high = histogram.low, histogram.high
    if is_symmetric:
        bounds = max(-low, high) * shares
        bound = bounds[error(-bounds, bounds).argmin()]
        return max(low, -bound), min(high, bound)
    high *= shares[error(np.full_like(shares, low), high * shares).argmin()]
    low *= shares[error(low * shares, np.full_like(shares, high)).argmin()]
    return low, high


def entropy_range(histogram: Histogram) -> tuple[float, float]:
    """Keeps the distribution nearest to the original's, by ONNX Runtime's own search."""
    from onnxruntime.quantization.calibrate import HistogramCollector

    bin_count, level_count = 512, 128
    values, counts = histogram.bins()
    peak = max(-histogram.low, histogram.high)
    edges = np.linspace(-peak, peak, bin_count + 1, dtype=np.float32)
    # The zeros of a ReLU are exact in any range, and would outweigh all else.
    counts = np.where(np.abs(values) < peak * 1e-6, 0, counts)
    even = np.diff(np.interp(edges, values, np.cumsum(counts))).round().astype(np.int64)
    collector = HistogramCollector("entropy", False, bin_count, level_count, PERCENTILE, "same")
    ends = np.float32(histogram.low), np.float32(histogram.high)
    low, high = collector.get_entropy_threshold((even, edges, *ends, peak), level_count)[:2]
    return float(low), float(high)


def choose_range(histogram: Histogram, method: str, is_symmetric: bool) -> tuple[float, float]:
    """The range holds 0, and is empty only if every value was 0."""
    whole = histogram.low, histogram.high
    if method == "minmax" or whole == (0, 0):
        return whole
    if method == "mse":
        low, high = least_error_range(histogram, is_symmetric)
    else:
        low, high = (percentile_range if method == "percentile" else entropy_range)(histogram)
    # A tensor that is nearly all zeros has nothing but its outliers.
    return (min(low, 0), max(high, 0)) if high - low > 1e-6 * (whole[1] - whole[0]) else whole
