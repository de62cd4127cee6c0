"""Group normalization of channels-last tensors, in Triton.

cuDNN's fast convolutions need that layout. PyTorch's own kernel transposes it, and then reads a
whole group with one block of threads. Inductor would compile anew for each of some twenty shapes.
"""

import torch
import triton
import triton.language as tl

# A program works on tiles of this many pixels and as many channels.
TILE = 64
MOST_CHUNKS = 256


@triton.jit
def sum_chunks(x, sums, pixels, channels, chunk_pixels, TILE: tl.constexpr):
    """Sums each channel's distances from its first pixel, so that a large mean costs no digits."""
    chunk, batch = tl.program_id(0), tl.program_id(2).to(tl.int64)
    channel = tl.program_id(1) * TILE + tl.arange(0, TILE)
    exists = channel < channels
    x += batch * pixels * channels
    first = tl.load(x + channel, exists).to(tl.float32)
    total = tl.zeros((TILE, TILE), tl.float32)
    squares = tl.zeros((TILE, TILE), tl.float32)
    start = 0
    while start < chunk_pixels:
        pixel = (chunk * chunk_pixels + start + tl.arange(0, TILE)).to(tl.int64)[:, None]
        inside = (pixel < pixels) & exists[None, :]
        values = tl.load(x + pixel * channels + channel[None, :], inside).to(tl.float32)
        distance = tl.where(inside, values - first[None, :], 0.0)
        total += distance
        squares += distance * distance
        start += TILE
    sums += (batch * tl.num_programs(0) + chunk) * 2 * channels + channel
    tl.store(sums, tl.sum(total, 0), exists)
    tl.store(sums + channels, tl.sum(squares, 0), exists)


@triton.jit
def settle_groups(
    x, added, sums, weight, bias, scale, shift, pixels, channels, chunks, width, epsilon,
    TILE: tl.constexpr, WIDTH: tl.constexpr,
):  # fmt: skip
    """Turns the sums of one group's `width` channels into a scale and a shift for each."""
    batch = tl.program_id(1).to(tl.int64)
    exists = tl.arange(0, WIDTH) < width
    channel = tl.program_id(0) * width + tl.arange(0, WIDTH)
    total = tl.zeros((WIDTH,), tl.float32)
    squares = tl.zeros((WIDTH,), tl.float32)
    start = 0
    while start < chunks:
        chunk = start + tl.arange(0, TILE)[:, None]
        inside = (chunk < chunks) & exists[None, :]
        at = sums + (batch * chunks + chunk) * 2 * channels + channel[None, :]
        total += tl.sum(tl.load(at, inside, 0.0), 0)
        squares += tl.sum(tl.load(at + channels, inside, 0.0), 0)
        start += TILE
    offset = tl.zeros((WIDTH,), tl.float32)
    if added is not None:
        offset += tl.load(added + batch * channels + channel, exists, 0.0).to(tl.float32)
    distance = total / pixels
    first = tl.load(x + batch * pixels * channels + channel, exists, 0.0).to(tl.float32)
    means = first + distance + offset
    mean = tl.sum(means) / width
    spreads = squares / pixels - distance * distance + (means - mean) * (means - mean)
    variance = tl.maximum(tl.sum(tl.where(exists, spreads, 0.0)) / width, 0.0)
    factor = tl.load(weight + channel, exists).to(tl.float32) * tl.rsqrt(variance + epsilon)
    term = tl.load(bias + channel, exists).to(tl.float32) + (offset - mean) * factor
    tl.store(scale + batch * channels + channel, factor, exists)
    tl.store(shift + batch * channels + channel, term, exists)


@triton.jit
def transform(
    x, scale, shift, residual, out, pixels, channels, SILU: tl.constexpr, TILE: tl.constexpr
):
    batch = tl.program_id(2).to(tl.int64)
    pixel = (tl.program_id(0) * TILE + tl.arange(0, TILE))[:, None]
    channel = (tl.program_id(1) * TILE + tl.arange(0, TILE))[None, :]
    exists = channel < channels
    inside = (pixel < pixels) & exists
    at = (batch * pixels + pixel) * channels + channel
    values = tl.load(x + at, inside).to(tl.float32)
    if scale is not None:
        values *= tl.load(scale + batch * channels + channel, exists)
    values += tl.load(shift + batch * channels + channel, exists).to(tl.float32)
    if residual is not None:
        values += tl.load(residual + at, inside).to(tl.float32)
    if SILU:
        values *= tl.sigmoid(values)
    tl.store(out + at, values, inside)


def channels_last(x: torch.Tensor) -> torch.Tensor:
    return x.movedim(1, -1).contiguous().movedim(-1, 1)


def for_each_sample(values: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
    return values.expand(x.shape[:2]).contiguous()


def transformed(
    x: torch.Tensor,
    scale: torch.Tensor | None,
    shift: torch.Tensor,
    residual: torch.Tensor | None,
    silu: bool,
) -> torch.Tensor:
    batch, channels, pixels = len(x), x.shape[1], x[0, 0].numel()
    out = torch.empty_like(x)
    grid = (triton.cdiv(pixels, TILE), triton.cdiv(channels, TILE), batch)
    transform[grid](x, scale, shift, residual, out, pixels, channels, silu, TILE)
    return out


def group_norm(
    norm: torch.nn.GroupNorm, x: torch.Tensor, added: torch.Tensor | None = None, silu: bool = False
) -> torch.Tensor:
    """Returns `norm(x + added)`, or its SiLU. `added` has a value for each channel."""
    x = channels_last(x)
    batch, channels, pixels = len(x), x.shape[1], x[0, 0].numel()
    chunk_pixels = TILE * triton.cdiv(pixels, TILE * MOST_CHUNKS)
    chunks, width = triton.cdiv(pixels, chunk_pixels), channels // norm.num_groups
    sums = x.new_empty((batch, chunks, 2, channels), dtype=torch.float32)
    scale, shift = sums.new_empty((2, batch, channels))
    grid = (chunks, triton.cdiv(channels, TILE), batch)
    sum_chunks[grid](x, sums, pixels, channels, chunk_pixels, TILE)
    added = None if added is None else for_each_sample(added, x)
    tensors = (x, added, sums, norm.weight, norm.bias, scale, shift)
    settle_groups[norm.num_groups, batch](
        *tensors, pixels, channels, chunks, width, norm.eps, TILE, triton.next_power_of_2(width)
    )
    return transformed(x, scale, shift, None, silu)


def add_residual(x: torch.Tensor, bias: torch.Tensor, residual: torch.Tensor) -> torch.Tensor:
    """Returns the sum in one pass. `bias` has a value for each channel."""
    x, residual = channels_last(x), channels_last(residual)
    return transformed(x, None, for_each_sample(bias, x), residual, silu=False)
