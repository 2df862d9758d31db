"""Exact bilinear interpolation in 16-bit arithmetic, which vectorises 16 pixels wide.

A position is a whole number of hundred-thousandths of a pixel, so a sample is a multiple of 1e-10
and needs 42 bits. Two 16-bit numbers place it exactly instead: a coarse estimate picks a nearby
quarter of a grey level, and the exact value modulo 2**16 gives the small distance from there.
Digits are dropped only by *rounding to odd*: a value between two even numbers becomes the odd one
between them, which keeps every comparison with an even number exact.

A cell is a square of 2x2 pixels. Points on a circle come in fours that lie at mirrored positions of
their cells, so the kernels interpolate all four positions of each cell at once.
"""

import numpy as np
from numpy import add, bitwise_or, int16, int32, multiply, right_shift, subtract

from gi_features._jit import helper, kernel

POSITION_UNITS = 100_000  # per pixel, as scikit-image rounds offsets to five decimals
SAMPLE_UNITS = 64  # per grey level
_QUARTER = int16(50_000 - 2**16)  # of a grey level, in units of 5e-6, modulo 2**16


def cell_weights(down: int, right: int) -> np.ndarray:
    """Return the multipliers for a position in the top left quarter of a cell.

    With ``u`` and ``v`` measured from the middle of the cell, a sample is
    ``total / 4 + u * across / 2 + v * along / 2 + u * v * twist``.
    """
    half = POSITION_UNITS // 2
    u, v = (right - half) / POSITION_UNITS, (down - half) / POSITION_UNITS
    whole, fraction = divmod(right * down, POSITION_UNITS)
    coarse = np.array([u * 2, v * 2, u * v * 4, fraction / POSITION_UNITS]) * 2**15
    exact = [right - half, down - half, 2 * whole - right - down + half, fraction]
    return np.array([*coarse.round().clip(max=2**15 - 1), *exact], np.int64).astype(np.int16)


# Numba widens the result of every operator to 64 bits, but not that of a ufunc.
@helper(forceinline=True)
def _sum_and_difference(a: int16, b: int16) -> tuple[int16, int16]:
    return add(a, b), subtract(a, b)


@helper(forceinline=True)
def high_product(value: int16, weight: int16) -> int16:
    """Return the high half of a product: ``value * weight / 2**16``, rounded down."""
    return int16(multiply(int32(value), int32(weight)) >> 16)


@helper(forceinline=True)
def _mirror(mean: int16, u: int16, v: int16, uv: int16) -> tuple[int16, ...]:
    """Add up a sample's terms: as given, mirrored left to right, top to bottom, and both."""
    with_twist, against_twist = _sum_and_difference(mean, uv)
    falling, rising = _sum_and_difference(u, v)
    top_left, bottom_right = _sum_and_difference(with_twist, falling)
    bottom_left, top_right = _sum_and_difference(against_twist, rising)
    return top_left, top_right, bottom_left, bottom_right


@helper(forceinline=True)
def _mirrored_samples(
    upper: np.ndarray, lower: np.ndarray, x: int, weights: tuple[int16, ...]
) -> tuple[tuple[int16, ...], tuple[int16, ...]]:
    """Return the coarse estimates of a cell's four samples, and their exact values."""
    falling_sum, falling = _sum_and_difference(int16(lower[x + 1]), int16(upper[x]))
    rising_sum, rising = _sum_and_difference(int16(upper[x + 1]), int16(lower[x]))
    total, twist = _sum_and_difference(falling_sum, rising_sum)
    across, along = _sum_and_difference(falling, rising)

    # In 128ths of a grey level, off by at most 4, plus 16 so that `_locate` rounds to nearest.
    coarse = _mirror(
        add(int16(total << 5), int16(16)),
        high_product(int16(across << 6), weights[0]),
        high_product(int16(along << 6), weights[1]),
        high_product(int16(twist << 6), weights[2]),
    )
    # In units of 5e-6, modulo 2**16. Only the twist's multiplier has a fractional part.
    halves = right_shift(add(high_product(int16(twist << 6), weights[3]), int16(8)), int16(4))
    excess = subtract(multiply(twist, weights[7]), multiply(halves, _QUARTER))
    fraction = bitwise_or(subtract(halves, int16(excess < 0)), int16(excess != 0))
    exact = _mirror(
        multiply(total, _QUARTER),
        multiply(across, weights[4]),
        multiply(along, weights[5]),
        add(multiply(twist, weights[6]), fraction),
    )
    return coarse, exact


@helper(forceinline=True)
def _locate(coarse: int16, exact: int16) -> tuple[int16, int16]:
    """Return a quarter within 0.16 grey levels of a sample, and the rest in units of 5e-6."""
    quarters = right_shift(coarse, int16(5))
    return quarters, subtract(exact, multiply(quarters, _QUARTER))


@helper(forceinline=True)
def _floor(coarse: int16, exact: int16) -> int16:
    quarters, rest = _locate(coarse, exact)
    return right_shift(subtract(quarters, int16(rest < 0)), int16(2))


@helper(forceinline=True)
def _sixty_fourths(coarse: int16, exact: int16) -> int16:
    quarters, rest = _locate(coarse, exact)
    steps = right_shift(
        add(high_product(rest, int16(168)), int16(8)), int16(4)
    )  # 32nds: rest / 6250
    excess = subtract(rest, multiply(steps, int16(6250)))
    return int16(16 * quarters + 2 * steps + min(max(excess, int16(-1)), int16(1)))


@helper(forceinline=True)
def _in_registers(w: np.ndarray) -> tuple[int16, ...]:
    """Read the weights once, so that a loop need not fear that its stores change them."""
    return w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7]


@kernel
def interpolate_floors(
    upper: np.ndarray, lower: np.ndarray, count: int, weights: np.ndarray, out: np.ndarray
) -> None:
    """Fill four rows of ``out`` with the mirrored samples of ``count`` cells, rounded down."""
    held = _in_registers(weights)
    for x in range(count):
        coarse, exact = _mirrored_samples(upper, lower, x, held)
        out[0, x], out[1, x] = _floor(coarse[0], exact[0]), _floor(coarse[1], exact[1])
        out[2, x], out[3, x] = _floor(coarse[2], exact[2]), _floor(coarse[3], exact[3])


@kernel
def interpolate_finely(
    upper: np.ndarray, lower: np.ndarray, count: int, weights: np.ndarray, out: np.ndarray
) -> None:
    """Do the same in 64ths of a grey level, rounded to odd."""
    held = _in_registers(weights)
    for x in range(count):
        coarse, exact = _mirrored_samples(upper, lower, x, held)
        out[0, x], out[1, x] = (
            _sixty_fourths(coarse[0], exact[0]),
            _sixty_fourths(coarse[1], exact[1]),
        )
        out[2, x], out[3, x] = (
            _sixty_fourths(coarse[2], exact[2]),
            _sixty_fourths(coarse[3], exact[3]),
        )
